"""crossmem's entries in Copilot CLI's settings."""

import os

from crossmem.editors.entries import JsonHook, JsonServer, MarkdownBlock, Part
from crossmem.hosts.base import Wiring
from crossmem.hosts.launcher import HOOK_SECONDS, Launcher
from crossmem.text.blocks import INSTRUCTIONS

# Its hooks have no groups, so a matcher is one more key of the handler.
_HOOKS: tuple[tuple[str, Part, dict[str, str]], ...] = (
    ("SessionStart", "start hook", {}),
    ("UserPromptSubmit", "prompt hook", {}),
    ("PreCompact", "prompt hook", {}),
    ("subagentStart", "tool hook", {}),
    ("PostToolUse", "tool hook", {"matcher": "Bash|Read"}),
)
_APPLIES_TO_ALL_FILES = '---\napplyTo: "**"\n---\n'


def entries(profile: str, launcher: Launcher) -> Wiring:
    servers = os.path.join(profile, "mcp-config.json")
    return [
        *hooks_and_instructions(profile, launcher),
        JsonServer(servers, "comments", ("mcpServers", "crossmem"), launcher.server()),
    ]


def hooks_and_instructions(profile: str, launcher: Launcher) -> Wiring:
    """Return the entries that VS Code reads too."""
    command_key = "powershell" if launcher.windows else "command"
    handler = {
        "type": "command",
        command_key: launcher.hook_command("copilot"),
        "timeoutSec": HOOK_SECONDS,
    }
    hook_file = os.path.join(profile, "hooks", "crossmem.json")
    hooks = [
        JsonHook(hook_file, "strict", event, handler | matcher, part, versioned=True)
        for event, part, matcher in _HOOKS
    ]

    instructions = os.path.join(profile, "instructions", "crossmem.instructions.md")
    return [*hooks, MarkdownBlock(instructions, INSTRUCTIONS, header=_APPLIES_TO_ALL_FILES)]
