"""What the unrelated PyPI package called crossmem may have left on this machine."""

import os
import re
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

# A command line that ends with `crossmem recall` or `crossmem prompt-search`.
_ITS_COMMAND = r"""(?<![\w-])crossmem(?:\.exe)?["']? (?:recall|prompt-search)\s*$"""
# A chain such as `lint.sh && crossmem recall`. The group is all but the last command.
_CHAIN = r"(?s)(.*[^\s&|;])\s*(?:&&|\|\|?|;)[^&|;]*$"


def database(machine: Machine) -> str | None:
    for state in (machine.state, machine.default_state):
        path = NAMESAKE.path(state)
        if os.path.isfile(path):
            return path
    return None


def hook_files(machine: Machine) -> list[str]:
    """Return the files that hold its hooks, which would now start this program."""
    found = []
    for hook in _one_hook_per_file(machine):
        with suppress(*EXPECTED):
            document = JsonText(ConfigFile(hook.path, machine).text, hook.dialect)
            if _first_position(document):
                found.append(hook.path)
    return found


def remove_hooks(machine: Machine, *, dry_run: bool = False) -> list[FileEdit]:
    paths = hook_files(machine)
    edits = []
    for hook in _one_hook_per_file(machine):
        if hook.path in paths:
            rewritten = partial(_without_its_hooks, hook)
            edits.append(changes.rewrite(machine, hook.path, ("old hooks",), rewritten, dry_run))
    return edits


def _one_hook_per_file(machine: Machine) -> list[JsonHook]:
    """Return one of our hooks for each host's hook file. It tells how that file is to be edited."""
    by_path = {}
    for host in HOSTS.values():
        for entry in host.wiring(machine, Launcher.on(machine)):
            if isinstance(entry, JsonHook):
                by_path[entry.path] = entry
    return list(by_path.values())


def _first_position(document: JsonText) -> Keys | None:
    """Return the keys of the first handler that runs the other package."""
    events = document.get(("hooks",))
    if not isinstance(events, dict):
        return None

    for event in events:
        for keys, handler in handlers(document, event):
            if isinstance(handler, dict) and re.search(_ITS_COMMAND, str(handler.get("command"))):
                return keys
    return None


def _without_its_hooks(hook: JsonHook, file: ConfigFile) -> str:
    before = JsonText(file.text, hook.dialect)
    document = before
    while keys := _first_position(document):
        command_keys = (*keys, "command")
        if chain := re.match(_CHAIN, document.get(command_keys)):
            text = document.put(command_keys, chain[1]).text  # The user's own commands stay.
        else:
            text = delete_handler(document, keys, before, keeps_positions=hook.keeps_positions)
        document = JsonText(text, hook.dialect)
    return document.text
