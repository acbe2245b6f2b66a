"""Which group a project is in. What follows from that is decided in `access.py`."""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache

from crossmem.config import Group
from crossmem.projects.addresses import canonical, is_path, is_remote, normalise_remote, owner_of
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

# Given a project, its upstream and its checkout, returns a group that goes before all others.
FirstClaim = Callable[[str, str | None, Checkout | None], Group | None]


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

    def is_local(self, project: str, checkout: Checkout | None = None) -> bool:
        """Whether a project has no network remote, and no group claims it."""
        remotes = self._registry.remotes_of(project)
        if checkout:
            remotes.append(checkout.remotes)
        if is_remote(project) or any(remote.addresses or remote.unknown for remote in remotes):
            return False
        return self.of(project, checkout) == Group(project)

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
            for path, sighting in self._registry.checkouts.items():
                if _is_under(candidate, path):
                    projects.add(sighting["project"])
            for group in self.configured:
                if any(_is_under(candidate, path) for path in group.paths):
                    groups.add(group)
        return projects, groups

    def _catch_up(self) -> None:
        registry = self._registry
        if self._generation == registry.generation:
            return

        self._generation = registry.generation
        self._by_project = {}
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


def _fits(name: str, pattern: str) -> bool:
    # The two usual kinds of pattern need no regular expression, which is slow to compile.
    if "*" not in pattern and "?" not in pattern:
        return name == pattern or name.startswith(pattern + "/")
    if pattern.endswith("*") and set(pattern[:-1]).isdisjoint("*?["):
        return name.startswith(pattern[:-1])
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern + "/*")


def _is_under(candidate: str, path: str) -> bool:
    return matches(candidate, _spellings(path))


@cache
def _spellings(path: str) -> tuple[str, ...]:
    """Return patterns for a path, and for the folder names that hosts make from it."""
    dashed = re.sub(r"[^a-z0-9*?]", "-", path.lower())
    return path, dashed, f"{dashed}-*"


def _path_pattern(pattern: str, machine: Machine) -> str:
    if is_path(pattern) and not os.path.isabs(pattern):
        return pattern  # It is from a machine with another kind of paths.
    return os.path.realpath(machine.expand(_without_wild_end(pattern) or "/"))


def _without_wild_end(pattern: str) -> str:
    return pattern.rstrip("/\\").removesuffix("/**").removesuffix("/*")
