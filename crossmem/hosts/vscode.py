"""Copilot Chat in VS Code: stable, Insiders, open-source builds and the remote server."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Final

from crossmem.hosts.base import (
    ALL_LINES,
    Host,
    Payload,
    Wiring,
    all_lines_at_root,
    all_lines_of,
    path_from_uri,
    read_settings,
    text_of,
)
from crossmem.hosts.copilot.host import REPOSITORY_FILES
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_notes, title_from_name
from crossmem.ingesters.protocol import MARKDOWN, File, Folder, Item, Record
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher

_PRODUCTS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium")
_SERVERS = (".vscode-server", ".vscode-server-insiders")
_SUFFIXES = (*MARKDOWN, ".txt", ".json")
_DIALECT: Final = "comments and trailing commas"
_LOADED_LINES = 200  # Of all the user's notes together.
_EXTRA_LINES_PER_NOTE = 2


class VSCodeMemory:
    name = "copilot"

    def roots(self, machine: Machine) -> Iterable[str]:
        return _user_folders(machine)

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        for workspace in subfolders(os.path.join(root, "workspaceStorage")):
            for memories in _memory_folders(workspace):
                # The folders beside `repo` hold notes for a single session.
                yield Folder(
                    os.path.join(memories, "repo"),
                    "project",
                    locate=partial(_workspace_folders, workspace),
                    suffixes=_SUFFIXES,
                    label=os.path.basename(workspace),
                )

        for memories in _memory_folders(os.path.join(root, "globalStorage")):
            yield Folder(memories, "everywhere", suffixes=_SUFFIXES, moved_by_name="record")

    def read(self, file: File) -> Iterable[Item]:
        if not file.name.lower().endswith(".json"):
            return read_notes(file)

        note = json.loads(file.text)
        if not isinstance(note, dict) or not text_of(note, "fact"):
            return []
        title = text_of(note, "subject") or title_from_name(file.name)
        return [Record(title, note["fact"])]


class VSCode(Host):
    name = "vscode"
    title = "VS Code"
    clients = ("visual studio code", "visual-studio-code", "code - oss", "vscodium")
    variables = ("VSCODE_PORTABLE", "VSCODE_APPDATA", "XDG_CONFIG_HOME", "APPDATA")
    memory = VSCodeMemory()
    remote_prefixes = ("vscode-",)  # As in `vscode-remote://`.
    shares_hooks_with = "copilot"

    def memory_trees(self, machine: Machine) -> list[str]:
        return [os.path.join(user, "workspaceStorage") for user in _user_folders(machine)]

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.editors.entries import JsonServer
        from crossmem.hosts.copilot.wiring import hooks_and_instructions

        entries = hooks_and_instructions(os.path.join(machine.home, ".copilot"), launcher)

        homes = self.homes(machine)
        in_use = [user for user in homes if os.path.isdir(user)] or [homes[0]]
        server = {"type": "stdio", **launcher.server()}
        for user in in_use:
            servers = os.path.join(user, "mcp.json")
            entries.append(JsonServer(servers, _DIALECT, ("servers", "crossmem"), server))
        return entries

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(
            machine.home, ".copilot/instructions", ".claude/CLAUDE.md", ".claude/rules"
        )
        loaded |= all_lines_at_root(checkout, *REPOSITORY_FILES)

        note_folders = []
        for user in self.homes(machine):
            note_folders += _memory_folders(os.path.join(user, "globalStorage"))
        # With several builds installed, there is no telling whose notes this one has loaded.
        if len(note_folders) == 1:
            loaded |= _loaded_notes(note_folders[0])
        return loaded

    def always_loads(self, memory: Memory) -> bool:
        if memory.path.endswith(".instructions.md"):
            return memory.condition.apply_to == "**"
        return super().always_loads(memory)

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        # The extension host has VSCODE_PID. Claude Code started from it sends no timestamp.
        is_extension = "VSCODE_PID" in machine.environment and payload.get("source") == "new"
        is_chat_transcript = "copilot-chat" in text_of(payload, "transcript_path").lower()
        return "timestamp" in payload and (is_extension or is_chat_transcript)


def _user_folders(machine: Machine) -> list[str]:
    """Return the `User` folder of every build, whether or not it is installed."""
    base = machine.variable("VSCODE_APPDATA") or machine.app_settings
    folders = [os.path.join(base, product, "User") for product in _PRODUCTS]
    folders += [os.path.join(machine.home, server, "data", "User") for server in _SERVERS]
    if portable := machine.variable("VSCODE_PORTABLE"):
        folders.append(os.path.join(portable, "user-data", "User"))
    return folders


def _memory_folders(storage: str) -> list[str]:
    return [
        os.path.join(extension, "memory-tool", "memories")
        for extension in subfolders(storage)
        if extension.lower().endswith(os.sep + "github.copilot-chat")
    ]


def _loaded_notes(folder: str) -> dict[str, int]:
    """Mark the user's notes as loaded, if all of them fit in what VS Code loads."""
    with suppress(*EXPECTED), os.scandir(folder) as entries:
        notes = [entry.path for entry in entries if entry.is_file()]
        lines = sum(files.read_bytes(note).count(b"\n") + _EXTRA_LINES_PER_NOTE for note in notes)
        if lines <= _LOADED_LINES:
            return dict.fromkeys(notes, ALL_LINES)
    return {}


def _workspace_folders(storage: str, known: Collection[str]) -> list[str]:
    """Return the one folder that a workspace is, or those that its workspace file lists."""
    from crossmem.editors.json_text import JsonText

    workspace = read_settings(os.path.join(storage, "workspace.json"))
    if folder := text_of(workspace, "folder"):
        return [path_from_uri(folder)]

    with suppress(OSError, CrossmemError, TypeError, KeyError):
        path = path_from_uri(text_of(workspace, "workspace"))
        members = JsonText(files.read_text(path), _DIALECT).data["folders"]
        return [
            os.path.normpath(os.path.join(path, os.pardir, member["path"])) for member in members
        ]
    return []
