"""crossmem's entries in Gemini CLI's settings, and the settings that would keep it out."""

import json
import os

from crossmem.editors.entries import (
    JsonHook,
    JsonServer,
    MarkdownBlock,
    OwnFile,
    Part,
    handlers,
    starts_crossmem,
)
from crossmem.editors.json_text import JsonText
from crossmem.hosts.base import READ_ONLY_TOOLS, Wiring, text_if_present
from crossmem.hosts.gemini import notes
from crossmem.hosts.launcher import HOOK_SECONDS, Launcher
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

_HOOK_MILLISECONDS = HOOK_SECONDS * 1000
_HOOKS: tuple[tuple[str, Part, dict[str, str]], ...] = (
    ("SessionStart", "start hook", {}),
    ("BeforeAgent", "prompt hook", {}),
    # PreCompress also fires on most turns as "auto", whether or not anything is compressed.
    ("PreCompress", "prompt hook", {"matcher": "manual"}),
    ("AfterTool", "tool hook", {"matcher": "^(run_shell_command|read_file)$"}),
)
_POLICY = f"""\
# Written by `crossmem setup`: the tools that only read need no approval.
[[rule]]
toolName = {json.dumps([f"mcp_crossmem_{tool}" for tool in READ_ONLY_TOOLS])}
decision = "allow"
priority = 100
"""


def entries(machine: Machine, launcher: Launcher) -> Wiring:
    profile = notes.profile(machine)
    settings = notes.settings_file(profile)
    handler = launcher.handler("gemini", timeout=_HOOK_MILLISECONDS)
    hooks = [
        JsonHook(settings, "comments", event, handler, part, group) for event, part, group in _HOOKS
    ]
    # It withholds this variable from a server, which needs it to sync over ssh.
    server = launcher.server()
    server["env"] = {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"} | server.get("env", {})
    return [
        *hooks,
        JsonServer(settings, "comments", ("mcpServers", "crossmem"), server),
        OwnFile(os.path.join(profile, "policies", "crossmem.toml"), _POLICY, "approval"),
        MarkdownBlock(notes.global_file(profile), INSTRUCTIONS),
    ]


def obstacles(machine: Machine) -> list[tuple[str, str]]:
    path = notes.settings_file(notes.profile(machine))
    settings = JsonText(text_if_present(path), "comments")
    excluded = settings.get(("mcp", "excluded"))
    allowed = settings.get(("mcp", "allowed"))

    names = []
    if settings.get(("hooksConfig", "enabled")) is False:
        names.append("hooksConfig.enabled")
    if isinstance(excluded, list) and "crossmem" in excluded:
        names.append("mcp.excluded")
    if isinstance(allowed, list) and "crossmem" not in allowed:
        names.append("mcp.allowed")
    # Gemini CLI compares this matcher as text, so `a|b` never matches.
    if "|" in _start_hook_matcher(settings):
        names.append("the start hook's matcher")
    return [(f"{name} keeps crossmem out", f"change it in {path}") for name in names]


def _start_hook_matcher(settings: JsonText) -> str:
    for keys, handler in handlers(settings, "SessionStart"):
        if starts_crossmem(handler):
            group_keys = keys[:3]
            return str(settings.get((*group_keys, "matcher")))
    return ""
