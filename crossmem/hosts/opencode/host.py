"""OpenCode. It has no command hooks, so a small plug-in runs crossmem's."""

import json
import os
from contextlib import suppress
from typing import Final

from crossmem.hosts.base import READ_ONLY_TOOLS, Host, Wiring, all_lines_of, paths_in
from crossmem.hosts.launcher import Launcher
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

_DIALECT: Final = "comments and trailing commas"
# It runs every tool unasked unless it is told otherwise. The last rule that fits counts.
_PERMISSIONS = {"crossmem_*": "ask"} | {f"crossmem_{tool}": "allow" for tool in READ_ONLY_TOOLS}


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    clients = ("opencode",)
    variables = ("XDG_CONFIG_HOME",)

    def homes(self, machine: Machine) -> list[str]:
        return [os.path.join(machine.folder("XDG_CONFIG_HOME", ".config"), "opencode")]

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import (
            JsonDefaults,
            JsonItems,
            JsonServer,
            MarkdownBlock,
            OwnFile,
        )

        folder = self.homes(machine)[0]
        configs = list(filter(os.path.exists, paths_in(folder, "opencode.jsonc", "opencode.json")))
        configs = configs or [os.path.join(folder, "opencode.json")]
        # A later file's list replaces an earlier one's, so join the list that is in force.
        config = next(filter(_lists_instructions, configs), configs[0])
        server = {"type": "local", "command": launcher.argv("serve")}
        environment = {"environment": {"CROSSMEM_HOME": launcher.state}} if launcher.state else {}
        # A file of our own: making a global AGENTS.md would hide the user's ~/.claude/CLAUDE.md.
        instructions = os.path.join(folder, "crossmem.md")
        # Plug-ins run in the order of their names.
        digest, prompt = paths_in(
            folder, "plugins/crossmem-digest.js", "plugins/crossmem-prompt.js"
        )
        return [
            OwnFile(digest, _plugin(launcher, "start hook"), "start hook"),
            OwnFile(prompt, _plugin(launcher, "prompt hook"), "prompt hook"),
            JsonServer(config, _DIALECT, ("mcp", "crossmem"), server | environment),
            JsonItems(config, _DIALECT, ("instructions",), (instructions,), "instructions"),
            JsonDefaults(config, _DIALECT, ("permission",), _PERMISSIONS, "approval"),
            MarkdownBlock(instructions, INSTRUCTIONS),
        ]

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        root = checkout and checkout.root
        loaded = all_lines_of(root, "AGENTS.md")
        if not any(map(os.path.exists, loaded)):
            loaded = all_lines_of(root, "CLAUDE.md")
        has_own = os.path.exists(os.path.join(self.homes(machine)[0], "AGENTS.md"))
        return loaded if has_own else loaded | all_lines_of(machine.home, ".claude/CLAUDE.md")


def _plugin(launcher: Launcher, part: str) -> str:
    settings = json.dumps({"command": launcher.hook_argv(OpenCode.name), "part": part})
    template = files.read_text(os.path.join(os.path.dirname(__file__), "plugin.js"))
    return template.replace("SETTINGS = {}", f"SETTINGS = {settings}")


def _lists_instructions(config: str) -> bool:
    from crossmem.editors.json_text import JsonText

    with suppress(*EXPECTED):
        return "instructions" in JsonText(files.read_text(config), _DIALECT).data
    return False
