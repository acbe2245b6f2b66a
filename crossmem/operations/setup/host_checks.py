"""For `doctor`: is each host wired, and does what is wired run?"""

import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from crossmem.core import files
from crossmem.core.errors import CrossmemError, describe
from crossmem.core.machine import Machine
from crossmem.core.state import LAST_HOOK
from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, JsonHook, JsonServer, TomlServer, starts_crossmem
from crossmem.hosts import HOSTS
from crossmem.hosts.host import Host
from crossmem.hosts.launcher import Launcher
from crossmem.operations.setup import namesake, probes, wiring

_SLOW_HOOK_SECONDS = 2


class Diagnosis(NamedTuple):
    area: str
    status: Literal["ok", "note", "broken"]
    message: str
    remedy: str | None = None


def check_hosts(machine: Machine) -> Iterator[Diagnosis]:
    record, present = wiring.installed(machine), wiring.present_hosts(machine)
    checker = _Checker(machine)
    for host in HOSTS.values():
        if host.name in record:
            yield from checker.check(host, record[host.name]["parts"])
        elif host in present:
            # Someone who set up other hosts by name has left this one out on purpose.
            remedy = f"crossmem setup --host {host.name}" if record else "crossmem setup"
            yield Diagnosis(host.title, "note" if record else "broken", "not set up", remedy)
    if not record and not present:
        yield Diagnosis("Hosts", "note", "no coding tool was found", "crossmem setup --host NAME")
    for path in namesake.hook_files(machine):
        message = f"{machine.abbreviate(path)} has hooks of the PyPI package called crossmem"
        yield Diagnosis("Hosts", "note", message, "crossmem setup --remove-old-hooks")


class _Checker:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._launcher = Launcher.on(machine)
        self._probed: dict[str, float | CrossmemError] = {}

    def check(self, host: Host, parts: list[str]) -> Iterator[Diagnosis]:
        entries = host.wiring(self._machine, self._launcher)
        declined = "prompt hook" not in parts and any(e.part == "prompt hook" for e in entries)
        remedy = f"crossmem setup --host {host.name}" + " --no-prompt-recall" * declined
        findings = [self._check_entry(host, e, remedy) for e in entries if e.part in parts]
        yield from dict.fromkeys(findings)
        try:
            for obstacle, cure in host.obstacles(self._machine, self._launcher):
                yield Diagnosis(host.title, "broken", obstacle, cure)
        except (CrossmemError, OSError) as error:
            if all(finding.status != "broken" for finding in findings):
                yield Diagnosis(host.title, "broken", describe(error), f"mend it, then {remedy}")
        if any(part in wiring.HOOKS for part in parts):
            yield self._check_firing(host)

    def _check_entry(self, host: Host, entry: Entry, remedy: str) -> Diagnosis:
        where = self._machine.abbreviate(entry.path)
        try:
            text = ConfigFile(entry.path, self._machine).text
            is_current = entry.add(text) == text
        except (CrossmemError, OSError) as error:
            problem = describe(error).removeprefix(f"{entry.path}: ")
            return Diagnosis(
                host.title, "broken", f"{where}: {problem}", f"mend that file, then {remedy}"
            )
        if isinstance(entry, JsonHook | JsonServer | TomlServer) and starts_crossmem(
            found := entry.present(text)
        ):
            return self._check_command(host, entry, found, is_current, remedy)
        if is_current:
            return Diagnosis(host.title, "ok", f"{entry.part} in {where}")
        return Diagnosis(
            host.title, "broken", f"{entry.part} missing or outdated in {where}", remedy
        )

    def _check_command(
        self, host: Host, entry: Entry, found: dict[str, Any], is_current: bool, remedy: str
    ) -> Diagnosis:
        is_hook = isinstance(entry, JsonHook)
        key = repr([found.get(name) for name in ("command", "powershell", "args", "env")])
        if key not in self._probed:
            try:
                self._probed[key] = (probes.run_hook if is_hook else probes.run_server)(
                    found, self._machine
                )
            except CrossmemError as error:
                self._probed[key] = error
        seconds = self._probed[key]
        if isinstance(seconds, CrossmemError):
            return Diagnosis(host.title, "broken", f"{entry.part} does not run: {seconds}", remedy)
        if found.get("enabled") is False or found.get("disabled") is True:
            cure = f"switch it on in {self._machine.abbreviate(entry.path)}"
            return Diagnosis(host.title, "broken", f"{entry.part} is switched off", cure)
        message = f"{entry.part} runs, in {seconds * 1000:.0f} ms"
        if not is_current:
            return Diagnosis(
                host.title, "note", f"{message}, but is not this installation's", remedy
            )
        if is_hook and seconds > _SLOW_HOOK_SECONDS:
            return Diagnosis(host.title, "note", f"{message}, which is slow", "crossmem ingest")
        return Diagnosis(host.title, "ok", message)

    def _check_firing(self, host: Host) -> Diagnosis:
        firing = files.read_cache(
            self._machine.state_path(LAST_HOOK, host.shares_hooks_with or host.name)
        )
        if not firing:
            return Diagnosis(
                host.title, "note", "no hook has fired yet", f"start a conversation in {host.title}"
            )
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(firing["time"]))
        if firing["problem"]:
            message = f"a hook last fired at {when}, and failed: {firing['problem']}"
            return Diagnosis(host.title, "note", message, f"mend that, then restart {host.title}")
        return Diagnosis(host.title, "ok", f"a hook last fired at {when}")
