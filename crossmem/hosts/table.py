"""The table of all hosts, and the questions that are put to all of them."""

from functools import partial

from crossmem.hosts.antigravity.host import Antigravity
from crossmem.hosts.base import Host, Payload, Worktree
from crossmem.hosts.claude.host import Claude
from crossmem.hosts.claude_desktop import ClaudeDesktop
from crossmem.hosts.codex.host import Codex
from crossmem.hosts.copilot.host import Copilot
from crossmem.hosts.cursor.host import Cursor
from crossmem.hosts.events import read_event
from crossmem.hosts.gemini.host import Gemini
from crossmem.hosts.opencode.host import OpenCode
from crossmem.hosts.vscode.host import VSCode
from crossmem.hosts.windsurf import Windsurf
from crossmem.system.machine import Machine

_ALL = (
    Claude,
    Gemini,
    Copilot,
    Codex,
    Antigravity,
    VSCode,
    Cursor,
    OpenCode,
    Windsurf,
    ClaudeDesktop,
)
HOSTS: dict[str, Host] = {host.name: host(partial(read_event, _ALL)) for host in _ALL}
HOST_INGESTERS = [host.memory for host in HOSTS.values() if host.memory]
HOST_SOURCES = {ingester.name for ingester in HOST_INGESTERS}


def by_client(client: str) -> Host | None:
    """Return the host whose MCP client has this name."""
    for host in HOSTS.values():
        if client.lower().startswith(host.clients):
            return host
    return None


def sender(installed_for: Host, payload: Payload, machine: Machine) -> Host:
    """Return the host that sent an event. Some run the hooks that were installed for another."""
    for host in (installed_for, *HOSTS.values()):
        if host.is_running(payload, machine):
            return host
    return installed_for


def is_remote_folder(name: str) -> bool:
    """Whether this is some host's name for a folder on another machine."""
    return any(name.startswith(host.remote_prefixes) for host in HOSTS.values())


def temporary_worktree(path: str) -> Worktree | None:
    """Return the worktree around a path, if it is of a kind that some host makes and removes."""
    for host in HOSTS.values():
        if worktree := host.temporary_worktree(path):
            return worktree
    return None
