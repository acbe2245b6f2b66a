"""Whom a recall is for: what may reach them unasked, and what their host has given them already."""

import os
from contextlib import suppress
from functools import cached_property

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.hosts.base import ALL_LINES
from crossmem.hosts.table import HOST_INGESTERS, HOST_SOURCES
from crossmem.model import Memory, Place
from crossmem.projects.repository import folders_down_to
from crossmem.system import files
from crossmem.system.errors import EXPECTED


class Audience:
    def __init__(
        self,
        caller: Caller,
        target: Target,
        cwd: str | None = None,
        *,
        has_asked: bool = False,
        has_preloads: bool = True,
    ) -> None:
        """Unless it `has_asked` a question, it is given only the lessons of other projects."""
        self.caller, self._has_asked = caller, has_asked
        self._has_preloads = has_preloads
        self.project, self.checkout = target
        self._machine = caller.machine._replace(cwd=caller.machine.expand(cwd or "."))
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
        return {m.hash for m in memories if self._is_loaded(m) or self._is_synced(m, whole=True)}

    def is_listed(self, memory: Memory) -> bool:
        """Whether an index that the host has loaded names it."""
        return (memory.is_whole_file and memory.path in self._listed) or self._is_synced(
            memory, whole=False
        )

    def is_in_force(self, memory: Memory) -> bool:
        """False for a rule that waits to be asked for, or that is for another subfolder."""
        folder = memory.subfolder and os.path.normpath(f"{memory.place.root}/{memory.subfolder}")
        return folder in self._folders if folder else not memory.is_on_request

    def _admits(self, place: Place) -> bool:
        if not self._is_at_hand(place):
            return False
        if self._has_asked:
            return self.caller.view.applies(place, self.project)
        return self.caller.view.may_arrive_unasked(place, self.project)

    def _is_at_hand(self, place: Place) -> bool:
        """Not another profile's note, nor a doc as it stands in another worktree."""
        if place.is_doc:
            return self.checkout is None or place.root == self.checkout.root
        return place.is_copy or place.source not in HOST_SOURCES or place.root in self._profiles

    def _is_loaded(self, memory: Memory) -> bool:
        host, path = self.caller.host, memory.path
        if host is None or not path.startswith(self._loaded_paths):
            return False
        limits = (limit for loaded, limit in self._loaded.items() if files.is_inside(path, loaded))
        return (memory.location.end_line) <= max(limits, default=-1) and host.always_loads(memory)

    @cached_property
    def _loaded_paths(self) -> tuple[str, ...]:
        return tuple(self._loaded)

    @cached_property
    def _loaded(self) -> dict[str, int]:
        caller, host = self.caller, self.caller.host
        if host is None or not self._has_preloads:
            return {}
        loaded = host.preloads(self._machine, self.checkout)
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
    def _folders(self) -> list[str]:
        return folders_down_to(self._machine.cwd, self.checkout)

    @cached_property
    def _listed(self) -> set[str]:
        listed = set()
        for index, limit in self._loaded.items():
            folder, name = os.path.split(index)
            for _, value in (
                self.caller.index.annotations("listed", folder) if name == "MEMORY.md" else ()
            ):
                line, _, target = value.partition(" ")
                if int(line) <= limit:
                    listed.add(os.path.normpath(os.path.join(folder, target)))
        return listed

    def _is_synced(self, memory: Memory, *, whole: bool) -> bool:
        wanted = memory.text.rpartition("\n")[2] if whole else ""
        return (
            memory.hash in self._synced
            and wanted.encode(errors="replace") in self._synced[memory.hash]
        )

    @cached_property
    def _synced(self) -> dict[str, bytes]:
        """The hashes in the blocks that `sync` wrote, each with the content of its file."""
        found: dict[str, bytes] = {}
        for path, block in self.caller.machine.bookkeeping.all("synced").items():
            if path in self._loaded:
                with suppress(*EXPECTED):
                    content = files.read_bytes(path)  # the user may have deleted the block
                    found |= {
                        value: content for key, value in block.items() if key.encode() in content
                    }
        return found
