"""Telling which checkout of the caller's project a recorded folder is, or was."""

import os
from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.hosts.transcript_reader import entries
from crossmem.projects import repository
from crossmem.projects.addresses import normalise_remote
from crossmem.projects.repository import Checkout
from crossmem.system.files import is_inside


class Checkouts:
    """It only picks conversations out. Whether one may be shown is decided when it is read."""

    def __init__(self, caller: Caller, checkout: Checkout) -> None:
        self._caller = caller
        self._checkout = checkout
        project = caller.project
        known = [*caller.projects.paths(project), *caller.projects.linked_folders(project)]

        self.here = checkout.root
        self.folders = {checkout.root, checkout.main, *_worktrees(checkout), *known}

    def root_of(self, folder: str) -> str | None:
        """Return the checkout that holds a folder. It may be gone, or on another machine."""
        holders = [root for root in self.folders if is_inside(folder, root)]
        if "\0" in folder or not os.path.isabs(folder):
            return max(holders, key=len, default=None)

        found = repository.find(folder, self._caller.machine.home)
        if found is None or not (found.is_git or os.path.isdir(folder)):
            return max(holders, key=len, default=None)
        return found.root if self._is_ours(found) else None

    def has_remote(self, remote: str) -> bool:
        key = normalise_remote(remote)
        return key is not None and self._caller.projects.current_key(key) == self._caller.project

    def _is_ours(self, found: Checkout) -> bool:
        is_worktree = found.is_git and found.git_folder == self._checkout.git_folder
        if found.root == self.here or is_worktree:
            return True
        if found.root not in self.folders:
            return False
        return self._caller.projects.record(found.root) == self._caller.project


def _worktrees(checkout: Checkout) -> list[str]:
    """Git keeps the path of each linked worktree's `.git` file."""
    if not checkout.is_git:
        return []

    roots = []
    for folder in entries(os.path.join(checkout.git_folder, "worktrees")):
        with suppress(OSError), open(os.path.join(folder, "gitdir"), "rb") as file:
            path = os.path.join(folder, os.fsdecode(file.read().strip()))
            roots.append(os.path.dirname(os.path.normpath(path)))
    return roots
