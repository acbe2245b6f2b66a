"""Putting crossmem's entries into hosts' files, and taking them out again."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, get_args

from crossmem.editors import changes
from crossmem.editors.changes import FileEdit
from crossmem.editors.entries import Entry, MarkdownBlock, Part
from crossmem.hosts.base import Host
from crossmem.hosts.copilot.host import REPOSITORY_INSTRUCTIONS
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from crossmem.projects import repository
from crossmem.recall import synced_blocks
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import ENVIRONMENT, INSTALLED
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

ALL_PARTS: tuple[str, ...] = get_args(Part)
HOOKS = ("start hook", "prompt hook", "tool hook")
HOOKED_SINCE_0_1 = ("cursor", "opencode")


class HostEdits(NamedTuple):
    host: Host
    changes: list[FileEdit]


def installed(machine: Machine) -> dict[str, Any]:
    """For each host that is set up: its parts, its files and its profiles' variables."""
    return machine.read_cache(INSTALLED)


def declined(machine: Machine, host: Host) -> set[str]:
    """The hooks that it lacks, and that a setup was told to leave out of it or of another host."""
    record = installed(machine)
    found = {part for own in record.values() for part in own.get("declined", ())}
    for name, own in record.items():  # 0.1 did not record it
        is_of_release = "declined" not in own and name not in HOOKED_SINCE_0_1
        if is_of_release and "start hook" in own["parts"] and "prompt hook" not in own["parts"]:
            found.add("prompt hook")
    offered = {entry.part for entry in host.wiring(machine, Launcher.on(machine))}
    return found.intersection(offered).difference(record.get(host.name, {}).get("parts", ()))


def chosen_hosts(machine: Machine, names: Collection[str]) -> list[Host]:
    return [HOSTS[name] for name in names] or present_hosts(machine._replace(recorded={}))


def present_hosts(machine: Machine) -> list[Host]:
    return [host for host in HOSTS.values() if _is_present(host, machine)]


def install(
    machine: Machine,
    names: Collection[str],
    parts: Collection[str],
    *,
    without: Collection[str] = (),
    still_declined: Collection[str] = (),
    dry_run: bool = False,
) -> list[HostEdits]:
    """Wire the named hosts, or all that are present.

    The parts in `without` are taken out; those in `still_declined` stay out where they were.
    """
    machine = machine._replace(recorded={})
    with nullcontext() if dry_run else machine.lock("setup"):
        hosts = {
            host: {*without, *declined(machine, host).intersection(still_declined)}
            for host in chosen_hosts(machine, names)
        }
        if not dry_run:
            _record(machine, hosts, parts)  # first, so that a run cut short can be undone
        outcomes = []
        for host, left_out in hosts.items():
            entries = host.wiring(machine, Launcher.on(machine))
            wanted = [e for e in entries if e.part in parts and e.part not in left_out]
            unwanted = [entry for entry in entries if entry.part in left_out]
            outcomes.append(
                HostEdits(host, changes.edit(machine, wanted, unwanted, dry_run=dry_run))
            )
        return [outcome for outcome in outcomes if outcome.changes]


def uninstall(
    machine: Machine, names: Collection[str], parts: Collection[str], *, dry_run: bool = False
) -> list[HostEdits]:
    hosts = [HOSTS[name] for name in names or HOSTS]
    with nullcontext() if dry_run else machine.lock("setup"):
        record = installed(machine)
        staying = [HOSTS[name] for name in record if name in HOSTS and HOSTS[name] not in hosts]
        shared = [entry for host in staying for entry in _entries_in_all_profiles(host, machine)]
        outcomes = []
        for host in hosts:
            entries = list(_entries_in_all_profiles(host, machine))
            entries += synced_blocks.blocks(machine) if host.name == synced_blocks.HOST.name else []
            entries = [entry for entry in entries if entry.part in parts and entry not in shared]
            made = changes.edit(machine, remove=entries, dry_run=dry_run)
            outcomes.append(HostEdits(host, [c for c in made if c.is_made or c.problem]))
            if host.name in record and not any(change.problem for change in made):
                record[host.name]["parts"] = [
                    p for p in record[host.name]["parts"] if p not in parts
                ]
        if not dry_run:
            left = {name: entry for name, entry in record.items() if entry["parts"]}
            files.write_state(machine.state_path(INSTALLED), left)
        return [outcome for outcome in outcomes if outcome.changes]


