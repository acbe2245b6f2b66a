"""The kinds of entry that crossmem owns in other programs' files.

`add` is idempotent. `remove` takes out only what `add` put in. It also gets the file's original
text, from before crossmem first changed it. That shows whether a list or object that is left
empty was the user's, or was created by crossmem.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol

from crossmem.editors.json_text import MISSING, Dialect, EditError, JsonText, Keys, newline_of
from crossmem.text import blocks

Part = Literal[
    "start hook", "prompt hook", "tool hook", "server", "approval", "instructions", "sync"
]

_LAUNCH_KEYS = ("type", "command", "powershell", "args")
_ENVIRONMENT_KEYS = ("env", "environment")
# `-m crossmem hook` or `-m crossmem serve`, as a command line or as a list of arguments.
_CROSSMEM_COMMAND = r"-m\W{1,40}crossmem\W{1,40}(?:hook|serve)\b"
# A whole line such as `<!-- crossmem:end -->`. The group is the word after the colon.
_BLOCK_MARKER = r"(?m)^<!-- crossmem:(\w+).*\n?"
_FINAL_EMPTY_LINE = r"(?<=\n)\r?\n\Z"
# A hook is at ("hooks", event, number). In a group, ("hooks", number) follows that.
_HOOK_DEPTH = 3


class Entry(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def part(self) -> Part: ...
    def _replace(self, *, path: str) -> "Entry": ...
    def add(self, text: str) -> str: ...
    def remove(self, text: str, original: str) -> str: ...


def starts_crossmem(value: Any) -> bool:
    """Return whether a hook or server entry runs crossmem, from any installation."""
    return bool(re.search(_CROSSMEM_COMMAND, str(value)))


class JsonServer(NamedTuple):
    """An MCP server in a JSON file."""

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
        if present == wanted:
            return text
        return document.put(self.keys, wanted).text

    def remove(self, text: str, original: str) -> str:
        document = JsonText(text, self.dialect)
        before = JsonText(original, self.dialect)
        if not starts_crossmem(document.get(self.keys)):
            return text

        # The user may have had another server under the same name.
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
            items = _list_at(document, self.keys)
            if value not in items:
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
    """Settings in an object. Those that the user has set are left alone."""

    path: str
    dialect: Dialect
    keys: tuple[str, ...]
    values: dict[str, str]
    part: Part

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        if isinstance(document.get(self.keys), str):
            return text  # The user has set one value in place of the whole object.

        for name, value in self.values.items():
            keys = (*self.keys, name)
            if document.get(keys) is MISSING:
                document = document.put(keys, value)
        return document.text

    def remove(self, text: str, original: str) -> str:
        before = JsonText(original, self.dialect)
        for name in reversed(self.values):
            document = JsonText(text, self.dialect)
            keys = (*self.keys, name)
            if document.get(keys) is not MISSING and before.get(keys) is MISSING:
                text = _delete(document, keys, before)
        return text


class JsonHook(NamedTuple):
    """A handler for one of a host's hook events."""

    path: str
    dialect: Dialect
    event: str
    handler: dict[str, Any]
    part: Part
    group: dict[str, Any] | None = None  # the group's other keys, if the host groups its handlers
    keeps_positions: bool = False  # the host approves hooks by their position in the list
    versioned: bool = False  # the file needs `"version": 1`
    root: str = "hooks"  # the key that holds the events
    earlier_matcher: str = ""  # what a release wrote; any other is the user's choice

    def add(self, text: str) -> str:
        document = JsonText(text, self.dialect)
        if self.versioned and document.get(("version",)) is MISSING:
            document = document.put(("version",), 1)

        keys = self.position(document)
        if keys is None:
            return self._append(document, self.handler).text

        present = document.get(keys)
        wanted = with_users_options(self.handler, present)
        if present != wanted:
            document = document.put(keys, wanted)
        return self._with_current_matcher(document, keys).text

    def remove(self, text: str, original: str) -> str:
        before = JsonText(original, self.dialect)
        document = JsonText(text, self.dialect)
        while keys := self.position(document):
            text = delete_handler(document, keys, before, keeps_positions=self.keeps_positions)
            document = JsonText(text, self.dialect)

        if self.versioned and document.data == {"version": 1} and "version" not in before.data:
            return _delete(document, ("version",), before)
        return text

    def present(self, text: str) -> Any:
        """Return crossmem's handler as the file has it, or None."""
        document = JsonText(text, self.dialect)
        keys = self.position(document)
        if keys is None:
            return None
        return document.get(keys)

    def position(self, document: JsonText) -> Keys | None:
        """Return the keys of the event's first handler that runs crossmem."""
        for keys, handler in handlers(document, self.event, self.root):
            if starts_crossmem(handler):
                return keys
        return None

    def _with_current_matcher(self, document: JsonText, keys: Keys) -> JsonText:
        """Another tool's handler in the same group keeps its matcher, so ours moves out."""
        group = keys[:_HOOK_DEPTH]
        is_outdated = document.get((*group, "matcher")) == self.earlier_matcher
        if not (self.group and self.earlier_matcher and is_outdated):
            return document
        if len(_list_at(document, (*group, "hooks"))) == 1:
            return document.put((*group, "matcher"), self.group["matcher"])
        return self._append(document.delete(keys), document.get(keys))

    def _append(self, document: JsonText, handler: Any) -> JsonText:
        item = handler
        if self.group is not None:
            item = {**self.group, "hooks": [handler]}
        end = len(_list_at(document, (self.root, self.event)))
        return document.put((self.root, self.event, end), item)


