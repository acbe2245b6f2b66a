"""Adding and removing one table of a TOML text, with each result parsed and compared."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from crossmem.editors.entries import Part, separator, starts_crossmem, with_users_options
from crossmem.editors.json_text import EditError

# Strings of all four kinds, comments, brackets and line ends.
_TOKEN = (
    r'(?s)"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*+"'
    r"|'''.*?'{3,5}|'[^']*+'|#[^\r\n]*|[\[\]{}\n]"
)


class TomlServer(NamedTuple):
    path: str
    keys: tuple[str, str]
    value: dict[str, Any]
    part: Part = "server"

    def present(self, text: str) -> Any:
        return get(text, self.keys)

    def add(self, text: str) -> str:
        present = self.present(text)
        wanted = with_users_options(self.value, present)
        return text if present == wanted else put(text, self.keys, wanted)

    def remove(self, text: str, original: str) -> str:
        present = self.present(text)
        if not starts_crossmem(present):
            return text
        displaced = get(original, self.keys)
        if not starts_crossmem(displaced):
            if put(original, self.keys, present) == text:
                return original
            if displaced is not None:
                return put(text, self.keys, displaced)
        return delete(text, self.keys)


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise EditError(f"not valid TOML: {error}") from error


def get(text: str, keys: tuple[str, str]) -> Any:
    parent = parse(text).get(keys[0], {})
    if not isinstance(parent, dict):
        raise EditError(f"`{keys[0]}` is not a table")
    return parent.get(keys[1])


def put(text: str, keys: tuple[str, str], value: dict[str, Any]) -> str:
    def replaced() -> str:
        return text.replace(_table(keys, get(text, keys) or {}, text), _table(keys, value, text))

    # Appending is tried before tomlkit, whose insertions part comments from their tables.
    def appended() -> str:
        return text + separator(text) + _table(keys, value, text)

    def assigned() -> str:
        document: Any = tomlkit.parse(text)
        if (present := get(text, keys)) is None:
            document[keys[0]][keys[1]] = value
        else:
            _update(document[keys[0]][keys[1]], present, value)
        return tomlkit.dumps(document)

    def rewritten() -> str:
        rest = _without_table(text, keys)
        return rest + separator(rest) + _table(keys, value, text)

    return _first_right(text, keys, value, [replaced, appended, assigned, rewritten])


def delete(text: str, keys: tuple[str, str]) -> str:
    def unassigned() -> str:  # from an inline table that holds others too
        document: Any = tomlkit.parse(text)
        del document[keys[0]][keys[1]]
        return tomlkit.dumps(document)

    return _first_right(text, keys, None, [partial(_without_table, text, keys), unassigned])


def _update(table: Any, present: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Touch only the keys that differ."""
    for key in present.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            _update(table[key], present[key], value)
        elif present.get(key) != value:
            table[key] = value


def _without_table(text: str, keys: tuple[str, str]) -> str:
    """Take out the table's statements, wherever they stand. Comments on them stay, as lines."""
    kept: list[str] = []
    table: tuple[str, ...] = ()
    newline = "\r\n" if "\r\n" in text else "\n"
    for statement in _statements(text):
        is_header, path = statement.lstrip().startswith("["), _path(parse(statement))
        table = path if is_header else table
        if not path or (path if is_header else table + path)[:2] != keys:
            kept.append(statement)
            continue
        if is_header and kept and not kept[-1].strip():
            kept.pop()
        kept += [comment + newline for comment in _comments(statement)]
    return "".join(kept)


def _statements(text: str) -> Iterator[str]:
    """Headers, assignments, comments and empty lines, each with its line end."""
    start, depth = 0, 0
    for token in re.finditer(_TOKEN, text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and not depth:
            yield text[start : token.end()]
            start = token.end()
    yield text[start:]


def _path(data: Any) -> tuple[str, ...]:
    """The keys that all of a parsed statement is under."""
    if isinstance(data, dict) and len(data) == 1:
        ((key, value),) = data.items()
        return (key, *_path(value))
    return ()


def _comments(text: str) -> list[str]:
    return [token for token in re.findall(_TOKEN, text) if token.startswith("#")]


def _table(keys: tuple[str, str], value: dict[str, Any], text: str) -> str:
    table = tomlkit.dumps({keys[0]: {keys[1]: value}})
    return table.replace("\n", "\r\n") if "\r\n" in text else table


def _first_right(
    text: str, keys: tuple[str, str], value: Any, edits: list[Callable[[], str]]
) -> str:
    expected = parse(text)
    expected.setdefault(keys[0], {})[keys[1]] = value
    if value is None:
        del expected[keys[0]][keys[1]]
    for edit in edits:
        with suppress(EditError, TOMLKitError, KeyError, ValueError):
            edited = edit()
            has_comments = Counter(_comments(edited)) >= Counter(_comments(text))
            if has_comments and {keys[0]: {}} | parse(edited) == expected:
                return edited
    raise EditError(f"`{'.'.join(keys)}` cannot be edited safely in this layout")
