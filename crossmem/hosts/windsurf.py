"""Windsurf, also called Devin Desktop. Its newer agent also runs Claude Code's hooks."""

import os
from typing import TYPE_CHECKING

from crossmem.hosts.base import Event, Host, Payload, Wiring, all_lines_at_root, paths_in
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher

_SERVER_KEYS = ("mcpServers", "crossmem")


class Windsurf(Host):
    name = "windsurf"
    title = "Windsurf"
    clients = ("windsurf",)
    workspace_variables = ("DEVIN_PROJECT_DIR",)
    variables = ("XDG_CONFIG_HOME", "APPDATA")
    documents = (".windsurf/rules/", ".devin/rules/")
    prefers_git_bash = True

    def homes(self, machine: Machine) -> list[str]:
        """Return the folders of its newer agent and of its older one."""
        if machine.platform == "win32":
            settings = machine.app_settings
        else:
            settings = machine.folder("XDG_CONFIG_HOME", ".config")
        return [os.path.join(settings, "devin"), os.path.join(machine.home, ".codeium", "windsurf")]

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.editors.entries import JsonHook, JsonServer, MarkdownBlock

        newer, older = self.homes(machine)
        entries: Wiring = []
        if os.path.isdir(older):
            servers, rules = paths_in(older, "mcp_config.json", "memories/global_rules.md")
            entries += [
                JsonServer(servers, "strict", _SERVER_KEYS, launcher.server()),
                MarkdownBlock(rules, INSTRUCTIONS),
            ]

        if os.path.isdir(newer) or not entries:
            servers, config = paths_in(newer, "mcp_config.json", "config.json")
            handler = launcher.handler(self.name, any_shell=True)
            entries += [
                JsonServer(servers, "comments", _SERVER_KEYS, launcher.server()),
                JsonHook(config, "comments", "SessionStart", handler, "start hook", {}),
                JsonHook(config, "comments", self.prompt_event, handler, "prompt hook", {}),
            ]
        return entries

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        return all_lines_at_root(checkout, "AGENTS.md")

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        return "DEVIN_PROJECT_DIR" in machine.environment and "cwd" not in payload

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        return event._replace(cwd=machine.environment.get("DEVIN_PROJECT_DIR") or event.cwd)
