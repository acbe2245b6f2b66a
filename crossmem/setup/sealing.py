"""Sealing a group, and taking a seal off, by editing `config.toml`."""

from collections import Counter

from crossmem import settings
from crossmem.caller.caller import Caller
from crossmem.caller.projects import UnknownProjectError
from crossmem.config import Group
from crossmem.projects.addresses import is_path, is_remote, owner_of, short_name
from crossmem.projects.groups import matches, remote_pattern
from crossmem.recall import synced_blocks
from crossmem.sharing import sealed_saves
from crossmem.stores import seals
from crossmem.system.errors import CrossmemError
from crossmem.text import words


def owners(caller: Caller) -> Counter[str]:
    """The groups of the projects whose owner is known, each with its number of projects."""
    names = {key: caller.projects.group(key).name for key in caller.projects if is_remote(key)}
    return Counter(name for key, name in names.items() if name != key)


def seal(caller: Caller, name: str) -> tuple[Group, list[str]]:
    """Returns the group as it now is, and its projects."""
    group = _named(caller, name)
    groups = {key: caller.projects.group(key) for key in caller.projects}
    members = [key for key, own in groups.items() if matches(own.name, [group.name])]
    if _is_configured(caller, group):
        settings.change_group(caller.machine, group.name, {"sealed": True, "open": None})
        return group, members
    if group.sealed:
        return group, members  # by another machine
    if is_path(group.name):
        paths = caller.projects.paths(group.name) or [group.name]
        patterns = {"paths": list(map(caller.machine.abbreviate, paths))}
    else:
        patterns = {"remotes": [group.name]}
    for own in caller.config.groups:
        if own.sealed and group.name in map(remote_pattern, own.remotes):
            return own, members
    taken = {own.name for own in caller.config.groups}
    names = (
        words.slug(short_name(group.name)),
        words.slug(group.name),
        f"{words.slug(group.name)}-{len(taken)}",
    )
    table = next(name for name in names if name not in taken)
    settings.change_group(caller.machine, table, {**patterns, "sealed": True})
    return group._replace(name=table), members


def unseal(caller: Caller, name: str) -> tuple[Group, list[str], bool]:
    """Returns the group, its projects, and whether the seal was this machine's own."""
    group = _named(caller, name)
    if not group.sealed:
        raise CrossmemError(f"{group.name} is not sealed.")
    if _is_configured(caller, group):
        settings.change_group(caller.machine, group.name, {"sealed": False})
    with caller.machine.lock("stores"):
        seals.withdraw(caller.view.stores(), group.name)
    members = [key for key in caller.projects if caller.projects.group(key) == group]
    return group, members, _is_configured(caller, group)


def resync(caller: Caller) -> None:
    """What `sync` wrote before a seal may now be on the wrong side of it."""
    if caller.machine.bookkeeping.all("synced"):
        synced_blocks.sync(caller)


def release_saves(caller: Caller, projects: list[str]) -> None:
    with caller.machine.lock("stores"):
        sealed_saves.release(caller, projects)


def _named(caller: Caller, name: str) -> Group:
    """A configured group's name, an owner, or one of the group's projects."""
    projects, wanted = caller.projects, remote_pattern(name)
    configured = projects.groups()
    found = [group for group in configured if name == group.name or wanted in group.remotes]
    derived = [g for g in dict.fromkeys(map(projects.group, projects)) if g not in configured]
    # The owner above GitLab's subgroups or Azure's projects.
    tops = {Group("/".join(g.name.split("/")[:2])) for g in derived if owner_of(f"{g.name}/x")}
    owners = sorted(tops.union(derived), key=lambda group: group.name)
    found = found[:1] or [group for group in owners if f"/{group.name}".endswith(f"/{wanted}")]
    if len(found) > 1:
        raise CrossmemError(
            f"`{name}` could be {' or '.join(g.name for g in found)}. Give one of these."
        )
    if found:
        return found[0]
    try:
        if project := projects.find(name).project:
            return projects.group(project)
    except UnknownProjectError:
        if "." in wanted.partition("/")[0] and is_remote(wanted):
            return Group(wanted)  # an owner with no clone here yet
    raise CrossmemError(
        f"No group is called `{name}`, or it is sealed already. `crossmem projects` lists them."
    )


def _is_configured(caller: Caller, group: Group) -> bool:
    return any(own.name == group.name for own in caller.config.groups)
