"""Adding and removing one table of a TOML text, with each result parsed and compared."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from crossmem.editors.entries import Part, separator, starts_crossmem, with_users_options
from crossmem.editors.json_text import EditError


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
        document[keys[0]][keys[1]] = value
        return tomlkit.dumps(document)

    return _first_right(text, keys, value, [replaced, appended, assigned])


def delete(text: str, keys: tuple[str, str]) -> str:
    def cut() -> str:
        before, _, after = text.partition(_table(keys, get(text, keys), text))
        return before.removesuffix("\n").removesuffix("\r") + after

    def unassigned() -> str:
        document: Any = tomlkit.parse(text)
        del document[keys[0]][keys[1]]
        return tomlkit.dumps(document)

    return _first_right(text, keys, None, [cut, unassigned])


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
            if {keys[0]: {}} | parse(edited) == expected:
                return edited
    raise EditError(f"`{'.'.join(keys)}` cannot be edited safely in this layout")
