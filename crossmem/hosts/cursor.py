"""Cursor. It also runs the hooks in Claude Code's settings."""

import os
import re
from typing import Any

from crossmem.hosts.base import Event, Host, Payload, Wiring, all_lines_of, paths_in, text_of
from crossmem.hosts.launcher import HOOK_SECONDS, Launcher
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    clients = ("cursor",)
    documents = (".cursor/rules/",)

    def homes(self, machine: Machine) -> list[str]:
        return [os.path.join(machine.home, ".cursor")]

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import JsonHook, JsonServer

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
        return all_lines_of(checkout and checkout.root, ".cursor/rules", "AGENTS.md", "CLAUDE.md")

    def always_loads(self, memory: Memory) -> bool:
        return ".cursor" not in memory.path or memory.condition.always_apply == "true"

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        return "cursor_version" in payload

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        roots = payload.get("workspace_roots")
        root = str(roots[0]) if isinstance(roots, list) and roots else None
        cwd = root or machine.environment.get("CURSOR_PROJECT_DIR") or machine.home
        return event._replace(
            kind=event.kind if event.kind in ("start", "prompt") else "other",
            session=text_of(payload, "conversation_id") or event.session,
            cwd=re.sub(r"^/(?=[A-Za-z]:)", "", cwd),
        )

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        return {"additional_context": text}
