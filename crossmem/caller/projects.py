"""The projects that a caller may know of, and what a `-p`, `project` or `cwd` argument means."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from crossmem.access import View
from crossmem.config import Group
from crossmem.index.indexer import Indexer
from crossmem.index.reader import Reader
from crossmem.model import EVERYWHERE, GROUP, UNPLACED
from crossmem.projects import repository
from crossmem.projects.addresses import (
    canonical,
    normalise_remote,
    owner_of,
    project_key,
    short_name,
)
from crossmem.projects.groups import matches, remote_pattern
from crossmem.projects.registry import Placement, place_of
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import Store
from crossmem.system.errors import CrossmemError
from crossmem.system.files import is_inside

_PATH = r"~|\.\.?(?:[/\\]|$)"


class UnknownProjectError(CrossmemError):
    pass


class FarProjectError(CrossmemError):
    def __init__(self, left_out: int) -> None:
        super().__init__(
            f"That project is outside this conversation's group, so its memories ({left_out}) are"
            " left out."
            " mem_search_all covers it, with the user's approval."
        )


class Target(NamedTuple):
    """The project that a recall or a save is for; both fields are None outside any."""

    project: str | None
    checkout: Checkout | None = None


def is_everywhere(project: str | None) -> bool:
    return (project or "").strip().lower() == EVERYWHERE


def is_group(project: str | None) -> bool:
    return (project or "").strip().lower() == GROUP


class Projects:
    def __init__(self, resources: Resources, view: View, index: Reader, indexer: Indexer) -> None:
        self._machine, self._registry = resources.machine, resources.registry
        self._tracker = resources.tracker
        self._groups, self._view, self._indexer = resources.groups, view, indexer
        self._index, self._own_groups = index, {group.name for group in resources.config.groups}

    def __iter__(self) -> Iterator[str]:
        return filter(self._view.sees_project, self._registry.projects)

    def paths(self, key: str | None) -> list[str]:
        known = self._registry.projects.get(key or "")
        return known["paths"] if key and known and self._view.sees_project(key) else []

    def in_use(self) -> list[str]:
        """Those that have a memory or a folder. The others are kept in case they have moved."""
        held = {place.project for place in self._index.counts()}
        return [key for key in self if key in held or any(map(os.path.isdir, self.paths(key)))]

    def names(self) -> set[str]:
        return {name for key in self for name in self._registry.names_of(key)}

    def group(self, key: str) -> Group:
        return self._groups.of(key)

    def groups(self) -> list[Group]:
        """Those that `config.toml` defines."""
        return list(filter(self._view.sees_group, self._groups.configured))

    def idle_seals(self) -> list[Group]:
        """Seals that match no project. They hide nothing, so their names are no secret."""
        in_use = set(map(self._groups.of, self._registry.projects))
        idle = (g for g in self._groups.seals if g not in in_use)
        return [] if self._view.group.sealed else [g for g in idle if g.name in self._own_groups]

    def checkouts(self, key: str | None) -> Iterator[Checkout]:
        """Those of a project that are still where they were seen."""
        for path in self.paths(key):
            checkout = self._tracker.find(path)
            if checkout and checkout.root == path and self._tracker.key_of(checkout) == key:
                yield checkout

    def upstream(self, key: str) -> str | None:
        return self._registry.upstream_of(key)

    def known_to(self, store: Store, key: str) -> str:
        """Teammates know a fork as its upstream, unless they have joined for the fork itself."""
        is_joined = matches(key, store.matches)
        return key if is_joined else self._groups.sole_upstream(key) or key

    def member_of(self, group: str) -> str:
        """One project of the group that a name stands for: its own, its owner's or a project's."""
        wanted = f"/{remote_pattern(group)}"
        members = {
            name: key for key in self if f"/{(name := self.group(key).name)}".endswith(wanted)
        }
        if len(members) > 1:
            raise CrossmemError(f"`{group}` could be {' or '.join(members)}. Give one of these.")
        if members:
            return members.popitem()[1]
        is_unseen = owner_of(project_key(group)) is not None
        self.find(group, new=is_unseen)
        return group

    def repointed(self) -> Iterator[tuple[str | None, str]]:
        """Pairs of an old project, if it may be named, and what its checkout is now."""
        for old, new in self._registry.repointed().items():
            if self._view.sees_project(new):
                yield old if self._view.sees_project(old) else None, new

    def unplaced(self) -> dict[str, str]:
        """The folders of notes that have no project, each with its label."""
        places = ((path, place_of(p)) for path, p in self._registry.placements.items())
        return {path: p.label for path, p in places if p.project is None and self._view.sees(p)}

    def resolve(self, key: str) -> str | None:
        """The key that a memory saved under `key` would get; None if that is behind a seal."""
        key = self._registry.resolve(key)
        return key if self._view.sees_project(key) else None

    def find(
        self, project: str | None = None, cwd: str | None = None, *, new: bool = False
    ) -> Target:
        """Look the arguments up, writing nothing. With `new`, a name need not be known yet."""
        if is_everywhere(project):
            return Target(None)
        if project and not re.match(_PATH, project) and not os.path.isabs(project):
            return self._named(project, cwd, new)
        path = self._machine.expand(project or cwd or ".")
        if (project or cwd) and not os.path.exists(path) and path not in self._registry.checkouts:
            raise UnknownProjectError(f"The folder {project or cwd} does not exist.")
        if checkout := self._tracker.find(path):
            key, known = self._tracker.key_of(checkout), self._registry.projects
            name = short_name(key).lower()  # saves may have used it before it was seen
            return self._seen(name if key not in known and name in known else key, checkout)
        if project and (former := self._tracker.last_seen_at(path)):
            return self._seen(former)
        if project:
            raise UnknownProjectError(f"There is no project at {project}. See `crossmem projects`.")
        return Target(None)

    def visit(
        self, project: str | None = None, cwd: str | None = None, *, new: bool = False
    ) -> Target:
        """Find a project to work in, record its checkout, and index its docs at first sight."""
        key, checkout = self.find(project, cwd, new=new)
        if checkout:
            earlier = self._registry.checkouts.get(checkout.root)
            key = self._tracker.observe(checkout, visit=True)
            has_more = self._indexer.find_instructions(
                checkout, self._machine.expand(cwd or "."), True
            )
            if has_more or earlier != self._registry.checkouts[checkout.root]:
                self._indexer.refresh_project(key)
        return self._seen(key, checkout) if key else Target(None)

    def name_in(self, checkout: Checkout, path: str) -> str | None:
        """A file's path from the root of `checkout`, or of another worktree of it.

        None for a file outside, in a repository that is nested there, or behind a seal.
        """
        holder = repository.find(os.path.dirname(path), self._machine.home)
        if holder and holder.is_git:
            root = holder.root if holder.git_folder == checkout.git_folder else None
        else:
            is_open = not holder or self._view.is_unsealed_project(holder.root, holder)
            root = checkout.root if is_open and is_inside(path, checkout.root) else None
        return root and path[len(root) + 1 :].replace(os.sep, "/")

    def record(self, folder: str, *, visit: bool = False) -> str | None:
        """Note that a host works in `folder`. Returns its project, unless that is hidden."""
        key = self._tracker.project_at(folder, visit=visit)
        return key and self.resolve(key)

    def by_remote(self, key: str, *, to_write: bool) -> str:
        """What to look a remote or an `owner/name` up by, where there is no checkout."""
        registry = self._registry
        # What was saved under `owner/name` goes to the remote, once a memory has that.
        if short := [own for own in registry.projects if registry.resolve(own) != own]:
            with registry.editing(required=True):
                for own in short:
                    registry.adopt(own)
            self._indexer.refresh_stores()
        if to_write or any(self._answers_to(known, key) for known in registry.projects):
            return key
        return next(
            (own for own in registry.stand_ins(key) if "/" in own and own in registry.projects), key
        )

    def merge(self, old: str, new: str) -> None:
        with self._registry.editing(required=True):
            self._registry.rename(old, new)

    def attach(self, folders: list[str], key: str) -> None:
        with self._registry.editing(required=True):
            for folder in folders:
                self._registry.placements[folder] = Placement(project=key, seen_ns=0, linked=True)

    def _seen(self, key: str, checkout: Checkout | None = None) -> Target:
        if not self._view.is_unsealed_project(key, checkout):
            raise CrossmemError("That is on the other side of a seal. Work from there.")
        if not self._view.sees_project(key, checkout):
            raise FarProjectError(self._index.count_hidden(lambda place: place.project == key))
        return Target(key, checkout)

    def _named(self, name: str, cwd: str | None, new: bool) -> Target:
        remote = normalise_remote(name)
        wanted = remote or canonical(name.strip().strip("/").lower().removesuffix(".git"))
        found = [key for key in self if self._answers_to(key, wanted)]
        found = [wanted] if "/" in wanted and wanted in found else found
        if len(found) > 1:
            raise CrossmemError(
                f"`{name}` could be {' or '.join(sorted(found))}. Give one of these."
            )
        if found:
            # The checkout at hand if it is one of the project's, or else the latest.
            here = self._tracker.find(self._machine.expand(cwd or "."))
            checkouts = [None, *self.checkouts(found[0])]
            return Target(found[0], here if here and here in checkouts else checkouts[-1])
        if self._machine.stores_only:  # every name is a project, though it may have no memory yet
            return Target(wanted)
        if "/" in name and os.path.isdir(path := self._machine.expand(name)):
            return self.find(path)
        unsealed = filter(self._view.is_unsealed_project, self._registry.projects)
        if far := next((key for key in unsealed if self._answers_to(key, wanted)), None):
            return self._seen(far)
        if not new:
            raise UnknownProjectError(
                f"No project is called `{name}`. `crossmem projects` lists them."
            )
        is_remote = remote or re.fullmatch(r"[\w-]+(?:\.[\w-]+)+(?:/[\w.~-]+)+", wanted)
        if wanted in (UNPLACED, GROUP) or not (
            is_remote or re.fullmatch(r"\w[\w. -]{0,99}", wanted)
        ):
            raise CrossmemError(
                f"`{name}` cannot name a new project. Give a plain name or a remote URL."
            )
        return self._seen(self._registry.resolve(wanted))

    def _answers_to(self, key: str, wanted: str) -> bool:
        if key == self._registry.current_key(wanted):
            return True
        if "/" in wanted:
            return key.replace("\\", "/").lower().endswith(f"/{wanted}")
        return wanted in self._registry.names_of(key)
