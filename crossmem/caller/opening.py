"""Making the `Caller` for the folder that a process runs in."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crossmem.access import AGENT, Access
from crossmem.caller.caller import Caller
from crossmem.hosts.base import Host
from crossmem.resources import Resources
from crossmem.system import files
from crossmem.system.machine import Machine

_IDLE_SECONDS = 0.3


@contextmanager
def opened(
    machine: Machine,
    host: Host | None = None,
    access: Access = AGENT,
    *,
    timeout: float = files.LOCK_TIMEOUT,
    visit: bool = True,
) -> Iterator[Caller]:
    """With `visit`, the repository in `machine.cwd` is recorded as one in use."""
    with closing(Resources(machine, timeout)) as resources:
        yield _caller(resources, machine, host, access, visit)


class Callers:
    """For a server: one call at a time. The databases close when it is idle, and hold no lock."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._resources = machine, Resources(machine, files.LOCK_TIMEOUT)
        self._lock, self._idle = threading.Lock(), threading.Timer(0, self._close)

    @contextmanager
    def opened(self, host: Host | None, access: Access, workspace: list[str]) -> Iterator[Caller]:
        """Of several folders in a workspace, a sealed one decides, or else the first project."""
        with self._lock:
            self._idle.cancel()
            try:
                machines = [self._machine._replace(cwd=folder) for folder in workspace]
                callers = [
                    _caller(self._resources, machine, host, access, True)
                    for machine in machines or [self._machine]
                ]
                chosen = max(callers, key=lambda own: own.view.precedence)
                if chosen is not callers[-1]:  # the resources are loaded for the last
                    chosen = _caller(self._resources, chosen.machine, host, access, True)
                yield chosen
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self._close)
                self._idle.start()

    def _close(self) -> None:
        with self._lock:
            self._resources.close()
            self._machine.bookkeeping.close()


def _caller(
    resources: Resources, machine: Machine, host: Host | None, access: Access, visit: bool
) -> Caller:
    if host and host.passes_environment:
        # Its environment says which of its profiles is running, even by setting nothing.
        kept = {k: v for k, v in machine.recorded.items() if k not in host.variables}
        machine = machine._replace(recorded=kept)
    resources.load(machine)
    registry, tracker = resources.registry, resources.tracker
    checkout = tracker.find(machine.cwd)
    # Searching from ~/Downloads does not make it a known project; working there does.
    if visit and checkout and (checkout.is_git or checkout.root in registry.checkouts):
        tracker.observe(checkout, visit=True)
    if visit:  # a new remote may take a project out of reach
        tracker.follow_remotes()
    return Caller(resources, checkout, host, access)
