"""Putting crossmem's entries into hosts' files, and taking them out again."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, get_args

from crossmem import config, settings
from crossmem.editors import changes
from crossmem.editors.changes import FileEdit
from crossmem.editors.entries import Entry, MarkdownBlock, Part
from crossmem.hosts.base import Host, paths_in
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from crossmem.projects import repository
from crossmem.recall import synced_blocks
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

ALL_PARTS: tuple[str, ...] = get_args(Part)
HOOKS = ("start hook", "prompt hook", "tool hook")
# The hooks that can be left out, each with the setting that lists the hosts without it.
OPTIONAL_HOOKS = {"prompt hook": "no_prompt_recall", "tool hook": "no_tool_recall"}


class HostEdits(NamedTuple):
    host: Host
    changes: list[FileEdit]


def installed(machine: Machine) -> dict[str, Any]:
    """Return, for each host that is set up, its parts, its files and its profiles' variables."""
    return machine.bookkeeping.all("hosts")


def declined(machine: Machine, host: Host) -> set[str]:
    """Return the hooks that the user keeps out of a host.

    A host that has no hooks yet follows the choice that was made for any other.
    """
    has_hooks = "start hook" in installed(machine).get(host.name, {}).get("parts", ())
    found = set()
    for part, names in _hosts_without(machine).items():
        if host.name in names or (names and not has_hooks):
            found.add(part)
    return found


def present_hosts(machine: Machine) -> list[Host]:
    return [host for host in HOSTS.values() if _is_present(host, machine)]


def install(
    machine: Machine,
    names: Collection[str],
    parts: Collection[str],
    choices: Mapping[str, bool],
    *,
    dry_run: bool = False,
) -> list[HostEdits]:
    """Wire the named hosts, or else all that are present.

    `choices` says which optional hooks are wanted. One that it does not name stays as it was.
    """
    machine = machine._replace(recorded={})
    with _locked(machine, dry_run):
        hosts = [HOSTS[name] for name in names] or present_hosts(machine)
        left_out = {host: _left_out(machine, host, parts, choices) for host in hosts}
        if not dry_run:
            # This comes first, so that a run that is cut short can be undone.
            _save_choices(machine, left_out, parts)
            _record_hosts(machine, left_out, parts)
            _record_variables(machine, hosts)

        outcomes = []
        for host in hosts:
            entries = [entry for entry in _entries(host, machine) if entry.part in parts]
            wanted = [entry for entry in entries if entry.part not in left_out[host]]
            unwanted = [entry for entry in entries if entry.part in left_out[host]]
            if edits := changes.edit(machine, wanted, unwanted, dry_run=dry_run):
                outcomes.append(HostEdits(host, edits))
        return outcomes


def uninstall(
    machine: Machine, names: Collection[str], parts: Collection[str], *, dry_run: bool = False
) -> list[HostEdits]:
    hosts = [HOSTS[name] for name in names or HOSTS]
    with _locked(machine, dry_run):
        still_needed: list[Entry] = []
        for name in installed(machine):
            if name in HOSTS and HOSTS[name] not in hosts:
                still_needed += map(_resolved, _entries_in_all_profiles(HOSTS[name], machine))

        outcomes = []
        for host in hosts:
            entries = list(_entries_in_all_profiles(host, machine))
            if host is synced_blocks.HOST:
                entries += synced_blocks.blocks(machine)
            unwanted = [
                entry
                for entry in entries
                if entry.part in parts and _resolved(entry) not in still_needed
            ]

            edits = changes.edit(machine, remove=unwanted, dry_run=dry_run)
            if not dry_run and not any(edit.problem for edit in edits):
                _record_removal(machine, host, parts)
            if noteworthy := [edit for edit in edits if edit.is_made or edit.problem]:
                outcomes.append(HostEdits(host, noteworthy))
        return outcomes


def instruct_repository(machine: Machine, *, remove: bool, dry_run: bool) -> list[FileEdit]:
    checkout = repository.find(machine.cwd, machine.home)
    if checkout is None:
        raise CrossmemError("This folder is not a project. Run --repo inside a repository.")

    names = [host.repository_instructions for host in HOSTS.values()]
    blocks = []
    for path in paths_in(checkout.root, *filter(None, names)):
        if not files.is_inside(os.path.realpath(path), checkout.root):
            raise CrossmemError(f"{path} is a link out of the repository, so it is left alone.")
        blocks.append(MarkdownBlock(path, INSTRUCTIONS))

    if remove:
        return changes.edit(machine, remove=blocks, dry_run=dry_run)
    return changes.edit(machine, add=blocks, dry_run=dry_run)


def _locked(machine: Machine, dry_run: bool) -> AbstractContextManager[None]:
    """Return the lock on hosts' files. A dry run takes none, since that would create a file."""
    return nullcontext() if dry_run else machine.lock("setup")


