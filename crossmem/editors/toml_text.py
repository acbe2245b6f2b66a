"""Adding and removing one table of a TOML text. Each result is parsed again and checked."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from crossmem.editors.entries import Part, separator, starts_crossmem, with_users_options
from crossmem.editors.json_text import EditError, newline_of

# Strings and comments are matched whole, so that a bracket or a line break in one is skipped.
_TOKEN = (
    r'(?s)"""(?:\\.|[^\\])*?"{3,5}'  # a multi-line basic string
    r'|"(?:\\.|[^"\\])*+"'  # a basic string
    r"|'''.*?'{3,5}"  # a multi-line literal string
    r"|'[^']*+'"  # a literal string
    r"|#[^\r\n]*"  # a comment
    r"|[\[\]{}\n]"  # a bracket or a line break
)


class TomlServer(NamedTuple):
    """An MCP server in a TOML file."""

    path: str
    keys: tuple[str, str]
    value: dict[str, Any]
    part: Part = "server"

    def present(self, text: str) -> Any:
        return get(text, self.keys)

    def add(self, text: str) -> str:
        present = self.present(text)
        wanted = with_users_options(self.value, present)
        if present == wanted:
            return text
        return put(text, self.keys, wanted)

    def remove(self, text: str, original: str) -> str:
        present = self.present(text)
        if not starts_crossmem(present):
            return text

        # The user may have had another server under the same name.
        displaced = get(original, self.keys)
        if not starts_crossmem(displaced):
            if put(original, self.keys, present) == text:
                return original  # Nothing else has changed since crossmem added its table.
            if displaced is not None:
                return put(text, self.keys, displaced)
        return delete(text, self.keys)


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise EditError(f"not valid TOML: {error}") from error


def get(text: str, keys: tuple[str, str]) -> Any:
    """Return the value at `keys`, or None."""
    parent_name, name = keys
    parent = parse(text).get(parent_name, {})
    if not isinstance(parent, dict):
        raise EditError(f"`{parent_name}` is not a table")
    return parent.get(name)


def put(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    """Return the text with the table at `keys` set to `value`."""
    # Appending is tried before tomlkit, whose insertions separate comments from their tables.
    strategies = (_replace_table, _append_table, _assign_with_tomlkit, _move_table_to_end)
    edits = [partial(strategy, text, keys, value) for strategy in strategies]
    return _first_correct_edit(text, keys, value, edits)


def delete(text: str, keys: tuple[str, str]) -> str:
    """Return the text without the table at `keys`."""
    edits = [partial(_without_table, text, keys), partial(_delete_with_tomlkit, text, keys)]
    return _first_correct_edit(text, keys, None, edits)


def _first_correct_edit(
    text: str, keys: tuple[str, str], value: Any, edits: Iterable[Callable[[], str]]
) -> str:
    """Return the first result that has `value` at `keys`, and keeps all else and every comment.

    A `value` of None means that the table must be gone.
    """
    parent_name, name = keys
    expected = parse(text)
    parent = expected.setdefault(parent_name, {})
    parent[name] = value
    if value is None:
        del parent[name]

    for edit in edits:
        with suppress(EditError, TOMLKitError, KeyError, ValueError):
            edited = edit()
            data = parse(edited)
            data.setdefault(parent_name, {})  # The parent may vanish with its last table.
            keeps_comments = Counter(_comments(edited)) >= Counter(_comments(text))
            if keeps_comments and data == expected:
                return edited
    raise EditError(f"`{'.'.join(keys)}` cannot be edited safely in this layout")


def _replace_table(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    """Replace the table in place. This works if it is still laid out as crossmem wrote it."""
    newline = newline_of(text)
    old_table = _render_table(keys, get(text, keys) or {}, newline)
    return text.replace(old_table, _render_table(keys, value, newline))


def _append_table(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    return text + separator(text) + _render_table(keys, value, newline_of(text))


def _assign_with_tomlkit(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    parent_name, name = keys
    document: Any = tomlkit.parse(text)
    present = get(text, keys)
    if present is None:
        document[parent_name][name] = value
    else:
        _update(document[parent_name][name], present, value)
    return tomlkit.dumps(document)


def _move_table_to_end(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    rest = _without_table(text, keys)
    return rest + separator(rest) + _render_table(keys, value, newline_of(text))


def _delete_with_tomlkit(text: str, keys: tuple[str, str]) -> str:
    """Delete the table even from an inline table that holds others too."""
    parent_name, name = keys
    document: Any = tomlkit.parse(text)
    del document[parent_name][name]
    return tomlkit.dumps(document)


def _update(table: Any, present: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Change a tomlkit table from `present` to `wanted`, touching only the keys that differ."""
    for key in present.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            _update(table[key], present[key], value)
        elif present.get(key) != value:
            table[key] = value


def _without_table(text: str, keys: tuple[str, str]) -> str:
    """Remove the table's statements, wherever they are. Their comments stay, each on a line."""
    newline = newline_of(text)
    kept: list[str] = []
    current_table: tuple[str, ...] = ()
    for statement in _statements(text):
        is_header = statement.lstrip().startswith("[")
        path = _key_path(parse(statement))
        if is_header:
            current_table = path
        elif path:
            path = current_table + path

        if path[: len(keys)] != keys:
            kept.append(statement)
            continue

        if is_header and kept and not kept[-1].strip():
            kept.pop()  # the empty line above the header
        kept.extend(comment + newline for comment in _comments(statement))
    return "".join(kept)


def _statements(text: str) -> Iterator[str]:
    """Yield each header, assignment, comment and empty line, with its line ending."""
    start = 0
    depth = 0
    for token in re.finditer(_TOKEN, text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        elif token[0] == "\n" and depth == 0:
            yield text[start : token.end()]
            start = token.end()
    yield text[start:]


def _key_path(data: Any) -> tuple[str, ...]:
    """Return the keys that a whole parsed statement is under: ("a", "b") for `a.b = 1`."""
    if not isinstance(data, dict) or len(data) != 1:
        return ()
    key = next(iter(data))
    return (key, *_key_path(data[key]))


def _comments(text: str) -> list[str]:
    return [token for token in re.findall(_TOKEN, text) if token.startswith("#")]


def _render_table(keys: tuple[str, str], value: dict[str, Any], newline: str) -> str:
    parent_name, name = keys
    return tomlkit.dumps({parent_name: {name: value}}).replace("\n", newline)
