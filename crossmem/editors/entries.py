"""The kinds of entry that crossmem owns in other programs' files.

`add` is idempotent. `remove` takes out only what `add` put in; it is given the file as it was
before crossmem first changed it, to tell an empty container of the user's from one of ours.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol

from crossmem.editors.json_text import MISSING, Dialect, EditError, JsonText, Keys
from crossmem.text import blocks

Part = Literal[
    "start hook", "prompt hook", "tool hook", "server", "approval", "instructions", "sync"
]

_LAUNCH_KEYS = ("type", "command", "powershell", "args")
_ENVIRONMENT_KEYS = ("env", "environment")


class Entry(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def part(self) -> Part: ...
    def _replace(self, *, path: str) -> "Entry": ...
    def add(self, text: str) -> str: ...
    def remove(self, text: str, original: str) -> str: ...


def starts_crossmem(value: Any) -> bool:
    """Whether a hook or server entry is one of ours, from this installation or another."""
    return bool(re.search(r"-m\W{1,40}crossmem\W{1,40}(?:hook|serve)\b", str(value)))


class JsonServer(NamedTuple):
    path: str
    dialect: Dialect
    keys: tuple[str, ...]
    value: dict[str, Any]
    part: Part = "server"

    def present(self, text: str) -> Any:
        return JsonText(text, self.dialect).get(self.keys)

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        present = document.get(self.keys)
        wanted = with_users_options(self.value, present)
        return text if present == wanted else document.put(self.keys, wanted).text

    def remove(self, text: str, original: str) -> str:
        document, before = JsonText(text, self.dialect), JsonText(original, self.dialect)
        if not starts_crossmem(document.get(self.keys)):
            return text
        displaced = before.get(self.keys)
        if displaced is not MISSING and not starts_crossmem(displaced):
            return document.put_source(self.keys, before.source(self.keys)).text
        return _delete(document, self.keys, before)


class JsonItems(NamedTuple):
    """Strings in a list."""

    path: str
    dialect: Dialect
    keys: tuple[str, ...]
    values: tuple[str, ...]
    part: Part

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        for value in self.values:
            if value not in (items := _list_at(document, self.keys)):
                document = document.put((*self.keys, len(items)), value)
        return document.text

    def remove(self, text: str, original: str) -> str:
        before = JsonText(original, self.dialect)
        for value in reversed(self.values):
            document = JsonText(text, self.dialect)
            items = _list_at(document, self.keys)
            if value in items and value not in _list_at(before, self.keys):
                text = _delete(document, (*self.keys, items.index(value)), before)
        return text


class JsonDefaults(NamedTuple):
    """Settings in an object, unless the user has set them, or has one value in its place."""

    path: str
    dialect: Dialect
    keys: tuple[str, ...]
    values: dict[str, str]
    part: Part

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        for name, value in () if isinstance(document.get(self.keys), str) else self.values.items():
            if document.get((*self.keys, name)) is MISSING:
                document = document.put((*self.keys, name), value)
        return document.text

    def remove(self, text: str, original: str) -> str:
        before = JsonText(original, self.dialect)
        for name in reversed(self.values):
            document, keys = JsonText(text, self.dialect), (*self.keys, name)
            if document.get(keys) is not MISSING and before.get(keys) is MISSING:
                text = _delete(document, keys, before)
        return text


class JsonHook(NamedTuple):
    path: str
    dialect: Dialect
    event: str
    handler: dict[str, Any]
    part: Part
    group: dict[str, Any] | None = None  # keys beside `hooks`, where handlers come in groups
    keeps_positions: bool = False  # the host approves hooks by their position in the list
    versioned: bool = False

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        if self.versioned and document.get(("version",)) is MISSING:
            document = document.put(("version",), 1)
        keys = self.position(document)
        if keys is None:
            end = len(_list_at(document, ("hooks", self.event)))
            added = self.handler if self.group is None else {**self.group, "hooks": [self.handler]}
            return document.put(("hooks", self.event, end), added).text
        wanted = with_users_options(self.handler, document.get(keys))
        return document.text if document.get(keys) == wanted else document.put(keys, wanted).text

    def remove(self, text: str, original: str) -> str:
        before = JsonText(original, self.dialect)
        while keys := self.position(document := JsonText(text, self.dialect)):
            text = delete_handler(document, keys, before, keeps_positions=self.keeps_positions)
        if self.versioned and document.data == {"version": 1} and "version" not in before.data:
            return _delete(document, ("version",), before)
        return text

    def present(self, text: str) -> Any:
        document = JsonText(text, self.dialect)
        keys = self.position(document)
        return keys and document.get(keys)

    def position(self, document: JsonText) -> Keys | None:
        found = handlers(document, self.event)
        return next((keys for keys, handler in found if starts_crossmem(handler)), None)


class MarkdownBlock(NamedTuple):
    path: str
    content: str
    part: Part = "instructions"
    header: str = ""  # opens a file that holds nothing else

    def add(self, text: str) -> str:
        newline = "\r\n" if "\r\n" in text else "\n"
        block = f"{blocks.opening(self.part)}\n{self.content.strip()}\n{blocks.END}\n"
        if parts := self._split(text):
            before, present, after = parts
            is_current = blocks.own_lines(present) == blocks.own_lines(block)
            return text if is_current else before + block.replace("\n", newline) + after
        text = text or self.header
        return text + separator(text) + block.replace("\n", newline)

    def remove(self, text: str, original: str) -> str:
        parts = self._split(text)
        if parts is None:
            return text
        before, _, after = parts
        if not after and not original and before == self.header + separator(self.header):
            return ""
        has_same_lines = before.count("\n") == (original + separator(original)).count("\n")
        if not after and has_same_lines and before.endswith(("\n\n", "\n\r\n")):
            return before.removesuffix(separator(original))
        return re.sub(r"(?<=\n)\r?\n\Z", "", before) + after

    def _split(self, text: str) -> tuple[str, str, str] | None:
        """What stands before the block, with all that others wrote inside it; it; and the rest."""
        opening = re.search(rf"(?m)^<!-- crossmem:{self.part} \(", text)
        if opening is None:
            return None
        marker = re.compile(r"(?m)^<!-- crossmem:(\w+).*\n?").search(text, opening.end())
        if marker is None or marker[1] != "end":
            raise EditError(f"crossmem's block has lost its last line, {blocks.END}")
        before, block = text[: opening.start()], text[opening.start() : marker.end()]
        others = blocks.others_text(block)
        return before + others + separator(others), block, text[marker.end() :]


class OwnFile(NamedTuple):
    path: str
    content: str
    part: Part

    def add(self, text: str) -> str:
        return self.content

    def remove(self, text: str, original: str) -> str:
        is_ours = original.partition("\n")[0] == self.content.partition("\n")[0]  # of any version
        return "" if is_ours else original


def separator(text: str) -> str:
    """What leaves one empty line between `text` and something appended to it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return "" if not text else newline if text.endswith("\n") else newline * 2


