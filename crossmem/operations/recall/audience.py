"""Whom a recall is for: what may reach them unasked, and what their host has given them already."""

import os
from contextlib import suppress
from functools import cached_property

from crossmem.context.caller import Caller
from crossmem.context.projects import Target
from crossmem.core import files
from crossmem.core.errors import EXPECTED
from crossmem.core.memory import Memory, Place
from crossmem.core.state import SYNCED
from crossmem.hosts import HOST_INGESTERS, HOST_SOURCES
from crossmem.hosts.host import ALL_LINES


class Audience:
    def __init__(self, caller: Caller, target: Target) -> None:
        self.caller = caller
        self.project, self.checkout = target
        self._profiles = {root for i in HOST_INGESTERS for root in i.roots(caller.machine)}
        self.index = caller.index.narrowed(self._admits)

    def siblings(self) -> list[str]:
        """The group's other projects."""
        projects = self.caller.projects
        own = projects.group(self.project) if self.project else None
        return [
            key for key in projects if own and key != self.project and projects.group(key) == own
        ]

    def loaded_hashes(self, memories: list[Memory]) -> set[str]:
        """The texts among these that the host puts before its model by itself."""
        return {memory.hash for memory in memories if self._is_loaded(memory)} | self._synced

    def _admits(self, place: Place) -> bool:
        return self._is_at_hand(place) and self.caller.view.applies(place, self.project)

    def _is_at_hand(self, place: Place) -> bool:
        """Not another profile's note, nor a doc as it stands in another worktree."""
        if place.is_doc:
            return self.checkout is None or place.root == self.checkout.root
        return place.source not in HOST_SOURCES or place.root in self._profiles

    def _is_loaded(self, memory: Memory) -> bool:
        host, path = self.caller.host, memory.path
        if host is None or not path.startswith(self._loaded_paths):
            return False
        limits = (limit for loaded, limit in self._loaded.items() if files.is_inside(path, loaded))
        return (memory.end_line or 0) <= max(limits, default=-1) and host.always_loads(memory)

    @cached_property
    def _loaded_paths(self) -> tuple[str, ...]:
        return tuple(self._loaded)

    @cached_property
    def _loaded(self) -> dict[str, int]:
        caller, host = self.caller, self.caller.host
        if host is None:
            return {}
        loaded = host.preloads(caller.machine, self.checkout)
        loaded |= {os.path.realpath(p): limit for p, limit in loaded.items() if os.path.islink(p)}
        if host.follows_imports:
            folders = [
                *host.homes(caller.machine),
                *([self.checkout.root] if self.checkout else []),
            ]
            imports = [
                (path, resolve(os.path.join(folder, name)))
                for folder in folders
                for path, name in caller.index.annotations("import", folder)
                for resolve in (os.path.normpath, os.path.realpath)
            ]
            while reached := {
                target: ALL_LINES
                for path, target in imports
                if target not in loaded and any(files.is_inside(path, known) for known in loaded)
            }:
                loaded |= reached
        return loaded

    @cached_property
    def _synced(self) -> set[str]:
        hashes = set()
        for path, block in self.caller.machine.read_cache(SYNCED).items():
            if path in self._loaded:
                with suppress(*EXPECTED):
                    content = files.read_bytes(path)  # the user may have deleted the block
                    hashes |= {value for key, value in block.items() if key.encode() in content}
        return hashes
