"""Front matter as people and models write it, which is often not valid YAML.

YAML parsers reject an unquoted colon and cut `issue #12` at the hash, so entries are read line
by line. Keys under `metadata` are read as top-level keys, which is where older notes have them.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

# `key: value`. The groups are the indent, the key and the value.
_ENTRY = re.compile(r"([ \t]*)([\w-]+)[ \t]*:(.*)")
_KNOWN_KEYS = {"name", "description", "metadata", "type", "paths", "globs", "applyTo"}
_TOP_LEVEL_KEYS = ("name", "description")
# Values that are written without quotes: a small number, one long word, or a timestamp.
_PLAIN_VALUE = r"\d{1,3}|[A-Za-z][\w./-]{5,}|\d{4}-[\dT:-]+Z"
_CLOSING_LOOKAHEAD_LINES = 12
_MAX_BLOCK_INDICATOR_LENGTH = 3  # as in `|`, `>-` and `|2+`
_NO_LINE_WRAPPING = 10**9
_METADATA_INDENT = "  "


class Document(NamedTuple):
    fields: dict[str, str]
    header: list[str]  # the lines between the `---` lines
    body: str
    skipped_lines: int  # the number of lines above the body


class _Entry(NamedTuple):
    """A key, and the range of lines that it and its value take up."""

    key: str
    start: int
    end: int


def parse(text: str) -> Document:
    first_block = _split(text)
    if first_block is None:
        return Document({}, [], text, 0)
    header, body = first_block
    fields = _fields(header)

    # Some sync tools put a block of their own before the note's.
    if "id" not in fields and (second_block := _split(body)):
        second_header, second_body = second_block
        second_fields = _fields(second_header)
        if second_fields.keys() & _KNOWN_KEYS:
            fields |= second_fields
            header += second_header
            body = second_body

    skipped_lines = text.count("\n") - body.count("\n")
    return Document(fields, header, body, skipped_lines)


def render(header: list[str], changes: Mapping[str, str | None], body: str) -> str:
    """Return a file's text with `changes` made to its header. A value of None removes the key.

    The header's other lines stay as they are.
    """
    lines = list(header)
    pending = dict(changes)
    # Going backwards keeps the line numbers of the remaining entries valid.
    for key, start, end in reversed(list(_entries(lines))):
        if key not in changes:
            continue
        value = pending.pop(key, None)  # A repeated key is kept only in its last place.
        if value is None:
            del lines[start:end]
        else:
            lines[start:end] = [_format_entry(_indent(lines[start]), key, value)]

    new_fields = {key: value for key, value in pending.items() if value is not None}
    lines = _with_new_fields(lines, new_fields)
    return "\n".join(["---", *lines, "---", "", body]).rstrip("\n") + "\n"


def _with_new_fields(lines: list[str], fields: dict[str, str]) -> list[str]:
    """Add `name` and `description` at the top of a header, and other fields under `metadata`."""
    top_lines = [_format_entry("", key, fields[key]) for key in _TOP_LEVEL_KEYS if key in fields]
    lines = top_lines + lines

    metadata = {key: value for key, value in fields.items() if key not in _TOP_LEVEL_KEYS}
    if not metadata:
        return lines

    if not any(line.startswith("metadata:") for line in lines):
        lines.append("metadata:")
    position, indent = _end_of_metadata(lines)
    added = [_format_entry(indent, key, value) for key, value in metadata.items()]
    return lines[:position] + added + lines[position:]


def _end_of_metadata(lines: list[str]) -> tuple[int, str]:
    """Return the line number and the indent for a new entry under `metadata`."""
    start = next(number for number, line in enumerate(lines) if line.startswith("metadata:"))
    if lines[start].rstrip() != "metadata:":
        return len(lines), ""  # An inline map cannot take more lines.

    first_entry = start + 1
    end = first_entry
    while end < len(lines) and _depth(lines[end]):
        end += 1

    if end == first_entry:
        return end, _METADATA_INDENT
    return end, _indent(lines[first_entry])


def _split(text: str) -> tuple[list[str], str] | None:
    """Return the header's lines and the body, or None if the text has no front matter."""
    opening, _, rest = text.lstrip("\n \t").partition("\n")
    if opening.rstrip() != "---":
        return None

    lines = rest.split("\n")
    leading_entries_end = len(lines)
    for number, line in enumerate(lines):
        if line.rstrip() in ("---", "..."):
            return _split_closed(lines, number)
        if _ENTRY.match(line) or (number > 0 and line.startswith((" ", "\t", "- "))):
            continue

        leading_entries_end = min(leading_entries_end, number)
        if not _may_be_in_header(lines, number):
            break
    return _split_unclosed(lines, leading_entries_end)


