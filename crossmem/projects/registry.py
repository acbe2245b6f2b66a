"""The projects seen so far, and which one each folder of notes belongs to.

It lives outside the index because it cannot be worked out again once a repository has moved.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NotRequired, TypedDict

from crossmem.model import InProject, Scope, Unplaced
from crossmem.projects.addresses import is_path, is_remote, short_name
from crossmem.projects.repository import Remotes
from crossmem.system import files
from crossmem.system.machine import Machine


class Project(TypedDict):
    paths: list[str]
    former: list[str]  # earlier keys, oldest first; stores may still use them
    upstream: NotRequired[str]  # for a fork with no checkout here, as its saved memories say


class Sighting(TypedDict):
    project: str
    main: str
    remote: str | None
    marks: list[str]
    history: str | None
    visited: bool  # crossmem has run there, so its docs are indexed
    remotes: NotRequired[dict[str, Any]]  # the fields of `Remotes`
    previous: NotRequired[str]  # the project that it was, before it was pointed at another owner


class Placement(TypedDict):
    project: str | None
    seen_ns: int  # the newest note that is known to have been written for that project
    kept: NotRequired[dict[str, tuple[str, int]]]  # a predecessor's files: project and mtime
    candidates: NotRequired[list[str]]  # As in `Unplaced`.
    linked: NotRequired[bool]  # set by the user, and never revised


_SAVED = ("projects", "checkouts", "placements", "watched")


def scope_of(placement: Placement) -> Scope:
    if project := placement["project"]:
        return InProject(project)
    return Unplaced.among(*placement.get("candidates") or [""])


class Registry:
    def __init__(self, machine: Machine, timeout: float = files.LOCK_TIMEOUT) -> None:
        self._machine = machine
        self._bookkeeping = machine.bookkeeping
        self._timeout = timeout
        self._revision = 0  # Of the stored registry, as last loaded or saved.
        self._editing = False
        self.generation = 0  # changes whenever anything in it may have
        self.projects: dict[str, Project] = {}
        self.checkouts: dict[str, Sighting] = {}
        self.placements: dict[str, Placement] = {}
        self.watched: list[str] = []  # keys from before and after a rename, as a store has them
        self._renamed: dict[str, str] = {}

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
        """Unless `required`, a change that cannot be saved still holds for this process."""
        with ExitStack() as stack:
            stack.callback(self._mark_changed)  # an edit that fails halfway has changed it too
            if self._editing:
                yield
                return
            tolerated = () if required else (OSError, files.BusyError)
            is_locked = False
            with suppress(*tolerated):
                stack.enter_context(self._machine.lock("projects", self._timeout))
                is_locked = True
            self._editing = True
            stack.callback(setattr, self, "_editing", False)
            if is_locked:
                self.reload()
            yield
            if is_locked:
                self._save(required=required)

    def _save(self, *, required: bool) -> None:
        revision = int.from_bytes(os.urandom(6))
        parts = {name: getattr(self, name) for name in _SAVED}
        self._bookkeeping.save("projects", {**parts, "revision": revision}, required=required)
        if self._bookkeeping.get("projects", "revision") == revision:
            self._revision = revision

    def stamp(self) -> int:
        """Changes when a project or a checkout is added or renamed, or a folder is linked."""
        links = [f"{key} {p['project']}" for key, p in self.placements.items() if "linked" in p]
        return zlib.crc32(os.fsencode("\0".join([*self.projects, *self.checkouts, *links])))

    def renames_stamp(self) -> int:
        """Changes when a store's file may have come to mean another project."""
        cloned = list(filter(self.has_checkout, self.watched))
        return zlib.crc32(ascii([self._renamed, cloned]).encode())

    def watch(self, keys: list[str]) -> None:
        if not set(keys).issubset(self.watched):
            with self.editing():
                self.watched = list(dict.fromkeys([*self.watched, *keys]))

    def has_checkout(self, key: str) -> bool:
        return key in self.projects and bool(self.projects[key]["paths"])

    def current_key(self, key: str) -> str:
        return self._renamed.get(key, key)

    def is_former(self, key: str) -> bool:
        return key in self._renamed

    def first_key(self, key: str) -> str:
        """The key that a project had when its repository was first seen."""
        former = self.projects[key]["former"] if key in self.projects else []
        return next((old for old in former if is_path(old) or is_remote(old)), key)

    def addresses_of(self, key: str) -> list[str]:
        """What a pattern may know a project by: its key, its former keys and its paths."""
        known = self.projects.get(key)
        return [key, *known["former"], *known["paths"]] if known else [key]

    def names_of(self, key: str) -> set[str]:
        paths = self.projects[key]["paths"] if key in self.projects else []
        mains = (self.checkouts[path]["main"] for path in paths if path in self.checkouts)
        return {short_name(name).lower() for name in (key, *mains)}

    def stand_ins(self, key: str) -> set[str]:
        """What a note may call a project in place of its key."""
        with_owner = {"/".join(key.split("/")[-2:])} if is_remote(key) else set()
        return self.names_of(key) | with_owner

    def remotes_of(self, key: str) -> list[Remotes]:
        return list(map(remotes_in, self._sightings_of(key)))

    def upstream_of(self, key: str) -> str | None:
        if own := self._sightings_of(key):
            return next(filter(None, (s.get("remotes", {}).get("upstream") for s in own)), None)
        return self.projects[key].get("upstream") if key in self.projects else None

    def forks(self) -> dict[str, str]:
        """Each fork with its upstream."""
        found = {key: own["upstream"] for key, own in self.projects.items() if "upstream" in own}
        for seen in self.checkouts.values():
            if upstream := seen.get("remotes", {}).get("upstream"):
                found[seen["project"]] = upstream
        return found

    def unaliased(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """Those patterns that start with an alias, each as it reads with the real host."""
        return tuple(
            key.removesuffix(rest)
            for old, key in self._renamed.items()
            for pattern in patterns
            if old.startswith(f"{pattern}/") and key.endswith(rest := old[len(pattern) :])
            if self.is_spelling(old, key)
        )

    def is_spelling(self, old: str, key: str) -> bool:
        """Whether `old` is how a checkout of the project writes its remote."""
        return any(old in remotes.spellings for remotes in self.remotes_of(key))

    def forges(self) -> set[str]:
        return {
            host
            for seen in self.checkouts.values()
            for host in seen.get("remotes", {}).get("forges", ())
        }

    def repointed(self) -> dict[str, str]:
        """Projects whose last checkout was pointed at another owner, each with what that is now."""
        pairs = ((s["previous"], s["project"]) for s in self.checkouts.values() if "previous" in s)
        return {
            old: new for old, new in pairs if old in self.projects and not self._sightings_of(old)
        }

    def introduce(self, key: str, upstream: str | None = None) -> str:
        """Note a project that is known only by a name or a remote."""
        if key not in self.projects and key not in self._renamed:
            with self.editing():
                if key not in self._renamed:
                    self.projects.setdefault(key, {"paths": [], "former": []})
                    self.adopt(key)
        key = self.current_key(key)
        if (
            upstream
            and self.projects[key].get("upstream") != upstream
            and not self.projects[key]["paths"]
        ):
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

    def undo_rename(self, old: str) -> None:
        """Let a former key stand for a project of its own again."""
        self.projects[self._renamed[old]]["former"].remove(old)
        self._index_renames()

    def resolve(self, key: str) -> str:
        """What a key has been renamed to or, for a name or `owner/name`, whose it is."""
        key = self.current_key(key)
        if is_path(key) or self.has_checkout(key) or (is_remote(key) and "." in key.split("/")[0]):
            return key
        holders = [
            other for other in self.projects if other != key and key in self.stand_ins(other)
        ]
        return holders[0] if len(holders) == 1 else key

    def adopt(self, name: str) -> None:
        """Move what was saved under a plain name to the one project that has it."""
        if (holder := self.resolve(name)) != name:
            self.rename(name, holder)

    def _sightings_of(self, key: str) -> list[Sighting]:
        """The checkouts that are this project's now."""
        paths = self.projects[key]["paths"] if key in self.projects else []
        return [s for path in paths if (s := self.checkouts.get(path)) and s["project"] == key]

    def _mark_changed(self) -> None:
        self.generation += 1

    def _index_renames(self) -> None:
        self._renamed = {old: key for key, p in self.projects.items() for old in p["former"]}


def remotes_in(sighting: Sighting) -> Remotes:
    fields: dict[str, Any] = sighting.get("remotes", {"origin": sighting["remote"]})
    return Remotes._make(map(fields.get, Remotes._fields, Remotes()))
