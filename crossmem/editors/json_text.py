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
_SPACE = re.compile(r"[ \t\r\n]*")


class EditError(CrossmemError):
    """A file is not what its program would accept, so it is left alone."""


class _Child(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self._dialect = dialect
        self._newline = "\r\n" if "\r\n" in text else "\n"
        # Copies of equal length with comments, then also trailing commas, turned into spaces.
        self._uncommented = text if dialect == "strict" else _blank(_COMMENT, text)
        self._bare = self._uncommented
        if dialect == "comments and trailing commas":
            self._bare = _blank(r",(?=\s*+[\]}])", self._bare)
        self.is_blank = not self._bare.strip()
        try:
            self.data = {} if self.is_blank else json.loads(self._bare)
        except (ValueError, RecursionError) as error:
            raise EditError(f"not valid JSON: {error}") from error
        if not isinstance(self.data, dict):
            raise EditError("not a JSON object")

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            try:
                value = MISSING if isinstance(value, str) else value[key]
            except (KeyError, IndexError, TypeError):
                return MISSING
        return value

    def source(self, keys: Keys) -> str:
        start, end = self._span(keys)
        return self.text[start:end]

    def put(self, keys: Keys, value: Any) -> "JsonText":
        """Set a value, or append it if the last key is the length of a list. Parents are made."""
        if self.is_blank:
            gap = self._newline if self.text.strip() and not self.text.endswith("\n") else ""
            root = JsonText(self.text + gap + "{}" + self._newline, self._dialect)
            return root.put(keys, value)
        *above, key = keys
        parent = self.get(tuple(above))
        if parent is MISSING or parent is None:
            return self.put(tuple(above), [value] if isinstance(key, int) else {key: value})
        if not isinstance(parent, list if isinstance(key, int) else dict):
            kind = "a list" if isinstance(key, int) else "an object"
            raise EditError(f"`{'.'.join(map(str, above))}` is not {kind}")
        if self.get(keys) is MISSING:
            return self._checked(self._with_child(tuple(above), key, value), keys, value)
        start, end = self._span(keys)
        rendered = self._render(value, self._indent_at(start), inline=self._is_one_line())
        return self._checked(self.text[:start] + rendered + self.text[end:], keys, value)

    def put_source(self, keys: Keys, source: str) -> "JsonText":
        start, end = self._span(keys)
        return JsonText(self.text[:start] + source + self.text[end:], self._dialect)

    def delete(self, keys: Keys) -> "JsonText":
        children = self._children(self._span(keys[:-1])[0])
        number = max(n for n, child in enumerate(children) if child.key == keys[-1])
        child, text = children[number], self.text
        start = len(text[: child.start].rstrip())
        follows_comment = self._uncommented[start - 1] != text[start - 1]
        if follows_comment and not text[child.end :].lstrip(", \t").startswith(("\r", "\n")):
            start = child.start  # the line break ends that comment
        after = _skip_space(self._uncommented, child.end)
        if text[after] == ",":
            text = text[:start] + text[child.end : after] + text[after + 1 :]
        else:
            text = text[:start] + text[child.end :]
            if number:
                comma = _skip_space(self._uncommented, children[number - 1].end)
                text = text[:comma] + text[comma + 1 :]
        return self._checked(text, keys, MISSING)

    def _with_child(self, parent: Keys, key: str | int, value: Any) -> str:
        start, end = self._span(parent)
        children, text = self._children(start), self.text
        inline = "\n" not in text[start:end] if children else bool(parent) and self._is_one_line()
        outer = self._indent_at(start)
        indent = self._indent_at(children[-1].start) if children else outer + self._unit()
        label = "" if isinstance(key, int) else json.dumps(key, ensure_ascii=False) + ": "
        lead = " " * bool(children) if inline else self._newline + indent
        added = lead + label + self._render(value, indent, inline=inline)
        at = len(text[: end - 1].rstrip())
        if not children:
            closing = "" if inline or "\n" in text[at:end] else self._newline + outer
            return text[:at] + added + closing + text[at:]
        last = children[-1].end
        if "," in self._uncommented[last:at]:
            return text[:at] + added + "," + text[at:]
        return text[:last] + "," + text[last:at] + added + text[at:]

    def _checked(self, text: str, keys: Keys, value: Any) -> "JsonText":
        """The edited text, once it is seen to differ from this one only as meant."""
        expected = self.data.copy()
        parent: Any = expected
        for key in keys[:-1]:
            parent[key] = parent[key].copy()
            parent = parent[key]
        if value is MISSING:
            del parent[keys[-1]]
        elif keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        edited = JsonText(text, self._dialect)
        if edited.data != expected:
            raise EditError(f"`{keys[-1]}` cannot be edited safely; is a key there twice?")
        return edited

    def _span(self, keys: Keys) -> tuple[int, int]:
        start, end = _skip_space(self._bare, 0), len(self._bare.rstrip())
        for key in keys:
            child = [child for child in self._children(start) if child.key == key][-1]
            start, end = child.value_start, child.end
        return start, end

    def _children(self, opening: int) -> list[_Child]:
        bare, read = self._bare, json.JSONDecoder().raw_decode
        children: list[_Child] = []
        start = _skip_space(bare, opening + 1)
        while bare[start] not in "]}":
            key, value_start = len(children), start
            if bare[opening] == "{":
                key, after_key = read(bare, start)
                value_start = _skip_space(bare, _skip_space(bare, after_key) + 1)
            end = read(bare, value_start)[1]
            children.append(_Child(key, start, value_start, end))
            start = _skip_space(bare, end)
            if bare[start] == ",":
                start = _skip_space(bare, start + 1)
        return children

    def _is_one_line(self) -> bool:
        return "\n" not in self.text.strip()

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _unit(self) -> str:
        found = re.search(r'\n([ \t]++)"', self.text)
        return found[1] if found else "  "

    def _render(self, value: Any, indent: str, *, inline: bool) -> str:
        rendered = json.dumps(value, indent=None if inline else self._unit(), ensure_ascii=False)
        return rendered.replace("\n", self._newline + indent)


def _skip_space(text: str, position: int) -> int:
    found = _SPACE.match(text, position)
    return found.end() if found else position


def _blank(pattern: str, text: str) -> str:
    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    return re.sub(f"(?s){_STRING}|{pattern}", blanked, text)
