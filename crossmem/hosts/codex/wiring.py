"""crossmem's entries in Codex's settings, and whether the user has approved its hooks."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from crossmem.editors import toml_text
from crossmem.editors.entries import JsonHook, MarkdownBlock, Part
from crossmem.editors.json_text import JsonText
from crossmem.editors.toml_text import TomlServer
from crossmem.hosts.base import Wiring, text_if_present
from crossmem.hosts.codex.notes import config_file, instruction_file, profile
from crossmem.hosts.launcher import Launcher
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

_HANDLER_DEFAULTS = {"async": False, "timeout": 600}


class _Hook(NamedTuple):
    part: Part
    approval_name: str  # The event's name in the record of approvals.
    group: dict[str, str]


_HOOKS = {
    "SessionStart": _Hook("start hook", "session_start", {}),
    "UserPromptSubmit": _Hook("prompt hook", "user_prompt_submit", {}),
    "PostToolUse": _Hook("tool hook", "post_tool_use", {"matcher": "Bash"}),
    "SubagentStart": _Hook("tool hook", "subagent_start", {}),
}


def entries(machine: Machine, launcher: Launcher) -> Wiring:
    # It withholds this variable from a server, which needs it to sync over ssh.
    server = launcher.server() | {"env_vars": ["SSH_AUTH_SOCK"]}
    return [
        *_hooks(machine, launcher),
        # It is not `required`, as a broken crossmem would then keep Codex from starting.
        TomlServer(config_file(machine), ("mcp_servers", "crossmem"), server),
        MarkdownBlock(instruction_file(profile(machine)), INSTRUCTIONS),
    ]


def obstacles(machine: Machine) -> list[tuple[str, str]]:
    approvals = toml_text.get(text_if_present(config_file(machine)), ("hooks", "state")) or {}
    hooks = _hooks(machine, Launcher.on(machine))
    parts = dict.fromkeys(hook.part for hook in hooks if _needs_approval(hook, approvals))
    return [(f"the {part} needs approval", "start codex and type /hooks") for part in parts]


def trust_hash(event: str, handler: Mapping[str, Any], matcher: str | None = None) -> str:
    """Return what Codex records when the user approves a hook. crossmem never writes it."""
    identity = {"event_name": event, "hooks": [{**_HANDLER_DEFAULTS, **handler}]}
    if matcher:
        identity["matcher"] = matcher

    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def _hooks(machine: Machine, launcher: Launcher) -> list[JsonHook]:
    path = os.path.join(profile(machine), "hooks.json")
    handler = launcher.handler("codex")
    return [
        JsonHook(path, "strict", event, handler, hook.part, hook.group, keeps_positions=True)
        for event, hook in _HOOKS.items()
    ]


def _needs_approval(hook: JsonHook, approvals: Mapping[str, Any]) -> bool:
    """Whether a hook is installed, but is not approved as it now stands."""
    document = JsonText(text_if_present(hook.path), "strict")
    keys = hook.position(document)
    if not keys:
        return False

    # An approval is filed under the positions of the hook's group and of the hook in it.
    group_keys = keys[:3]
    event = _HOOKS[hook.event].approval_name
    approval = approvals.get(f"{hook.path}:{event}:{group_keys[-1]}:{keys[-1]}", {})

    current = trust_hash(event, document.get(keys), document.get(group_keys).get("matcher"))
    return approval.get("trusted_hash") != current or not approval.get("enabled", True)
