"""Changing `config.toml` for the user. Comments and order stay, and no default is written."""

from collections.abc import Callable, Mapping
from typing import Any

import tomlkit

from crossmem import config
from crossmem.editors import toml_text
from crossmem.editors.config_file import ConfigFile
from crossmem.system.layout import CONFIG
from crossmem.system.machine import Machine


def change(machine: Machine, table: str, key: str, value: Any) -> None:
    """Set one of `config.DEFAULTS`. Its line is removed when it returns to the default."""
    default = config.DEFAULTS[table][key]

    def edited(text: str) -> str:
        document: Any = tomlkit.parse(text)
        if document.get(table, {}).get(key, default) == value:
            return text

        if value != default:
            document.setdefault(table, tomlkit.table())[key] = value
        else:
            del document[table][key]
            if not document[table]:
                _remove_keeping_comments(document, table)
        return tomlkit.dumps(document)

    _edit(machine, edited)


def add_group(machine: Machine, name: str, keys: Mapping[str, Any]) -> str:
    """Add a group, without its empty keys. Return its name, which is numbered if it was taken."""
    taken = {group.name for group in config.load(machine).groups}
    free = name
    number = 1
    while free in taken:
        number += 1
        free = f"{name}-{number}"

    change_group(machine, free, {key: value for key, value in keys.items() if value})
    return free


def change_group(machine: Machine, name: str, changes: Mapping[str, Any]) -> None:
    """Add a group, or change its keys. None removes a key."""

    def edited(text: str) -> str:
        if toml_text.get(text, ("groups", name)) is None:
            return toml_text.put(text, ("groups", name), dict(changes))

        document: Any = tomlkit.parse(text)
        group = document["groups"][name]
        for key, value in changes.items():
            if value is None:
                group.pop(key, None)
            else:
                group[key] = value
        return tomlkit.dumps(document)

    _edit(machine, edited)


def _remove_keeping_comments(document: Any, table: str) -> None:
    """Remove an empty table, unless a comment would go with it."""
    if "#" not in tomlkit.dumps({table: document[table]}):
        del document[table]


def _edit(machine: Machine, edited: Callable[[str], str]) -> None:
    config.load(machine)  # A file with a mistake is refused, with the line.
    with machine.lock("config"):
        file = ConfigFile(machine.state_path(CONFIG), machine)
        text = edited(file.text)
        if text != file.text:
            file.write(text if text.strip() else "")
