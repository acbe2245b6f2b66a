"""Finding the instruction files in a checkout's subfolders, which is too slow to do each time."""

import os
from contextlib import suppress
from typing import Any

from crossmem.model import INSTRUCTION_FILES, subfolder_of
from crossmem.projects import repository
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.machine import Machine

_MOST_FILES = 200


def known(machine: Machine) -> dict[str, list[str]]:
    """Return, for each checkout, the names of the files that were found so far."""
    return {root: found["names"] for root, found in machine.bookkeeping.all("subfolders").items()}


def look(machine: Machine, checkout: Checkout, cwd: str, *, everywhere: bool) -> bool:
    """Look from `cwd` upwards and, if asked, in the whole checkout.

    Return whether the known files have changed.
    """
    earlier = machine.bookkeeping.all("subfolders").get(checkout.root, {"stamp": 0, "names": []})
    stamp = earlier["stamp"]
    names = set(earlier["names"])

    if everywhere and checkout.is_git:
        stamp = _stamp(checkout)
        if stamp != earlier["stamp"]:
            names = {name for name in names if os.path.isfile(f"{checkout.root}/{name}")}
            names.update(_listed_by_git(checkout, machine))

    for folder in repository.folders_down_to(cwd, checkout)[1:]:
        found = _files_in(folder, checkout)
        has_new = any(subfolder_of(name) for name in found - names)
        if has_new and not _is_ignored(folder, checkout, machine):
            names |= found

    names = set(filter(subfolder_of, names))
    if stamp == earlier["stamp"] and names == set(earlier["names"]):
        return False

    def merged(current: Any) -> dict[str, Any]:
        """A parallel hook may have found others meanwhile."""
        others = set(current["names"]).difference(earlier["names"]) if current else ()
        return {"stamp": stamp, "names": sorted(names.union(others))}

    machine.bookkeeping.update("subfolders", checkout.root, merged)
    return names != set(earlier["names"])


def _listed_by_git(checkout: Checkout, machine: Machine) -> list[str]:
    """Return the instruction files in all subfolders. Of too many, the shortest paths stay."""
    from crossmem.projects import worktree

    listed = worktree.files_called(INSTRUCTION_FILES, checkout.root, machine)
    return sorted(filter(subfolder_of, listed), key=len)[:_MOST_FILES]


def _files_in(folder: str, checkout: Checkout) -> set[str]:
    """Return the instruction files in one subfolder, named from the checkout's root."""
    relative = folder.removeprefix(checkout.root + os.sep).replace(os.sep, "/")
    present = [name for name in INSTRUCTION_FILES if os.path.isfile(f"{folder}/{name}")]
    return {f"{relative}/{name}" for name in present}


def _is_ignored(folder: str, checkout: Checkout, machine: Machine) -> bool:
    """Whether Git ignores a folder that the user does not work in.

    The files in such a folder were downloaded or built, so they are not the project's.
    """
    from crossmem.projects import worktree

    if not checkout.is_git or files.is_inside(os.path.realpath(machine.cwd), folder):
        return False
    return worktree.is_ignored(folder, checkout.root, machine)


def _stamp(checkout: Checkout) -> int:
    """Return a number that changes with Git's index, and with the files in each top folder."""
    paths = [os.path.join(checkout.git_folder, "index"), checkout.root]
    with suppress(OSError), os.scandir(checkout.root) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
        paths += sorted(entry.path for entry in visible if entry.is_dir())
    return hash(tuple(map(repository.file_stamp, paths)))
