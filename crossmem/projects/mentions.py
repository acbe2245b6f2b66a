"""Finding the known projects that a note names, by path or by a distinctive name."""

import re
from collections.abc import Callable, Iterable

from crossmem.core.machine import Machine
from crossmem.projects.registry import Registry
from crossmem.projects.repository import is_remote

_SHORTEST_NAME = 4


def take_paths(text: str, longest_first: Iterable[str]) -> tuple[list[str], str]:
    """The paths that `text` names, not counting a folder above one, and the rest of the text."""
    found = []
    for path in longest_first:
        if path in text:
            text, count = re.subn(rf"(?<![\w-]){re.escape(path)}(?![\w-])", " ", text)
            found += [path] if count else []
    return found, text


class Mentions:
    def __init__(
        self, registry: Registry, machine: Machine, is_common: Callable[[str], bool]
    ) -> None:
        self._names: dict[str, set[str]] = {}
        self._paths: dict[str, str] = {}
        for key in registry.projects:
            for name in registry.names_of(key):
                if len(name) >= _SHORTEST_NAME and not is_common(name):
                    self._names.setdefault(name, set()).add(key)
            if is_remote(key):
                self._paths["/".join(key.split("/")[-2:])] = key
        for path, sighting in registry.checkouts.items():
            for spelling in (path, machine.abbreviate(path)):
                self._paths[spelling.replace("\\", "/").lower()] = sighting["project"]
        self._longest_first = sorted(self._paths, key=len, reverse=True)

    def projects_in(self, text: str) -> set[str]:
        text = text.replace("\\", "/").lower()
        paths, text = take_paths(text, self._longest_first if "/" in text else ())
        found = {self._paths[path] for path in paths}
        for word in set(re.findall(r"[\w.-]+", text)):
            found |= self._names.get(word.strip(".-_"), set())
        return found
