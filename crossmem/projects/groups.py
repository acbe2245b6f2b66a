"""Groups of related projects, which share memories unasked and may be sealed."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from crossmem.core.config import Group
from crossmem.core.machine import Machine
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout, is_path, is_remote, normalise_remote


class Groups:
    def __init__(self, configured: Iterable[Group], registry: Registry, machine: Machine) -> None:
        self._registry = registry
        # A project that two groups claim goes to the sealed one.
        self.configured = [
            group._replace(
                remotes=tuple(map(remote_pattern, group.remotes)),
                paths=tuple(_path_pattern(path, machine) for path in group.paths),
            )
            for group in sorted(configured, key=lambda group: not group.sealed)
        ]
        self.has_seals = any(group.sealed for group in self.configured)
        self._found: dict[tuple[str, ...], Group] = {}

    def of(self, project: str, checkout: Checkout | None = None) -> Group:
        """The registry may not have seen `checkout` yet, or not with its present remote."""
        names = self._registry.addresses_of(project)
        if checkout:
            names += filter(None, (checkout.root, checkout.remote))
        key = tuple(names)
        if key not in self._found:
            default = project.rpartition("/")[0] if is_remote(project) else project
            self._found[key] = self._claiming(names) or Group(default)
        return self._found[key]

    def fits(self, project: str, patterns: tuple[str, ...]) -> bool:
        return any(matches(name, patterns) for name in self._registry.addresses_of(project))

    def _claiming(self, names: list[str]) -> Group | None:
        """The configured group with a pattern for one of these remotes or paths."""
        for group in self.configured:
            if any(
                matches(name, group.paths if is_path(name) else group.remotes) for name in names
            ):
                return group
        return None

    def sealing(self, candidate: str) -> Group | None:
        """The sealed group that an unplaced memory may belong to.

        `candidate` is a project, a path, or a folder name that a host made from a path.
        """
        group = self.of(self._registry.current_key(candidate))
        if group.sealed:
            return group
        for group in filter(lambda group: group.sealed, self.configured):
            checkouts = self._registry.checkouts.items()
            paths = [
                *group.paths,
                *(path for path, seen in checkouts if self.of(seen["project"]) == group),
            ]
            encoded = [re.sub(r"[^a-z0-9*?]", "-", path.lower()) for path in paths]
            if matches(candidate, [*paths, *encoded, *(f"{path}-*" for path in encoded)]):
                return group
        return None


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits `name` or a folder or owner above it. Case is ignored."""
    name = name.replace("\\", "/").lower()
    for pattern in patterns:
        pattern = pattern.replace("\\", "/").lower()
        if "*" not in pattern and "?" not in pattern:
            if name == pattern or name.startswith(pattern + "/"):
                return True
        elif fnmatchcase(name, pattern) or fnmatchcase(name, pattern + "/*"):
            return True
    return False


def remote_pattern(pattern: str) -> str:
    """A pattern may be written as any form of remote URL."""
    return _without_wild_end(normalise_remote(pattern) or pattern.lower().removesuffix(".git"))


def _path_pattern(pattern: str, machine: Machine) -> str:
    return os.path.realpath(machine.expand(_without_wild_end(pattern) or "/"))


def _without_wild_end(pattern: str) -> str:
    return pattern.rstrip("/\\").removesuffix("/**").removesuffix("/*")