def instruct_repository(machine: Machine, *, remove: bool, dry_run: bool) -> list[FileEdit]:
    checkout = repository.find(machine.cwd, machine.home)
    if checkout is None:
        raise CrossmemError("This folder is not a project. Run --repo inside a repository.")
    path = os.path.join(checkout.root, *REPOSITORY_INSTRUCTIONS.split("/"))
    if not files.is_inside(os.path.realpath(path), checkout.root):
        raise CrossmemError(f"{path} is a link out of the repository, so it is left alone.")
    block = [MarkdownBlock(path, INSTRUCTIONS)]
    return changes.edit(machine, [] if remove else block, block if remove else [], dry_run=dry_run)


def _is_present(host: Host, machine: Machine) -> bool:
    record, search_path = installed(machine), machine.environment.get("PATH")
    if any(shutil.which(program, path=search_path) for program in host.programs):
        return True
    homes = list(filter(os.path.isdir, host.homes(machine)))
    # A folder that holds only what was put there for another host shows nothing.
    guests = [h for h in HOSTS.values() if h.name in record and h.shares_hooks_with == host.name]
    if guests and host.name not in record:
        wired = [path for guest in guests for _, path in record[guest.name]["files"]]
        held = (os.path.join(home, name) for home in homes for name in os.listdir(home))
        return any(not any(files.is_inside(path, entry) for path in wired) for entry in held)
    return bool(homes)


def _profile(host: Host, machine: Machine) -> dict[str, str]:
    environment = machine.environment
    return {
        name: machine.expand(environment[name]) for name in host.variables if environment.get(name)
    }


def _record(machine: Machine, hosts: dict[Host, set[str]], parts: Collection[str]) -> None:
    """`hosts` has each with the parts that are left out of it."""
    record = installed(machine)
    for host, left_out in hosts.items():
        entry = record.setdefault(host.name, {"parts": [], "profiles": [], "files": []})
        offered = [e for e in host.wiring(machine, Launcher.on(machine)) if e.part in parts]
        entry["parts"] = sorted({*entry["parts"], *(e.part for e in offered)} - left_out)
        if "start hook" in parts:
            entry["declined"] = sorted(left_out)
        entry["files"] = sorted(
            {*map(tuple, entry["files"]), *((_kind(e), e.path) for e in offered)}
        )
        if _profile(host, machine) not in entry["profiles"]:
            entry["profiles"].append(_profile(host, machine))
    files.write_state(machine.state_path(INSTALLED), record)
    replaced = {name for host in hosts for name in host.variables}
    variables = {k: v for k, v in machine.read_cache(ENVIRONMENT).items() if k not in replaced}
    for host in HOSTS.values():
        variables |= _profile(host, machine)
    files.write_state(machine.state_path(ENVIRONMENT), variables)


def _kind(entry: Entry) -> str:
    return f"{type(entry).__name__} {entry.part}"


def _entries_in_all_profiles(host: Host, machine: Machine) -> Iterator[Entry]:
    """Includes the files that earlier setups wrote, which may have moved since."""
    others = {k: v for k, v in machine.environment.items() if k not in host.variables}
    record = installed(machine).get(host.name, {"profiles": [], "files": []})
    for profile in [*record["profiles"], _profile(host, machine)]:
        as_then = machine._replace(environment=others | profile, recorded={})
        for entry in host.wiring(as_then, Launcher.on(machine)):
            paths = [entry.path, *(path for kind, path in record["files"] if kind == _kind(entry))]
            yield from (entry._replace(path=path) for path in dict.fromkeys(paths))
