"""Running one tool call. Between calls the server has no file open, and holds no lock."""

import threading
from collections.abc import Callable

from mcp.server.mcpserver import Context

from crossmem import hosts
from crossmem.core.machine import Machine
from crossmem.hosts.host import Host
from crossmem.operations import session
from crossmem.operations.library import Library
from crossmem.operations.upkeep import Upkeep
from crossmem.projects.registry import Registry

Work = Callable[[Library], str]


class Calls:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.upkeep = Upkeep(lambda: Library(machine, host=self._host), machine)
        self._host: Host | None = None
        self._registry: Registry | None = None  # kept, as it is slow to load with many projects
        self._one_at_a_time = threading.Lock()

    def search(self, context: Context, work: Work) -> str:
        """Searches come in bursts, so they trust the watcher instead of looking at every file."""
        return self.run(context, self.upkeep.freshness.refresh_if_changed, work)

    def read(self, context: Context, work: Work) -> str:
        return self.run(context, self.upkeep.freshness.refresh, work)

    def write(self, context: Context, work: Work) -> str:
        said = self.read(context, work)
        self.upkeep.after_write()
        return said

    def run(self, context: Context, refresh: Callable[[Library], None], work: Work) -> str:
        client = context.session.client_params
        with self._one_at_a_time:
            self._host = hosts.by_client(client.client_info.name) if client else None
            library = Library(self.machine, host=self._host, registry=self._registry)
            self._registry = library.registry
            return session.run(library, refresh, work)