def _entries(host: Host, machine: Machine) -> list[Entry]:
    return host.wiring(machine, Launcher.on(machine))


def _resolved(entry: Entry) -> Entry:
    """Several hosts' files may be links to one."""
    return entry._replace(path=os.path.realpath(entry.path))


def _offered(host: Host, machine: Machine, parts: Collection[str]) -> set[str]:
    """Return those of these parts that a host has."""
    offered: set[str] = {entry.part for entry in _entries(host, machine)}
    if host.has_one_hook:
        offered.update(HOOKS)
    return offered.intersection(parts)


def _hosts_without(machine: Machine) -> dict[str, tuple[str, ...]]:
    loaded = config.load(machine)
    return {part: getattr(loaded, key) for part, key in OPTIONAL_HOOKS.items()}


def _left_out(
    machine: Machine, host: Host, parts: Collection[str], choices: Mapping[str, bool]
) -> set[str]:
    """Return the parts that the user declines now, or declined earlier and says nothing of."""
    wanted = dict.fromkeys(declined(machine, host), False) | dict(choices)
    return {part for part in _offered(host, machine, parts) if not wanted.get(part, True)}


def _save_choices(
    machine: Machine, left_out: Mapping[Host, set[str]], parts: Collection[str]
) -> None:
    for part, earlier in _hosts_without(machine).items():
        if part in parts:
            names = set(earlier) - {host.name for host in left_out}
            names |= {host.name for host in left_out if part in left_out[host]}
            settings.change(machine, "setup", OPTIONAL_HOOKS[part], sorted(names))


def _record_hosts(
    machine: Machine, left_out: Mapping[Host, set[str]], parts: Collection[str]
) -> None:
    records = installed(machine)
    for host in left_out:
        record = records.setdefault(host.name, {"parts": [], "profiles": [], "files": []})
        entries = [entry for entry in _entries(host, machine) if entry.part in parts]

        all_parts = _offered(host, machine, parts).union(record["parts"])
        record["parts"] = sorted(all_parts - left_out[host])
        all_files = {(_kind(entry), entry.path) for entry in entries}
        record["files"] = sorted(all_files.union(map(tuple, record["files"])))
        if _profile(host, machine) not in record["profiles"]:
            record["profiles"].append(_profile(host, machine))
    machine.bookkeeping.save("hosts", records)


def _record_variables(machine: Machine, hosts: list[Host]) -> None:
    """Record the variables that are set now, and drop these hosts' that are not."""
    variables: dict[str, str | None] = {name: None for host in hosts for name in host.variables}
    for host in HOSTS.values():
        variables.update(_profile(host, machine))
    machine.bookkeeping.save("variables", variables)


def _record_removal(machine: Machine, host: Host, parts: Collection[str]) -> None:
    if record := installed(machine).get(host.name):
        record["parts"] = [part for part in record["parts"] if part not in parts]
        machine.bookkeeping.save("hosts", {host.name: record if record["parts"] else None})


def _is_present(host: Host, machine: Machine) -> bool:
    search_path = machine.environment.get("PATH")
    if any(shutil.which(program, path=search_path) for program in host.programs):
        return True

    homes = list(filter(os.path.exists, host.signs_of_use(machine)))
    records = installed(machine)
    guests = [
        other
        for other in HOSTS.values()
        if other.name in records and other.shares_hooks_with == host.name
    ]
    if not guests or host.name in records:
        return bool(homes)

    # A folder that holds only what was put there for another host shows nothing.
    wired = [path for guest in guests for _, path in records[guest.name]["files"]]
    for home in filter(os.path.isdir, homes):
        for name in os.listdir(home):
            if not any(files.is_inside(path, os.path.join(home, name)) for path in wired):
                return True
    return False


def _profile(host: Host, machine: Machine) -> dict[str, str]:
    """Return the variables that move a host's files, as far as they are set."""
    environment = machine.environment
    return {
        name: machine.expand(environment[name]) for name in host.variables if environment.get(name)
    }


def _kind(entry: Entry) -> str:
    return f"{type(entry).__name__} {entry.part}"


def _entries_in_all_profiles(host: Host, machine: Machine) -> Iterator[Entry]:
    """Yield a host's entries, also in the files that earlier setups wrote."""
    unrelated = {
        name: value for name, value in machine.environment.items() if name not in host.variables
    }
    record = installed(machine).get(host.name, {"profiles": [], "files": []})

    for profile in [*record["profiles"], _profile(host, machine)]:
        as_then = machine._replace(environment=unrelated | profile, recorded={})
        for entry in host.wiring(as_then, Launcher.on(machine)):
            earlier = [path for kind, path in record["files"] if kind == _kind(entry)]
            for path in dict.fromkeys([entry.path, *earlier]):
                yield entry._replace(path=path)
