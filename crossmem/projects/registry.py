"""`projects.json`: the projects seen so far, and which one each folder of notes belongs to.

It lives outside the index because it cannot be worked out again once a repository has moved.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, NotRequired, TypedDict

from crossmem.core import files
from crossmem.core.machine import Machine
from crossmem.core.memory import Place
from crossmem.core.state import PROJECTS
from crossmem.projects import repository
from crossmem.projects.addresses import canonical, is_path, is_remote, owner_of, short_name
from crossmem.projects.repository import Checkout, Remotes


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
    suspects: NotRequired[list[str]]  # `Place.candidates`, under the key that the file format has
    linked: NotRequired[bool]  # set by the user, and never revised


_SAVED_TOGETHER = 50  # checkouts, so that a hook that runs out of time keeps its progress
_NOWHERE = Place("unplaced", None, "")


def place_of(placement: Placement, place: Place = _NOWHERE) -> Place:
    """`place`, moved to where a placement says."""
    project = placement["project"]
    return place.moved_to(project) if project else place.unplaced(placement.get("suspects", []))


class Registry:
    def __init__(self, machine: Machine, timeout: float = files.LOCK_TIMEOUT) -> None:
        self._machine = machine
        self._path = machine.state_path(PROJECTS)
        self._timeout = timeout
        self._loaded: tuple[int, int, int] | None = None
        self._editing = False
        self.generation = 0  # changes whenever anything in it may have
        self.projects: dict[str, Project] = {}
        self.checkouts: dict[str, Sighting] = {}
        self.placements: dict[str, Placement] = {}
        self._renamed: dict[str, str] = {}

    def reload(self) -> None:
        """Catch up with other processes."""
        version = self._version()
        if version != self._loaded:
            state = files.read_state(self._path)
            self.projects = state.get("projects", {})
            self.checkouts = state.get("checkouts", {})
            self.placements = state.get("placements", {})
            self._loaded = version
            self.generation += 1
            self._index_renames()

    @contextmanager
    def editing(self, *, required: bool = False) -> Iterator[None]:
        """Unless `required`, a change that cannot be saved still holds for this process."""
        if self._editing:
            yield
            self.generation += 1
            return
        with ExitStack() as stack:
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
            self.generation += 1
            if is_locked:
                with suppress(*tolerated):
                    state = {
                        key: getattr(self, key) for key in ("projects", "checkouts", "placements")
                    }
                    files.write_state(self._path, {"format": 1, **state})
                    self._loaded = self._version()

    def stamp(self) -> int:
        """Changes when a project or a checkout is added or renamed, or a folder is linked."""
        links = [f"{key} {p['project']}" for key, p in self.placements.items() if "linked" in p]
        return zlib.crc32(os.fsencode("\0".join([*self.projects, *self.checkouts, *links])))

    def renames_stamp(self) -> int:
        return zlib.crc32(ascii(self._renamed).encode())

    def current_key(self, key: str) -> str:
        return self._renamed.get(key, key)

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

    def remotes_of(self, key: str) -> list[Remotes]:
        return list(map(_remotes, self._sightings_of(key)))

    def upstream_of(self, key: str) -> str | None:
        if own := self._sightings_of(key):
            return next(filter(None, (s.get("remotes", {}).get("upstream") for s in own)), None)
        return self.projects[key].get("upstream") if key in self.projects else None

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

    def find(self, folder: str) -> Checkout | None:
        """The checkout around `folder`, with its remotes. git is asked only after a change."""
        checkout = repository.find(folder, self._machine.home)
        if checkout is None or not checkout.is_git:
            return checkout
        sighting = self.checkouts.get(checkout.root)
        known = _remotes(sighting) if sighting else Remotes()
        if known.stamp == repository.stamp(known.inputs, self._machine.home):
            return checkout._replace(remotes=known)
        from crossmem.projects import remotes

        if checkout.root == checkout.git_folder:  # Claude Code files a submodule's notes here
            worktree = remotes.worktree_of(checkout.root, self._machine)
            if worktree and os.path.exists(os.path.join(worktree, ".git")):
                return self.find(worktree)
        answer = remotes.ask(checkout, self._machine)
        return checkout._replace(remotes=answer or known._replace(unknown=not known.origin))

    def key_of(self, checkout: Checkout) -> str:
        """The key that a checkout's memories have so far. Unlike `observe`, it records nothing."""
        earlier = self._predecessor(checkout)
        return earlier["project"] if earlier else self._new_key(checkout)

    def project_at(self, folder: str, *, visit: bool = False) -> str | None:
        """The project that is at `folder`, or that was there if the folder is gone."""
        checkout = self.find(folder)
        return self.observe(checkout, visit=visit) if checkout else self.last_seen_at(folder)

    def last_seen_at(self, folder: str) -> str | None:
        while folder != os.path.dirname(folder):
            sighting = self.checkouts.get(folder)
            if sighting and not os.path.exists(folder):
                return sighting["project"]
            folder = os.path.dirname(folder)
        return None

    def follow_remotes(self) -> None:
        """Look again at each checkout whose remotes may have changed since it was last seen."""
        stamp_of, changed = cache(repository.file_stamp), []
        for path, sighting in self.checkouts.items():
            known = sighting.get("remotes", {})
            inputs = known.get("inputs") or [os.path.join(path, ".git")]
            stamp = repository.stamp(inputs, self._machine.home, stamp_of)
            if stamp != known.get("stamp") and stamp_of(inputs[0]):
                changed.append(path)
        for start in range(0, len(changed), _SAVED_TOGETHER):
            found = filter(None, map(self.find, changed[start : start + _SAVED_TOGETHER]))
            if news := [checkout for checkout in found if not self._is_recorded(checkout, False)]:
                with self.editing():
                    for checkout in news:
                        self.observe(checkout)
                    for key in [key for key in self.projects if canonical(key) != key]:
                        self.rename(key, canonical(key))

    def observe(self, checkout: Checkout, *, visit: bool = False) -> str:
        """The key of a checkout's project, noting a move, a new remote or a reused path."""
        if self._is_recorded(checkout, visit):
            return self.checkouts[checkout.root]["project"]
        with self.editing():
            earlier, here = self._earlier_sighting(checkout), self.checkouts.get(checkout.root)
            is_repointed = earlier and not self._predecessor(checkout)
            key = self._settle(checkout)
            sighting = _sighting(checkout, key, visit or bool(here and here["visited"]))
            if earlier and (
                previous := earlier["project"] if is_repointed else earlier.get("previous")
            ):
                sighting["previous"] = previous
            self.checkouts[checkout.root] = sighting
            is_new = key not in self.projects
            project = self.projects.setdefault(key, {"paths": [], "former": []})
            if checkout.root not in project["paths"]:
                project["paths"].append(checkout.root)
            for name in self.names_of(key) & self.projects.keys() if is_new else ():
                self._adopt(name)
            for spelling in checkout.remotes.spellings:  # stores and patterns may use an alias
                if spelling != key and spelling not in self._renamed:
                    self.rename(spelling, key)
            return key

    def introduce(self, key: str, upstream: str | None = None) -> str:
        """Note a project that is known only by a name or a remote."""
        if key not in self.projects and key not in self._renamed:
            with self.editing():
                if key not in self._renamed:
                    self.projects.setdefault(key, {"paths": [], "former": []})
                    self._adopt(key)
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

    def resolve(self, key: str) -> str:
        """What a key has been renamed to or, for a plain name, the one project that has it."""
        key = self.current_key(key)
        if is_path(key) or is_remote(key):
            return key
        holders = [other for other in self.projects if other != key and key in self.names_of(other)]
        return holders[0] if len(holders) == 1 else key

    def _adopt(self, name: str) -> None:
        if (holder := self.resolve(name)) != name:
            self.rename(name, holder)

    def _sightings_of(self, key: str) -> list[Sighting]:
        """The checkouts that are this project's now."""
        paths = self.projects[key]["paths"] if key in self.projects else []
        return [s for path in paths if (s := self.checkouts.get(path)) and s["project"] == key]

    def _is_recorded(self, checkout: Checkout, visit: bool) -> bool:
        known = self.checkouts.get(checkout.root)
        now = known and _sighting(checkout, known["project"], known["visited"] or visit)
        return bool(known and now and known == known | now)

    def _predecessor(self, checkout: Checkout) -> Sighting | None:
        """Its last sighting, unless the repository has since been pointed at another project."""
        earlier, now = self._earlier_sighting(checkout), checkout.remotes
        if earlier is None or earlier["remote"] == now.origin:
            return earlier
        old = earlier["project"]
        if (
            now.origin
            and is_remote(old)
            and canonical(earlier["remote"] or old) not in now.spellings
        ):
            forges = self.forges().union(now.forges)
            owner = owner_of(self.upstream_of(old) or old, forges)
            if owner is None or owner != owner_of(now.upstream or now.origin, forges):
                return None
        return None if self._has_diverged(earlier) else earlier

    def _new_key(self, checkout: Checkout) -> str:
        origin = checkout.remotes.origin
        return self.current_key(origin) if origin else self._unused_key(checkout.main)

    def _earlier_sighting(self, checkout: Checkout) -> Sighting | None:
        """The same repository as last seen: here, before a move, or as another worktree."""
        here = self.checkouts.get(checkout.root)
        if here and not here["marks"]:
            return here
        marks = set(checkout.marks)
        for path, sighting in [*([(checkout.root, here)] if here else []), *self.checkouts.items()]:
            if not marks.isdisjoint(sighting["marks"]):
                return sighting
            is_copy = checkout.history and checkout.history == sighting["history"]
            is_local = not checkout.remotes.origin and not sighting["remote"]
            if is_copy and is_local and (path == checkout.root or not os.path.exists(path)):
                return sighting
        return None

    def _settle(self, checkout: Checkout) -> str:
        remote, earlier = checkout.remotes.origin, self._predecessor(checkout)
        if earlier is None:
            if remote and is_remote(remote) and remote in self._renamed:
                # The old address is in use again, so it was a template rather than a rename.
                self.projects[self._renamed[remote]]["former"].remove(remote)
                self._index_renames()
            return self._new_key(checkout)
        old = earlier["project"]
        stays = earlier["remote"] or earlier["main"] == checkout.main
        if remote == earlier["remote"] and stays:
            return old
        new = self.current_key(remote) if remote and is_path(remote) else remote
        new = new or (old if stays else self._unused_key(checkout.main))
        if new != old:
            self.rename(old, new)
        return new

    def _has_diverged(self, earlier: Sighting) -> bool:
        """Whether another clone keeps the remote that this one has given up."""
        if not earlier["remote"]:
            return False
        paths = self.projects.get(earlier["project"], {"paths": []})["paths"]
        others = filter(None, map(self.find, paths))
        return any(other.remotes.origin == earlier["remote"] for other in others)

    def _unused_key(self, path: str) -> str:
        """The path, with a number if an earlier project had it as its key."""
        key, number = path, 1
        while key in self._renamed or self._was_seen_at(key, path):
            number += 1
            key = f"{path}~{number}"
        return key

    def _was_seen_at(self, key: str, path: str) -> bool:
        return key in self.projects and path in self.projects[key]["paths"]

    def _index_renames(self) -> None:
        self._renamed = {old: key for key, p in self.projects.items() for old in p["former"]}

    def _version(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def _sighting(checkout: Checkout, project: str, visited: bool) -> Sighting:
    return {
        "project": project,
        "main": checkout.main,
        "remote": checkout.remotes.origin,
        "marks": list(checkout.marks),
        "history": checkout.history,
        "visited": visited,
        "remotes": {key: value for key, value in checkout.remotes._asdict().items() if value},
    }


def _remotes(sighting: Sighting) -> Remotes:
    return Remotes(**sighting.get("remotes", {"origin": sighting["remote"]}))
