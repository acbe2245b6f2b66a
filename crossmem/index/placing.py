"""Deciding which project a folder, a file or a single record belongs to."""

import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress

from crossmem import codec
from crossmem.hosts.table import is_remote_folder
from crossmem.index import working_folders
from crossmem.index.scan import Source
from crossmem.ingesters import File, Record
from crossmem.ingesters.notes import list_items
from crossmem.model import (
    EVERYWHERE,
    GROUP,
    UNPLACED,
    Everywhere,
    InGroup,
    InProject,
    Scope,
    Unplaced,
)
from crossmem.projects import repository
from crossmem.projects.addresses import is_path, project_key
from crossmem.projects.registry import Placement, scope_of
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.ingester import project_keys

_EVERYWHERE = Everywhere()


class Placer:
    """Places folders, files and records during one refresh, and remembers what it has found."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._registry = resources.registry
        self._tracker = resources.tracker
        self._placed: set[str] = set()  # The folders whose project this refresh has found.
        self._resolutions: dict[tuple[int, str], working_folders.Resolution] = {}

    @property
    def stamp(self) -> int:
        """A number that changes with the set of known projects."""
        return self._registry.stamp()

    # When files must be read again

    def context(self, source: Source) -> int:
        """Return a number that changes when something outside a folder may move its memories."""
        if source.is_docs:
            return _checksum(self._registry.checkouts[source.root]["project"])

        placement = self._registry.placements.get(source.folder.path)
        if source.store is None and placement and placement["project"]:
            renames = self._registry.renames_stamp() if "kept" in placement else 0
            return _checksum(placement["project"], source.folder.project, renames)

        if source.store or source.folder.scope == "everywhere":
            return self.record_context(source)
        return _checksum(self.stamp, self.record_context(source))

    def record_context(self, source: Source) -> int:
        """Return a number that changes when a folder's files must be read to be placed again."""
        if store := source.store:
            joined = self.stamp if any(map(is_path, store.matches)) else 0
            return _checksum(self._registry.renames_stamp(), store.team, store.matches, joined)

        placement = self._registry.placements.get(source.folder.path)
        is_unplaced = placement is not None and placement["project"] is None
        if is_unplaced or source.folder.scope == "unplaced" or source.is_global:
            return self.stamp ^ _checksum(self._resources.walls.groups.configured)
        return 0

    # Folders

    def settle(self, folders: list[tuple[Source, Iterable[str]]]) -> None:
        """Record whose these folders are now. Each comes with the names of its files."""
        waiting = []
        for source, names in folders:
            if source.is_docs:
                self._tracker.project_at(source.root)  # The path may be another project's now.
            elif source.folder.scope != "everywhere" and source.folder.path not in self._placed:
                waiting.append((source, names))

        if waiting:
            with self._registry.editing():
                for source, names in waiting:
                    self._settle_folder(source, names)

    def settle_blocks(self, source: Source, blocks: Iterable[tuple[str, str]]) -> None:
        """Record the projects of a file's blocks, each given with its working folder."""
        for block, written in blocks:
            self._of_block(source, block, written)

    def _settle_folder(self, source: Source, names: Iterable[str]) -> None:
        folder = source.folder
        earlier = self._registry.placements.get(folder.path)
        if earlier and "linked" in earlier:
            return

        paths = [folder.project] if folder.project else []
        if folder.locate:
            paths = list(folder.locate(list(self._registry.checkouts)))
        projects = {project for path in paths if (project := self._project_named(path))}
        if not projects and earlier and earlier["project"] and folder.locate:
            projects = {earlier["project"]}  # Its checkout has gone, but the notes stay its own.

        times = _modification_times(folder.path, names)
        placement = Placement(project=None, seen_ns=max(times.values(), default=0))
        if len(projects) == 1:
            placement["project"] = projects.pop()
            self._placed.add(folder.path)
        else:
            placement["candidates"] = [folder.label, *paths, *sorted(projects)]

        if earlier and folder.locate and (kept := self._kept(earlier, placement, paths, times)):
            placement["kept"] = kept
        self._registry.placements[folder.path] = placement

    def _project_named(self, name: str) -> str | None:
        """Return the project for a path, or for a remote in any spelling."""
        if os.path.isabs(name) or name.startswith("~"):
            return self._tracker.project_at(self._resources.machine.expand(name))
        if not name or is_path(name) or is_remote_folder(name):
            return None  # It is a folder on another machine.
        return self._registry.introduce(project_key(name))

    def _kept(
        self, earlier: Placement, now: Placement, paths: list[str], times: dict[str, int]
    ) -> dict[str, tuple[str, int]]:
        """When a path passes to another project, the notes written until then stay behind."""
        kept = {name: pin for name, pin in earlier.get("kept", {}).items() if name in times}
        old = earlier["project"]
        if not old or old == now["project"]:
            return kept
        if any(map(repository.is_in_submodule_store, paths)):
            return kept  # A folder for a submodule was always the submodule's.

        checkouts = [checkout for path in paths if (checkout := self._tracker.find(path))]
        born = max((checkout.born_ns for checkout in checkouts), default=0)
        repointed = max((self._repointed_at(checkout, old) for checkout in checkouts), default=0)
        for name, modified in times.items():
            if modified <= earlier["seen_ns"] or modified < born:
                kept.setdefault(name, (old, modified))
            elif modified < repointed:
                kept.setdefault(name, (old, 0))  # It may be from before the change, or after it.
        return kept

    def _repointed_at(self, checkout: Checkout, old: str) -> int:
        """Return the latest time at which a checkout can have stopped being the project `old`."""
        sighting = self._registry.checkouts.get(checkout.root)
        if sighting is None or sighting.get("previous") != old:
            return 0
        return _modification_times(checkout.git_folder, ["config"]).get("config", 0)

    # Files

    def of_file(self, source: Source, name: str) -> Scope:
        if source.store:
            return _EVERYWHERE  # Each file says where it belongs.
        if source.is_docs:
            return InProject(self._registry.checkouts[source.root]["project"])
        if source.folder.scope == "everywhere":
            return self._of_import(source.path_of(name)) if name.startswith("../") else _EVERYWHERE

        placement = self._registry.placements[source.folder.path]
        if name not in placement.get("kept", {}):
            return scope_of(placement)

        project, modified = placement["kept"][name]
        project = self._registry.current_key(project)
        is_unchanged = _modification_times(source.folder.path, [name]).get(name) == modified
        if is_unchanged or project == placement["project"]:
            return InProject(project)
        # It was edited after the folder changed projects, so it may be about either.
        return Unplaced.among(source.folder.label, project, placement["project"] or "")

    def of_text(self, source: Source, scope: Scope, file: File) -> Scope:
        if source.folder.moved_by_name != "file":
            return scope
        named = self._resources.walls.mentions().projects_in(f"{file.name}\n{file.text}")
        return self._by_name(source, scope, named)

    def _of_import(self, path: str) -> Scope:
        """Return the scope of a file outside its folder, which a global one imports."""
        walls = self._resources.walls
        checkout = self._tracker.find(os.path.dirname(path)) if walls.has_seals else None
        if checkout is None:
            return _EVERYWHERE

        scope = walls.scope_of_import(path, self._tracker.key_of(checkout), checkout)
        if isinstance(scope, Unplaced):
            self._tracker.observe(checkout)  # So that its path leads to its project.
        return scope

    # Records

    def divided(self, source: Source, record: Record) -> list[Record]:
        """Split a global list, so that only the bullet that names a project moves there."""
        if not source.is_global or source.folder.moved_by_name == "file":
            return [record]

        items = list_items(record)
        lead = "" if record.text.startswith(("- ", "* ", "+ ")) else items[0].text
        mentions = self._resources.walls.mentions()
        if mentions.projects_in(f"{record.section}\n{lead}"):
            return [record]  # All of the list is about that project.
        return items if mentions.projects_in(record.text) else [record]

    def of_record(self, source: Source, scope: Scope, name: str, record: Record) -> Scope:
        """`scope` is that of the record's file."""
        if source.store:
            scope = self.of_saved(source, record.details)
        elif record.is_global:
            scope = self._of_summary(source)
        elif record.written_in:
            scope = self._of_block(source, *record.written_in)

        follows_names = source.folder.moved_by_name == "record" or record.is_global
        if not follows_names and not isinstance(scope, Unplaced):
            return scope

        mentions = self._resources.walls.mentions()
        text = f"{record.section}\n{record.title}\n{record.text}"
        named = mentions.projects_in(f"{name}\n{text}")
        if scope == _EVERYWHERE:
            # A sealed owner is no project to move to. Its name keeps the text behind the seal.
            named -= mentions.projects_in(text) - self._registry.projects.keys()
        return self._by_name(source, scope, named)

    def of_saved(self, source: Source, fields: Mapping[str, str]) -> Scope:
        """Return the scope that the front matter of a store's file stands for."""
        assert source.store
        project = self.project_of_entry(source, project_keys(fields))
        if project is None:
            if (fields.get("project") or EVERYWHERE).lower() == EVERYWHERE:
                return _EVERYWHERE
            candidates = codec.items(fields.get("candidates"))
            if source.is_copy and candidates:
                return Unplaced.among(*candidates)
            return Unplaced.among(source.store.name, *candidates)

        project = self._registry.resolve(project)
        upstream = None
        if not source.store.team:
            upstream = self.project_of_entry(source, codec.items(fields.get("upstream")))
        elif not self._resources.walls.is_joined(source.store, project):
            return Unplaced((project,))  # A team speaks only for what it was joined for.

        project = self._registry.introduce(project, upstream)
        return InGroup(project) if fields.get("scope") == GROUP else InProject(project)

    def project_of_entry(self, source: Source, keys: list[str]) -> str | None:
        """Of the keys that a saved memory's project has had, return the latest with a checkout."""
        if not keys or keys[0].lower() in (EVERYWHERE, UNPLACED):
            return None

        latest_first = [self._saved_project(source, key) for key in reversed(keys)]
        if len(latest_first) > 1:
            self._registry.watch(latest_first)
        return next(filter(self._registry.has_checkout, latest_first), latest_first[0])

    def _saved_project(self, source: Source, name: str) -> str:
        key = self._resources.machine.expand(name) if name.startswith("~") else project_key(name)
        is_known = self._registry.is_former(key) or self._registry.has_checkout(key)
        # A path in a team's file is not followed, since it is other people's input.
        is_team = source.store is not None and source.store.team
        if not is_known and not is_team and os.path.isabs(key) and self._tracker.find(key):
            return self._tracker.project_at(key) or key
        return self._registry.current_key(key)

    def _of_block(self, source: Source, block: str, written: str) -> Scope:
        """Return the scope of a block that says in which working folder it was written."""
        key = f"{source.folder.path}#{block}#{written}"
        earlier = self._registry.placements.get(key)
        if earlier and earlier["project"]:
            return scope_of(earlier)

        if (self.stamp, written) not in self._resolutions:
            resolution = working_folders.resolve(self._resources, written)
            self._resolutions[self.stamp, written] = resolution
        project, is_guess, candidates = self._resolutions[self.stamp, written]

        # A guess is made afresh each time, as a second project of that name may turn up.
        placement = Placement(
            project=None if is_guess else project,
            seen_ns=0,
            candidates=list(dict.fromkeys([written or block, *candidates])),
        )
        if placement != earlier:
            with self._registry.editing():
                self._registry.placements[key] = placement
        return InProject(project) if project else scope_of(placement)

    def _of_summary(self, source: Source) -> Scope:
        """Return the scope of a record that sums up all the blocks of its folder."""
        summarised = set()
        for key, placement in self._registry.placements.items():
            if key.startswith(f"{source.folder.path}#"):
                summarised.add(placement["project"] or "")
                summarised.update(placement.get("candidates", ()))
        return self._resources.walls.scope_of_summary(source.folder.label, summarised)

    def _by_name(self, source: Source, scope: Scope, projects: set[str]) -> Scope:
        """Move a global text to the one project that it names.

        An unplaced text stays unplaced, but the projects that it names decide who sees it.
        """
        named = sorted(projects)
        if not named:
            return scope
        if scope == _EVERYWHERE and len(named) == 1 and named[0] in self._registry.projects:
            return InProject(named[0])

        earlier = scope.candidates if isinstance(scope, Unplaced) else ()
        return Unplaced.among(*(earlier or [source.folder.label]), *named)


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())


def _modification_times(folder: str, names: Iterable[str]) -> dict[str, int]:
    times = {}
    for name in names:
        with suppress(OSError):
            times[name] = os.stat(f"{folder}/{name}").st_mtime_ns
    return times
