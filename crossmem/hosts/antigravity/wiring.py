"""crossmem's entries in Antigravity's settings. Only what the sources agree on is written."""

import os
import subprocess

from crossmem.editors.entries import JsonHook, JsonItems, JsonServer, MarkdownBlock
from crossmem.hosts.antigravity import notes
from crossmem.hosts.base import READ_ONLY_TOOLS, Wiring, paths_in
from crossmem.hosts.launcher import Launcher
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS


def entries(machine: Machine, launcher: Launcher) -> Wiring:
    hooks, servers, instructions = paths_in(
        notes.shared_folder(machine), "config/hooks.json", "config/mcp_config.json", "GEMINI.md"
    )
    handler = launcher.handler("antigravity")
    if launcher.windows:  # It runs hooks in cmd.exe.
        handler["command"] = subprocess.list2cmdline(launcher.hook_argv("antigravity"))

    # `SessionStart` may never fire, and a hook on `PreToolUse` would decide on approvals.
    wiring: Wiring = [
        JsonHook(hooks, "strict", "PreInvocation", handler, "start hook", root="crossmem"),
        JsonServer(servers, "strict", ("mcpServers", "crossmem"), launcher.server()),
        MarkdownBlock(instructions, INSTRUCTIONS),
    ]

    # Only the CLI is known to have a list of approvals.
    cli, *others = notes.data_folders(machine)
    if os.path.isdir(cli) or not any(map(os.path.isdir, others)):
        settings = os.path.join(cli, "settings.json")
        approved = tuple(f"mcp(crossmem/{tool})" for tool in READ_ONLY_TOOLS)
        wiring.append(JsonItems(settings, "strict", ("permissions", "allow"), approved, "approval"))
    return wiring
