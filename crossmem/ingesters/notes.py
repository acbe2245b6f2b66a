"""Reading a Markdown file as one fact, as sections, or as a list of facts."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crossmem.ingesters.protocol import Annotation, File, Item, Record

if TYPE_CHECKING:
    from crossmem.text.front_matter import Document
    from crossmem.text.markdown import Block, Section

SAVED_FACTS = "gemini added memories"  # a heading over unrelated facts, in any instruction file
_SECTION_CHARACTERS = 4000
_POINTER = r"\[([^\[\]\n]{1,300})\]\(([^()\s:]{1,300}\.md)(?:#[^()\s]{0,100})?\)"
_STOCK_SENTENCE = r"This file provides guidance to [^\n]{0,200}?repository\."
_MODES = {
    **dict.fromkeys(("true", "always", "always_on"), "true"),
    **dict.fromkeys(("false", "manual", "auto", "model_decision"), "false"),
}
_LAST_DATE = 4_102_444_800


def read_notes(file: File, *, bullets: bool = False) -> Iterator[Item]:
    """A file of notes: one fact if its front matter names one, or else a document.

    With `bullets`, each item of a list is a fact of its own.
    """
    from crossmem.text import frame, front_matter

    document = front_matter.parse(frame.without_generated(file.text))
    is_fact = document.fields.keys() & {"name", "description", "type", "node_type"}
    if is_fact and not file.name.endswith("MEMORY.md"):
        yield from _fact(file, document)
    else:
        yield from _sections(file, document, bullets=bullets, pointers=True)


def read_document(file: File, *, bullets: bool = False) -> Iterator[Item]:
    """An instruction file or a README, by sections, and the files that it imports."""
    from crossmem.text import frame, front_matter

    # On Windows, Git checks a symlink out as a file that holds only its target's name.
    if not re.fullmatch(r"[\w./-]{1,200}\.md\s*", file.text):
        document = front_matter.parse(frame.without_generated(file.text))
        items = list(_sections(file, document, bullets=bullets, pointers=False))
        yield from _described(file, document, items)


def list_items(record: Record) -> list[Record]:
    """A section as its opening and each of its bullets."""
    if not record.line or "```" in record.text:
        return [record]
    pieces = re.split(r"(?m)^(?=[-*+] )", record.text)
    texts = (
        piece.strip() if number == 0 else piece[2:].strip() for number, piece in enumerate(pieces)
    )
    return [record._replace(text=text, identity="") for text in texts if text]


def title_from_name(name: str) -> str:
    stem = posixpath.basename(name).rpartition(".")[0].removesuffix(".instructions")
    return stem.replace("_", " ")


def parse_time(text: str | None) -> float | None:
    from datetime import datetime

    try:
        seconds = datetime.fromisoformat(text or "").timestamp()  # with no zone, it is local
    except (ValueError, OverflowError, OSError):
        return None
    return seconds if 0 <= seconds < _LAST_DATE else None


def _fact(file: File, document: "Document") -> Iterator[Record]:
    fields = document.fields
    title = fields.get("name") or title_from_name(file.name)
    summary, body = fields.get("description", ""), document.body.strip()
    heading, _, rest = body.partition("\n")
    if heading.startswith("#") and _letters(heading) == _letters(title):
        body = rest.strip()
    if body or summary:
        yield Record(
            title=title,
            text=body if summary in body else f"{summary}\n\n{body}".strip(),
            summary=summary,
            updated=parse_time(fields.get("modified")),
            identity=body,
            keywords=title_from_name(file.name),
            details={"type": fields.get("type", ""), **_conditions(document)},
        )


def _described(file: File, document: "Document", items: list[Item]) -> Iterator[Item]:
    """A rule's `description` says what it is for, so it opens the first section."""
    summary = document.fields.get("description", "")
    for item in items:
        if summary and isinstance(item, Record):
            text = item.text if summary in item.text else f"{summary}\n\n{item.text}"
            yield item._replace(text=text, summary=summary, identity=item.identity or item.text)
            summary = ""
        else:
            yield item
    if summary:
        line, details = document.skipped_lines, _conditions(document)
        yield Record(title_from_name(file.name), summary, line=line, details=details)


def _conditions(document: "Document") -> dict[str, str]:
    """When a rule holds, from Claude Code's, Copilot's, Cursor's, Windsurf's or Kiro's keys."""
    fields = {key.lower(): value for key, value in document.fields.items()}
    paths = fields.get("paths") or fields.get("globs") or fields.get("filematchpattern", "")
    mode = fields.get("alwaysapply") or fields.get("trigger") or fields.get("inclusion", "")
    found = {
        "paths": _globs(paths),
        "applyTo": _globs(fields.get("applyto", "")),
        "alwaysApply": _MODES.get(mode.partition("#")[0].strip().lower(), ""),
    }
    return {key: value for key, value in found.items() if value}


