"""For `doctor`: is each host wired, and does what is wired run?"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, JsonHook, JsonServer, starts_crossmem
from crossmem.editors.toml_text import TomlServer
from crossmem.hosts.base import Host
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from crossmem.setup import namesake, probes, wiring
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.system.machine import Machine

_SLOW_HOOK_SECONDS = 2


class Diagnosis(NamedTuple):
    area: str
    status: Literal["ok", "note", "broken"]
    message: str
    remedy: str | None = None


def check_hosts(machine: Machine) -> Iterator[Diagnosis]:
    record, present = wiring.installed(machine), wiring.present_hosts(machine)
    probed: dict[str, float | CrossmemError] = {}  # hosts may share a command
    for host in HOSTS.values():
        if host.name in record:
            yield from _Checker(host, record[host.name], machine, probed).check()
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
    def __init__(
        self,
        host: Host,
        record: dict[str, Any],
        machine: Machine,
        probed: dict[str, float | CrossmemError],
    ) -> None:
        self._host, self._machine, self._probed = host, machine, probed
        self._parts = record["parts"]
        self._entries = host.wiring(machine, Launcher.on(machine))
        self._remedy = f"crossmem setup --host {host.name}"
        self._say = partial(Diagnosis, host.title)

    def check(self) -> Iterator[Diagnosis]:
        found = [self._check_entry(entry) for entry in self._entries if entry.part in self._parts]
        yield from dict.fromkeys(found)
        for part in self._missing_hooks():
            yield self._say("note", f"the {part} is not set up", self._remedy)
        try:
            for obstacle, cure in self._host.obstacles(self._machine):
                yield self._say("broken", obstacle, cure)
        except EXPECTED as error:
            if all(diagnosis.status != "broken" for diagnosis in found):
                yield self._say("broken", describe(error), f"mend it, then {self._remedy}")
        if any(part in wiring.HOOKS for part in self._parts):
            yield self._check_firing()

    def _missing_hooks(self) -> list[str]:
        """Return the hooks that a host lacks although the user did not leave them out."""
        if "start hook" not in self._parts and "server" not in self._parts:
            return []  # The user asked for the instructions alone.
        offered = {entry.part for entry in self._entries if entry.part in wiring.HOOKS}
        with suppress(CrossmemError):  # A mistake in the settings has a diagnosis of its own.
            return sorted(
                offered.difference(self._parts, wiring.declined(self._machine, self._host))
            )
        return []

    def _check_entry(self, entry: Entry) -> Diagnosis:
        where = self._machine.abbreviate(entry.path)
        try:
            text = ConfigFile(entry.path, self._machine).text
            is_current = entry.add(text) == text
        except EXPECTED as error:
            problem = describe(error).removeprefix(f"{entry.path}: ")
            return self._say(
                "broken", f"{where}: {problem}", f"mend that file, then {self._remedy}"
            )
        found = isinstance(entry, JsonHook | JsonServer | TomlServer) and entry.present(text)
        if starts_crossmem(found):
            return self._check_command(entry, found, is_current)
        if is_current:
            return self._say("ok", f"{entry.part} in {where}")
        if entry.part == "approval" and "crossmem" in text:
            return self._say("note", "newer tools are not pre-approved", self._remedy)
        return self._say("broken", f"{entry.part} missing or outdated in {where}", self._remedy)

    def _check_command(self, entry: Entry, found: Any, is_current: bool) -> Diagnosis:
        is_hook = isinstance(entry, JsonHook)
        key = repr([found.get(name) for name in ("command", "powershell", "args", "env")])
        if key not in self._probed:
            run_hook = partial(probes.run_hook, prefers_bash=self._host.prefers_git_bash)
            probe = run_hook if is_hook else probes.run_server
            try:
                self._probed[key] = probe(found, self._machine)
            except CrossmemError as error:
                self._probed[key] = error
        seconds = self._probed[key]
        if isinstance(seconds, CrossmemError):
            return self._say("broken", f"{entry.part} does not run: {seconds}", self._remedy)
        if found.get("enabled") is False or found.get("disabled") is True:
            cure = f"switch it on in {self._machine.abbreviate(entry.path)}"
            return self._say("broken", f"{entry.part} is switched off", cure)
        message = f"{entry.part} runs, in {seconds * 1000:.0f} ms"
        if not is_current:
            return self._say("note", f"{message}, but is not this installation's", self._remedy)
        if is_hook and seconds > _SLOW_HOOK_SECONDS:
            return self._say("note", f"{message}, which is slow", "crossmem ingest")
        return self._say("ok", message)

    def _check_firing(self) -> Diagnosis:
        title, name = self._host.title, self._host.shares_hooks_with or self._host.name
        firing = self._machine.bookkeeping.get("hook runs", name)
        if not firing:
            return self._say("note", "no hook has fired yet", f"start a conversation in {title}")
        message = time.strftime(
            "a hook last fired at %Y-%m-%d %H:%M", time.localtime(firing["time"])
        )
        if problem := firing["problem"]:
            return self._say(
                "note", f"{message}, and failed: {problem}", f"mend that, then restart {title}"
            )
        return self._say("ok", message)
