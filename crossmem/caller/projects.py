"""The projects that a caller may know of, and what a `-p`, `project` or `cwd` argument means."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from crossmem.access import FarProjectError, View
from crossmem.config import Group
from crossmem.index.indexer import Indexer
from crossmem.index.reader import Reader
from crossmem.model import EVERYWHERE, GROUP, UNPLACED, Unplaced
from crossmem.projects import repository
from crossmem.projects.addresses import (
    canonical,
    is_full_remote,
    is_path,
    is_remote,
    may_be_same_remote,
    normalise_remote,
    owner_of,
    project_key,
    short_name,
)
from crossmem.projects.groups import matches, remote_pattern
from crossmem.projects.registry import Placement, scope_of
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import Store
from crossmem.system.errors import CrossmemError
from crossmem.system.files import is_inside

if TYPE_CHECKING:
    from crossmem.projects.past import PastFolders

_RELATIVE_PATH = r"~|\.\.?(?:[/\\]|$)"
_REMOTE_KEY = r"[\w-]+(?:\.[\w-]+)+(?:/[\w.~-]+)+"
_PLAIN_NAME = r"\w[\w. -]{0,99}"


class UnknownProjectError(CrossmemError):
    pass


class Target(NamedTuple):
    """The project that a recall or a save is for. Both fields are None outside any."""

    project: str | None
    checkout: Checkout | None = None


def is_everywhere(project: str | None) -> bool:
    return (project or "").strip().lower() == EVERYWHERE


def is_group(project: str | None) -> bool:
    return (project or "").strip().lower() == GROUP


def _is_gone(name: str) -> bool:
    return is_path(name) and not os.path.exists(name)


class Projects:
    def __init__(self, resources: Resources, view: View, index: Reader, indexer: Indexer) -> None:
        self._machine = resources.machine
        self._registry = resources.registry
        self._tracker = resources.tracker
        self._walls = resources.walls
        self._groups = resources.walls.groups
        self._view = view
        self._index = index
        self._indexer = indexer

    # What is known

    def __iter__(self) -> Iterator[str]:
        return filter(self._view.sees_project, self._registry.projects)

    def paths(self, key: str | None) -> list[str]:
        if key is None or key not in self._registry.projects or not self._view.sees_project(key):
            return []
        return self._registry.projects[key]["paths"]

    def linked_folders(self, key: str | None) -> list[str]:
        linked = self._registry.linked_folders()
        return [folder for folder, project in linked.items() if project == key]

    def in_use(self) -> list[str]:
        """Return those with a memory or a folder. The others are kept in case they have moved."""
        held = {place.project for place in self._index.counts()}
        return [key for key in self if key in held or any(map(os.path.isdir, self.paths(key)))]

    def names(self) -> set[str]:
        return {name for key in self for name in self._registry.names_of(key)}

    def checkouts(self, key: str | None) -> Iterator[Checkout]:
        """Yield a project's checkouts that are still where they were seen."""
        for path in self.paths(key):
            checkout = self._tracker.find(path)
            if checkout and checkout.root == path and self._tracker.key_of(checkout) == key:
                yield checkout

    def current_key(self, key: str) -> str:
        return self._registry.current_key(key)

    def key_of_past_work(self, name: str) -> str:
        return self._registry.key_of_past_work(name)

    def is_unknown_folder(self, path: str) -> bool:
        """Whether a path is not on this machine, and was never a project's here."""
        if not _is_gone(path) or self._tracker.last_seen_at(path):
            return False
        return self.key_of_past_work(path) == path

    def resolve(self, key: str) -> str:
        """Return the key that a memory saved under `key` would get."""
        return self._registry.resolve(key)

    def upstream(self, key: str) -> str | None:
        return self._registry.upstream_of(key)

    def known_to(self, store: Store, key: str) -> str:
        """Teammates know a fork as its upstream, unless they have joined for the fork itself."""
        if matches(key, store.matches):
            return key
        return self._groups.sole_upstream(key) or key

    def patterns_of(self, store: Store) -> tuple[str, ...]:
        """Return what a team store was joined for, also with ssh aliases replaced."""
        return store.matches + self._registry.unaliased(store.matches)

    def repointed(self) -> Iterator[tuple[str | None, str]]:
        """Yield pairs of an old project, if it may be named, and what its checkout is now."""
        for old, new in self._registry.repointed().items():
            if self._view.sees_project(new):
                yield (old if self._view.sees_project(old) else None), new

    def unplaced(self) -> dict[str, str]:
        """Return the folders of notes that have no project, each with its label."""
        found = {}
        for path, placement in self._registry.placements.items():
            scope = scope_of(placement)
            if isinstance(scope, Unplaced) and self._view.sees_folder_of(scope):
                found[path] = scope.label
        return found

    def past_folders(self) -> "PastFolders":
        """Return a finder of folders' earlier projects, hidden ones included. Show none of them."""
        from crossmem.projects.past import PastFolders

        owners = self._walls.owners_of_past_work
        return PastFolders(self._registry, self._tracker, self._machine.home, owners)

    # Groups

    def group(self, key: str) -> Group:
        return self._groups.of(key)

    def siblings(self, key: str) -> list[str]:
        """Return the other projects of a project's group."""
        if not self._view.sees_project(key):
            return []
        return [other for other in self._groups.members(self.group(key)) if other != key]

    def groups(self) -> list[Group]:
        """Return the configured groups."""
        return list(filter(self._view.sees_group, self._groups.configured))

    def member_of(self, group: str) -> str:
        """Return one project of the group that a name stands for.

        The name may be the group's own, its owner's or one of its projects'.
        """
        ending = f"/{remote_pattern(group)}"
        members = {}
        for key in self:
            name = self.group(key).name
            if f"/{name}".endswith(ending):
                members[name] = key

        if len(members) > 1:
            raise CrossmemError(f"`{group}` could be {' or '.join(members)}. Give one of these.")
        if members:
            return members.popitem()[1]

        # A remote that shows its owner needs no clone here. Any other name must be known.
        self.find(group, new=owner_of(project_key(group)) is not None)
        return group

    # Arguments

    def find(
        self, project: str | None = None, cwd: str | None = None, *, new: bool = False
    ) -> Target:
        """Look the arguments up, writing nothing. With `new`, a name need not be known yet."""
        if is_everywhere(project):
            return Target(None)
        if project and not re.match(_RELATIVE_PATH, project) and not os.path.isabs(project):
            return self._named(project, cwd, new)

        given = project or cwd
        path = self._machine.expand(given or ".")
        if given and not os.path.exists(path) and path not in self._registry.checkouts:
            raise UnknownProjectError(f"The folder {given} does not exist.")

        if checkout := self._checkout_at(path):
            return self._in_reach(self._key_so_far(checkout), checkout)
        if not project:
            return Target(None)
        if former := self._tracker.last_seen_at(path):
            return self._in_reach(former)
        raise UnknownProjectError(f"There is no project at {project}. See `crossmem projects`.")

    def visit(
        self, project: str | None = None, cwd: str | None = None, *, new: bool = False
    ) -> Target:
        """Find a project to work in, record its checkout, and index its docs at first sight."""
        key, checkout = self.find(project, cwd, new=new)
        if checkout:
            earlier = self._registry.checkouts.get(checkout.root)
            key = self._tracker.observe(checkout, visit=True)
            folder = self._machine.expand(cwd or ".")
            has_more = self._indexer.find_instructions(checkout, folder, everywhere=True)
            if has_more or earlier != self._registry.checkouts[checkout.root]:
                self._indexer.refresh_project(key)
        return self._in_reach(key, checkout) if key else Target(None)

    def name_in(self, checkout: Checkout, path: str) -> str | None:
        """Return a file's path from the root of `checkout`, or of another worktree of it.

        None stands for a file outside, in a repository that is nested there, or behind a seal.
        """
        holder = repository.find(os.path.dirname(path), self._machine.home)
        if holder and holder.is_git:
            root = holder.root
            is_ours = holder.git_folder == checkout.git_folder
        else:
            root = checkout.root
            is_open = not holder or self._view.is_unsealed_project(holder.root, holder)
            is_ours = is_open and is_inside(path, root)
        return path[len(root) + 1 :].replace(os.sep, "/") if is_ours else None

    def by_remote(self, key: str, *, is_for_writing: bool = False) -> str:
        """Return the project that a remote, or its end, means where there is no checkout to ask.

        An ssh alias or a mirror has another host, so it is the path after the host that counts.
        """
        registry = self._registry
        # What was saved under `owner/name` goes to the remote, once a clone has saved under that.
        for known in list(registry.projects):
            self._join(known, registry.resolve(known))

        key = registry.current_key(key)
        remotes = filter(is_remote, registry.projects)
        found = [known for known in remotes if may_be_same_remote(key, known)]
        if is_for_writing and is_full_remote(key):  # It outranks an alias that came first.
            found = [known for known in found if is_full_remote(known)]
        if len(found) > 1:
            found = self._joined_to_the_teams(found)

        if key in found or not found:
            return key
        if len(found) > 1:
            choices = " or ".join(sorted(found))
            raise CrossmemError(f"`{key}` could be {choices}. Give one of these.")
        return found[0]

    def _joined_to_the_teams(self, keys: list[str]) -> list[str]:
        """A member may have used a spelling of their own before the team had one."""
        shared = {place.project for place in self._index.counts() if place.is_team}
        for key in set(keys) - shared:
            teams = [other for other in keys if other in shared and may_be_same_remote(key, other)]
            if len(teams) == 1:
                self._join(key, teams[0])
        return list(dict.fromkeys(map(self.current_key, keys)))

    def _join(self, old: str, new: str) -> None:
        if old != new:
            self.merge(old, new)
            self._indexer.refresh_stores()

    # Changes

    def record(self, folder: str, *, visit: bool = False) -> str | None:
        """Note that a host works in `folder`. Returns its project, unless that is hidden."""
        key = self._tracker.project_at(folder, visit=visit)
        if key is None:
            return None
        key = self.resolve(key)
        return key if self._view.sees_project(key) else None

    def follow_remotes(self) -> bool:
        """Record every checkout's new remotes. If there are any, this caller is out of date."""
        return self._tracker.follow_remotes()

    def introduce_fork(self, key: str, upstream: str) -> None:
        self._registry.introduce(key, project_key(upstream))

    def merge(self, old: str, new: str) -> None:
        with self._registry.editing(required=True):
            self._registry.rename(old, new)

    def attach(self, folders: list[str], key: str) -> None:
        with self._registry.editing(required=True):
            for folder in folders:
                earlier = self._registry.placements.get(folder)
                names = earlier.get("candidates", []) if earlier else [folder]
                self._registry.placements[folder] = Placement(
                    project=key, seen_ns=0, linked=True, worked_in=list(filter(_is_gone, names))
                )

    def _checkout_at(self, path: str) -> Checkout | None:
        """An agent that names a subfolder of its own plain folder means its own project."""
        checkout = self._tracker.find(path)
        if checkout is None or checkout.is_git or checkout.root in self._registry.checkouts:
            return checkout
        if self._view.sees_project(checkout.root, checkout):
            return checkout

        here = self._tracker.find(self._machine.cwd)
        is_unsealed = self._view.is_unsealed_project(checkout.root, checkout)
        return here if here and is_unsealed and is_inside(checkout.root, here.root) else checkout

    def _key_so_far(self, checkout: Checkout) -> str:
        """Saves may have used a project's plain name before its checkout was seen."""
        key = self._tracker.key_of(checkout)
        name = short_name(key).lower()
        known = self._registry.projects
        return name if key not in known and name in known else key

    def _in_reach(self, key: str, checkout: Checkout | None = None) -> Target:
        self._view.require_unsealed_project(key, checkout)
        if not self._view.sees_project(key, checkout):
            raise FarProjectError(self._index.count_hidden(lambda place: place.project == key))
        return Target(key, checkout)

    def _named(self, name: str, cwd: str | None, new: bool) -> Target:
        remote = normalise_remote(name)
        wanted = remote or canonical(name.strip().strip("/").lower().removesuffix(".git"))
        if key := self._only_match(name, wanted):
            return Target(key, self._best_checkout(key, cwd))

        if self._machine.stores_only:
            return Target(wanted)  # Every name is a project, though it may have no memory yet.
        if "/" in name and os.path.isdir(self._machine.expand(name)):
            return self.find(self._machine.expand(name))
        for far in filter(self._view.is_unsealed_project, self._registry.projects):
            if self._answers_to(far, wanted):
                return self._in_reach(far)

        if not new:
            raise UnknownProjectError(
                f"No project is called `{name}`. `crossmem projects` lists them."
            )
        is_well_formed = remote or re.fullmatch(f"{_REMOTE_KEY}|{_PLAIN_NAME}", wanted)
        if wanted in (UNPLACED, GROUP) or not is_well_formed:
            raise CrossmemError(
                f"`{name}` cannot name a new project. Give a plain name or a remote URL."
            )
        return self._in_reach(self.resolve(wanted))

    def _only_match(self, name: str, wanted: str) -> str | None:
        found = [key for key in self if self._answers_to(key, wanted)]
        if "/" in wanted and wanted in found:
            return wanted
        if len(found) > 1:
            choices = " or ".join(sorted(found))
            raise CrossmemError(f"`{name}` could be {choices}. Give one of these.")
        return found[0] if found else None

    def _best_checkout(self, key: str, cwd: str | None) -> Checkout | None:
        """Return the checkout at hand if it is one of the project's, or else the latest."""
        here = self._tracker.find(self._machine.expand(cwd or "."))
        checkouts = list(self.checkouts(key))
        if here in checkouts:
            return here
        return checkouts[-1] if checkouts else None

    def _answers_to(self, key: str, wanted: str) -> bool:
        if key == self._registry.current_key(wanted):
            return True
        if "/" in wanted:
            return key.replace("\\", "/").lower().endswith(f"/{wanted}")
        return wanted in self._registry.names_of(key)
