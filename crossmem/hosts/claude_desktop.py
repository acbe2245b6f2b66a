"""Claude Desktop, which takes MCP servers and nothing else."""

import os
from typing import TYPE_CHECKING

from crossmem.hosts.base import Host, Wiring
from crossmem.ingesters.listing import subfolders
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher


class ClaudeDesktop(Host):
    name = "claude-desktop"
    title = "Claude Desktop"
    clients = ("claude-ai",)
    variables = ("XDG_CONFIG_HOME", "APPDATA")

    def homes(self, machine: Machine) -> list[str]:
        # Windows redirects a packaged app's settings into the package's own folder.
        packages = os.path.join(machine.folder("LOCALAPPDATA", "AppData", "Local"), "Packages")
        packaged = [
            os.path.join(package, "LocalCache", "Roaming", "Claude")
            for package in subfolders(packages)
            if os.path.basename(package).startswith("Claude_")
        ]
        return [*filter(os.path.isdir, packaged), os.path.join(machine.app_settings, "Claude")]

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.editors.entries import JsonServer

        config = os.path.join(self.homes(machine)[0], "claude_desktop_config.json")
        return [JsonServer(config, "strict", ("mcpServers", "crossmem"), launcher.server())]
