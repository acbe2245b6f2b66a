"""Which group a project is in. What follows from that is decided in `access.py`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from crossmem.config import Group
from crossmem.projects.addresses import canonical, is_path, is_remote, normalise_remote, owner_of
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

_DASHED_PATH = r"-|[A-Za-z]--"  # The start of `-home-ada-shop` or `C--code-shop`.

# Given a project, its upstream and its checkout, returns a group that goes before all others.
FirstClaim = Callable[[str, str | None, Checkout | None], Group | None]


class Held(NamedTuple):
    """A project inside another's folder."""

    project: str
    group: Group
    is_repository: bool


class Groups:
    def __init__(
        self,
        configured: Iterable[Group],
        registry: Registry,
        machine: Machine,
        first_claim: FirstClaim,
    ) -> None:
        self.configured = [normalised(group, machine) for group in configured]
        self._registry = registry
        self._first_claim = first_claim

        # What has been worked out for one generation of the registry.
        self._generation = -1
        self._by_project: dict[str, Group] = {}
        self._members: dict[Group, list[str]] = {}
        self._by_folder: dict[str, set[str]] = {}  # The projects at each spelling of a path.
        self._forges: set[str] = set()
        self._successors: dict[str, str] = {}
        self._forks: dict[str, str] = {}
        self._forking_owners: dict[str, set[str]] = {}  # By the owner that they fork from.

    def of(self, project: str, checkout: Checkout | None = None) -> Group:
        """The registry may not have seen `checkout` yet, or not with its present remotes."""
        self._catch_up()
        if checkout:
            return self._decide(project, checkout)

        if project not in self._by_project:
            self._by_project[project] = Group(project)  # This ends a circle of forks.
            self._by_project[project] = self._decide(project, None)
        return self._by_project[project]

    def members(self, group: Group) -> list[str]:
        """Return the known projects of a group."""
        self._catch_up()
        if not self._members:
            for project in self._registry.projects:
                self._members.setdefault(self.of(project), []).append(project)
        return self._members.get(group, [])

    def is_local(self, project: str, checkout: Checkout | None = None) -> bool:
        """Whether a project has no network remote, and no group claims it."""
        remotes = self._registry.remotes_of(project)
        if checkout:
            remotes.append(checkout.remotes)
        if is_remote(project) or any(remote.addresses or remote.unknown for remote in remotes):
            return False
        return self.of(project, checkout) == Group(project)

    def held_by(self, project: str, checkout: Checkout | None = None) -> list[Held]:
        """Return the projects inside the folder of a project that has no remote."""
        if not is_path(project):
            return []

        registry = self._registry
        folders = [path for path in registry.addresses_of(project) if is_path(path)]
        inside = tuple(folder + os.sep for folder in folders)
        held = {}
        for root, sighting in registry.checkouts.items():
            if root.startswith(inside):
                key = sighting["project"]
                held[root] = Held(key, self.of(key), is_repository=bool(sighting["marks"]))

        nested = dict(checkout.nested) if checkout else registry.nested_in(project)
        for root, remotes in nested.items():
            key = registry.current_key(remotes.origin or root)
            if key != project:
                group = self.of(key, Checkout(root, root, remotes=remotes))
                held[root] = Held(key, group, is_repository=True)
        return list(held.values())

    def common_group(self, project: str, checkout: Checkout | None) -> Group | None:
        """Return the group of the repositories in a plain folder, if two or more all have it."""
        is_git = checkout.is_git if checkout else self._registry.is_git(project)
        groups = [held.group for held in self.held_by(project, checkout) if held.is_repository]
        if is_git or len(groups) < 2 or len(set(groups)) > 1:
            return None
        return groups[0]

    def fits(self, project: str, patterns: tuple[str, ...]) -> bool:
        """Whether a team store's patterns fit a project, or the one that it forks."""
        names = self._registry.addresses_of(project)
        if upstream := self.sole_upstream(project):
            names.append(upstream)
        patterns += self._registry.unaliased(patterns)
        return any(matches(name, patterns) for name in names)

    def sole_upstream(self, project: str, checkout: Checkout | None = None) -> str | None:
        """Return a fork's upstream, unless two owners fork from its owner, as two clients may."""
        self._catch_up()
        upstream = self._upstream(project, checkout)
        if upstream is None:
            return None

        source = self._owner(upstream)
        if self._owner(project) == source:
            return upstream
        forking = {self._owner(project), *self._forking_owners.get(source, ())} - {source}
        return upstream if len(forking) < 2 else None

    def successor_of(self, project: str) -> str | None:
        """Return what a project's last checkout is now, if that was pointed at another owner."""
        self._catch_up()
        return self._successors.get(project)

    def pointed_at(self, candidates: Iterable[str]) -> tuple[set[str], set[Group]]:
        """Return the projects and the configured groups that an unplaced memory may belong to.

        A candidate is a project, a path, or a folder name that a host made from a path.
        """
        projects = set()
        groups = set()
        for candidate in filter(None, candidates):
            key = self._registry.current_key(candidate)
            if is_remote(key) or key in self._registry.projects:
                projects.add(key)
            projects.update(self._projects_above(candidate))
            for group in self.configured:
                if any(_is_under(candidate, path) for path in group.paths):
                    groups.add(group)
        return projects, groups

    def is_unknown_folder(self, candidate: str) -> bool:
        """Whether a candidate stands for a folder that is not surely in a project or a group.

        The name that a host made from `shop/old` is also that of `shop-old`, which is anyone's.
        """
        if not is_path(candidate) and not re.match(_DASHED_PATH, candidate):
            return False

        for path, sighting in self._registry.checkouts.items():
            if candidate.lower() in (path.lower(), dashed(path)):
                return False
            if sighting["marks"] and matches(candidate, [path]):
                return False
        paths = (path for group in self.configured for path in group.paths)
        return not any(_is_under(candidate, path) for path in paths)

    def _projects_above(self, candidate: str) -> Iterator[str]:
        """Yield the projects whose folders hold a path, or may hold what a dashed name means."""
        self._catch_up()
        if not self._by_folder:
            for path, sighting in self._registry.checkouts.items():
                for spelling in (path.replace("\\", "/").lower(), dashed(path)):
                    self._by_folder.setdefault(spelling, set()).add(sighting["project"])

        for start in starts_of(candidate):
            yield from self._by_folder.get(start, ())

    def _catch_up(self) -> None:
        registry = self._registry
        if self._generation == registry.generation:
            return

        self._generation = registry.generation
        self._by_project = {}
        self._members = {}
        self._by_folder = {}
        self._forges = registry.forges()
        self._successors = registry.repointed()
        self._forks = registry.forks()
        self._forking_owners = {}
        for fork, upstream in self._forks.items():
            self._forking_owners.setdefault(self._owner(upstream), set()).add(self._owner(fork))

    def _decide(self, project: str, checkout: Checkout | None) -> Group:
        upstream = self._upstream(project, checkout)
        if first := self._first_claim(project, upstream, checkout):
            return first

        for group in self.configured:
            if claims(group, self._names(project, group, checkout)):
                return group

        if common := self.common_group(project, checkout):
            return common
        if upstream:
            if not self.sole_upstream(project, checkout):
                return Group(project)
            if (forked := self._registry.current_key(upstream)) != project:
                return self.of(forked)

        forges = self._forges.union(checkout.remotes.forges) if checkout else self._forges
        return Group(owner_of(upstream or project, forges) or project)

    def _names(self, project: str, group: Group, checkout: Checkout | None) -> list[str]:
        """Return what a group may claim a project by.

        A fork goes by its upstream, unless one of the group's patterns is its very key.
        """
        names = self._registry.addresses_of(project)
        if checkout:
            names.append(checkout.root)

        upstream = self._upstream(project, checkout)
        if upstream is None:
            return names
        return [upstream, *(name for name in names if is_path(name) or name in group.remotes)]

    def _upstream(self, project: str, checkout: Checkout | None) -> str | None:
        if checkout and checkout.remotes.upstream:
            return checkout.remotes.upstream
        return self._registry.upstream_of(project) if project in self._forks else None

    def _owner(self, project: str) -> str:
        return owner_of(project, self._forges) or project


