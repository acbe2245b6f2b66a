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
    """Yield a caller. With `visit`, the repository in `machine.cwd` is recorded as one in use."""
    with closing(Resources(machine, timeout)) as resources:
        yield _caller(resources, machine, host, access, visit=visit)


class Callers:
    """The callers of a server, which answers one call at a time.

    The databases are closed when the server is idle, so that it holds no lock on them.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._resources = Resources(machine, files.LOCK_TIMEOUT)
        self._lock = threading.Lock()
        self._idle_timer: threading.Timer | None = None

    @contextmanager
    def opened(self, host: Host | None, access: Access, workspace: list[str]) -> Iterator[Caller]:
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                yield self._choose(host, access, workspace)
            finally:
                self._idle_timer = threading.Timer(_IDLE_SECONDS, self._close)
                self._idle_timer.start()

    def _choose(self, host: Host | None, access: Access, workspace: list[str]) -> Caller:
        """Return the caller for a sealed folder of the workspace, or else for its first project."""
        if not workspace:
            return _caller(self._resources, self._machine, host, access)

        machines = [self._machine._replace(cwd=folder) for folder in workspace]
        callers = [_caller(self._resources, machine, host, access) for machine in machines]
        chosen = max(callers, key=lambda caller: caller.view.precedence)
        if chosen is callers[-1]:
            return chosen
        # The resources are now loaded for the last folder, so they must be loaded again.
        return _caller(self._resources, chosen.machine, host, access)

    def _close(self) -> None:
        with self._lock:
            self._resources.close()
            self._machine.bookkeeping.close()


def _caller(
    resources: Resources, machine: Machine, host: Host | None, access: Access, *, visit: bool = True
) -> Caller:
    if host and host.passes_environment:
        machine = _without_recorded_variables(machine, host)
    resources.load(machine)

    tracker = resources.tracker
    checkout = tracker.find(machine.cwd)
    if visit:
        # Searching from ~/Downloads does not make it a known project; working there does.
        if checkout and (checkout.is_git or checkout.root in resources.registry.checkouts):
            tracker.observe(checkout, visit=True)
        # A new remote may take a project out of reach.
        tracker.follow_remotes()
    return Caller(resources, checkout, host, access)


def _without_recorded_variables(machine: Machine, host: Host) -> Machine:
    """Drop what `setup` recorded of a host's variables, in favour of its real environment.

    That says which of the host's profiles is running, even when it sets no variable at all.
    """
    kept = {name: value for name, value in machine.recorded.items() if name not in host.variables}
    return machine._replace(recorded=kept)
