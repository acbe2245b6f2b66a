"""Which project a folder was at an earlier time, as when a conversation worked in it."""

import os
from collections.abc import Callable

from crossmem.projects import repository
from crossmem.projects.addresses import normalise_remote
from crossmem.projects.registry import Registry
from crossmem.projects.repository import Checkout
from crossmem.projects.tracking import Tracker

# Given a checkout's project and the one that it used to be, returns those that count.
Owners = Callable[[str, str | None], list[str]]


class PastFolders:
    def __init__(self, registry: Registry, tracker: Tracker, home: str, owners: Owners) -> None:
        self._registry = registry
        self._tracker = tracker
        self._home = home
        self._owners = owners
        self._found: dict[str, tuple[str, Checkout | None] | None] = {}

    def projects_at(self, folder: str, time_ns: int, remote: str = "") -> list[str]:
        """Return the projects that work in a folder may have been for.

        A folder that is gone and was never seen stands for itself, unless its `remote` is known.
        """
        if folder not in self._found:
            self._found[folder] = self._look(folder)
        found = self._found[folder]
        if found is None:
            key = normalise_remote(remote)
            return [self._registry.introduce(key) if key else folder]

        project, checkout = found
        if checkout is None:
            return [project] if project else []

        if checkout.born_ns > time_ns and (earlier := self._others_at(checkout.root, project)):
            return earlier
        return self._owners(project, self._registry.checkouts[checkout.root].get("previous"))

    def _look(self, folder: str) -> tuple[str, Checkout | None] | None:
        """Return None for an unknown folder, and an empty key for one that can be no project."""
        if not os.path.isabs(folder):
            return None

        exists = os.path.isdir(folder)
        if not exists and (former := self._tracker.last_seen_at(folder)):
            return former, None

        checkout = repository.find(folder, self._home)
        if checkout and checkout.is_git:
            checkout = self._tracker.find(checkout.root)
            if checkout:
                return self._tracker.observe(checkout), checkout
        if checkout:
            return checkout.root, None
        return ("", None) if exists else None

    def _others_at(self, path: str, project: str) -> list[str]:
        known = self._registry.projects.items()
        return [key for key, other in known if key != project and path in other["paths"]]
