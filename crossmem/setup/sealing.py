"""Sealing a group, and taking a seal off, by editing `config.toml`."""

from collections import Counter
from typing import NamedTuple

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


class Listed(NamedTuple):
    name: str
    patterns: list[str]
    projects: list[str]
    is_set_here: bool


def listing(caller: Caller) -> list[Listed]:
    """Return every seal that the caller may know of, with the projects behind it."""
    abbreviate = caller.machine.abbreviate
    found = []
    for group in caller.projects.groups():
        if not group.sealed:
            continue
        members = [key for key in caller.projects if caller.projects.group(key) == group]
        patterns = [*group.remotes, *map(abbreviate, group.paths)]
        is_set_here = _is_configured(caller, group) and not group.hashes
        found.append(Listed(group.name, patterns, sorted(map(abbreviate, members)), is_set_here))
    return found


def owners(caller: Caller) -> Counter[str]:
    """Count the projects in each group, leaving out those whose owner is not known."""
    names = {key: caller.projects.group(key).name for key in caller.projects if is_remote(key)}
    return Counter(name for key, name in names.items() if name != key)


def ownerless(caller: Caller) -> list[str]:
    """Return the folders of the projects that have no remote, and are in no group.

    A folder that holds repositories is left out, since its path would take those in too.
    """
    groups = caller.walls.groups
    keys = [key for key in caller.projects.in_use() if groups.is_local(key)]
    paths = [caller.projects.paths(key) for key in keys if not groups.held_by(key)]
    return sorted(caller.machine.abbreviate(known[-1]) for known in paths if known)


def seal(caller: Caller, name: str) -> tuple[Group, list[str]]:
    """Seal a group. Return it under the name that it now has, and its projects."""
    group = _group_named(caller, name)
    projects = caller.projects
    members = [key for key in projects if matches(projects.group(key).name, [group.name])]

    if _is_configured(caller, group):
        settings.change_group(caller.machine, group.name, {"sealed": True, "open": None})
        return group, members
    if group.sealed and not group.is_one_way:
        return group, members  # Another machine has sealed it.

    for configured in caller.config.groups:
        if configured.sealed and group.name in map(remote_pattern, configured.remotes):
            return configured, members

    keys = {**_patterns(caller, group), "sealed": True}
    table = settings.add_group(caller.machine, _table_name(caller, group), keys)
    return group._replace(name=table), members


def unseal(caller: Caller, name: str) -> tuple[Group, list[str], bool]:
    """Take a seal off. Return the group, its projects, and whether the seal was this machine's."""
    group = _group_named(caller, name)
    if not group.sealed:
        raise CrossmemError(f"{group.name} is not sealed.")
    if group.is_one_way:
        raise CrossmemError(f"{group.name} has no seal of its own, but holds a sealed project.")

    is_configured = _is_configured(caller, group)
    if is_configured:
        settings.change_group(caller.machine, group.name, {"sealed": False})
    with caller.machine.lock("stores"):
        seals.withdraw(caller.view.stores(), group.name)

    members = [key for key in caller.projects if caller.projects.group(key) == group]
    return group, members, is_configured


def resync(caller: Caller) -> None:
    """Run `sync` again, as what it wrote before a seal may now be on the wrong side of it."""
    if caller.machine.bookkeeping.all("synced"):
        synced_blocks.sync(caller)


def release_saves(caller: Caller, projects: list[str]) -> None:
    with caller.machine.lock("stores"):
        sealed_saves.release(caller, projects)


def _patterns(caller: Caller, group: Group) -> dict[str, list[str]]:
    """Return the settings by which a new table in `config.toml` finds a group's projects."""
    if not is_path(group.name):
        return {"remotes": [group.name]}

    paths = caller.projects.paths(group.name) or [group.name]
    return {"paths": [caller.machine.abbreviate(path) for path in paths]}


def _table_name(caller: Caller, group: Group) -> str:
    """Return the owner's name, or the whole address if another group has that."""
    short = words.slug(short_name(group.name))
    is_taken = any(configured.name == short for configured in caller.config.groups)
    return words.slug(group.name) if is_taken else short


def _group_named(caller: Caller, name: str) -> Group:
    """Return the group that the user means by its name, by an owner or by one of its projects."""
    pattern = remote_pattern(name)
    for group in caller.projects.groups():
        if name == group.name or pattern in group.remotes:
            return group

    found = [group for group in _implied_groups(caller) if f"/{group.name}".endswith(f"/{pattern}")]
    if len(found) > 1:
        choices = " or ".join(group.name for group in found)
        raise CrossmemError(f"`{name}` could be {choices}. Give one of these.")
    if found:
        return found[0]

    try:
        if project := caller.projects.find(name).project:
            return caller.projects.group(project)
    except UnknownProjectError:
        has_domain = "." in pattern.partition("/")[0]
        if has_domain and is_remote(pattern):
            return Group(pattern)  # It is an owner with no clone here yet.

    raise CrossmemError(
        f"No group is called `{name}`, or it is sealed already. `crossmem projects` lists them."
    )


def _implied_groups(caller: Caller) -> list[Group]:
    """Return the groups that projects are in without being configured, and their owners."""
    configured = caller.projects.groups()
    groups = {caller.projects.group(key) for key in caller.projects}.difference(configured)

    # GitLab's subgroups and Azure's projects have an owner above them, such as `gitlab.com/acme`.
    top_owners = set()
    for group in groups:
        if owner_of(f"{group.name}/x"):
            top_owners.add(Group("/".join(group.name.split("/")[:2])))
    return sorted(top_owners | groups, key=lambda group: group.name)


def _is_configured(caller: Caller, group: Group) -> bool:
    return any(configured.name == group.name for configured in caller.config.groups)
