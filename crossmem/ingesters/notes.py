"""Reading a Markdown file as one fact, as sections, or as a list of facts."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crossmem.codec import parse_time
from crossmem.ingesters.protocol import Annotation, File, Item, Record

if TYPE_CHECKING:
    from crossmem.text.front_matter import Document
    from crossmem.text.markdown import Block, Section

SAVED_FACTS = "gemini added memories"  # a heading over unrelated facts, in any instruction file

_SECTION_CHARACTERS = 4000
_TABLE_HEADER_LINES = 2
_TABLE_HEADER_CHARACTERS = 1000
_GLOBS_CHARACTERS = 2000
_MIN_STANDALONE_CHARACTERS = 16  # A shorter text means little without its heading.
_PREAMBLE_IMPORTANCE = "20"
_YEAR_2100 = 4_102_444_800

_FACT_KEYS = {"name", "description", "type", "node_type"}
# Each tool's words for whether a rule always applies, as values of `alwaysApply`.
_ALWAYS_APPLY = {
    "true": "true",
    "always": "true",
    "always_on": "true",
    "false": "false",
    "manual": "false",
    "auto": "false",
    "model_decision": "false",
}

# A link to another note: `[label](file.md)` or `[label](file.md#heading)`.
_NOTE_LINK = r"\[([^\[\]\n]{1,300})\]\(([^()\s:]{1,300}\.md)(?:#[^()\s]{0,100})?\)"
# A pointer is a list item that starts with such a link. An index is a file of pointers.
_POINTER = rf"[-*+][ *]{{1,6}}{_NOTE_LINK}"
# What separates a pointer's link from its hint: the end of bold text, then a dash or a colon.
_HINT_SEPARATOR = r"^\**\s*(?:[—–:]|--?(?!\S))?\s*"
_STOCK_SENTENCE = r"This file provides guidance to [^\n]{0,200}?repository\."
_ONLY_A_PATH = r"[\w./-]{1,200}\.md\s*"
_BEFORE_BULLET = r"(?m)^(?=[-*+] )"

# A YAML list has been joined into one line, so a comment ends at the next item's dash.
_YAML_COMMENT = r"(?:^|\s)#\s.*?(?=\s- |$)"
_BRACKETED_LIST = r"^\[(.*)\]$"
# An item's dash, or a comma outside braces.
_GLOB_SEPARATOR = r"(?:^|\s)- |,(?![^{}]*\})"


def read_notes(file: File, *, bullets: bool = False) -> Iterator[Item]:
    """Read a file of notes: as one fact if its front matter describes one, or else by sections.

    With `bullets`, each item of a list is a fact of its own.
    """
    document = _parse(file)
    is_fact = not _FACT_KEYS.isdisjoint(document.fields)
    if is_fact and not file.name.endswith("MEMORY.md"):
        yield from _read_fact(file, document)
    else:
        yield from _read_sections(file, document, bullets=bullets, is_notes=True)


def read_document(file: File, *, bullets: bool = False) -> Iterator[Item]:
    """Read an instruction file or a README by sections, and name the files that it imports."""
    # On Windows, Git checks a symlink out as a file that holds only its target's name.
    if re.fullmatch(_ONLY_A_PATH, file.text):
        return

    document = _parse(file)
    items = list(_read_sections(file, document, bullets=bullets, is_notes=False))
    yield from _with_description(file, document, items)


def list_items(record: Record) -> list[Record]:
    """Split a section into one record for its opening text and one for each bullet."""
    if not record.line or "```" in record.text:
        return [record]

    opening, *bullets = re.split(_BEFORE_BULLET, record.text)
    texts = [opening.strip()]
    for bullet in bullets:
        texts.append(bullet[len("- ") :].strip())
    return [record._replace(text=text, identity="") for text in texts if text]


def title_from_name(name: str) -> str:
    stem = posixpath.basename(name).rpartition(".")[0].removesuffix(".instructions")
    return stem.replace("_", " ")


def _parse(file: File) -> "Document":
    from crossmem.text import frame, front_matter

    return front_matter.parse(frame.without_generated(file.text))


def _read_fact(file: File, document: "Document") -> Iterator[Record]:
    """Yield the whole file as one record, unless it is empty."""
    fields = document.fields
    title = fields.get("name") or title_from_name(file.name)
    summary = fields.get("description", "")
    body = _without_title_heading(document.body.strip(), title)
    if not body and not summary:
        return

    yield Record(
        title=title,
        text=_with_summary(body, summary).strip(),
        summary=summary,
        updated=parse_time(fields.get("modified")),
        identity=body,
        keywords=title_from_name(file.name),
        details={"type": fields.get("type", ""), **_conditions(document)},
    )


def _without_title_heading(body: str, title: str) -> str:
    """Remove a first heading that only repeats the title."""
    heading, _, rest = body.partition("\n")
    if heading.startswith("#") and _letters(heading) == _letters(title):
        return rest.strip()
    return body


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _with_summary(text: str, summary: str) -> str:
    if summary in text:
        return text
    return f"{summary}\n\n{text}"


def _with_description(file: File, document: "Document", items: list[Item]) -> Iterator[Item]:
    """Put a rule's `description` at the start of its first record, as it says what the rule is for.

    If there is no record, the description becomes one.
    """
    summary = document.fields.get("description", "")
    is_pending = bool(summary)
    for item in items:
        if is_pending and isinstance(item, Record):
            item = item._replace(
                text=_with_summary(item.text, summary),
                summary=summary,
                identity=item.identity or item.text,
            )
            is_pending = False
        yield item

    if is_pending:
        title = title_from_name(file.name)
        yield Record(title, summary, line=document.skipped_lines, details=_conditions(document))


def _conditions(document: "Document") -> dict[str, str]:
    """Return when a rule applies, from the keys of Claude Code, Copilot, Cursor, Windsurf, Kiro."""
    fields = {key.lower(): value for key, value in document.fields.items()}
    paths = fields.get("paths") or fields.get("globs") or fields.get("filematchpattern", "")
    mode = fields.get("alwaysapply") or fields.get("trigger") or fields.get("inclusion", "")
    mode = mode.partition("#")[0].strip().lower()

    conditions = {
        "paths": _normalise_globs(paths),
        "applyTo": _normalise_globs(fields.get("applyto", "")),
        "alwaysApply": _ALWAYS_APPLY.get(mode, ""),
    }
    return {key: value for key, value in conditions.items() if value}


def _normalise_globs(value: str) -> str:
    """Turn a YAML list in either style, or comma-separated text, into `a, b`."""
    value = re.sub(_YAML_COMMENT, "", value[:_GLOBS_CHARACTERS]).strip()
    value = re.sub(_BRACKETED_LIST, r"\1", value)
    globs = [item.strip(" \"'") for item in re.split(_GLOB_SEPARATOR, value)]
    return ", ".join(glob for glob in globs if glob)


def _read_sections(
    file: File, document: "Document", *, bullets: bool, is_notes: bool
) -> Iterator[Item]:
    """Yield the records of each section. Notes may have pointers, and other files imports."""
    from crossmem.text import markdown

    conditions = _conditions(document)
    # In a note, an HTML tag is what the note is about. In a README, it is layout.
    sections = markdown.sections(document.body, verbatim=is_notes)
    is_index = is_notes and any(_has_pointer(section) for section in sections)

    first_sections: dict[str, str] = {}  # for each text, the section that it first appeared in
    for number, section in enumerate(sections):
        if not is_notes:
            yield from _imports(file, section)

        section = _without_boilerplate(section)
        for record in _section_records(file, section, bullets=bullets, is_notes=is_notes):
            details = conditions
            is_prose = bool(record.identity) and not record.points_to
            if is_index and number == 0 and is_prose:
                # The opening of an index mostly says how to use it.
                details = {**conditions, "importance": _PREAMBLE_IMPORTANCE}

            identity = record.identity
            first_section = first_sections.setdefault(record.text, record.section)
            if first_section != record.section:
                # The same text under another heading is another fact.
                identity = f"{record.section} {record.text}"
            if is_notes:
                # Two notes that differ only in layout are the same note.
                identity = markdown.without_layout(identity or record.text)

            line = record.line + document.skipped_lines
            yield record._replace(identity=identity, line=line, details=details)


def _imports(file: File, section: "Section") -> Iterator[Annotation]:
    from crossmem.text import markdown

    for block in section.blocks:
        for target in markdown.imports(block):
            yield Annotation("import", _resolve_path(file, target))


def _without_boilerplate(section: "Section") -> "Section":
    """Remove import lines, and the stock sentence that starts a generated instruction file."""
    from crossmem.text import markdown

    blocks = []
    for block in section.blocks:
        if block.kind != "code":
            text = markdown.without_import_lines(block.text)
            text = re.sub(_STOCK_SENTENCE, "", text).strip()
            block = block._replace(text=text)
        if block.text:
            blocks.append(block)
    return section._replace(blocks=blocks)


def _section_records(
    file: File, section: "Section", *, bullets: bool, is_notes: bool
) -> Iterator[Record]:
    """Yield a record for each pointer and each bullet that is a fact, then those for the rest."""
    headings = section.headings
    title = headings[-1] if headings else title_from_name(file.name)
    base = Record(title, "", " > ".join(headings), keywords=" ".join(headings[:-1]))

    is_saved_facts = bool(headings) and title.lower() == SAVED_FACTS
    is_list_of_notes = is_notes and (not headings or _has_pointer(section))
    splits_bullets = bullets or is_saved_facts or is_list_of_notes

    prose: list[Block] = []
    is_introduced = False  # A list that follows "…:" means nothing without that line.
    for block in section.blocks:
        if block.kind != "item":
            is_introduced = block.text.rstrip("*").endswith(":") and not is_saved_facts

        if is_notes and (pointer := _match_pointer(block)):
            yield _pointer_record(file, base, block, pointer)
        elif splits_bullets and _is_bullet(block) and not is_introduced:
            if text := _bullet_text(block):
                yield base._replace(text=text, line=block.end_line)
        else:
            prose.append(block)
    yield from _prose_records(base, prose, has_heading=bool(headings))


def _prose_records(base: Record, blocks: list["Block"], *, has_heading: bool) -> Iterator[Record]:
    from crossmem.text import markdown

    chunks = list(_chunks(blocks))
    for text, line in chunks:
        identity = text
        # "Supported" under "Linux" is not the same fact as "Supported" under "macOS".
        if has_heading and len(markdown.without_layout(text)) < _MIN_STANDALONE_CHARACTERS:
            identity = f"{base.title} {text}"
        yield base._replace(text=text, line=line, identity=identity, is_piece=len(chunks) > 1)


def _is_bullet(block: "Block") -> bool:
    """Return whether a block is an item of a list that is not numbered."""
    return block.kind == "item" and block.text[0] in "-*+"


def _bullet_text(block: "Block") -> str:
    """Return an item's text without its bullet and the indent that goes with it."""
    first, *rest = block.text[1:].strip().split("\n")
    unindented = [line.removeprefix("  ") for line in rest]
    return "\n".join([first, *unindented])


