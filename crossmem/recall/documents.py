"""Which parts of a README or a guide for contributors could change what an agent does."""

import os
import re
from dataclasses import replace

from crossmem.model import Memory
from crossmem.text import sentences

README = "readme.md"
CONTRIBUTING = "contributing.md"

_DESCRIPTION_CHARACTERS = 600

# A heading over a description of the project.
_ABOUT_HEADING = r"(?i)(?:about|overview|introduction|description|what is|what['’]s)\b"
# A heading on building, testing or developing the project. "Build status" is not one.
_WORK_HEADING = (
    r"(?i)\b(?:build(?:ing)?\b(?! (?:with|status|an?|your)\b)|compil|tests?\b|testing|lint|hacking"
    r"|develop(?:ment|ing)|contribut(?:e|ing)|from source|local(?:ly| setup)|code style|conventions"
    r"|pull request|entwickl|développ|desarroll)|开发|构建|测试|開発|ビルド|テスト|сборк|разработк"
)
# In a guide for contributors, these headings are on the work too.
_GUIDE_WORK_HEADING = (
    r"(?i)set.?up|install|prerequisit|getting started|\brun|style|format|commit|branch|review"
    r"|change|release|workflow|guideline|standard|rule|polic|check|\b(?:ai|llms?|prs?|agents?)\b"
)
# A heading on the licence, the people or where to get help.
_BOILERPLATE_HEADING = (
    r"(?i)licen[cs]|copyright|sponsor|donat|backers|funding|thank|acknowledg|credits|^contributors"
    r"|authors|conduct|star history|community|contact|getting help|questions|contents|citation"
    r"|(?:report|filing|submitting)\w* (?:an? )?(?:bug|issue|securi|vulnerab)|bug reports|\bcla\b"
    r"|feature requests|suggest|who.s using|show your|support$|^welcome|^security$"
)
# A sentence that greets, thanks or advertises.
_COURTESY = (
    r"(?i)\bthanks?\b|\bwelcome|we(?:['’]d| would)? (?:love|appreciate|value)"
    r"|(?:glad|excited|happy) |licen[cs]ed? under|\bMIT licen|copyright|sponsor|donat|discord"
    r"|code of conduct|\bstar\b"
)
# Code or a condition, which makes a courtesy worth keeping: "PRs are welcome, but ask first."
_DEMAND = r"(?i)`|\b(?:must|but|before|should|require[ds]?|only|never|not|unless|don['’]t|first)\b"
# Code or an order, which makes a README's "Contributing" more than an invitation.
_RULE = r"(?i)`|\b(?:must|before|require[ds]?|never|run)\b"
# `[label](url)` or `[label][reference]`.
_LINK = r"\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])"
_BETWEEN_SENTENCES = r"(?<=[.!?])\s+(?=\w)"
# A last sentence such as "It offers:", which leads to a list.
_LEAD_IN = r"(?<=[.!]) [^.!]{1,80}:$"


def kind_of(memory: Memory) -> str:
    """Return `README` or `CONTRIBUTING`, or "" for an instruction file or a note."""
    name = os.path.basename(memory.path).lower()
    return name if memory.place.is_doc and name in (README, CONTRIBUTING) else ""


def useful(sections: list[Memory]) -> list[Memory]:
    """Return those of one file's sections that are worth sending. An opening may be trimmed."""
    is_readme = kind_of(sections[0]) == README
    needs_description = is_readme
    has_title = _has_one_title(sections)

    kept = []
    for number, memory in enumerate(sections):
        headings = _headings(memory, without_title=has_title)
        if _is_boilerplate(memory, headings):
            continue

        text = _without_courtesies(memory.text)
        if needs_description and _may_describe_project(memory, headings, is_first=number == 0):
            if description := _description(text):
                kept.append(replace(memory, text=description))
                needs_description = False
        elif text and not is_readme and not headings:
            kept.append(replace(memory, text=text))
        elif text and _is_on_the_work(memory, headings):
            kept.append(memory)
    return kept


def _has_one_title(sections: list[Memory]) -> bool:
    """Return whether one top heading stands over the whole document, and so says nothing."""
    top_headings = {memory.section.partition(" > ")[0] for memory in sections}
    return len(top_headings - {""}) == 1


def _headings(memory: Memory, *, without_title: bool) -> list[str]:
    headings = memory.section.split(" > ")
    if without_title:
        headings = headings[1:]
    return [heading for heading in headings if heading]


def _is_boilerplate(memory: Memory, headings: list[str]) -> bool:
    # What a guide says that one must do counts under any heading but the code of conduct.
    is_guide = kind_of(memory) == CONTRIBUTING
    if is_guide and " must " in memory.text and "conduct" not in memory.section.lower():
        return False
    return _any_matches(_BOILERPLATE_HEADING, headings or memory.section.split(" > "))


def _may_describe_project(memory: Memory, headings: list[str], *, is_first: bool) -> bool:
    if _any_matches(_WORK_HEADING, headings):
        return False
    return is_first or not headings or bool(re.match(_ABOUT_HEADING, memory.title))


def _is_on_the_work(memory: Memory, headings: list[str]) -> bool:
    has_work_heading = _any_matches(_WORK_HEADING, headings)
    if kind_of(memory) == README:
        # A README's "Contributing" is mostly an invitation, or a link to the guide.
        is_invitation = "contribut" in memory.title.lower() and not re.search(_RULE, memory.text)
        return has_work_heading and not is_invitation

    if has_work_heading or " must " in memory.text:
        return True
    return bool(re.search(_GUIDE_WORK_HEADING, memory.title))


def _any_matches(pattern: str, headings: list[str]) -> bool:
    return any(re.search(pattern, heading) for heading in headings)


def _without_courtesies(text: str) -> str:
    paragraphs = text.split("\n\n")
    return "\n\n".join(paragraph for paragraph in paragraphs if not _is_only_courtesy(paragraph))


def _is_only_courtesy(paragraph: str) -> bool:
    if re.search(_DEMAND, paragraph):
        return False
    parts = re.split(_BETWEEN_SENTENCES, paragraph)
    return all(re.search(_COURTESY, sentence) for sentence in parts)


def _description(text: str) -> str:
    """Return the first paragraphs of prose, up to where examples or lists begin."""
    prose = []
    for paragraph in text.split("\n\n"):
        paragraph = re.sub(_LEAD_IN, "", paragraph)
        if not _is_prose(paragraph):
            continue
        if _starts_examples(paragraph):
            break
        prose.append(paragraph)

    whole = "\n\n".join(prose)
    kept = sentences.leading(whole, _DESCRIPTION_CHARACTERS)
    if kept and kept != whole:
        return f"{kept} …"
    return kept


def _is_prose(paragraph: str) -> bool:
    """Return False for a row of links or of languages, and for a label of one word."""
    without_links = re.sub(_LINK, "", paragraph)
    as_displayed = re.sub(_LINK, r"\1", paragraph)
    is_row = len(without_links) < len(as_displayed) / 2 or without_links.count("|") > 1
    is_label = without_links.isascii() and len(without_links.split()) < 2
    return not (is_row or is_label)


def _starts_examples(paragraph: str) -> bool:
    return paragraph.startswith(("```", "- ", "* ")) or paragraph.endswith(":")
