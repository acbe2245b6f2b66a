"""Running one tool call. An idle server has no file open, and so holds no lock."""

import threading
import time
from collections.abc import Callable
from functools import partial

from mcp.server.mcpserver import Context

from crossmem import hosts
from crossmem.core.machine import Machine
from crossmem.hosts.host import Host
from crossmem.operations import session
from crossmem.operations.library import Library
from crossmem.operations.upkeep import Upkeep

Work = Callable[[Library], str]

_IDLE_SECONDS = 0.3


class Calls:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.upkeep = Upkeep(lambda: Library(machine, host=self._host), machine)
        self._host: Host | None = None
        self._library: Library | None = None  # open during a burst of calls
        self._called = threading.Event()
        self._one_at_a_time = threading.Lock()

    def search(self, context: Context, work: Work) -> str:
        """Searches come in bursts, so they look at files only after a change."""
        return self.run(context, lambda _: None, partial(self.upkeep.freshness.afresh, work=work))

    def recall(self, context: Context, work: Work) -> str:
        """It comes once in a conversation, maybe for another folder, so it looks at every file."""
        return self.run(context, self.upkeep.freshness.refresh, work)

    def read(self, context: Context, work: Work) -> str:
        return self.run(context, self.upkeep.freshness.refresh_near, work)

    def write(self, context: Context, work: Work) -> str:
        said = self.read(context, work)
        self.upkeep.after_write()
        return said

    def run(self, context: Context, refresh: Callable[[Library], object], work: Work) -> str:
        client = context.session.client_params
        with self._one_at_a_time:
            self._host = hosts.by_client(client.client_info.name) if client else None
            earlier = self._library
            self._library = Library(self.machine, host=self._host, earlier=earlier)
            self._called.set()
            if earlier is None:
                threading.Thread(target=self._close_when_idle, daemon=True).start()
            return session.run_and_keep_open(self._library, refresh, work)

    def _close_when_idle(self) -> None:
        while self._library:
            self._called.clear()
            time.sleep(_IDLE_SECONDS)
            with self._one_at_a_time:
                if not self._called.is_set():
                    self._library.close()
                    self._library = None
                    return
