"""crossmem's plug-ins for OpenCode, and its entries in OpenCode's settings."""

import json
import os
from contextlib import suppress
from typing import Any, Final

from crossmem.editors.entries import (
    JsonDefaults,
    JsonItems,
    JsonServer,
    MarkdownBlock,
    OwnFile,
    Part,
)
from crossmem.editors.json_text import JsonText
from crossmem.hosts.base import READ_ONLY_TOOLS, Wiring, paths_in
from crossmem.hosts.launcher import Launcher
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.text.blocks import INSTRUCTIONS

_DIALECT: Final = "comments and trailing commas"
# OpenCode runs every tool unasked unless it is told otherwise. The last rule that fits counts.
_PERMISSIONS = {"crossmem_*": "ask"} | {f"crossmem_{tool}": "allow" for tool in READ_ONLY_TOOLS}


def entries(profile: str, launcher: Launcher) -> Wiring:
    config = _config_file(profile)
    # This is a file of our own, since a new global AGENTS.md would hide ~/.claude/CLAUDE.md.
    instructions = os.path.join(profile, "crossmem.md")
    return [
        _plugin(profile, "crossmem-digest.js", "start hook", launcher),
        _plugin(profile, "crossmem-prompt.js", "prompt hook", launcher),
        _plugin(profile, "crossmem-tools.js", "tool hook", launcher),
        JsonServer(config, _DIALECT, ("mcp", "crossmem"), _server(launcher)),
        JsonItems(config, _DIALECT, ("instructions",), (instructions,), "instructions"),
        JsonDefaults(config, _DIALECT, ("permission",), _PERMISSIONS, "approval"),
        MarkdownBlock(instructions, INSTRUCTIONS),
    ]


def _config_file(profile: str) -> str:
    """Return the settings file to edit, of the two that OpenCode reads."""
    with_comments, plain = paths_in(profile, "opencode.jsonc", "opencode.json")
    existing = [path for path in (with_comments, plain) if os.path.exists(path)]

    # One file's list of instructions replaces the other's, so join the list that is in force.
    for path in existing:
        if _lists_instructions(path):
            return path
    return existing[0] if existing else plain


def _lists_instructions(config: str) -> bool:
    with suppress(*EXPECTED):
        return "instructions" in JsonText(files.read_text(config), _DIALECT).data
    return False


def _plugin(profile: str, name: str, part: Part, launcher: Launcher) -> OwnFile:
    template = files.read_text(os.path.join(os.path.dirname(__file__), "plugin.js"))
    settings = json.dumps({"command": launcher.hook_argv("opencode"), "part": part})
    source = template.replace("SETTINGS = {}", f"SETTINGS = {settings}")
    return OwnFile(os.path.join(profile, "plugins", name), source, part)


def _server(launcher: Launcher) -> dict[str, Any]:
    server: dict[str, Any] = {"type": "local", "command": launcher.argv("serve")}
    if launcher.state:
        server["environment"] = {"CROSSMEM_HOME": launcher.state}
    return server
