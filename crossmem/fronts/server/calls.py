"""Running one tool call. Each opens the index anew, so an idle server holds no lock."""

import threading
from collections.abc import Callable
from typing import TypeVar

from mcp.server.mcpserver import Context

from crossmem import hosts
from crossmem.context.caller import Caller, opened
from crossmem.core.machine import Machine
from crossmem.operations.background.upkeep import Upkeep

T = TypeVar("T")


class Calls:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.upkeep = Upkeep(machine)
        self._one_at_a_time = threading.Lock()

    def run(self, context: Context, work: Callable[[Caller], T]) -> T:
        client = context.session.client_params
        host = self.upkeep.host = hosts.by_client(client.client_info.name) if client else None
        with self._one_at_a_time, opened(self.machine, host) as caller:
            return caller.run(work)

    def read(self, context: Context, work: Callable[[Caller], T], *, fully: bool = False) -> T:
        def refreshed(caller: Caller) -> T:
            self.upkeep.watcher.refresh(caller, fully=fully)
            return work(caller)

        return self.run(context, refreshed)

    def write(self, context: Context, work: Callable[[Caller], T]) -> T:
        result = self.read(context, work)
        self.upkeep.to_sync.set()
        return result