def _has_pointer(section: "Section") -> bool:
    return any(_match_pointer(block) for block in section.blocks)


def _match_pointer(block: "Block") -> re.Match[str] | None:
    if block.kind != "item":
        return None
    return re.match(_POINTER, block.text)


def _pointer_record(file: File, base: Record, block: "Block", pointer: re.Match[str]) -> Record:
    """Return the record for an index line such as `- [Title](note.md) — hint`."""
    label, target = pointer.groups()
    title = title_from_name(label) if label.endswith(".md") else label

    after_link = re.sub(_NOTE_LINK, r"\1", block.text[pointer.end() :])
    hint = re.sub(_HINT_SEPARATOR, "", after_link)
    bare_hint = after_link.lstrip("* \t—–:-")
    return base._replace(
        title=title,
        text=f"{title}: {hint}" if hint else title,
        identity=f"{title}: {bare_hint}" if bare_hint else title,
        line=block.end_line,
        points_to=_resolve_path(file, target),
    )


def _resolve_path(file: File, target: str) -> str:
    """Turn a path that is relative to `file` into one that is relative to the listed folder."""
    folder = "" if target.startswith("~/") else posixpath.dirname(file.name)
    return posixpath.normpath(posixpath.join(folder, target))


def _chunks(blocks: list["Block"]) -> Iterator[tuple[str, int]]:
    """Join blocks into texts of a limited size. Yield each text with its last line number."""
    text = ""
    end_line = 0
    previous_kind = ""
    for block in blocks:
        for piece in _pieces(block):
            if text and len(text) + len(piece) > _SECTION_CHARACTERS:
                yield text, end_line
                text = ""

            if not text:
                text = piece
            elif block.kind == "item" and previous_kind == "item":
                text += "\n" + piece
            else:
                text += "\n\n" + piece
            end_line = block.end_line
            previous_kind = block.kind
    if text:
        yield text, end_line


def _pieces(block: "Block") -> Iterator[str]:
    """Yield a block's text, in several pieces if it is long. Each piece of a table has a header."""
    text = block.text
    header = _table_header(text) if block.kind == "table" else ""

    start = 0
    while start < len(text):
        end = _piece_end(text, start)
        piece = text[start:end].strip("\n")
        if piece:
            yield piece if start == 0 else header + piece
        start = end


def _table_header(table: str) -> str:
    lines = table.split("\n", _TABLE_HEADER_LINES)[:_TABLE_HEADER_LINES]
    return "\n".join(lines)[:_TABLE_HEADER_CHARACTERS] + "\n"


def _piece_end(text: str, start: int) -> int:
    """Return where to cut: after a line or else a word in the piece's second half, if possible."""
    limit = start + _SECTION_CHARACTERS
    if limit >= len(text):
        return limit

    middle = start + _SECTION_CHARACTERS // 2
    for separator in ("\n", " "):
        position = text.rfind(separator, middle, limit)
        if position >= 0:
            return position + 1
    return limit
