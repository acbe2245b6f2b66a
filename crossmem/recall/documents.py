"""Which parts of a README or a guide for contributors could change what an agent does."""

import os
import re
from dataclasses import replace
from itertools import filterfalse, takewhile

from crossmem.model import Memory
from crossmem.text import sentences

README, CONTRIBUTING = "readme.md", "contributing.md"
_DESCRIPTION_CHARACTERS = 600
_ABOUT = r"(?i)(?:about|overview|introduction|description|what is|what['’]s)\b"
_WORK = (
    r"(?i)\b(?:build(?:ing)?\b(?! (?:with|status|an?|your)\b)|compil|tests?\b|testing|lint|hacking"
    r"|develop(?:ment|ing)|contribut(?:e|ing)|from source|local(?:ly| setup)|code style|conventions"
    r"|pull request|entwickl|développ|desarroll)|开发|构建|测试|開発|ビルド|テスト|сборк|разработк"
)
# In a guide for contributors, these are on the work too.
_CONTRIBUTION = (
    r"(?i)set.?up|install|prerequisit|getting started|\brun|style|format|commit|branch|review"
    r"|change|release|workflow|guideline|standard|rule|polic|check|\b(?:ai|llms?|prs?|agents?)\b"
)
_NO_WORK = (
    r"(?i)licen[cs]|copyright|sponsor|donat|backers|funding|thank|acknowledg|credits|^contributors"
    r"|authors|conduct|star history|community|contact|getting help|questions|contents|citation"
    r"|(?:report|filing|submitting)\w* (?:an? )?(?:bug|issue|securi|vulnerab)|bug reports|\bcla\b"
    r"|feature requests|suggest|who.s using|show your|support$|^welcome|^security$"
)
# A paragraph that only greets, thanks or advertises.
_COURTESY = (
    r"(?i)\bthanks?\b|\bwelcome|we(?:['’]d| would)? (?:love|appreciate|value)"
    r"|(?:glad|excited|happy) |licen[cs]ed? under|\bMIT licen|copyright|sponsor|donat|discord"
    r"|code of conduct|\bstar\b"
)
_DEMAND = r"(?i)`|\b(?:must|but|before|should|require[ds]?|only|never|not|unless|don['’]t|first)\b"
_RULE = r"(?i)`|\b(?:must|before|require[ds]?|never|run)\b"
_LINK = r"\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])"


def kind_of(memory: Memory) -> str:
    """`README`, `CONTRIBUTING`, or nothing for an instruction file or a note."""
    name = os.path.basename(memory.path).lower()
    return name if memory.place.is_doc and name in (README, CONTRIBUTING) else ""


def useful(sections: list[Memory]) -> list[Memory]:
    """Of one file's sections, in their order, those worth sending; an opening may be trimmed."""
    headings = [memory.section.split(" > ") for memory in sections]
    titled = [own[0] for own in headings if own[0]]
    skipped = 1 if len(set(titled)) == 1 else 0  # the document's own title says nothing
    kept, is_readme = [], kind_of(sections[0]) == README
    needs_description = is_readme
    for number, (memory, own) in enumerate(zip(sections, headings, strict=True)):
        below = [heading for heading in own[skipped:] if heading]
        is_opening = not below or number == 0
        is_binding = (
            not is_readme and " must " in memory.text and "conduct" not in memory.section.lower()
        )
        if any(re.search(_NO_WORK, heading) for heading in below or own) and not is_binding:
            continue
        is_work = any(re.search(_WORK, heading) for heading in below)
        text = _without_courtesies(memory.text)
        if needs_description and not is_work and (is_opening or re.match(_ABOUT, memory.title)):
            if description := _description(text):
                kept.append(replace(memory, text=description))
                needs_description = False
        elif text and not is_readme and not below:
            kept.append(replace(memory, text=text))
        elif text and _is_on_the_work(memory, is_work, is_readme):
            kept.append(memory)
    return kept


def _is_on_the_work(memory: Memory, is_work: bool, is_readme: bool) -> bool:
    if is_readme:  # its "Contributing" is mostly an invitation, or a link to the guide
        is_invitation = "contribut" in memory.title.lower() and not re.search(_RULE, memory.text)
        return is_work and not is_invitation
    return is_work or " must " in memory.text or bool(re.search(_CONTRIBUTION, memory.title))


def _without_courtesies(text: str) -> str:
    """A paragraph goes only if it is nothing else."""
    paragraphs = (
        paragraph
        for paragraph in text.split("\n\n")
        if re.search(_DEMAND, paragraph)
        or not all(
            re.search(_COURTESY, part) for part in re.split(r"(?<=[.!?])\s+(?=\w)", paragraph)
        )
    )
    return "\n\n".join(paragraphs)


def _description(text: str) -> str:
    """The first paragraphs of prose, up to where examples or lists begin."""
    # "It offers:" leads to a list that is left out.
    paragraphs = (re.sub(r"(?<=[.!]) [^.!]{1,80}:$", "", part) for part in text.split("\n\n"))
    prose = takewhile(_is_no_example, filterfalse(_is_no_prose, paragraphs))
    kept = sentences.leading(whole := "\n\n".join(prose), _DESCRIPTION_CHARACTERS)
    return kept if kept == whole else kept and f"{kept} …"


def _is_no_prose(paragraph: str) -> bool:
    """A row of links or of languages, or a label."""
    plain = re.sub(_LINK, "", paragraph)
    is_row = len(plain) < len(re.sub(_LINK, r"\1", paragraph)) / 2 or plain.count("|") > 1
    return is_row or (plain.isascii() and len(plain.split()) < 2)


def _is_no_example(paragraph: str) -> bool:
    return not paragraph.startswith(("```", "- ", "* ")) and not paragraph.endswith(":")
