"""The projects seen so far, and which one each folder of notes belongs to.

It lives outside the index because it cannot be worked out again once a repository has moved.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NotRequired, TypedDict

from crossmem.model import InProject, Scope, Unplaced
from crossmem.projects.addresses import (
    is_full_remote,
    is_path,
    is_remote,
    may_be_same_remote,
    short_name,
)
from crossmem.projects.repository import Remotes
from crossmem.system import files
from crossmem.system.machine import Machine


class Project(TypedDict):
    paths: list[str]
    former: list[str]  # Its earlier keys, oldest first. Stores may still use them.
    upstream: NotRequired[str]  # For a fork with no checkout here, as its saved memories say.


class Sighting(TypedDict):
    """A checkout as it was last seen."""

    project: str
    main: str
    remote: str | None
    marks: list[str]
    history: str | None
    visited: bool  # Whether crossmem has run there. If so, its docs are indexed.
    remotes: NotRequired[dict[str, Any]]  # The fields of `Remotes`.
    nested: NotRequired[dict[str, dict[str, Any]]]  # The same for each repository in a folder.
    previous: NotRequired[str]  # The project that it was, before it was pointed at another owner.


class Placement(TypedDict):
    """Where a folder of notes belongs."""

    project: str | None
    seen_ns: int  # The time of the newest note that is known to be for that project.
    kept: NotRequired[dict[str, tuple[str, int]]]  # A predecessor's files: project and mtime.
    candidates: NotRequired[list[str]]  # As in `Unplaced`.
    linked: NotRequired[bool]  # The user has set it, so it is never revised.
    worked_in: NotRequired[list[str]]  # If it is linked, the folders that its host worked in.


_REVISION_BYTES = 6


def scope_of(placement: Placement) -> Scope:
    if project := placement["project"]:
        return InProject(project)

    candidates = placement.get("candidates") or [""]
    return Unplaced.among(*candidates)


class Registry:
    def __init__(self, machine: Machine, timeout: float = files.LOCK_TIMEOUT) -> None:
        self._machine = machine
        self._bookkeeping = machine.bookkeeping
        self._timeout = timeout
        self._revision = 0  # The stored registry's revision, as last loaded or saved.
        self._editing = False
        self.generation = 0  # It changes whenever anything in the registry may have.
        self._stamp = 0
        self._stamped_generation = -1
        self.projects: dict[str, Project] = {}
        self.checkouts: dict[str, Sighting] = {}
        self.placements: dict[str, Placement] = {}
        self.watched: list[str] = []  # Keys from before and after a rename, as a store has them.
        self._renamed: dict[str, str] = {}  # The current key for each former one.

    def reload(self) -> None:
        """Catch up with other processes."""
        if self._bookkeeping.get("projects", "revision", 0) == self._revision:
            return

        stored = self._bookkeeping.all("projects")
        self.projects = stored.get("projects", {})
        self.checkouts = stored.get("checkouts", {})
        self.placements = stored.get("placements", {})
        self.watched = stored.get("watched", [])
        self._revision = stored.get("revision", 0)
        self._mark_changed()
        self._index_renames()

    @contextmanager
    def editing(self, *, required: bool = False) -> Iterator[None]:
        """Lock and reload the registry, and save it afterwards.

        Unless `required`, a change that cannot be saved still holds for this process.
        """
        with ExitStack() as stack:
            stack.callback(self._mark_changed)  # An edit that fails halfway has changed it too.
            if self._editing:
                yield
                return

            is_locked = self._try_lock(stack, required=required)
            self._editing = True
            try:
                if is_locked:
                    self.reload()
                yield
                if is_locked:
                    self._save(required=required)
            finally:
                self._editing = False

    def _try_lock(self, stack: ExitStack, *, required: bool) -> bool:
        try:
            stack.enter_context(self._machine.lock("projects", self._timeout))
        except (OSError, files.BusyError):
            if required:
                raise
            return False
        return True

    def _save(self, *, required: bool) -> None:
        revision = int.from_bytes(os.urandom(_REVISION_BYTES))
        parts = {
            "projects": self.projects,
            "checkouts": self.checkouts,
            "placements": self.placements,
            "watched": self.watched,
            "revision": revision,
        }
        self._bookkeeping.save("projects", parts, required=required)
        if self._bookkeeping.get("projects", "revision") == revision:
            self._revision = revision

    def stamp(self) -> int:
        """Return a number that changes with the projects, the checkouts and the linked folders."""
        if self._editing or self._stamped_generation != self.generation:
            names = [*self.projects, *self.checkouts]
            for folder, placement in self.placements.items():
                if "linked" in placement:
                    names.append(f"{folder} {placement['project']}")
            self._stamp = zlib.crc32(os.fsencode("\0".join(names)))
            self._stamped_generation = self.generation
        return self._stamp

    def renames_stamp(self) -> int:
        """Return a number that changes when a store's file may come to mean another project."""
        cloned = [key for key in self.watched if self.has_checkout(key)]
        return zlib.crc32(ascii([self._renamed, cloned]).encode())

    def watch(self, keys: list[str]) -> None:
        if not set(keys).issubset(self.watched):
            with self.editing():
                self.watched = list(dict.fromkeys([*self.watched, *keys]))

    def has_checkout(self, key: str) -> bool:
        return bool(self._paths_of(key))

    def is_git(self, key: str) -> bool:
        return any(sighting["marks"] for sighting in self._sightings_of(key))

    def current_key(self, key: str) -> str:
        return self._renamed.get(key, key)

    def linked_folders(self) -> dict[str, str]:
        """Return the project of each working folder, such as a container's, that was linked."""
        return {
            folder: placement["project"]
            for placement in self.placements.values()
            if placement["project"]
            for folder in placement.get("worked_in", ())
        }

    def key_of_past_work(self, name: str) -> str:
        """Return the project for a key, or for a folder that was unknown when it was recorded."""
        key = self.current_key(name)
        if key not in self.projects:
            for folder, project in self.linked_folders().items():
                if files.is_inside(key, folder):
                    return project
        return key

    def is_former(self, key: str) -> bool:
        return key in self._renamed

    def first_key(self, key: str) -> str:
        """Return the key that a project had when its repository was first seen."""
        if key in self.projects:
            for old in self.projects[key]["former"]:
                if is_path(old) or is_remote(old):
                    return old
        return key

    def addresses_of(self, key: str) -> list[str]:
        """Return what a pattern may know a project by: its key, its former keys and its paths."""
        if project := self.projects.get(key):
            return [key, *project["former"], *project["paths"]]
        return [key]

    def names_of(self, key: str) -> set[str]:
        """Return, in lower case, the last part of a project's key and of its main checkouts."""
        paths = self._paths_of(key)
        mains = [self.checkouts[path]["main"] for path in paths if path in self.checkouts]
        return {short_name(name).lower() for name in (key, *mains)}

    def stand_ins(self, key: str) -> set[str]:
        """Return what a note may call a project in place of its key."""
        names = self.names_of(key)
        if is_remote(key):
            parts = key.split("/")
            names.add("/".join(parts[-2:]))
            names.add("/".join(parts[1:]))  # With its subgroups.
        return names

    def remotes_of(self, key: str) -> list[Remotes]:
        return [remotes_in(sighting) for sighting in self._sightings_of(key)]

    def nested_in(self, key: str) -> dict[str, Remotes]:
        """Return the repositories that were seen in a project's plain folder, by their roots."""
        nested: dict[str, Remotes] = {}
        for sighting in self._sightings_of(key):
            nested |= nested_in(sighting)
        return nested

    def upstream_of(self, key: str) -> str | None:
        sightings = self._sightings_of(key)
        if not sightings and key in self.projects:
            return self.projects[key].get("upstream")

        for sighting in sightings:
            if upstream := _upstream_in(sighting):
                return upstream
        return None

    def forks(self) -> dict[str, str]:
        """Return each fork with its upstream."""
        upstreams = {}
        for key, project in self.projects.items():
            if "upstream" in project:
                upstreams[key] = project["upstream"]
        for sighting in self.checkouts.values():
            if upstream := _upstream_in(sighting):
                upstreams[sighting["project"]] = upstream
        return upstreams

    def unaliased(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """Return the patterns that start with an alias, each as it reads with the real host."""
        found = []
        for old, key in self._renamed.items():
            for pattern in patterns:
                if not old.startswith(f"{pattern}/"):
                    continue

                rest = old.removeprefix(pattern)
                if key.endswith(rest) and self.is_spelling(old, key):
                    found.append(key.removesuffix(rest))
        return tuple(found)

    def is_spelling(self, old: str, key: str) -> bool:
        """Whether `old` is how a checkout of the project writes its remote."""
        return any(old in remotes.spellings for remotes in self.remotes_of(key))

    def forges(self) -> set[str]:
        hosts: set[str] = set()
        for sighting in self.checkouts.values():
            hosts.update(sighting.get("remotes", {}).get("forges", ()))
        return hosts

    def repointed(self) -> dict[str, str]:
        """Return each project whose last checkout went to another owner, with what that is now."""
        successors = {}
        for sighting in self.checkouts.values():
            previous = sighting.get("previous")
            if previous in self.projects and not self._sightings_of(previous):
                successors[previous] = sighting["project"]
        return successors

    def introduce(self, key: str, upstream: str | None = None) -> str:
        """Record a project that is known only by a name or a remote, and return its current key."""
        if key not in self.projects and key not in self._renamed:
            with self.editing():
                if key not in self._renamed:  # Another process may just have renamed it.
                    self.projects.setdefault(key, {"paths": [], "former": []})
                    self.adopt(key)

        key = self.current_key(key)
        if not upstream or self.has_checkout(key):
            return key

        if self.projects[key].get("upstream") != upstream:
            with self.editing():
                self.projects[key]["upstream"] = upstream
        return key

    def rename(self, old: str, new: str) -> None:
        """Carry a project's checkouts, placements and saved memories over to another key."""
        moved = self.projects.pop(old, None) or Project(paths=[], former=[])
        project = self.projects.setdefault(new, {"paths": [], "former": []})
        project["paths"] = list(dict.fromkeys([*project["paths"], *moved["paths"]]))
        former = dict.fromkeys([*project["former"], *moved["former"], old])
        project["former"] = [key for key in former if key != new]

        for sighting in self.checkouts.values():
            if sighting["project"] == old:
                sighting["project"] = new
        for placement in self.placements.values():
            if placement["project"] == old:
                placement["project"] = new
        self._index_renames()

    def take_over(
        self,
        projects: dict[str, Project],
        checkouts: dict[str, Sighting],
        placements: dict[str, Placement],
    ) -> None:
        """Add what another registry knows and this one does not."""
        for key, project in projects.items():
            known = self.projects.setdefault(self.current_key(key), project)
            known["paths"] = list(dict.fromkeys([*known["paths"], *project["paths"]]))

        for path, sighting in checkouts.items():
            sighting["project"] = self.current_key(sighting["project"])
            self.checkouts.setdefault(path, sighting)

        for folder, placement in placements.items():
            if placement["project"]:
                placement["project"] = self.current_key(placement["project"])
            if folder not in self.placements or not self.placements[folder]["project"]:
                self.placements[folder] = placement
        self._index_renames()

    def undo_rename(self, old: str) -> None:
        """Let a former key stand for a project of its own again."""
        self.projects[self._renamed[old]]["former"].remove(old)
        self._index_renames()

    def resolve(self, key: str) -> str:
        """Return a key's current form, or the one project that a name or `owner/name` fits."""
        key = self.current_key(key)
        if is_full_remote(key) or is_path(key) or self.has_checkout(key):
            return key

        holders = [
            other for other in self.projects if other != key and key in self.stand_ins(other)
        ]
        if not holders and is_remote(key):  # Its host may be someone's ssh alias.
            whole = filter(is_full_remote, self.projects)
            holders = [other for other in whole if may_be_same_remote(key, other)]
        return holders[0] if len(holders) == 1 else key

    def adopt(self, name: str) -> None:
        """Move what was saved under a plain name to the one project that has it."""
        holder = self.resolve(name)
        if holder != name:
            self.rename(name, holder)

    def _paths_of(self, key: str) -> list[str]:
        return self.projects[key]["paths"] if key in self.projects else []

    def _sightings_of(self, key: str) -> list[Sighting]:
        """Return the checkouts that are this project's now."""
        sightings = []
        for path in self._paths_of(key):
            sighting = self.checkouts.get(path)
            if sighting and sighting["project"] == key:
                sightings.append(sighting)
        return sightings

    def _mark_changed(self) -> None:
        self.generation += 1

    def _index_renames(self) -> None:
        renamed = {}
        for key, project in self.projects.items():
            for old in project["former"]:
                renamed[old] = key
        self._renamed = renamed


def as_stored(remotes: Remotes) -> dict[str, Any]:
    return {key: value for key, value in remotes._asdict().items() if value}


def remotes_in(sighting: Sighting) -> Remotes:
    return _from_stored(sighting.get("remotes", {"origin": sighting["remote"]}))


def nested_in(sighting: Sighting) -> dict[str, Remotes]:
    return {root: _from_stored(stored) for root, stored in sighting.get("nested", {}).items()}


def _from_stored(stored: dict[str, Any]) -> Remotes:
    return Remotes(**{name: stored[name] for name in Remotes._fields if name in stored})


def _upstream_in(sighting: Sighting) -> str | None:
    upstream: str | None = sighting.get("remotes", {}).get("upstream")
    return upstream
