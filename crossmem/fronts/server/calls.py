"""Running one tool call."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from crossmem import hosts
from crossmem.context.caller import Caller
from crossmem.context.opening import Callers
from crossmem.fronts.server.base import Server
from crossmem.operations.background.upkeep import Upkeep

P = ParamSpec("P")
T = TypeVar("T")
Operation = Callable[Concatenate[Caller, P], T]


class Calls:
    def __init__(self, server: Server, upkeep: Upkeep) -> None:
        self._server, self._upkeep = server, upkeep
        self._callers = Callers(upkeep.machine)

    def run(self, work: Callable[[Caller], T]) -> T:
        host = self._upkeep.host = hosts.by_client(self._server.client_name)
        with self._callers.opened(host) as caller:
            return caller.run(work)

    def read(self, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def refreshed(caller: Caller) -> T:
            self._upkeep.watcher.refresh(caller)
            return work(caller, *args, **kwargs)

        return self.run(refreshed)

    def write(self, work: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        result = self.read(work, *args, **kwargs)
        self._upkeep.to_sync.set()
        return result
