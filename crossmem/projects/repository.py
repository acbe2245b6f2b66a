"""Finding the repository around a folder, without starting `git`."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from crossmem.model import DEPENDENCY_FOLDERS

# Git makes these once and seldom touches them, so they tell one `.git` folder from another.
_LASTING_FILES = ("description", "objects/info", "refs")
_OTHER_SYSTEMS = (".hg", ".svn", ".jj")
# A hook that runs in a plain folder looks through it, so the search is kept short.
_NESTED_DEPTH = 3
_MOST_FOLDERS_PER_LEVEL = 100
_FILE_BYTES = 200_000
_REFLOG_LINE_BYTES = 400


class Remotes(NamedTuple):
    origin: str | None = None  # A key, or the path that it was cloned from.
    upstream: str | None = None
    spellings: Sequence[str] = ()  # The origin, before and after aliases are replaced.
    addresses: Sequence[str] = ()  # The address of every remote.
    forges: Sequence[str] = ()  # The hosts whose URLs showed that they hold owners.
    inputs: Sequence[str] = ()  # The files that all this was read from, the repository's first.
    stamp: int = 0  # It changes when one of those files does.
    unknown: bool = False  # Whether git gave no answer.


class Checkout(NamedTuple):
    root: str
    main: str  # For a linked worktree, the main checkout. Otherwise it is the root.
    git_folder: str = ""
    marks: tuple[str, ...] = ()  # These are equal only for one `.git` folder, wherever it is moved.
    history: str | None = None  # This is equal for a copy of that folder too.
    born_ns: int = 0
    # `Tracker.find` fills these two in.
    remotes: Remotes = Remotes()
    nested: tuple[tuple[str, Remotes], ...] = ()  # For a plain folder, the repositories in it.

    @property
    def is_git(self) -> bool:
        return bool(self.git_folder)


def find(folder: str, home: str) -> Checkout | None:
    """Return the repository around `folder`, or else the folder itself.

    The home folder and `/` are not projects.
    """
    start = os.path.realpath(folder)
    current = start
    while current != home and current != os.path.dirname(current):
        if git_folder := _shared_git_folder(current):
            return _read(current, git_folder)
        if _is_bare(current):
            return _read(current, current)
        current = os.path.dirname(current)

    if start == current or not os.path.isdir(start):
        return None
    return Checkout(start, start)


def nested_in(folder: str) -> list[Checkout]:
    """Return the repositories a few levels below a folder, also those of Mercurial and the like."""
    found = []
    level = _subfolders(folder)
    for _ in range(_NESTED_DEPTH):
        next_level: list[str] = []
        for path in level:
            if git_folder := _shared_git_folder(path):
                found.append(_read(path, git_folder))
            elif any(os.path.exists(os.path.join(path, name)) for name in _OTHER_SYSTEMS):
                found.append(Checkout(path, path))
            elif len(next_level) < _MOST_FOLDERS_PER_LEVEL:
                next_level += _subfolders(path)
        level = next_level[:_MOST_FOLDERS_PER_LEVEL]
    return found


def _subfolders(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        shown = (entry for entry in entries if not entry.name.startswith("."))
        return sorted(e.path for e in shown if e.is_dir() and e.name not in DEPENDENCY_FOLDERS)
    return []


def folders_down_to(folder: str, checkout: Checkout | None) -> list[str]:
    """Return the checkout's root, and each folder from there to `folder` if that is inside."""
    if checkout is None:
        return []

    folder = os.path.realpath(folder)
    below = []
    while folder.startswith(checkout.root + os.sep):
        below.append(folder)
        folder = os.path.dirname(folder)
    return [checkout.root, *reversed(below)]


def is_in_submodule_store(path: str) -> bool:
    """Whether a path is in `.git/modules`, where Git keeps the repositories of submodules."""
    above, found, _ = path.replace(os.sep, "/").rpartition("/modules/")
    return bool(found) and "/.git/" in f"{above}/"


def _is_bare(folder: str) -> bool:
    """Whether a folder is the repository of a bare clone or of a submodule.

    Such a folder counts as a checkout, because a host may file a project's notes under it.
    """
    if os.path.basename(folder) == ".git":
        return False
    return all(os.path.exists(os.path.join(folder, name)) for name in ("objects", "refs", "HEAD"))


@cache
def user_configs(home: str) -> list[str]:
    """Return the files that can change what any repository's remotes mean."""
    return [
        os.path.join(home, ".gitconfig"),
        os.path.join(home, ".config", "git", "config"),
        os.path.join(home, ".ssh", "config"),
    ]


def file_stamp(path: str) -> int:
    """Return a number that changes when a file does, or 0 if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def stamp(inputs: Iterable[str], home: str) -> int:
    """Return a number that changes with these files and with the `user_configs`."""
    return stamper(home)(inputs)


def stamper(home: str) -> Callable[[Iterable[str]], int]:
    """Return `stamp` for many checkouts, which share most of their config files."""
    shared = tuple(map(file_stamp, user_configs(home)))
    stamp_of = cache(file_stamp)
    return lambda inputs: hash((*map(stamp_of, inputs), *shared))


def _text(path: str, limit: int = _FILE_BYTES) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(limit))
    return ""


def _shared_git_folder(folder: str) -> str | None:
    """Return the Git folder that all worktrees share, if `folder` is the root of one."""
    path = os.path.join(folder, ".git")
    if os.path.isfile(path):  # In a linked worktree or a submodule, it names the real folder.
        path = os.path.join(folder, _text(path).removeprefix("gitdir:").strip())
    if not os.path.isfile(os.path.join(path, "HEAD")):
        return None

    common = _text(os.path.join(path, "commondir")).strip()
    return os.path.normpath(os.path.join(path, common))


def _read(root: str, git_folder: str) -> Checkout:
    main = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else root

    statuses = []
    for name in _LASTING_FILES:
        with suppress(OSError):
            statuses.append(os.stat(os.path.join(git_folder, name)))
    # An inode alone is soon reused.
    marks = tuple(f"{status.st_ino:x}.{status.st_mtime_ns:x}" for status in statuses)
    born_ns = min((status.st_mtime_ns for status in statuses), default=0)

    return Checkout(root, main, git_folder, marks, _history(git_folder), born_ns)


def _history(git_folder: str) -> str | None:
    """Return a hash of the first line in the reflog, which a copy of the repository shares."""
    reflog = _text(os.path.join(git_folder, "logs", "HEAD"), _REFLOG_LINE_BYTES)
    first_line = reflog.partition("\n")[0]
    if not first_line:
        return None
    return f"{zlib.crc32(os.fsencode(first_line)):x}"
