"""Cursor. It also runs the hooks in Claude Code's settings."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from crossmem.hosts.base import (
    Event,
    EventKind,
    Host,
    Payload,
    Wiring,
    all_lines_at_root,
    paths_in,
    text_of,
    without_slash_before_drive,
)
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    clients = ("cursor",)
    variables = ("CURSOR_CONFIG_DIR",)
    workspace_variables = ("CURSOR_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS")
    own_tools = r"\.cursor/skills"
    documents = (".cursor/rules/",)
    event_kinds: ClassVar[Mapping[str, EventKind]] = {"beforesubmitprompt": "prompt"}

    def homes(self, machine: Machine) -> list[str]:
        """The variable moves its CLI's transcripts; the editor's settings stay."""
        usual = os.path.join(machine.home, ".cursor")
        return list(dict.fromkeys([usual, machine.folder("CURSOR_CONFIG_DIR", ".cursor")]))

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.cursor.transcript import CursorReader

        return CursorReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.editors.entries import JsonHook, JsonServer
        from crossmem.hosts.launcher import HOOK_SECONDS

        hooks, servers = paths_in(self.homes(machine)[0], "hooks.json", "mcp.json")
        handler = {"command": launcher.hook_command(self.name), "timeout": HOOK_SECONDS}

        server = {"type": "stdio", **launcher.server()}
        # Cursor starts a global server in the home folder.
        server["args"] += ["--workspace", "${workspaceFolder}"]
        return [
            JsonHook(hooks, "comments", "sessionStart", handler, "start hook", versioned=True),
            JsonHook(
                hooks, "comments", "beforeSubmitPrompt", handler, "prompt hook", versioned=True
            ),
            JsonServer(servers, "comments", ("mcpServers", "crossmem"), server),
        ]

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        return all_lines_at_root(checkout, ".cursor/rules", "AGENTS.md", "CLAUDE.md")

    def always_loads(self, memory: Memory) -> bool:
        return ".cursor" not in memory.path or memory.condition.always_apply == "true"

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        return "cursor_version" in payload

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        cwd = _first_root(payload) or machine.environment.get("CURSOR_PROJECT_DIR") or machine.home
        return event._replace(
            kind=event.kind if event.kind in ("start", "prompt") else "other",
            session=text_of(payload, "conversation_id") or event.session,
            cwd=without_slash_before_drive(cwd),
        )

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        return {"additional_context": text}


def _first_root(payload: Payload) -> str:
    roots = payload.get("workspace_roots")
    if isinstance(roots, list) and roots:
        return str(roots[0])
    return ""
