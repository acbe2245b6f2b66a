"""Changing one value of a JSON or JSONC text by splicing, so that every other byte stays."""

import json
import re
from typing import Any, Literal, NamedTuple

from crossmem.system.errors import CrossmemError

Keys = tuple[str | int, ...]
Dialect = Literal["strict", "comments", "comments and trailing commas"]

MISSING: Any = object()

# An unclosed string or comment runs to the end, so that no position is tried twice.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"
_SPACE = re.compile(r"[ \t\r\n]*")
# The indentation of a line that starts with a key or a string.
_INDENT = r'\n([ \t]++)"'
_DEFAULT_INDENT = "  "


class EditError(CrossmemError):
    """A file is not what its program would accept, so it is left alone."""


class _Child(NamedTuple):
    """Where an object's member or a list's item is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """A JSON object with its source text. An edit returns a new instance."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self._dialect = dialect
        self._newline = newline_of(text)

        # Comments and trailing commas become spaces, so that a position is the same in each copy.
        self._uncommented = text
        if dialect != "strict":
            self._uncommented = _blank_out(_COMMENT, text)
        self._strict = self._uncommented
        if dialect == "comments and trailing commas":
            self._strict = _blank_out(_TRAILING_COMMA, self._uncommented)

        self.is_blank = not self._strict.strip()
        try:
            self.data = {} if self.is_blank else json.loads(self._strict)
        except (ValueError, RecursionError) as error:
            raise EditError(f"not valid JSON: {error}") from error
        if not isinstance(self.data, dict):
            raise EditError("not a JSON object")

    def get(self, keys: Keys) -> Any:
        """Return the value at `keys`, or MISSING."""
        value: Any = self.data
        for key in keys:
            if isinstance(value, str):  # Indexing it would give a character.
                return MISSING
            try:
                value = value[key]
            except (KeyError, IndexError, TypeError):
                return MISSING
        return value

    def source(self, keys: Keys) -> str:
        """Return the value at `keys` as it is written in the text."""
        start, end = self._span(keys)
        return self.text[start:end]

    def put(self, keys: Keys, value: Any) -> "JsonText":
        """Set a value, creating any missing parents.

        If the last key is the length of a list, the value is appended.
        """
        if self.is_blank:
            return self._with_empty_root().put(keys, value)

        parent_keys = keys[:-1]
        key = keys[-1]
        parent = self.get(parent_keys)
        if parent is MISSING or parent is None:
            new_parent = [value] if isinstance(key, int) else {key: value}
            return self.put(parent_keys, new_parent)

        parent_name = ".".join(map(str, parent_keys))
        if isinstance(key, int) and not isinstance(parent, list):
            raise EditError(f"`{parent_name}` is not a list")
        if isinstance(key, str) and not isinstance(parent, dict):
            raise EditError(f"`{parent_name}` is not an object")

        if self.get(keys) is MISSING:
            text = self._with_child(parent_keys, key, value)
        else:
            text = self._with_replaced(keys, value)
        return self._verified(text, keys, value)

    def put_source(self, keys: Keys, source: str) -> "JsonText":
        """Replace the value at `keys` with a piece of source text."""
        start, end = self._span(keys)
        return JsonText(self.text[:start] + source + self.text[end:], self._dialect)

    def delete(self, keys: Keys) -> "JsonText":
        """Delete the value at `keys`, with its key and one comma."""
        parent_start, _ = self._span(keys[:-1])
        children = self._children(parent_start)
        number = _last_with_key(children, keys[-1])
        child = children[number]
        start = self._deletion_start(child)

        text = self.text
        following = _skip_space(self._uncommented, child.end)
        if text[following] == ",":
            text = text[:start] + text[child.end : following] + text[following + 1 :]
        else:
            text = text[:start] + text[child.end :]
            if number > 0:
                # The child before it is now the last, so it loses its comma.
                comma = _skip_space(self._uncommented, children[number - 1].end)
                text = text[:comma] + text[comma + 1 :]
        return self._verified(text, keys, MISSING)

    def _deletion_start(self, child: _Child) -> int:
        """Return where to start cutting a child out, usually at the white space before it."""
        space_start = len(self.text[: child.start].rstrip())
        follows_comment = self._uncommented[space_start - 1] != self.text[space_start - 1]
        ends_line = self.text[child.end :].lstrip(", \t").startswith(("\r", "\n"))
        if follows_comment and not ends_line:
            return child.start  # The line break has to stay, because it ends the comment.
        return space_start

    def _with_empty_root(self) -> "JsonText":
        text = self.text
        if text.strip() and not text.endswith("\n"):
            text += self._newline
        return JsonText(text + "{}" + self._newline, self._dialect)

    def _with_replaced(self, keys: Keys, value: Any) -> str:
        start, end = self._span(keys)
        rendered = self._render(value, self._indent_at(start), inline=self._is_one_line())
        return self.text[:start] + rendered + self.text[end:]

    def _with_child(self, parent_keys: Keys, key: str | int, value: Any) -> str:
        """Return the text with a child added at the end of a list or an object."""
        start, end = self._span(parent_keys)
        children = self._children(start)
        if children:
            return self._with_next_child(start, end, children[-1], key, value)

        # An empty top-level object shows no layout to follow, so it gets several lines.
        inline = bool(parent_keys) and self._is_one_line()
        return self._with_first_child(start, end, key, value, inline=inline)

    def _with_first_child(
        self, start: int, end: int, key: str | int, value: Any, *, inline: bool
    ) -> str:
        parent_indent = self._indent_at(start)
        indent = parent_indent + self._indent_unit()
        position = self._end_of_content(end)

        added = _label(key) + self._render(value, indent, inline=inline)
        if not inline:
            added = self._newline + indent + added
            if "\n" not in self.text[position:end]:
                added += self._newline + parent_indent  # for the closing bracket
        return self.text[:position] + added + self.text[position:]

    def _with_next_child(
        self, start: int, end: int, last: _Child, key: str | int, value: Any
    ) -> str:
        text = self.text
        inline = "\n" not in text[start:end]
        indent = self._indent_at(last.start)
        position = self._end_of_content(end)

        gap = " " if inline else self._newline + indent
        added = gap + _label(key) + self._render(value, indent, inline=inline)
        has_trailing_comma = "," in self._uncommented[last.end : position]
        if has_trailing_comma:
            return text[:position] + added + "," + text[position:]

        # The comma goes right after the last child, before any comment on it.
        return text[: last.end] + "," + text[last.end : position] + added + text[position:]

    def _end_of_content(self, end: int) -> int:
        """Return where the white space before a container's closing bracket starts."""
        return len(self.text[: end - 1].rstrip())

    def _verified(self, text: str, keys: Keys, value: Any) -> "JsonText":
        """Parse an edited text, and check that only the value at `keys` has changed."""
        expected = self._data_with(keys, value)
        edited = JsonText(text, self._dialect)
        if edited.data != expected:
            raise EditError(f"`{keys[-1]}` cannot be edited safely; is a key there twice?")
        return edited

    def _data_with(self, keys: Keys, value: Any) -> Any:
        """Return a copy of the data with `value` at `keys`. MISSING deletes what is there."""
        data = self.data.copy()
        parent: Any = data
        for key in keys[:-1]:
            parent[key] = parent[key].copy()
            parent = parent[key]

        if value is MISSING:
            del parent[keys[-1]]
        elif keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        return data

    def _span(self, keys: Keys) -> tuple[int, int]:
        """Return where the value at `keys` starts and ends in the text."""
        start = _skip_space(self._strict, 0)
        end = len(self._strict.rstrip())
        for key in keys:
            children = self._children(start)
            child = children[_last_with_key(children, key)]
            start = child.value_start
            end = child.end
        return start, end

    def _children(self, opening: int) -> list[_Child]:
        """Return the children of the list or object whose bracket is at `opening`."""
        text = self._strict
        decoder = json.JSONDecoder()
        children: list[_Child] = []

        start = _skip_space(text, opening + 1)
        while text[start] not in "]}":
            if text[opening] == "{":
                key, key_end = decoder.raw_decode(text, start)
                colon = _skip_space(text, key_end)
                value_start = _skip_space(text, colon + 1)
            else:
                key = len(children)
                value_start = start
            _, end = decoder.raw_decode(text, value_start)
            children.append(_Child(key, start, value_start, end))

            start = _skip_space(text, end)
            if text[start] == ",":
                start = _skip_space(text, start + 1)
        return children

    def _is_one_line(self) -> bool:
        return "\n" not in self.text.strip()

    def _indent_at(self, position: int) -> str:
        line_start = self.text.rfind("\n", 0, position) + 1
        line = self.text[line_start:position]
        return line.removesuffix(line.lstrip(" \t"))

    def _indent_unit(self) -> str:
        """Return one level of the file's indentation."""
        match = re.search(_INDENT, self.text)
        return match[1] if match else _DEFAULT_INDENT

    def _render(self, value: Any, indent: str, *, inline: bool) -> str:
        unit = None if inline else self._indent_unit()
        rendered = json.dumps(value, indent=unit, ensure_ascii=False)
        return rendered.replace("\n", self._newline + indent)


def newline_of(text: str) -> str:
    """Return the line ending that a text uses."""
    return "\r\n" if "\r\n" in text else "\n"


def _label(key: str | int) -> str:
    """Return what is written before a value: `"key": ` in an object, nothing in a list."""
    if isinstance(key, int):
        return ""
    return json.dumps(key, ensure_ascii=False) + ": "


def _last_with_key(children: list[_Child], key: str | int) -> int:
    """Return the index of the child with `key`. If a key is repeated, parsers use the last."""
    numbers = [number for number, child in enumerate(children) if child.key == key]
    return numbers[-1]


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _blank_out(pattern: str, text: str) -> str:
    """Replace each match of `pattern` outside strings with spaces, keeping its line breaks."""

    def blanked(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        return re.sub(r"[^\r\n]", " ", match[0])

    return re.sub(f"(?s){_STRING}|{pattern}", blanked, text)
