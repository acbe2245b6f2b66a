"""Deciding which project a folder, a file or a single record belongs to."""

import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress

from crossmem.hosts.vscode import REMOTE_FOLDER
from crossmem.index import working_folders
from crossmem.index.scan import Source
from crossmem.ingesters import File, Record
from crossmem.ingesters.notes import list_items
from crossmem.model import EVERYWHERE, GROUP, UNPLACED, Place
from crossmem.projects import repository
from crossmem.projects.addresses import is_path, project_key
from crossmem.projects.registry import Placement, place_of
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.ingester import SEPARATOR, project_keys


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())


class Placer:
    """Valid until the registry's stamp changes."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._registry = resources.registry
        self.stamp = self._registry.stamp()
        self._working_folders: dict[str, working_folders.Resolution] = {}

    def context(self, source: Source) -> int:
        """Changes when something outside a folder may change where its memories belong."""
        placement = self._registry.placements.get(source.folder.path)
        if source.is_docs:
            return _checksum(self._registry.checkouts[source.root]["project"])
        if source.store is None and placement and placement["project"]:
            renames = self._registry.renames_stamp() if "kept" in placement else 0
            return _checksum(placement["project"], source.folder.project, renames)
        is_settled = source.store or source.folder.scope == "everywhere"
        records = self.record_context(source)
        return records if is_settled else _checksum(self.stamp, records)

    def record_context(self, source: Source) -> int:
        """Changes when the folder's files must be read again to place their records."""
        if source.store:
            joined = self.stamp if any(map(is_path, source.store.matches)) else 0
            return _checksum(self._registry.renames_stamp(), source.store, joined)
        placement = self._registry.placements.get(source.folder.path)
        is_unplaced = placement is not None and placement["project"] is None
        if is_unplaced or source.folder.scope == "unplaced" or source.is_global:
            return self.stamp ^ _checksum(self._resources.groups.configured)
        return 0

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
            placement["candidates"] = [folder.label, *paths, *sorted(projects)]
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
            path = source.path_of(name)
            is_sealed = name.startswith("../") and self._is_sealed(path)
            return place.unplaced([path]) if is_sealed else place
        placement = self._registry.placements[source.folder.path]
        if name in placement.get("kept", {}):
            project, modified = placement["kept"][name]
            project = self._registry.current_key(project)
            is_unchanged = _modification_times(source.folder.path, [name]).get(name) == modified
            if is_unchanged or project == placement["project"]:
                return place.moved_to(project)
            # Edited after the folder changed projects, so it may be about either.
            return place.unplaced([source.folder.label, project, placement["project"] or ""])
        return place_of(placement, place)

    def of_text(self, source: Source, place: Place, file: File) -> Place:
        is_one_note = source.folder.moved_by_name == "file"
        return self._by_name(source, place, f"{file.name}\n{file.text}") if is_one_note else place

    def divided(self, source: Source, record: Record) -> list[Record]:
        """Split a global list, so that only the bullet that names a project is moved or sealed."""
        if not source.is_global or source.folder.moved_by_name == "file":
            return [record]
        items, named = list_items(record), self._resources.mentions().projects_in
        lead = "" if record.text.startswith(("- ", "* ", "+ ")) else items[0].text
        return items if named(record.text) and not named(f"{record.section}\n{lead}") else [record]

    def of_record(self, source: Source, place: Place, name: str, record: Record) -> Place:
        if source.store:
            place = self.of_saved(source, place, record.details)
        elif record.is_global:
            place = self._of_summary(source, place)
        elif record.written_in:
            place = self._of_block(source, place, *record.written_in)
        if place.scope == "unplaced" or source.folder.moved_by_name == "record" or record.is_global:
            return self._by_name(
                source, place, f"{name}\n{record.section}\n{record.title}\n{record.text}"
            )
        return place

    def project_of_store_entry(self, keys: str | None, place: Place) -> str | None:
        """Of the keys that a project has had, the latest that has a checkout here."""
        names = (keys or EVERYWHERE).split(SEPARATOR)
        if names[0].lower() in (EVERYWHERE, UNPLACED):
            return None
        found = [self._saved_project(name, place) for name in reversed(names)]
        if len(found) > 1:
            self._registry.watch(found)
        return next(filter(self._registry.has_checkout, found), found[0])

    def _saved_project(self, name: str, place: Place) -> str:
        registry, machine = self._registry, self._resources.machine
        key = machine.expand(name) if name.startswith("~") else project_key(name)
        is_known = registry.is_former(key) or registry.has_checkout(key)
        if (
            not is_known
            and not place.team
            and os.path.isabs(key)
            and self._resources.tracker.find(key)
        ):
            return self._resources.tracker.project_at(key) or key
        return registry.current_key(key)

    def of_saved(self, source: Source, place: Place, fields: Mapping[str, str]) -> Place:
        key = fields.get("project") or EVERYWHERE
        project = self.project_of_store_entry(project_keys(fields), place)
        if project is None:
            candidates = fields.get("candidates", "").split(SEPARATOR)
            label = [] if source.is_copy and any(candidates) else [place.store]
            return place if key.lower() == EVERYWHERE else place.unplaced([*label, *candidates])
        # A team store speaks only for the projects that it was joined for.
        project = self._registry.resolve(project)
        if (
            source.store
            and place.team
            and not self._resources.groups.fits(project, source.store.matches)
        ):
            return place.unplaced([project])
        upstream = None if place.team else fields.get("upstream")
        upstream = self.project_of_store_entry(upstream, place)
        place = place.moved_to(self._registry.introduce(project, upstream))
        return place._replace(for_group=fields.get("scope") == GROUP)

    def _of_block(self, source: Source, place: Place, block: str, written: str) -> Place:
        key = f"{source.folder.path}#{block}#{written}"
        placement = self._registry.placements.get(key)
        if placement and placement["project"]:
            return place_of(placement, place)
        if key not in self._working_folders:
            self._working_folders[key] = working_folders.resolve(self._resources, written)
        project, is_guess, candidates = self._working_folders[key]
        # A guess is made afresh each time, as a second project of that name may turn up.
        found = Placement(
            project=None if is_guess else project,
            seen_ns=0,
            candidates=list(dict.fromkeys([written or block, *candidates])),
        )
        if found != placement:
            with self._registry.editing():
                self._registry.placements[key] = found
        return place.moved_to(project) if project else place_of(found, place)

    def _of_summary(self, source: Source, place: Place) -> Place:
        """What sums up many projects may say in other words what a sealed one holds."""
        prefix, groups = f"{source.folder.path}#", self._resources.groups
        blocks = (own for key, own in self._registry.placements.items() if key.startswith(prefix))
        names = {
            name for own in blocks for name in (own["project"], *own.get("candidates", ())) if name
        }
        sealed = sorted(filter(groups.may_be_sealed, names)) if groups.has_seals else []
        everywhere = place._replace(scope="everywhere", project=None, candidates="")
        return place.unplaced([source.folder.label, *sealed]) if sealed else everywhere

    def _is_sealed(self, path: str) -> bool:
        """Whether a file that a global one imports is in a sealed project."""
        groups, tracker = self._resources.groups, self._resources.tracker
        checkout = tracker.find(os.path.dirname(path)) if groups.has_seals else None
        if checkout and groups.of(tracker.key_of(checkout), checkout).sealed:
            tracker.observe(checkout)
            return True
        return False

    def _project_named(self, name: str) -> str | None:
        """The project for a path, or for a remote in any spelling."""
        if os.path.isabs(name) or name.startswith("~"):
            return self._resources.tracker.project_at(self._resources.machine.expand(name))
        if is_path(name) or name.startswith(REMOTE_FOLDER):
            return None  # a folder on another machine
        return self._registry.introduce(project_key(name)) if name else None

    def _kept(
        self, earlier: Placement, now: Placement, paths: list[str], times: dict[str, int]
    ) -> dict[str, tuple[str, int]]:
        """When a path passes to another project, the notes written until then stay behind."""
        kept = {name: pin for name, pin in earlier.get("kept", {}).items() if name in times}
        old = earlier["project"]
        # Claude Code's folder for a submodule was always the submodule's.
        if old and old != now["project"] and not any(map(repository.is_in_submodule_store, paths)):
            checkouts = list(filter(None, map(self._resources.tracker.find, paths)))
            born = max((checkout.born_ns for checkout in checkouts), default=0)
            repointed = max(
                (self._repointed_at(checkout, old) for checkout in checkouts), default=0
            )
            for name, modified in times.items():
                if modified <= earlier["seen_ns"] or modified < born:
                    kept.setdefault(name, (old, modified))
                elif modified < repointed:  # it may be from before the change, or from after it
                    kept.setdefault(name, (old, 0))
        return kept

    def _repointed_at(self, checkout: Checkout, old: str) -> int:
        """The latest time at which a checkout can have stopped being the project `old`."""
        seen = self._registry.checkouts.get(checkout.root)
        if seen is None or seen.get("previous") != old:
            return 0
        return _modification_times(checkout.git_folder, ["config"]).get("config", 0)

    def _by_name(self, source: Source, place: Place, text: str) -> Place:
        """An unplaced text stays unplaced, but the projects that it names decide who sees it."""
        named = sorted(self._resources.mentions().projects_in(text))
        if place.scope == "everywhere" and len(named) == 1 and named[0] in self._registry.projects:
            return place.moved_to(named[0])
        earlier = place.candidates or source.folder.label
        return place.unplaced([earlier, *named]) if named else place


def _modification_times(folder: str, names: Iterable[str]) -> dict[str, int]:
    times = {}
    for name in names:
        with suppress(OSError):
            times[name] = os.stat(f"{folder}/{name}").st_mtime_ns
    return times