def normalised(group: Group, machine: Machine) -> Group:
    """Return a group with its patterns in the form that keys and paths have."""
    return group._replace(
        remotes=tuple(remote_pattern(pattern) for pattern in group.remotes),
        paths=tuple(_path_pattern(pattern, machine) for pattern in group.paths),
    )


def claims(group: Group, names: Iterable[str]) -> bool:
    return any(matches(name, group.paths if is_path(name) else group.remotes) for name in names)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits `name`, or a folder or an owner above it. Case is ignored."""
    name = name.replace("\\", "/").lower()
    return any(_fits(name, pattern.replace("\\", "/").lower()) for pattern in patterns)


def remote_pattern(pattern: str) -> str:
    """A pattern may be written as any form of remote URL."""
    key = normalise_remote(pattern) or canonical(pattern.lower().removesuffix(".git"))
    return _without_wild_end(key)


def starts_of(name: str) -> list[str]:
    """Return, in lower case, a remote, a path or a dashed name, and all that lies above it."""
    name = name.replace("\\", "/").lower()
    separator = "/" if "/" in name else "-"
    parts = name.split(separator)
    return [separator.join(parts[:count]) for count in range(1, len(parts) + 1)]


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def _fits(name: str, pattern: str) -> bool:
    # The two usual kinds of pattern need no regular expression, which is slow to compile.
    if not has_wildcard(pattern):
        return name == pattern or name.startswith(pattern + "/")
    if pattern.endswith("*") and set(pattern[:-1]).isdisjoint("*?["):
        return name.startswith(pattern[:-1])
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern + "/*")


def _is_under(candidate: str, path: str) -> bool:
    return matches(candidate, _spellings(path))


@cache
def _spellings(path: str) -> tuple[str, ...]:
    """Return patterns for a path, and for the folder names that hosts make from it."""
    return path, dashed(path), f"{dashed(path)}-*"


@cache
def dashed(path: str) -> str:
    """Return the name of the folder that a host makes for a path."""
    return re.sub(r"[^a-z0-9*?]", "-", path.lower())


def _path_pattern(pattern: str, machine: Machine) -> str:
    if is_path(pattern) and not os.path.isabs(pattern):
        return pattern  # It is from a machine with another kind of paths.
    return os.path.realpath(machine.expand(_without_wild_end(pattern) or "/"))


def _without_wild_end(pattern: str) -> str:
    return pattern.rstrip("/\\").removesuffix("/**").removesuffix("/*")
