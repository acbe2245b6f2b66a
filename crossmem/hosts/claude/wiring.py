"""crossmem's entries in Claude Code's settings."""

import os

from crossmem.editors.entries import JsonHook, JsonItems, JsonServer, Part
from crossmem.hosts.base import READ_ONLY_TOOLS, Wiring, read_settings
from crossmem.hosts.claude.notes import user_settings
from crossmem.hosts.launcher import Launcher
from crossmem.system.machine import Machine

_HOOKS: tuple[tuple[str, Part, dict[str, str]], ...] = (
    ("SessionStart", "start hook", {"matcher": "startup|resume|fork|clear|compact"}),
    ("UserPromptSubmit", "prompt hook", {}),
    ("PostToolUseFailure", "tool hook", {"matcher": "Bash|PowerShell"}),
    # Bash is here too, because a pipe hides a failure from the event above.
    ("PostToolUse", "tool hook", {"matcher": "Read|Bash"}),
    ("SubagentStart", "tool hook", {}),
)


def entries(machine: Machine, launcher: Launcher) -> Wiring:
    settings = user_settings(machine)
    # The handler has no `args`, since Cursor and VS Code run these hooks too and drop that key.
    handler = launcher.handler("claude", any_shell=True)
    hooks = [
        JsonHook(settings, "strict", event, handler, part, group) for event, part, group in _HOOKS
    ]
    hooks[0] = hooks[0]._replace(earlier_matcher="startup|resume|clear|compact")

    approved = tuple(f"mcp__crossmem__{tool}" for tool in READ_ONLY_TOOLS)
    servers = os.path.join(machine.folder("CLAUDE_CONFIG_DIR"), ".claude.json")
    server = {"type": "stdio", **launcher.server()}
    return [
        *hooks,
        JsonItems(settings, "strict", ("permissions", "allow"), approved, "approval"),
        JsonServer(servers, "strict", ("mcpServers", "crossmem"), server),
    ]


def obstacles(machine: Machine) -> list[tuple[str, str]]:
    settings = user_settings(machine)
    if read_settings(settings).get("disableAllHooks"):
        return [("hooks are switched off", f"remove disableAllHooks from {settings}")]
    return []
