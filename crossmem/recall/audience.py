"""Whom a recall is for: what may reach them unasked, and what their host has given them already."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.hosts.base import ALL_LINES, Host
from crossmem.hosts.table import HOST_INGESTERS, HOST_SOURCES
from crossmem.index.reader import Carded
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
        """Of other projects' notes, an audience gets only the lessons, unless it `has_asked`.

        `has_preloads` is false for a subagent that its host gives no instruction files.
        """
        self.caller = caller
        self.project = target.project
        self.checkout = target.checkout
        self._has_asked = has_asked
        self._has_preloads = has_preloads
        self._machine = caller.machine._replace(cwd=caller.machine.expand(cwd or "."))
        self._profiles = {
            root for ingester in HOST_INGESTERS for root in ingester.roots(caller.machine)
        }
        self.index = caller.index.narrowed(self._admits)

    @cached_property
    def cards(self) -> dict[int, Carded]:
        """The cards that apply to the project, by row."""
        return self.index.cards(self.project)

    def siblings(self) -> list[str]:
        """Return the other projects of this project's group."""
        return self.caller.projects.siblings(self.project) if self.project else []

    def loaded_hashes(self, memories: list[Memory]) -> set[str]:
        """Return the hashes of the memories whose text the host gives its model by itself."""
        return {
            memory.hash
            for memory in memories
            if self._is_loaded(memory) or self._is_synced_whole(memory)
        }

    def is_listed(self, memory: Memory) -> bool:
        """Return whether the host has loaded an index, or a synced block, that names a memory."""
        if memory.is_whole_file and memory.path in self._listed_paths:
            return True
        return memory.hash in self._synced

    def is_in_force(self, memory: Memory) -> bool:
        """Return False for a rule that waits to be asked for, or that is for another subfolder."""
        if memory.subfolder:
            folder = os.path.normpath(f"{memory.place.root}/{memory.subfolder}")
            return folder in self._folders_down_to_cwd
        return not memory.is_on_request

    def _admits(self, place: Place) -> bool:
        if not self._is_in_use(place):
            return False
        if self._has_asked:
            return self.caller.view.applies(place, self.project)
        return self.caller.view.may_arrive_unasked(place, self.project)

    def _is_in_use(self, place: Place) -> bool:
        """Return False for another profile's notes, and for the docs of another worktree."""
        if place.is_doc:
            return self.checkout is None or place.root == self.checkout.root
        return place.is_copy or place.source not in HOST_SOURCES or place.root in self._profiles

    @cached_property
    def _folders_down_to_cwd(self) -> list[str]:
        return folders_down_to(self._machine.cwd, self.checkout)

    # What the host loads by itself

    def _is_loaded(self, memory: Memory) -> bool:
        host = self.caller.host
        if host is None or not memory.path.startswith(self._loaded_paths):
            return False

        line_counts = [
            count for path, count in self._loaded.items() if files.is_inside(memory.path, path)
        ]
        if not line_counts or memory.location.end_line > max(line_counts):
            return False
        return host.always_loads(memory)

    @cached_property
    def _loaded_paths(self) -> tuple[str, ...]:
        return tuple(self._loaded)

    @cached_property
    def _loaded(self) -> dict[str, int]:
        """The files and folders that the host loads, each with the number of lines it reads."""
        host = self.caller.host
        if host is None or not self._has_preloads:
            return {}

        loaded = host.preloads(self._machine, self.checkout)
        for path, line_count in list(loaded.items()):
            if os.path.islink(path):
                loaded[os.path.realpath(path)] = line_count

        if host.follows_imports:
            imports = self._imports(host)
            while imported := _newly_imported(imports, loaded):
                loaded.update(dict.fromkeys(imported, ALL_LINES))
        return loaded

    def _imports(self, host: Host) -> list[tuple[str, str]]:
        """Return each import in the host's and the project's files, as importer and target."""
        folders = list(host.homes(self.caller.machine))
        if self.checkout:
            folders.append(self.checkout.root)

        imports = []
        for folder in folders:
            for importer, name in self.caller.index.annotations("import", folder):
                target = os.path.join(folder, name)
                imports.append((importer, os.path.normpath(target)))
                imports.append((importer, os.path.realpath(target)))
        return imports

    @cached_property
    def _listed_paths(self) -> set[str]:
        """The files that a `MEMORY.md` links to, in the lines of it that the host reads."""
        listed = set()
        for path, line_count in self._loaded.items():
            folder, name = os.path.split(path)
            if name != "MEMORY.md":
                continue
            for _, link in self.caller.index.annotations("listed", folder):
                line, _, target = link.partition(" ")
                if int(line) <= line_count:
                    listed.add(os.path.normpath(os.path.join(folder, target)))
        return listed

    # What `sync` wrote into the files that the host loads

    def _is_synced_whole(self, memory: Memory) -> bool:
        if memory.hash not in self._synced:
            return False
        last_line = memory.text.rpartition("\n")[2]
        return last_line.encode(errors="replace") in self._synced[memory.hash]

    @cached_property
    def _synced(self) -> dict[str, bytes]:
        """The hashes in the blocks that `sync` wrote, each with the content of its file."""
        synced = {}
        for path, block in self.caller.machine.bookkeeping.all("synced").items():
            if path not in self._loaded:
                continue
            with suppress(*EXPECTED):
                content = files.read_bytes(path)
                for memory_id, text_hash in block.items():
                    if memory_id.encode() in content:  # The user may have deleted the block.
                        synced[text_hash] = content
        return synced


def _newly_imported(imports: list[tuple[str, str]], loaded: Collection[str]) -> list[str]:
    """Return the files that the loaded ones import, and that are not loaded themselves."""
    return [
        target
        for importer, target in imports
        if target not in loaded and any(files.is_inside(importer, path) for path in loaded)
    ]
