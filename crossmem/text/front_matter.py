"""Front matter as people and models write it, which is often not valid YAML.

YAML parsers reject an unquoted colon and cut `issue #12` at the hash, so entries are read line
by line. Keys under `metadata` are read as if they stood at the top, where older notes have them.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_ENTRY = re.compile(r"([ \t]*)([\w-]+)[ \t]*:(.*)")
_KNOWN_KEYS = {"name", "description", "metadata", "type", "paths", "globs", "applyTo"}


class Document(NamedTuple):
    fields: dict[str, str]
    header: list[str]  # the lines between the rules
    body: str
    skipped_lines: int


class _Entry(NamedTuple):
    key: str
    start: int
    end: int


def parse(text: str) -> Document:
    first = _split(text)
    if first is None:
        return Document({}, [], text, 0)
    header, body = first
    fields = _fields(header)
    # Some sync tools put a block of their own before the note's.
    if "id" not in fields and (second := _split(body)):
        own = _fields(second[0])
        if own.keys() & _KNOWN_KEYS:
            fields, header, body = fields | own, header + second[0], second[1]
    return Document(fields, header, body, text.count("\n") - body.count("\n"))


def render(header: list[str], changes: Mapping[str, str | None], body: str) -> str:
    """A file with `header` changed as told (None removes a key) and its other lines kept."""
    lines, left = list(header), dict(changes)
    for entry in reversed(list(_entries(lines))):
        if entry.key in changes:
            value, old = left.pop(entry.key, None), lines[entry.start]
            indent = old[: _depth(old)]
            lines[entry.start : entry.end] = (
                [] if value is None else [_line(indent, entry.key, value)]
            )
    added = {key: value for key, value in left.items() if value is not None}
    lines[:0] = [_line("", key, added.pop(key)) for key in ("name", "description") if key in added]
    if added:
        position, indent = _end_of_metadata(lines)
        lines[position:position] = [_line(indent, key, value) for key, value in added.items()]
    return "\n".join(["---", *lines, "---", "", body]).rstrip("\n") + "\n"


def _split(text: str) -> tuple[list[str], str] | None:
    opening, _, rest = text.lstrip("\n \t").partition("\n")
    if opening.rstrip() != "---":
        return None
    lines = rest.split("\n")
    unclosed_end = None
    for number, line in enumerate(lines):
        if line.rstrip() in ("---", "..."):
            header = lines[:number]
            has_keys = any(_ENTRY.match(entry) for entry in header)
            return (header, "\n".join(lines[number + 1 :])) if has_keys else None
        is_entry = _ENTRY.match(line) or (number and line.startswith((" ", "\t", "- ")))
        if not is_entry and unclosed_end is None:
            unclosed_end = number
        # Blank lines and comments may stand inside a closed block; prose and headings may not.
        is_comment = line.startswith("#") and not line.startswith("##")
        if not is_entry and line.strip() and not is_comment and not _closes_soon(lines, number):
            break
    end = len(lines) if unclosed_end is None else unclosed_end
    if not _fields(lines[:end]).keys() & _KNOWN_KEYS:
        return None
    return lines[:end], "\n".join(lines[end:])


def _closes_soon(lines: list[str], number: int) -> bool:
    """Whether a stray line is a value wrapped without indentation, inside a closed block."""
    if not number or not lines[number - 1].strip() or lines[number].startswith("#"):
        return False
    following = [line.rstrip() for line in lines[number : number + 12]]
    return "---" in following and "" not in following[: following.index("---")]


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _entries(lines: list[str]) -> Iterator[_Entry]:
    start = 0
    while start < len(lines):
        found, end = _ENTRY.match(lines[start]), start + 1
        if found and found[2] != "metadata":
            while end < len(lines) and _continues(lines[end], len(found[1])):
                end += 1
            yield _Entry(found[2], start, end)
        start = end


def _continues(line: str, depth: int) -> bool:
    return _depth(line) > depth or not (_ENTRY.match(line) or line.lstrip().startswith("#"))


def _fields(lines: list[str]) -> dict[str, str]:
    fields = {}
    for key, start, end in _entries(lines):
        first = lines[start].partition(":")[2].strip()
        if first[:1] in ("|", ">") and len(first) <= 3:
            first = ""
        value = " ".join([first, *(line.strip() for line in lines[start + 1 : end])]).strip()
        fields[key.lower() if key.lower() in _KNOWN_KEYS else key] = _unquote(value)
    return fields


def _unquote(value: str) -> str:
    quote = value[:1]
    if quote not in ("'", '"') or len(value) < 2 or value[-1] != quote:
        return value
    if quote not in value[1:-1] and "\\" not in value:
        return value[1:-1]
    import yaml

    try:
        loaded = yaml.load(value, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, ValueError):
        loaded = None
    if isinstance(loaded, str):
        return loaded.encode(errors="replace").decode()
    return value if quote in value[1:-1] else value[1:-1]


def _line(indent: str, key: str, value: str) -> str:
    import yaml

    is_plain = re.fullmatch(r"\d{1,3}|[A-Za-z][\w./-]{5,}|\d{4}-[\dT:-]+Z", value, re.ASCII)
    if not is_plain:
        value = yaml.dump(value, default_style='"', allow_unicode=True, width=10**9).strip()
    return f"{indent}{key}: {value}"


def _end_of_metadata(lines: list[str]) -> tuple[int, str]:
    """Where to add an entry to `metadata`, which is made if missing, and with what indent."""
    start = next((n for n, line in enumerate(lines) if line.startswith("metadata:")), None)
    if start is None:
        lines.append("metadata:")
        return len(lines), "  "
    if lines[start].rstrip() != "metadata:":
        return len(lines), ""  # an inline map cannot take more lines
    end = start + 1
    while end < len(lines) and _depth(lines[end]):
        end += 1
    return end, lines[start + 1][: _depth(lines[start + 1])] if end > start + 1 else "  "
