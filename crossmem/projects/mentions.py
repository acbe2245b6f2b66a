"""Finding the projects that a text names: by path, by remote, or by a distinctive name."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from crossmem.projects.addresses import is_path, is_remote, short_name
from crossmem.projects.registry import Registry
from crossmem.system.machine import Machine
from crossmem.text.common import is_distinctive


def take_paths(text: str, longest_first: Iterable[str]) -> list[str]:
    """Return the paths or names in `text`, not counting one that is only part of a longer one."""
    found = []
    for path in longest_first:
        if path not in text:
            continue
        # A name also counts in `name-api`, but a path does not.
        edge = r"[\w-]" if "/" in path else "[a-z0-9]"
        text, count = re.subn(rf"(?a)(?<!{edge}){re.escape(path)}(?!{edge})", " ", text)
        if count:
            found.append(path)
    return found


class Mentions:
    """Finds projects in texts. Make a new one whenever the registry has changed."""

    def __init__(self, registry: Registry, patterns: Iterable[str], machine: Machine) -> None:
        """The `patterns` that have no wildcard are looked for as if they were projects."""
        self._registry = registry
        self._patterns = [pattern for pattern in patterns if "*" not in pattern]
        self._machine = machine

    def projects_in(self, text: str, project: str | None = None) -> set[str]:
        """Return what a text of `project` names. A name that `project` has too means that one."""
        found: set[str] = set()
        for spelling in take_paths(_plain(text), self._all_spellings):
            keys = self._all_spellings[spelling]
            if project not in keys:
                found |= keys
        return found

    @staticmethod
    def has_any(text: str, spellings: Iterable[str]) -> bool:
        """A quick test: without one of its spellings, a text cannot name a project."""
        plain = _plain(text)
        return any(spelling in plain for spelling in spellings)

    def spellings(self, projects: Iterable[str]) -> dict[str, set[str]]:
        """Return the ways to write these projects, longest first, with what each may mean."""
        found: dict[str, set[str]] = {}
        for key in [*projects, *self._patterns]:
            for spelling in self._spellings_of(key):
                found.setdefault(_plain(spelling), set()).add(key)
        return dict(sorted(found.items(), key=lambda item: -len(item[0])))

    @cached_property
    def _all_spellings(self) -> dict[str, set[str]]:
        return self.spellings(self._registry.projects)

    def _spellings_of(self, key: str) -> Iterator[str]:
        is_known = key in self._registry.projects
        for address in self._registry.addresses_of(key):
            if is_path(address) and self._is_still_at(address, key):
                yield address
                yield self._machine.abbreviate(address)
            elif is_remote(address):
                yield address
                if is_known:
                    yield "/".join(address.split("/")[-2:])
        if is_known:
            yield from filter(is_distinctive, self._registry.names_of(key))
        elif is_remote(key) and is_distinctive(short_name(key)):
            yield short_name(key)  # The name of a sealed owner.

    def _is_still_at(self, path: str, key: str) -> bool:
        sighting = self._registry.checkouts.get(path)
        return sighting is None or sighting["project"] == key


def _plain(text: str) -> str:
    return text.lower().replace("\\", "/").replace(":", "/")
