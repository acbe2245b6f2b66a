"""What the user has agreed to, and what has been spent under that. It holds for this machine."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from crossmem.hosts.base import Host
from crossmem.hosts.table import HOSTS
from crossmem.model import hash_text
from crossmem.system.machine import Machine

_PAUSE_SECONDS = 6 * 3600  # The background waits so long after an error.


class Consent(NamedTuple):
    host: str
    variables: dict[str, str]  # They choose the host's profile.
    credentials: dict[str, str]  # The hash of each variable that chooses an account or a provider.
    path: str  # Where its program was found, since a host may start a server with another PATH.
    covers_unsealed: bool
    seals: list[str]  # The sealed groups that have a consent of their own.

    @property
    def writer(self) -> Host:
        return HOSTS[self.host]

    @property
    def account(self) -> tuple[object, ...]:
        return self.host, self.variables, self.credentials

    @property
    def writer_title(self) -> str:
        """Name the tool, with whatever makes its account another than the usual one."""
        settings = [f"{name}={value}" for name, value in self.variables.items()]
        settings += self.credentials
        return (
            f"{self.writer.title} (with {', '.join(settings)})" if settings else self.writer.title
        )

    def is_usable_on(self, machine: Machine) -> bool:
        """Credentials are not stored, so a process must have those that were agreed to."""
        return self.credentials.items() <= _credentials(machine, self.writer).items()

    def applied_to(self, machine: Machine) -> Machine:
        """Return the machine as the host that was agreed to is to see it."""
        strange = _credentials(machine, self.writer).keys() - self.credentials.keys()
        dropped = {*self.writer.variables, *strange}

        def others(variables: Mapping[str, str]) -> dict[str, str]:
            return {name: value for name, value in variables.items() if name not in dropped}

        environment = {**others(machine.environment), **self.variables, "PATH": self.path}
        return machine._replace(environment=environment, recorded=others(machine.recorded))


def offered(machine: Machine, host: Host) -> Consent:
    """Return a consent for this host with the account that it has now. It covers no note yet."""
    variables = {name: value for name in host.variables if (value := machine.variable(name))}
    path = machine.environment.get("PATH", "")
    credentials = _credentials(machine, host)
    return Consent(host.name, variables, credentials, path, covers_unsealed=False, seals=[])


def _credentials(machine: Machine, host: Host) -> dict[str, str]:
    return {
        name: hash_text(value)
        for name, value in sorted(machine.environment.items())
        if name.startswith(host.account_variables)
    }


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