def handlers(document: JsonText, event: str) -> Iterator[tuple[Keys, Any]]:
    """An event's hook handlers and their positions, in the grouped layout or the direct one."""
    for number, item in enumerate(_list_at(document, ("hooks", event))):
        keys = ("hooks", event, number)
        if isinstance(item, dict) and "hooks" in item:
            for inner, handler in enumerate(_list_at(document, (*keys, "hooks"))):
                yield (*keys, "hooks", inner), handler
        else:
            yield keys, item


def delete_handler(
    document: JsonText, keys: Keys, before: JsonText, *, keeps_positions: bool = False
) -> str:
    is_alone_in_group = keys[3:] and len(document.get(keys[:4])) == 1
    if is_alone_in_group:
        is_last = keys[2] == len(document.get(keys[:2])) - 1
        if keeps_positions and not is_last:
            return document.put(keys[:4], []).text
        keys = keys[:3]
    return _delete(document, keys, before)


def with_users_options(ours: dict[str, Any], present: Any) -> dict[str, Any]:
    if not isinstance(present, dict) or not starts_crossmem(present):
        return ours
    merged = ours | {key: value for key, value in present.items() if key not in _LAUNCH_KEYS}
    for key in _ENVIRONMENT_KEYS:
        if isinstance(present.get(key), dict):
            theirs = {
                name: value for name, value in present[key].items() if name != "CROSSMEM_HOME"
            }
            merged[key] = theirs | ours.get(key, {})
    return merged


def _list_at(document: JsonText, keys: Keys) -> list[Any]:
    value = document.get(keys)
    return value if isinstance(value, list) else []


def _delete(document: JsonText, keys: Keys, before: JsonText) -> str:
    """Delete a value, and put each container that this empties back as it was `before`."""
    document, parent = document.delete(keys), keys[:-1]
    if document.source(parent)[1:-1].strip():
        return document.text
    if before.is_blank and not parent:
        around = document.put_source((), "").text
        return before.text if around.strip() == before.text.strip() else around
    was = before.get(parent)
    if was is MISSING:
        return _delete(document, parent, before)
    return document.text if was else document.put_source(parent, before.source(parent)).text
