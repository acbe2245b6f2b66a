"""Finding the projects that a text names: by path, by remote, or by a distinctive name."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from crossmem.config import Group
from crossmem.projects.addresses import is_path, is_remote
from crossmem.projects.groups import Groups
from crossmem.projects.registry import Registry
from crossmem.system.machine import Machine
from crossmem.text.common import is_distinctive


def take_paths(text: str, longest_first: Iterable[str]) -> list[str]:
    """The paths or names in `text`, not counting one that is only part of a longer one."""
    found = []
    for path in longest_first:
        if path in text:
            edge = r"[\w-]" if "/" in path else "[a-z0-9]"  # a name also counts in `name-api`
            text, count = re.subn(rf"(?a)(?<!{edge}){re.escape(path)}(?!{edge})", " ", text)
            found += [path] if count else []
    return found


class Mentions:
    """A seal's own patterns count as projects, so that one with no clone here is found too."""

    def __init__(self, registry: Registry, groups: Groups, machine: Machine) -> None:
        self._registry, self._groups, self._machine = registry, groups, machine
        self._sealed_but = cache(self._sealed)

    def projects_in(self, text: str, own: str | None = None) -> set[str]:
        """A name that the project `own` has too is taken to mean that one."""
        holders = (self._all[name] for name in take_paths(_plain(text), self._all))
        return {key for keys in holders if own not in keys for key in keys}

    def seals_in(self, text: str, own: str | None = None, but: Group | None = None) -> set[Group]:
        plain = _plain(text)
        if not any(name in plain for name in self._sealed_but(but)):  # quick, for the hooks
            return set()
        named = map(self._groups.of, self.projects_in(text, own))
        return {group for group in named if group.sealed and group != but}

    @cached_property
    def _all(self) -> dict[str, set[str]]:
        return self._spellings(self._registry.projects)

    def _sealed(self, but: Group | None) -> dict[str, set[str]]:
        groups = ((key, self._groups.of(key)) for key in self._registry.projects)
        return self._spellings(key for key, group in groups if group.sealed and group != but)

    def _spellings(self, projects: Iterable[str]) -> dict[str, set[str]]:
        """The longest first, each with the projects that it may mean."""
        registry, found = self._registry, dict[str, set[str]]()
        seals = self._groups.seals
        patterns = [p for group in seals for p in (*group.remotes, *group.paths) if "*" not in p]
        for key in [*projects, *patterns]:
            paths = [p for p in registry.addresses_of(key) if is_path(p) and self._is_at(p, key)]
            remotes = list(filter(is_remote, registry.addresses_of(key)))
            spellings = [*paths, *map(self._machine.abbreviate, paths), *remotes]
            if key in registry.projects:
                spellings += ["/".join(remote.split("/")[-2:]) for remote in remotes]
                spellings += filter(is_distinctive, registry.names_of(key))
            for spelling in spellings:
                found.setdefault(_plain(spelling), set()).add(key)
        return dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def _is_at(self, path: str, key: str) -> bool:
        sighting = self._registry.checkouts.get(path)
        return sighting is None or sighting["project"] == key


def _plain(text: str) -> str:
    return text.lower().replace("\\", "/").replace(":", "/")
