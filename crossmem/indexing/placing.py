"""Deciding which project a folder, a file or a single record belongs to."""

import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from crossmem.core.memory import EVERYWHERE, UNPLACED, Place
from crossmem.hosts import HOST_SOURCES
from crossmem.hosts.vscode import REMOTE_FOLDER
from crossmem.indexing.resources import Resources
from crossmem.indexing.sources import Source
from crossmem.ingesters import Record
from crossmem.ingesters.notes import list_items
from crossmem.projects import repository
from crossmem.projects.registry import Placement, place_of
from crossmem.projects.repository import is_path, project_key

if TYPE_CHECKING:
    from crossmem.projects.mentions import Mentions


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())


class Placer:
    """Valid until the registry's stamp changes."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._registry = resources.registry
        self.stamp = self._registry.stamp()

    def context(self, source: Source) -> int:
        """Changes when something outside a folder may change where its memories belong."""
        placement = self._registry.placements.get(source.folder.path)
        if source.is_docs:
            return _checksum(self._registry.checkouts[source.root]["project"])
        if source.store is None and placement and placement["project"]:
            return _checksum(placement["project"], source.folder.project)
        is_settled = source.store or source.folder.scope == "everywhere"
        return (
            self.record_context(source)
            if is_settled
            else self.stamp ^ self.record_context(source) >> 1
        )

    def record_context(self, source: Source) -> int:
        """Changes when the folder's files must be read again to place their records."""
        if source.store:
            joined = self.stamp if any(map(is_path, source.store.matches)) else 0
            return _checksum(self._registry.renames_stamp(), source.store, joined)
        return self.stamp if self._uses_mentions(source) or _is_mixed(source) else 0

    def needs_settling(self, source: Source) -> bool:
        return source.folder.scope != "everywhere" and not source.is_docs

    def settle(self, source: Source, names: Iterable[str]) -> None:
        """Record whose folder this is now. The registry must be open for editing."""
        folder, registry = source.folder, self._registry
        earlier = registry.placements.get(folder.path)
        if earlier and "linked" in earlier:
            return
        paths = [folder.project] if folder.project else []
        if folder.locate:
            paths = list(folder.locate(list(registry.checkouts)))
        projects = {project for path in paths if (project := self._project_named(path))}
        times = _modification_times(folder.path, names)
        placement = Placement(project=None, seen_ns=max(times.values(), default=0))
        if len(projects) == 1:
            placement["project"] = projects.pop()
        elif not projects and earlier and earlier["project"] and folder.locate:
            placement["project"] = earlier["project"]
        else:
            placement["suspects"] = [folder.label, *paths, *sorted(projects)]
        if earlier and folder.locate and (kept := self._kept(earlier, placement, paths, times)):
            placement["kept"] = kept
        registry.placements[folder.path] = placement

    def of_file(self, source: Source, name: str) -> Place:
        store = source.store
        place = Place("everywhere", None, source.ingester.name, root=source.root)
        if store:
            return place._replace(store=store.name, team=store.team)
        if source.is_docs:
            return place.moved_to(self._registry.checkouts[source.root]["project"])
        if source.folder.scope == "everywhere":
            return place
        placement = self._registry.placements[source.folder.path]
        if name in placement.get("kept", {}):
            project, modified = placement["kept"][name]
            project = self._registry.current_key(project)
            if _modification_times(source.folder.path, [name]).get(name) == modified:
                return place.moved_to(project)
            # Edited after the folder changed projects, so it may be about either.
            return place.unplaced([source.folder.label, project, placement["project"] or ""])
        return place_of(placement, place)

    def divided(self, source: Source, record: Record) -> list[Record]:
        """Split a global list, so that only the bullet that names a project moves to it."""
        if source.folder.scope != "everywhere" or not self._uses_mentions(source):
            return [record]
        items = list_items(record)
        lead = "" if record.text.startswith(("- ", "* ", "+ ")) else items[0].text
        is_all_about_it = self._mentions.projects_in(f"{record.section}\n{lead}")
        return (
            items if not is_all_about_it and self._mentions.projects_in(record.text) else [record]
        )

    def of_record(self, source: Source, place: Place, record: Record) -> Place:
        if source.store:
            return self._of_saved(source, place, record.details.get("project", EVERYWHERE))
        if record.written_in:
            return self._of_block(source, place, *record.written_in)
        if self._uses_mentions(source) and place.project is None:
            named = self._mentions.projects_in(f"{record.section}\n{record.title}\n{record.text}")
            if len(named) == 1 and place.scope == "everywhere":
                return place.moved_to(named.pop())
            if named:
                return place.unplaced([source.folder.label, *sorted(named)])
        return place

    def project_of_store_entry(self, key: str | None) -> str | None:
        if key is None or key.lower() in (EVERYWHERE, UNPLACED):
            return None
        return self._registry.current_key(project_key(key))

    def _of_saved(self, source: Source, place: Place, key: str) -> Place:
        project = self.project_of_store_entry(key)
        if project is None:
            return place if key.lower() == EVERYWHERE else place.unplaced([place.store])
        # A team store speaks only for the projects that it was joined for.
        if (
            source.store
            and place.team
            and not self._resources.groups.fits(project, source.store.matches)
        ):
            return place.unplaced([project])
        return place.moved_to(self._registry.introduce(project))

    def _of_block(self, source: Source, place: Place, block: str, path: str) -> Place:
        key = f"{source.folder.path}#{block}#{path}"
        placement = self._registry.placements.get(key)
        if placement is None or placement["project"] is None:
            is_folder = os.path.isabs(path) or path.startswith("~")
            project = self._project_named(path) if is_folder else None
            found = Placement(project=project, seen_ns=0, suspects=[path or block])
            if found != placement:
                with self._registry.editing():
                    self._registry.placements[key] = placement = found
        return place_of(placement or found, place)

    def _project_named(self, name: str) -> str | None:
        """The project for a path, or for a remote in any spelling."""
        if os.path.isabs(name) or name.startswith("~"):
            return self._registry.project_at(self._resources.machine.expand(name))
        if is_path(name) or name.startswith(REMOTE_FOLDER):
            return None  # a folder on another machine
        return self._registry.introduce(project_key(name)) if name else None

    def _kept(
        self, earlier: Placement, now: Placement, paths: list[str], times: dict[str, int]
    ) -> dict[str, tuple[str, int]]:
        """When a path passes to another project, the notes written until then stay behind."""
        kept = {name: pin for name, pin in earlier.get("kept", {}).items() if name in times}
        old = earlier["project"]
        if old and old != now["project"]:
            checkouts = (repository.find(path, self._resources.machine.home) for path in paths)
            born = max((checkout.born_ns for checkout in checkouts if checkout), default=0)
            for name, modified in times.items():
                if modified <= earlier["seen_ns"] or modified < born:
                    kept.setdefault(name, (old, modified))
        return kept

    def _uses_mentions(self, source: Source) -> bool:
        if source.folder.scope == "unplaced":  # it stays unplaced, but may become sealed
            return self._resources.groups.has_seals
        return source.folder.scope == "everywhere" and source.ingester.name in HOST_SOURCES

    @cached_property
    def _mentions(self) -> "Mentions":
        from crossmem.projects.mentions import Mentions
        from crossmem.text.common import is_common

        return Mentions(self._registry, self._resources.machine, is_common)


def _is_mixed(source: Source) -> bool:
    folder = source.folder
    return folder.scope == "project" and not folder.locate and not folder.project


def _modification_times(folder: str, names: Iterable[str]) -> dict[str, int]:
    times = {}
    for name in names:
        with suppress(OSError):
            times[name] = os.stat(f"{folder}/{name}").st_mtime_ns
    return times
