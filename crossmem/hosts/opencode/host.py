"""OpenCode. It has no command hooks, so a small plug-in runs crossmem's."""

import os
from typing import TYPE_CHECKING

from crossmem.hosts.base import Host, Wiring, all_lines_at_root, all_lines_of
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher


def _profile(machine: Machine) -> str:
    return os.path.join(machine.folder("XDG_CONFIG_HOME", ".config"), "opencode")


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    clients = ("opencode",)
    variables = ("XDG_CONFIG_HOME",)

    def homes(self, machine: Machine) -> list[str]:
        return [_profile(machine)]

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.opencode.wiring import entries

        return entries(_profile(machine), launcher)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        # Where there is no AGENTS.md, it falls back on Claude Code's file.
        loaded = all_lines_at_root(checkout, "AGENTS.md")
        if not any(map(os.path.exists, loaded)):
            loaded = all_lines_at_root(checkout, "CLAUDE.md")

        if not os.path.exists(os.path.join(_profile(machine), "AGENTS.md")):
            loaded |= all_lines_of(machine.home, ".claude/CLAUDE.md")
        return loaded
