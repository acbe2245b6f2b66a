"""Groups of related projects, which share memories unasked and may be sealed."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from crossmem.config import Group
from crossmem.projects.addresses import canonical, is_path, is_remote, normalise_remote, owner_of
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine


class Groups:
    def __init__(self, configured: Iterable[Group], registry: Registry, machine: Machine) -> None:
        self._registry = registry
        self.configured = [
            group._replace(
                remotes=tuple(map(remote_pattern, group.remotes)),
                paths=tuple(_path_pattern(path, machine) for path in group.paths),
            )
            for group in sorted(configured, key=lambda group: not group.sealed)
        ]
        self.seals = [group for group in self.configured if group.sealed]
        self.has_seals = bool(self.seals)
        self._generation = -1
        self._found: dict[str, Group] = {}
        self._forges: set[str] = set()
        self._repointed: dict[str, str] = {}
        self._forks: dict[str, str] = {}
        self._forkers: dict[str, set[str]] = {}

    def of(self, project: str, checkout: Checkout | None = None) -> Group:
        """The registry may not have seen `checkout` yet, or not with its present remotes."""
        self._catch_up()
        if checkout:
            return self._decide(project, checkout)
        if project not in self._found:
            self._found[project] = Group(project)  # ends a circle of forks
            self._found[project] = self._decide(project, None)
        return self._found[project]

    def is_local(self, project: str, checkout: Checkout | None = None) -> bool:
        """Whether it is the user's own work: it has no network remote, and no group claims it."""
        remotes = [*self._registry.remotes_of(project), *([checkout.remotes] if checkout else [])]
        is_networked = is_remote(project) or any(own.addresses or own.unknown for own in remotes)
        return not is_networked and self.of(project, checkout) == Group(project)

    def fits(self, project: str, patterns: tuple[str, ...]) -> bool:
        """Whether a team store with these patterns serves a project, or the one that it forks."""
        upstream = self.sole_upstream(project)
        names = [*self._registry.addresses_of(project), *filter(None, [upstream])]
        patterns += self._registry.unaliased(patterns)
        return any(matches(name, patterns) for name in names)

    def sole_upstream(self, project: str, checkout: Checkout | None = None) -> str | None:
        """A fork's upstream, unless two owners fork from its owner, as two clients may."""
        self._catch_up()
        if (upstream := self._upstream(project, checkout)) is None:
            return None
        source = self._owner(upstream)
        forkers = {self._owner(project), *self._forkers.get(source, ())} - {source}
        return upstream if len(forkers) < 2 or self._owner(project) == source else None

    def pointed_at(self, candidate: str) -> tuple[set[str], set[Group]]:
        """The projects and the configured groups that an unplaced memory may belong to.

        `candidate` is a project, a path, or a folder name that a host made from a path.
        """
        key, sightings = self._registry.current_key(candidate), self._registry.checkouts.items()
        projects = {key} if is_remote(key) or key in self._registry.projects else set()
        projects |= {seen["project"] for path, seen in sightings if _is_under(candidate, path)}
        return projects, {
            g for g in self.configured if any(_is_under(candidate, p) for p in g.paths)
        }

    def may_be_sealed(self, candidate: str) -> bool:
        projects, groups = self.pointed_at(candidate)
        return any(group.sealed for group in (*groups, *map(self.of, projects)))

    def _catch_up(self) -> None:
        registry = self._registry
        if self._generation != registry.generation:
            self._generation, self._found, self._forkers = registry.generation, {}, {}
            self._forges, self._repointed = registry.forges(), registry.repointed()
            self._forks = registry.forks()
            for fork, upstream in self._forks.items():
                self._forkers.setdefault(self._owner(upstream), set()).add(self._owner(fork))

    def _upstream(self, project: str, checkout: Checkout | None) -> str | None:
        if checkout and checkout.remotes.upstream:
            return checkout.remotes.upstream
        return self._registry.upstream_of(project) if project in self._forks else None

    def _owner(self, project: str) -> str:
        return owner_of(project, self._forges) or project

    def _decide(self, project: str, checkout: Checkout | None) -> Group:
        registry = self._registry
        upstream = self._upstream(project, checkout)
        # A project that two groups claim goes to the sealed one.
        if self.has_seals and (sealed := self._sealing(project, upstream, checkout)):
            return sealed
        for group in self.configured:
            if not group.sealed and _claims(group, self._names(project, group.remotes, checkout)):
                return group
        if upstream and not self.sole_upstream(project, checkout):
            return Group(project)
        if upstream and registry.current_key(upstream) != project:
            return self.of(registry.current_key(upstream))
        forges = self._forges.union(checkout.remotes.forges) if checkout else self._forges
        return Group(owner_of(upstream or project, forges) or project)

    def _sealing(
        self, project: str, upstream: str | None, checkout: Checkout | None
    ) -> Group | None:
        """A seal takes a project by any of its paths and remotes."""
        remotes = [*self._registry.remotes_of(project), *([checkout.remotes] if checkout else [])]
        names = {
            *self._registry.addresses_of(project),
            *filter(None, (upstream, checkout and checkout.root)),
            *(address for own in remotes for address in (*own.addresses, *own.spellings)),
        }
        for seal in self.seals:
            if _claims(seal, names):
                return seal
        # These may belong behind a seal, so they are hidden from both sides until that is known.
        is_unknown = any(own.unknown for own in remotes) and any(
            seal.remotes for seal in self.seals
        )
        successor = self._repointed.get(project)
        is_in_doubt = is_unknown or (successor and self.of(successor).sealed)
        return Group(project, sealed=True) if is_in_doubt else None

    def _names(
        self, project: str, patterns: tuple[str, ...], checkout: Checkout | None
    ) -> list[str]:
        """A fork goes by its upstream, unless a pattern is its very key."""
        names = self._registry.addresses_of(project) + ([checkout.root] if checkout else [])
        if (upstream := self._upstream(project, checkout)) is None:
            return names
        return [upstream, *(name for name in names if is_path(name) or name in patterns)]


def _claims(group: Group, names: Iterable[str]) -> bool:
    return any(matches(name, group.paths if is_path(name) else group.remotes) for name in names)


def _is_under(candidate: str, path: str) -> bool:
    return matches(candidate, _spellings(path))


@cache
def _spellings(path: str) -> tuple[str, ...]:
    encoded = re.sub(r"[^a-z0-9*?]", "-", path.lower())
    return path, encoded, f"{encoded}-*"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits `name` or a folder or owner above it. Case is ignored."""
    name = name.replace("\\", "/").lower()
    for pattern in patterns:
        pattern = pattern.replace("\\", "/").lower()
        if "*" not in pattern and "?" not in pattern:
            if name == pattern or name.startswith(pattern + "/"):
                return True
        elif pattern[-1] == "*" and not set(pattern[:-1]) & set("*?["):  # needs no compiling
            if name.startswith(pattern[:-1]):
                return True
        elif fnmatchcase(name, pattern) or fnmatchcase(name, pattern + "/*"):
            return True
    return False


def remote_pattern(pattern: str) -> str:
    """A pattern may be written as any form of remote URL."""
    return _without_wild_end(
        normalise_remote(pattern) or canonical(pattern.lower().removesuffix(".git"))
    )


def _path_pattern(pattern: str, machine: Machine) -> str:
    if is_path(pattern) and not os.path.isabs(pattern):
        return pattern  # of a machine with another kind of paths
    return os.path.realpath(machine.expand(_without_wild_end(pattern) or "/"))


def _without_wild_end(pattern: str) -> str:
    return pattern.rstrip("/\\").removesuffix("/**").removesuffix("/*")