def _split_closed(lines: list[str], closing: int) -> tuple[list[str], str] | None:
    header = lines[:closing]
    if not any(_ENTRY.match(line) for line in header):
        return None
    return header, "\n".join(lines[closing + 1 :])


def _split_unclosed(lines: list[str], end: int) -> tuple[list[str], str] | None:
    """Without a closing line, the leading entries are a header only if they have a known key."""
    header = lines[:end]
    if _KNOWN_KEYS.isdisjoint(_fields(header)):
        return None
    return header, "\n".join(lines[end:])


def _may_be_in_header(lines: list[str], number: int) -> bool:
    """Return whether a line that is not an entry may still be inside a closed header.

    Blank lines, comments and values that wrap without indentation may. Prose and headings may not.
    """
    line = lines[number]
    if not line.strip():
        return True
    if line.startswith("#"):
        return not line.startswith("##")

    # A wrapped value has a line right above it, and the header closes before the next blank line.
    if number == 0 or not lines[number - 1].strip():
        return False
    for following in lines[number : number + _CLOSING_LOOKAHEAD_LINES]:
        if following.rstrip() == "---":
            return True
        if not following.strip():
            return False
    return False


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _indent(line: str) -> str:
    return line[: _depth(line)]


def _entries(lines: list[str]) -> Iterator[_Entry]:
    start = 0
    while start < len(lines):
        match = _ENTRY.match(lines[start])
        end = start + 1
        if match and match[2] != "metadata":
            depth = len(match[1])
            while end < len(lines) and _continues_value(lines[end], depth):
                end += 1
            yield _Entry(match[2], start, end)
        start = end


def _continues_value(line: str, key_depth: int) -> bool:
    if _depth(line) > key_depth:
        return True
    return not _ENTRY.match(line) and not line.lstrip().startswith("#")


def _fields(lines: list[str]) -> dict[str, str]:
    """Return each key of a header with its value, joined into one line."""
    fields = {}
    for key, start, end in _entries(lines):
        first = lines[start].partition(":")[2].strip()
        if first.startswith(("|", ">")) and len(first) <= _MAX_BLOCK_INDICATOR_LENGTH:
            first = ""
        rest = [line.strip() for line in lines[start + 1 : end]]
        value = " ".join([first, *rest]).strip()

        if key.lower() in _KNOWN_KEYS:
            key = key.lower()
        fields[key] = _unquote(value)
    return fields


def _unquote(value: str) -> str:
    quote = value[:1]
    if quote not in ("'", '"') or len(value) < 2 or value[-1] != quote:
        return value

    inner = value[1:-1]
    if quote not in inner and "\\" not in inner:
        return inner

    loaded = _load_yaml_string(value)
    if loaded is not None:
        return loaded
    # In `"a" or "b"`, the outer quotes are part of the text.
    return value if quote in inner else inner


def _load_yaml_string(value: str) -> str | None:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        loaded = yaml.load(value, loader)
    except (yaml.YAMLError, ValueError):
        return None
    if not isinstance(loaded, str):
        return None
    # An escape can produce a lone surrogate, which cannot be stored.
    return loaded.encode(errors="replace").decode()


def _format_entry(indent: str, key: str, value: str) -> str:
    import yaml

    if not re.fullmatch(_PLAIN_VALUE, value, re.ASCII):
        quoted = yaml.dump(value, default_style='"', allow_unicode=True, width=_NO_LINE_WRAPPING)
        value = quoted.strip()
    return f"{indent}{key}: {value}"
