"""What the user has agreed to, and what has been spent under that. It holds for this machine."""

import time
from typing import Any, NamedTuple

from crossmem.hosts.base import Host
from crossmem.hosts.table import HOSTS
from crossmem.system.machine import Machine

_PAUSE_SECONDS = 6 * 3600  # The background waits so long after an error.


class Consent(NamedTuple):
    host: str
    variables: dict[str, str]  # They choose the host's profile, and so its account.
    path: str  # Where its program was found, since a host may start a server with another PATH.
    seals: list[str]  # The sealed groups that have a consent of their own.

    @property
    def writer(self) -> Host:
        return HOSTS[self.host]

    def applied_to(self, machine: Machine) -> Machine:
        """Return the machine as the host that was agreed to is to see it."""
        names = self.writer.variables

        def others(variables: Any) -> dict[str, str]:
            return {name: value for name, value in variables.items() if name not in names}

        environment = {**others(machine.environment), **self.variables, "PATH": self.path}
        return machine._replace(environment=environment, recorded=others(machine.recorded))


def offered(machine: Machine, host: Host) -> Consent:
    """Return what there is to agree to: this host, with the account that it has now."""
    variables = {name: value for name in host.variables if (value := machine.variable(name))}
    return Consent(host.name, variables, machine.environment.get("PATH", ""), [])


def given(machine: Machine) -> Consent | None:
    record = machine.bookkeeping.get("cards", "consent")
    return Consent(**record) if record else None


def give(machine: Machine, consent: Consent) -> None:
    machine.bookkeeping.save("cards", {"consent": consent._asdict(), "declined": None})


def withdraw(machine: Machine) -> None:
    machine.bookkeeping.save("cards", {"consent": None, "declined": True, "error": None})


def was_declined(machine: Machine) -> bool:
    return bool(machine.bookkeeping.get("cards", "declined"))


def spent_today(machine: Machine) -> int:
    return int(machine.bookkeeping.all("card tokens").get(_today(), 0))


def spent_in_all(machine: Machine) -> int:
    return sum(machine.bookkeeping.all("card tokens").values())


def spend(machine: Machine, tokens: int) -> None:
    machine.bookkeeping.save("card tokens", {_today(): max(spent_today(machine) + tokens, 0)})


def last_error(machine: Machine) -> dict[str, Any] | None:
    """Return the `time` and the `message` of the last run's error, if it had one."""
    error: dict[str, Any] | None = machine.bookkeeping.get("cards", "error")
    return error


def record_error(machine: Machine, message: str | None) -> None:
    error = {"time": time.time(), "message": message} if message else None
    machine.bookkeeping.save("cards", {"error": error})


def is_paused(machine: Machine) -> bool:
    error = last_error(machine)
    return error is not None and time.time() - error["time"] < _PAUSE_SECONDS


def _today() -> str:
    return time.strftime("%Y-%m-%d")
