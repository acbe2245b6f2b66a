"""One module for each coding tool, and the table of them all."""

from crossmem.hosts.base import Host, Payload
from crossmem.hosts.claude.host import Claude
from crossmem.hosts.claude_desktop import ClaudeDesktop
from crossmem.hosts.codex.host import Codex
from crossmem.hosts.copilot.host import Copilot
from crossmem.hosts.cursor import Cursor
from crossmem.hosts.gemini.host import Gemini
from crossmem.hosts.opencode.host import OpenCode
from crossmem.hosts.vscode import REMOTE_FOLDER, VSCode
from crossmem.hosts.windsurf import Windsurf
from crossmem.system.machine import Machine

_ALL = (Claude, Gemini, Copilot, Codex, VSCode, Cursor, OpenCode, Windsurf, ClaudeDesktop)
HOSTS: dict[str, Host] = {host.name: host() for host in _ALL}
HOST_INGESTERS = [host.memory for host in HOSTS.values() if host.memory]
HOST_SOURCES = {ingester.name for ingester in HOST_INGESTERS}


def by_client(client: str) -> Host | None:
    return next((host for host in HOSTS.values() if client.lower().startswith(host.clients)), None)


def sender(installed_for: Host, payload: Payload, machine: Machine) -> Host:
    """The host behind an event: some run the hooks that were installed for another."""
    if installed_for.is_running(payload, machine):
        return installed_for
    return next((h for h in HOSTS.values() if h.is_running(payload, machine)), installed_for)


def is_remote_folder(name: str) -> bool:
    """Whether a host has named a folder on another machine."""
    return name.startswith(REMOTE_FOLDER)
