"""For `doctor`: is each host wired, and does what is wired run?"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, JsonHook, JsonServer, starts_crossmem
from crossmem.editors.toml_text import TomlServer
from crossmem.hosts.base import Host
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from crossmem.setup import installation, namesake, probes, wiring
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.system.machine import Machine

_SLOW_HOOK_SECONDS = 2
_COMMAND_KEYS = ("command", "powershell", "args", "env")

# For each command that was tried, the seconds that it took or the reason why it failed.
_Outcomes = dict[str, float | CrossmemError]


class Diagnosis(NamedTuple):
    area: str
    status: Literal["ok", "note", "broken"]
    message: str
    remedy: str | None = None


def check_hosts(machine: Machine) -> Iterator[Diagnosis]:
    installed = wiring.installed(machine)
    present = wiring.present_hosts(machine)
    outcomes: _Outcomes = {}  # Hosts may share a command, which is then run only once.

    for host in HOSTS.values():
        if host.name in installed:
            yield from _Checker(host, installed[host.name]["parts"], machine, outcomes).check()
        elif host in present and installed:
            # Someone who set up other hosts by name has left this one out on purpose.
            yield Diagnosis(host.title, "note", "not set up", f"crossmem setup --host {host.name}")
        elif host in present:
            yield Diagnosis(host.title, "broken", "not set up", "crossmem setup")

    if not installed and not present:
        yield Diagnosis("Hosts", "note", "no coding tool was found", "crossmem setup --host NAME")

    if installed and (warning := installation.warning(machine)):
        yield Diagnosis("Hosts", "note", *warning)

    for path in namesake.hook_files(machine):
        message = f"{machine.abbreviate(path)} has hooks of the PyPI package called crossmem"
        yield Diagnosis("Hosts", "note", message, "crossmem setup --remove-old-hooks")


class _Checker:
    """Checks the parts that were set up for one host."""

    def __init__(self, host: Host, parts: list[str], machine: Machine, outcomes: _Outcomes) -> None:
        self._host = host
        self._parts = parts
        self._machine = machine
        self._outcomes = outcomes
        self._entries = host.wiring(machine, Launcher.on(machine))
        self._setup_command = f"crossmem setup --host {host.name}"

    def check(self) -> Iterator[Diagnosis]:
        found = [self._check_entry(entry) for entry in self._entries if entry.part in self._parts]
        yield from dict.fromkeys(found)

        for part in self._missing_hooks():
            yield self._note(f"the {part} is not set up", self._setup_command)

        try:
            for obstacle, remedy in self._host.obstacles(self._machine):
                yield self._broken(obstacle, remedy)
        except EXPECTED as error:
            # A file that does not parse has usually been reported with its entries.
            if all(diagnosis.status != "broken" for diagnosis in found):
                yield self._broken(describe(error), f"mend it, then {self._setup_command}")

        if any(part in wiring.HOOKS for part in self._parts):
            yield self._check_firing()

    def _missing_hooks(self) -> list[str]:
        """Return the hooks that a host lacks although the user did not leave them out."""
        if "start hook" not in self._parts and "server" not in self._parts:
            return []  # The user asked for the instructions alone.

        offered = {entry.part for entry in self._entries if entry.part in wiring.HOOKS}
        with suppress(CrossmemError):  # A mistake in the settings has a diagnosis of its own.
            declined = wiring.declined(self._machine, self._host)
            return sorted(offered.difference(self._parts, declined))
        return []

    def _check_entry(self, entry: Entry) -> Diagnosis:
        where = self._machine.abbreviate(entry.path)
        try:
            text = ConfigFile(entry.path, self._machine).text
            is_current = entry.add(text) == text
        except EXPECTED as error:
            problem = describe(error).removeprefix(f"{entry.path}: ")
            remedy = f"mend that file, then {self._setup_command}"
            return self._broken(f"{where}: {problem}", remedy)

        if isinstance(entry, JsonHook | JsonServer | TomlServer):
            command = entry.present(text)
            if starts_crossmem(command):
                return self._check_command(entry, command, is_current=is_current)

        if is_current:
            return self._ok(f"{entry.part} in {where}")
        if entry.part == "approval" and "crossmem" in text:
            return self._note("newer tools are not pre-approved", self._setup_command)
        return self._broken(f"{entry.part} missing or outdated in {where}", self._setup_command)

    def _check_command(self, entry: Entry, command: Any, *, is_current: bool) -> Diagnosis:
        """Run a hook or a server. `command` is the entry as the host's file has it."""
        outcome = self._outcome(entry, command)
        if isinstance(outcome, CrossmemError):
            return self._broken(f"{entry.part} does not run: {outcome}", self._setup_command)

        if command.get("enabled") is False or command.get("disabled") is True:
            remedy = f"switch it on in {self._machine.abbreviate(entry.path)}"
            return self._broken(f"{entry.part} is switched off", remedy)

        message = f"{entry.part} runs, in {outcome * 1000:.0f} ms"
        if not is_current:
            return self._note(f"{message}, but is not this installation's", self._setup_command)
        if isinstance(entry, JsonHook) and outcome > _SLOW_HOOK_SECONDS:
            return self._note(f"{message}, which is slow", "crossmem ingest")
        return self._ok(message)

    def _outcome(self, entry: Entry, command: Any) -> float | CrossmemError:
        key = repr([command.get(name) for name in _COMMAND_KEYS])
        if key not in self._outcomes:
            try:
                self._outcomes[key] = self._run(entry, command)
            except CrossmemError as error:
                self._outcomes[key] = error
        return self._outcomes[key]

    def _run(self, entry: Entry, command: Any) -> float:
        if isinstance(entry, JsonHook):
            return probes.run_hook(command, self._machine, prefers_bash=self._host.prefers_git_bash)
        return probes.run_server(command, self._machine)

    def _check_firing(self) -> Diagnosis:
        """Report when the host last ran one of its hooks."""
        host = self._host
        firing = self._machine.bookkeeping.get("hook runs", host.shares_hooks_with or host.name)
        if not firing:
            return self._note("no hook has fired yet", f"start a conversation in {host.title}")

        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(firing["time"]))
        message = f"a hook last fired at {when}"
        if problem := firing["problem"]:
            remedy = f"mend that, then restart {host.title}"
            return self._note(f"{message}, and failed: {problem}", remedy)
        if firing.get("by leader"):
            message += ", and a running server answered it"
        return self._ok(message)

    def _ok(self, message: str) -> Diagnosis:
        return Diagnosis(self._host.title, "ok", message)

    def _note(self, message: str, remedy: str) -> Diagnosis:
        return Diagnosis(self._host.title, "note", message, remedy)

    def _broken(self, message: str, remedy: str) -> Diagnosis:
        return Diagnosis(self._host.title, "broken", message, remedy)
