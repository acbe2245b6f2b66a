"""Making the `Caller` for the folder that a process runs in."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Literal

from crossmem.access import AGENT, Access
from crossmem.caller.caller import Caller
from crossmem.hosts.base import Host
from crossmem.resources import Resources
from crossmem.system import files
from crossmem.system.machine import Machine

_IDLE_SECONDS = 0.3

# Where to look for changed remotes. Unless it is nowhere, the caller's repository is recorded as
# one in use. With "here", call `Projects.follow_remotes` before anything is shown.
Look = Literal["nowhere", "here", "everywhere"]


@contextmanager
def opened(
    machine: Machine,
    host: Host | None = None,
    access: Access = AGENT,
    *,
    timeout: float = files.LOCK_TIMEOUT,
    look: Look = "everywhere",
) -> Iterator[Caller]:
    with closing(Resources(machine, timeout)) as resources:
        yield _caller(resources, machine, host, access, look)


class Callers:
    """The callers of a server, which answers one call at a time.

    The databases are closed when the server is idle, so that it holds no lock on them.
    """

    def __init__(
        self, machine: Machine, timeout: float = files.LOCK_TIMEOUT, look: Look = "everywhere"
    ) -> None:
        self._look = look
        self._timeout = timeout
        self._bookkeeping = machine.bookkeeping
        self._resources = Resources(machine, timeout)
        self._lock = threading.Lock()
        self._idle_timer: threading.Timer | None = None

    @contextmanager
    def opened(
        self, machine: Machine, host: Host | None, access: Access, workspace: Sequence[str] = ()
    ) -> Iterator[Caller]:
        if not self._lock.acquire(timeout=self._timeout):
            raise files.BusyError("The server is still busy with another call. Try again.")
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            yield self._choose(machine, host, access, workspace)
        finally:
            self._idle_timer = threading.Timer(_IDLE_SECONDS, self._close)
            self._idle_timer.start()
            self._lock.release()

    def _choose(
        self, machine: Machine, host: Host | None, access: Access, workspace: Sequence[str]
    ) -> Caller:
        """Return the caller for a sealed folder of the workspace, or else for its first project."""
        if not workspace:
            return _caller(self._resources, machine, host, access, self._look)

        machines = [machine._replace(cwd=folder) for folder in workspace]
        callers = [_caller(self._resources, each, host, access, self._look) for each in machines]
        chosen = max(callers, key=lambda caller: caller.view.precedence)
        if chosen is callers[-1]:
            return chosen
        # The resources are now loaded for the last folder, so they must be loaded again.
        return _caller(self._resources, chosen.machine, host, access, self._look)

    def _close(self) -> None:
        with self._lock:
            self._resources.close()
            self._bookkeeping.close()


def _caller(
    resources: Resources, machine: Machine, host: Host | None, access: Access, look: Look
) -> Caller:
    if host and host.passes_environment:
        machine = _without_recorded_variables(machine, host)
    resources.load(machine)

    tracker = resources.tracker
    checkout = tracker.find(machine.cwd)
    # Searching from ~/Downloads does not make it a known project; working there does.
    is_project = checkout and (checkout.is_git or checkout.root in resources.registry.checkouts)
    if checkout and is_project and look != "nowhere":
        tracker.observe(checkout, visit=True)
    if look == "everywhere":
        tracker.follow_remotes()  # A new remote may take a project out of reach.
    return Caller(resources, checkout, host, access)


def _without_recorded_variables(machine: Machine, host: Host) -> Machine:
    """Drop what `setup` recorded of a host's variables, in favour of its real environment.

    That says which of the host's profiles is running, even when it sets no variable at all.
    """
    kept = {name: value for name, value in machine.recorded.items() if name not in host.variables}
    return machine._replace(recorded=kept)
