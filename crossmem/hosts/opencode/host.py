"""OpenCode. It has no command hooks, so a small plug-in runs crossmem's."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from crossmem.hosts.base import Host, Wiring, all_lines_at_root, all_lines_of
from crossmem.ingesters.notes import read_document
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader


def _profile(machine: Machine) -> str:
    return os.path.join(machine.folder("XDG_CONFIG_HOME", ".config"), "opencode")


class OpenCodeInstructions:
    name = "opencode"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [_profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        return [Folder(root, "everywhere", only=("AGENTS.md",))]

    def read(self, file: File) -> Iterable[Item]:
        return read_document(file)


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    clients = ("opencode",)
    variables = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")
    memory = OpenCodeInstructions()

    def homes(self, machine: Machine) -> list[str]:
        data = machine.folder("XDG_DATA_HOME", os.path.join(".local", "share"))
        return [_profile(machine), os.path.join(data, "opencode")]

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.opencode.transcript import OpenCodeReader

        return OpenCodeReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.opencode.wiring import entries

        return entries(_profile(machine), launcher)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        # Where there is no AGENTS.md, it falls back on Claude Code's file.
        loaded = all_lines_at_root(checkout, "AGENTS.md")
        if not any(map(os.path.exists, loaded)):
            loaded = all_lines_at_root(checkout, "CLAUDE.md")

        if os.path.exists(os.path.join(_profile(machine), "AGENTS.md")):
            return loaded | all_lines_of(_profile(machine), "AGENTS.md")
        return loaded | all_lines_of(machine.home, ".claude/CLAUDE.md")

    def loads_on_read(self, memory: Memory) -> bool:
        folder, name = os.path.split(memory.path)
        has_own = os.path.exists(os.path.join(folder, "AGENTS.md"))
        return bool(memory.subfolder) and name == ("AGENTS.md" if has_own else "CLAUDE.md")