class MarkdownBlock(NamedTuple):
    """Lines between two marker comments in a Markdown file."""

    path: str
    content: str
    part: Part = "instructions"
    header: str = ""  # written above the block if the file is empty

    def add(self, text: str) -> str:
        block = f"{blocks.opening(self.part)}\n{self.content.strip()}\n{blocks.END}\n"
        written = block.replace("\n", newline_of(text))

        parts = self._split(text)
        if parts is None:
            text = text or self.header
            return text + separator(text) + written

        before, present, after = parts
        if blocks.own_lines(present) == blocks.own_lines(block):
            return text
        return before + written + after

    def remove(self, text: str, original: str) -> str:
        parts = self._split(text)
        if parts is None:
            return text

        before, _, after = parts
        if not after:
            if not original and before == self.header + separator(self.header):
                return ""

            # If no line was added since, take off exactly the separator that `add` appended.
            has_same_lines = before.count("\n") == (original + separator(original)).count("\n")
            if has_same_lines and before.endswith(("\n\n", "\n\r\n")):
                return before.removesuffix(separator(original))
        return re.sub(_FINAL_EMPTY_LINE, "", before) + after

    def _split(self, text: str) -> tuple[str, str, str] | None:
        """Return the text before the block, the block, and the text after it.

        What others wrote inside the block is added to the first part, so that it is not lost.
        """
        opening = re.search(rf"(?m)^<!-- crossmem:{self.part} \(", text)
        if opening is None:
            return None
        closing = re.compile(_BLOCK_MARKER).search(text, opening.end())
        if closing is None or closing[1] != "end":
            raise EditError(f"crossmem's block has lost its last line, {blocks.END}")

        before = text[: opening.start()]
        block = text[opening.start() : closing.end()]
        after = text[closing.end() :]
        others = blocks.others_text(block)
        return before + others + separator(others), block, after


class OwnFile(NamedTuple):
    """A file whose whole content is crossmem's."""

    path: str
    content: str
    part: Part

    def add(self, text: str) -> str:
        return self.content

    def remove(self, text: str, original: str) -> str:
        # Only the first lines are compared, because another version may have written the rest.
        is_ours = original.partition("\n")[0] == self.content.partition("\n")[0]
        return "" if is_ours else original


def separator(text: str) -> str:
    """Return the line endings that leave one empty line between `text` and what is appended."""
    if not text:
        return ""
    if text.endswith("\n"):
        return newline_of(text)
    return newline_of(text) * 2


def handlers(document: JsonText, event: str, root: str = "hooks") -> Iterator[tuple[Keys, Any]]:
    """Yield the keys and the value of each of an event's handlers, whether grouped or not."""
    for number, item in enumerate(_list_at(document, (root, event))):
        keys = (root, event, number)
        if isinstance(item, dict) and "hooks" in item:
            for number_in_group, handler in enumerate(_list_at(document, (*keys, "hooks"))):
                yield (*keys, "hooks", number_in_group), handler
        else:
            yield keys, item


def delete_handler(
    document: JsonText, keys: Keys, before: JsonText, *, keeps_positions: bool = False
) -> str:
    """Return the text without a handler, and without its group if that holds no other.

    With `keeps_positions`, the empty group stays if deleting it would move later groups.
    """
    is_grouped = len(keys) > _HOOK_DEPTH
    if not is_grouped or len(document.get(keys[:-1])) != 1:
        return _delete(document, keys, before)

    group_keys = keys[:_HOOK_DEPTH]
    groups = document.get(group_keys[:-1])
    is_last_group = group_keys[-1] == len(groups) - 1
    if keeps_positions and not is_last_group:
        return document.put((*group_keys, "hooks"), []).text
    return _delete(document, group_keys, before)


def with_users_options(ours: dict[str, Any], present: Any) -> dict[str, Any]:
    """Return our entry, with the options and variables that the user set in the present one."""
    if not isinstance(present, dict) or not starts_crossmem(present):
        return ours

    options = {key: value for key, value in present.items() if key not in _LAUNCH_KEYS}
    merged = ours | options
    for key in _ENVIRONMENT_KEYS:
        if isinstance(present.get(key), dict):
            variables = dict(present[key])
            variables.pop("CROSSMEM_HOME", None)
            merged[key] = ours.get(key, {}) | variables
    return merged


def _list_at(document: JsonText, keys: Keys) -> list[Any]:
    value = document.get(keys)
    return value if isinstance(value, list) else []


def _delete(document: JsonText, keys: Keys, before: JsonText) -> str:
    """Delete a value, and put each container that this empties back as it was `before`."""
    document = document.delete(keys)
    parent = keys[:-1]
    between_brackets = document.source(parent)[1:-1]
    if between_brackets.strip():
        return document.text

    if before.is_blank and not parent:
        # crossmem created the top-level object. Only comments and white space are around it.
        around = document.put_source((), "").text
        if around.strip() == before.text.strip():
            return before.text
        return around

    original_parent = before.get(parent)
    if original_parent is MISSING:
        return _delete(document, parent, before)
    if original_parent:
        return document.text
    # It was empty or null before, so restore it as the user wrote it.
    return document.put_source(parent, before.source(parent)).text
