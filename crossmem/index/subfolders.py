"""Finding the instruction files in a checkout's subfolders, which is too slow to do each time."""

import os
from contextlib import suppress

from crossmem.model import INSTRUCTION_FILES, subfolder_of
from crossmem.projects import repository
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.machine import Machine

_MOST_FILES = 200


def known(machine: Machine) -> dict[str, list[str]]:
    """For each checkout, the names of those found so far."""
    return {root: own["names"] for root, own in machine.bookkeeping.all("subfolders").items()}


def look(machine: Machine, checkout: Checkout, cwd: str, *, everywhere: bool) -> bool:
    """Look from `cwd` upwards and, if asked, in all of it. Returns whether anything is new."""
    cache, root = machine.bookkeeping.all("subfolders"), checkout.root
    earlier = cache.get(root, {"stamp": 0, "names": []})
    stamp, names = earlier["stamp"], set(earlier["names"])
    if everywhere and checkout.is_git and stamp != (stamp := _stamp(checkout)):
        from crossmem.projects import worktree

        listed = worktree.files_called(INSTRUCTION_FILES, root, machine)
        names = {name for name in names if os.path.isfile(f"{root}/{name}")}
        names.update(sorted(filter(subfolder_of, listed), key=len)[:_MOST_FILES])
    for folder in repository.folders_down_to(cwd, checkout)[1:]:
        above = folder[len(root) + 1 :].replace(os.sep, "/")
        found = {f"{above}/{own}" for own in INSTRUCTION_FILES if os.path.isfile(f"{folder}/{own}")}
        if any(map(subfolder_of, found - names)) and not _is_ignored(folder, checkout, machine):
            names |= found
    now = {"stamp": stamp, "names": sorted(filter(subfolder_of, names))}
    if now != earlier:
        machine.bookkeeping.save("subfolders", {root: now}, required=False)
    return bool(now["names"] != earlier["names"])


def _is_ignored(folder: str, checkout: Checkout, machine: Machine) -> bool:
    """What is in an ignored folder was downloaded or built, unless the user works in it."""
    from crossmem.projects import worktree

    if not checkout.is_git or files.is_inside(os.path.realpath(machine.cwd), folder):
        return False
    return worktree.is_ignored(folder, checkout.root, machine)


def _stamp(checkout: Checkout) -> int:
    """Changes with Git's index, and when a file comes or goes in a folder at the top."""
    paths = [os.path.join(checkout.git_folder, "index"), checkout.root]
    with suppress(OSError), os.scandir(checkout.root) as entries:
        paths += sorted(e.path for e in entries if e.name[0] != "." and e.is_dir())
    return hash(tuple(map(repository.file_stamp, paths)))
