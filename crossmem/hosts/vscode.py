"""Copilot Chat in VS Code: stable, Insiders, open-source builds and the remote server."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from crossmem.hosts.base import (
    ALL_LINES,
    Host,
    Payload,
    Wiring,
    all_lines_of,
    read_settings,
    text_of,
)
from crossmem.hosts.copilot import host
from crossmem.hosts.launcher import Launcher
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_notes, title_from_name
from crossmem.ingesters.protocol import MARKDOWN, File, Folder, Item, Record
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.system.machine import Machine

REMOTE_FOLDER = "vscode-"  # how the URI of a folder on another machine starts
_PRODUCTS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium")
_SERVERS = (".vscode-server", ".vscode-server-insiders")
_SUFFIXES = (*MARKDOWN, ".txt", ".json")
_DIALECT: Final = "comments and trailing commas"
_LOADED_LINES = 200


def _user_folders(machine: Machine) -> list[str]:
    base = machine.variable("VSCODE_APPDATA") or machine.app_settings
    portable = machine.variable("VSCODE_PORTABLE")
    return [
        *(os.path.join(base, product, "User") for product in _PRODUCTS),
        *(os.path.join(machine.home, server, "data", "User") for server in _SERVERS),
        *([os.path.join(portable, "user-data", "User")] if portable else []),
    ]


def _memory_folders(storage: str) -> list[str]:
    return [
        os.path.join(extension, "memory-tool", "memories")
        for extension in subfolders(storage)
        if extension.lower().endswith(os.sep + "github.copilot-chat")
    ]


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
        data = json.loads(file.text)
        if not isinstance(data, dict) or not text_of(data, "fact"):
            return []
        return [Record(text_of(data, "subject") or title_from_name(file.name), data["fact"])]


class VSCode(Host):
    name = "vscode"
    title = "VS Code"
    clients = ("visual studio code", "visual-studio-code", "code - oss", "vscodium")
    variables = ("VSCODE_PORTABLE", "VSCODE_APPDATA", "XDG_CONFIG_HOME", "APPDATA")
    memory = VSCodeMemory()
    shares_hooks_with = "copilot"

    def memory_trees(self, machine: Machine) -> list[str]:
        return [os.path.join(user, "workspaceStorage") for user in _user_folders(machine)]

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import JsonServer

        server = {"type": "stdio", **launcher.server()}
        homes = self.homes(machine)
        return [
            *host.hooks_and_instructions(os.path.join(machine.home, ".copilot"), launcher),
            *(
                JsonServer(
                    os.path.join(user, "mcp.json"), _DIALECT, ("servers", "crossmem"), server
                )
                for user in list(filter(os.path.isdir, homes)) or homes[:1]
            ),
        ]

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(
            machine.home, ".copilot/instructions", ".claude/CLAUDE.md", ".claude/rules"
        )
        loaded |= all_lines_of(checkout and checkout.root, *host.REPOSITORY_FILES)
        builds = [
            folder
            for user in self.homes(machine)
            for folder in _memory_folders(os.path.join(user, "globalStorage"))
        ]
        # With several builds installed, there is no telling whose notes this one has loaded.
        return loaded | (_loaded_notes(builds[0]) if len(builds) == 1 else {})

    def always_loads(self, memory: Memory) -> bool:
        is_conditional = memory.path.endswith(".instructions.md")
        return memory.condition.apply_to == "**" if is_conditional else super().always_loads(memory)

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        # The extension host has VSCODE_PID. Claude Code started from it sends no timestamp.
        is_extension = "VSCODE_PID" in machine.environment and payload.get("source") == "new"
        is_own_transcript = "copilot-chat" in text_of(payload, "transcript_path").lower()
        return "timestamp" in payload and (is_extension or is_own_transcript)


def _loaded_notes(folder: str) -> dict[str, int]:
    with suppress(*EXPECTED), os.scandir(folder) as entries:
        notes = [entry.path for entry in entries if entry.is_file()]
        if sum(files.read_bytes(note).count(b"\n") + 2 for note in notes) <= _LOADED_LINES:
            return dict.fromkeys(notes, ALL_LINES)
    return {}


def _workspace_folders(storage: str, known: Collection[str]) -> list[str]:
    from crossmem.editors.json_text import JsonText

    workspace = read_settings(os.path.join(storage, "workspace.json"))
    if folder := text_of(workspace, "folder"):
        return [path_from_uri(folder)]
    with suppress(OSError, CrossmemError, TypeError, KeyError):
        path = path_from_uri(text_of(workspace, "workspace"))
        members = JsonText(files.read_text(path), _DIALECT).data["folders"]
        return [os.path.normpath(os.path.join(path, os.pardir, m["path"])) for m in members]
    return []


def path_from_uri(uri: str) -> str:
    """A folder on another machine stays a URI, which matches no project here."""
    from urllib.parse import unquote, urlsplit

    parts = urlsplit(uri)
    if parts.scheme != "file" and not unquote(parts.netloc).startswith("wsl+"):
        return uri
    path = unquote(parts.path)
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path
