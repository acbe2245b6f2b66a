"""What the unrelated PyPI package called crossmem may have left on this machine."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from crossmem.editors import changes
from crossmem.editors.changes import FileEdit
from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import JsonHook, delete_handler, handlers
from crossmem.editors.json_text import JsonText, Keys
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from crossmem.system.errors import EXPECTED
from crossmem.system.layout import NAMESAKE
from crossmem.system.machine import Machine

_COMMAND = r"""(?<![\w-])crossmem(?:\.exe)?["']? (?:recall|prompt-search)\s*$"""


def database(machine: Machine) -> str | None:
    return next(
        filter(os.path.isfile, map(NAMESAKE.path, (machine.state, machine.default_state))), None
    )


def hook_files(machine: Machine) -> list[str]:
    """The files that hold its hooks, which would now start this program."""
    found = []
    for hook in _one_hook_a_file(machine):
        with suppress(*EXPECTED):
            if any(_positions(JsonText(ConfigFile(hook.path, machine).text, hook.dialect))):
                found.append(hook.path)
    return found


def remove_hooks(machine: Machine, *, dry_run: bool = False) -> list[FileEdit]:
    paths = hook_files(machine)
    return [
        changes.rewrite(machine, hook.path, ("old hooks",), partial(_without_them, hook), dry_run)
        for hook in _one_hook_a_file(machine)
        if hook.path in paths
    ]


def _one_hook_a_file(machine: Machine) -> list[JsonHook]:
    entries = (
        entry for host in HOSTS.values() for entry in host.wiring(machine, Launcher.on(machine))
    )
    return list({entry.path: entry for entry in entries if isinstance(entry, JsonHook)}.values())


def _positions(document: JsonText) -> Iterator[Keys]:
    events = document.get(("hooks",))
    for event in events if isinstance(events, dict) else ():
        for keys, handler in handlers(document, event):
            if isinstance(handler, dict) and re.search(_COMMAND, str(handler.get("command"))):
                yield keys


def _without_them(hook: JsonHook, file: ConfigFile) -> str:
    text, before = file.text, JsonText(file.text, hook.dialect)
    while keys := next(_positions(document := JsonText(text, hook.dialect)), None):
        command = document.get((*keys, "command"))
        if others := re.match(r"(?s)(.*[^\s&|;])\s*(?:&&|\|\|?|;)[^&|;]*$", command):
            text = document.put((*keys, "command"), others[1]).text  # the user's own part stays
        else:
            text = delete_handler(document, keys, before, keeps_positions=hook.keeps_positions)
    return text