def _globs(value: str) -> str:
    """A YAML list in either style, or a text with commas, as `a, b`."""
    value = re.sub(r"(?:^|\s)#\s.*?(?=\s- |$)", "", value[:2000]).strip()  # comments
    items = re.split(r"(?:^|\s)- |,(?![^{}]*\})", re.sub(r"^\[(.*)\]$", r"\1", value))
    return ", ".join(filter(None, (item.strip(" \"'") for item in items)))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _sections(file: File, document: "Document", *, bullets: bool, pointers: bool) -> Iterator[Item]:
    from crossmem.text import markdown

    details = _conditions(document)
    # In a note, a tag is what the note is about. In a README, it is layout.
    sections = markdown.sections(document.body, verbatim=pointers)
    is_index = pointers and any(_pointer(block) for s in sections for block in s.blocks)
    first_under: dict[str, str] = {}
    for section in sections:
        blocks = []
        for block in section.blocks:
            for target in [] if pointers else markdown.imports(block):
                yield Annotation("import", _beside(file, target))
            if block.kind != "code":
                text = markdown.without_import_lines(block.text)
                block = block._replace(text=re.sub(_STOCK_SENTENCE, "", text).strip())
            if block.text:
                blocks.append(block)
        for record in _records(file, section._replace(blocks=blocks), bullets, pointers):
            # The opening of an index mostly says how to use it.
            is_prose = record.identity and not record.points_to
            is_preamble = is_index and section is sections[0] and is_prose
            own = {**details, "importance": "20"} if is_preamble else details
            if first_under.setdefault(record.text, record.section) != record.section:
                # The same text under another heading is another fact.
                record = record._replace(identity=f"{record.section} {record.text}")
            if pointers:  # layout does not make two notes differ
                identity = markdown.without_layout(record.identity or record.text)
                record = record._replace(identity=identity)
            yield record._replace(line=record.line + document.skipped_lines, details=own)


def _records(file: File, section: "Section", bullets: bool, pointers: bool) -> Iterator[Record]:
    from crossmem.text import markdown

    headings = section.headings
    is_saved_facts = bool(headings) and headings[-1].lower() == SAVED_FACTS
    is_index = pointers and any(_pointer(block) for block in section.blocks)
    splits = bullets or is_saved_facts or is_index or (pointers and not headings)
    title = headings[-1] if headings else title_from_name(file.name)
    base = Record(title, "", " > ".join(headings), keywords=" ".join(headings[:-1]))

    prose: list[Block] = []
    is_introduced = False  # a list that follows "…:" means nothing without that line
    for block in section.blocks:
        if block.kind != "item":
            is_introduced = block.text.rstrip("*").endswith(":") and not is_saved_facts
        if pointers and (pointer := _pointer(block)):
            yield _pointer_record(file, base, block, pointer)
        elif splits and block.kind == "item" and block.text[0] in "-*+" and not is_introduced:
            if text := _item_text(block):
                yield base._replace(text=text, line=block.end_line)
        else:
            prose.append(block)
    chunks = list(_chunks(prose))
    for text, line in chunks:
        # "Supported" under "Linux" is not the same fact as "Supported" under "macOS".
        identity = (
            f"{title} {text}" if headings and len(markdown.without_layout(text)) < 16 else text
        )
        yield base._replace(text=text, line=line, identity=identity, is_piece=len(chunks) > 1)


def _item_text(block: "Block") -> str:
    first, *rest = block.text[1:].strip().split("\n")
    return "\n".join([first, *(line.removeprefix("  ") for line in rest)])


def _pointer(block: "Block") -> re.Match[str] | None:
    return re.match(rf"[-*+][ *]{{1,6}}{_POINTER}", block.text) if block.kind == "item" else None


def _pointer_record(file: File, base: Record, block: "Block", pointer: re.Match[str]) -> Record:
    label = pointer[1]
    title = title_from_name(label) if label.endswith(".md") else label
    rest = re.sub(_POINTER, r"\1", block.text[pointer.end() :])
    hint = re.sub(r"^\**\s*(?:[—–:]|--?(?!\S))?\s*", "", rest)
    bare = rest.lstrip("* \t—–:-")
    return base._replace(
        title=title,
        text=f"{title}: {hint}" if hint else title,
        identity=f"{title}: {bare}" if bare else title,
        line=block.end_line,
        points_to=_beside(file, pointer[2]),
    )


def _beside(file: File, target: str) -> str:
    folder = "" if target.startswith("~/") else posixpath.dirname(file.name)
    return posixpath.normpath(posixpath.join(folder, target))


def _chunks(blocks: list["Block"]) -> Iterator[tuple[str, int]]:
    """Runs of blocks of a bounded size, each with its last line."""
    text, line, previous = "", 0, ""
    for block in blocks:
        for piece in _pieces(block):
            if text and len(text) + len(piece) > _SECTION_CHARACTERS:
                yield text, line
                text = ""
            gap = "\n" if block.kind == previous == "item" else "\n\n"
            text, line, previous = text + gap + piece if text else piece, block.end_line, block.kind
    if text:
        yield text, line


def _pieces(block: "Block") -> Iterator[str]:
    """A long block, cut at lines or words. Each piece of a table keeps the header."""
    text, start = block.text, 0
    header = "\n".join(text.split("\n", 2)[:2])[:1000] + "\n" if block.kind == "table" else ""
    while start < len(text):
        end = start + _SECTION_CHARACTERS
        if end < len(text):
            half = start + _SECTION_CHARACTERS // 2
            cuts = (text.rfind(gap, half, end) for gap in "\n ")
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        if piece := text[start:end].strip("\n"):
            yield (header if start else "") + piece
        start = end
