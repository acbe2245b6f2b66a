"""VS Code's settings, and what Copilot Chat loads by itself."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from crossmem.hosts.base import (
    ALL_LINES,
    Host,
    Payload,
    Wiring,
    all_lines_at_root,
    all_lines_of,
    text_of,
)
from crossmem.hosts.copilot.host import REPOSITORY_FILES
from crossmem.hosts.vscode.notes import DIALECT, VSCodeMemory, memory_folders, user_folders
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_LOADED_LINES = 200  # Of all the user's notes together.
_EXTRA_LINES_PER_NOTE = 2


class VSCode(Host):
    name = "vscode"
    title = "VS Code"
    clients = ("visual studio code", "visual-studio-code", "code - oss", "vscodium")
    variables = ("VSCODE_PORTABLE", "VSCODE_APPDATA", "XDG_CONFIG_HOME", "APPDATA")
    memory = VSCodeMemory()
    remote_prefixes = ("vscode-",)  # As in `vscode-remote://`.
    shares_hooks_with = "copilot"

    def memory_trees(self, machine: Machine) -> list[str]:
        return [os.path.join(user, "workspaceStorage") for user in user_folders(machine)]

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.vscode.transcript import VSCodeReader

        return VSCodeReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.editors.entries import JsonServer
        from crossmem.hosts.copilot.wiring import hooks_and_instructions

        entries = hooks_and_instructions(os.path.join(machine.home, ".copilot"), launcher)

        homes = self.homes(machine)
        in_use = [user for user in homes if os.path.isdir(user)] or [homes[0]]
        server = {"type": "stdio", **launcher.server()}
        for user in in_use:
            servers = os.path.join(user, "mcp.json")
            entries.append(JsonServer(servers, DIALECT, ("servers", "crossmem"), server))
        return entries

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(
            machine.home, ".copilot/instructions", ".claude/CLAUDE.md", ".claude/rules"
        )
        loaded |= all_lines_at_root(checkout, *REPOSITORY_FILES)

        note_folders = []
        for user in self.homes(machine):
            note_folders += memory_folders(os.path.join(user, "globalStorage"))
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


def _loaded_notes(folder: str) -> dict[str, int]:
    """Mark the user's notes as loaded, if all of them fit in what VS Code loads."""
    with suppress(*EXPECTED), os.scandir(folder) as entries:
        notes = [entry.path for entry in entries if entry.is_file()]
        lines = sum(files.read_bytes(note).count(b"\n") + _EXTRA_LINES_PER_NOTE for note in notes)
        if lines <= _LOADED_LINES:
            return dict.fromkeys(notes, ALL_LINES)
    return {}
