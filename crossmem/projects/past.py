"""Which project a folder was at an earlier time, as when a conversation worked in it."""

import os
from collections.abc import Callable

from crossmem.projects import repository
from crossmem.projects.addresses import normalise_remote
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout
from crossmem.projects.tracking import Tracker
from crossmem.system.files import is_inside

# Given a checkout's project and the one that it used to be, returns those that count.
Owners = Callable[[str, str | None], list[str]]


class PastFolders:
    def __init__(self, registry: Registry, tracker: Tracker, home: str, owners: Owners) -> None:
        self._registry = registry
        self._tracker = tracker
        self._home = home
        self._owners = owners
        self._found: dict[tuple[str, bool], tuple[str, Checkout | None] | None] = {}
        self._names: dict[str, list[str]] = {}

    def projects_at(self, folder: str, time_ns: int, start: str, remote: str) -> list[str]:
        """Return the projects that work in a folder may have been for.

        Some hosts record the `remote` of the folder that they `start` in, and that outranks whoever
        has the folder now. Without it, a folder that is gone and was never seen stands for itself.
        """
        question = folder, folder == start
        if question not in self._found:
            self._found[question] = self._look(folder, is_start=folder == start)
        project, checkout = self._found[question] or (folder, None)

        if checkout:
            has_remote = is_inside(os.path.realpath(start), checkout.root)
        else:
            has_remote = is_inside(folder, start)
        key = normalise_remote(remote) if start and has_remote else None
        if key and not self._is_name_of(key, project):
            return [self._registry.introduce(key)]

        if checkout is None or key:
            return [project] if project else []
        if checkout.born_ns > time_ns and (earlier := self._others_at(checkout.root, project)):
            return earlier
        return self._owners(project, self._registry.checkouts[checkout.root].get("previous"))

    def all_known(self) -> list[str]:
        """Return every folder that a project has been seen in, whether or not it still exists."""
        return [path for project in self._registry.projects.values() for path in project["paths"]]

    def is_nested(self, folder: str, start: str, *, only_submodules: bool = False) -> bool:
        """Whether a folder is in a repository that lies inside the one around `start`."""
        if folder == start or not (os.path.isabs(folder) and os.path.isabs(start)):
            return False

        outer = repository.find(start, self._home)
        inner = repository.find(folder, self._home)
        if not (outer and inner and outer.is_git) or inner.git_folder == outer.git_folder:
            return False
        if only_submodules and not is_inside(inner.git_folder, outer.git_folder):
            return False
        return is_inside(inner.root, outer.root)

    def names_at(self, path: str) -> list[str]:
        """Return what a seal may know a path by: its checkout and its remotes, or its folder."""
        if not os.path.isabs(path):
            return []

        is_folder = path in self._registry.checkouts or os.path.isdir(path)
        folder = path if is_folder else os.path.dirname(path)
        if folder not in self._names:
            self._names[folder] = self._names_of(folder)
        return self._names[folder]

    def _names_of(self, folder: str) -> list[str]:
        checkout = repository.find(folder, self._home)
        if checkout is None:
            # Much that only looks like a path, such as `/api/users`, is not worth keeping.
            top = os.sep.join(folder.split(os.sep)[:2])
            return [folder] if os.path.isdir(top) and not os.path.exists(folder) else []

        if checkout.is_git and checkout.root not in self._names:
            remotes = (self._tracker.find(checkout.root) or checkout).remotes
            self._names[checkout.root] = [checkout.root, *remotes.addresses, *remotes.spellings]
        return self._names.get(checkout.root, [checkout.root])

    def _is_name_of(self, key: str, project: str) -> bool:
        names = [self._registry.current_key(project), self._registry.upstream_of(project)]
        return self._registry.current_key(key) in names

    def _look(self, folder: str, *, is_start: bool) -> tuple[str, Checkout | None] | None:
        """Return None for an unknown folder, and an empty key for one that can be no project."""
        if not os.path.isabs(folder):
            return None

        exists = os.path.isdir(folder)
        if not exists and (former := self._tracker.last_seen_at(folder)):
            return former, None

        checkout = repository.find(folder, self._home)
        # The plain folder that a conversation starts in belongs to the owner of what it holds.
        if checkout and (checkout.is_git or is_start):
            checkout = self._tracker.find(checkout.root)
            if checkout and (checkout.is_git or checkout.nested):
                return self._tracker.observe(checkout), checkout
        if checkout:
            return checkout.root, None
        return ("", None) if exists else None

    def _others_at(self, path: str, project: str) -> list[str]:
        known = self._registry.projects.items()
        return [key for key, other in known if key != project and path in other["paths"]]
