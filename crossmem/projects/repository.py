"""Finding the repository around a folder, without starting `git`."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple


class Remotes(NamedTuple):
    origin: str | None = None  # a key, or the path that it was cloned from
    upstream: str | None = None
    spellings: Sequence[str] = ()  # of the origin, before and after aliases are replaced
    addresses: Sequence[str] = ()  # of every remote
    forges: Sequence[str] = ()  # hosts whose URLs showed that they hold owners
    inputs: Sequence[str] = ()  # the files that all this was read from, the repository's first
    stamp: int = 0  # of those files
    unknown: bool = False  # git gave no answer


class Checkout(NamedTuple):
    root: str
    main: str  # for a linked worktree, the main checkout
    git_folder: str = ""
    marks: tuple[str, ...] = ()  # equal only for one `.git` folder, wherever it is moved
    history: str | None = None  # equal also for a copy of it
    born_ns: int = 0
    remotes: Remotes = Remotes()  # `Tracker.find` fills them in

    @property
    def is_git(self) -> bool:
        return bool(self.git_folder)


def find(folder: str, home: str) -> Checkout | None:
    """The repository around `folder`, or else the folder itself. Home and `/` are no projects."""
    start = current = os.path.realpath(folder)
    while current != home and current != os.path.dirname(current):
        if git_folder := _git_folder(current):
            return _read(current, git_folder)
        if _is_bare(current):
            return _read(current, current)
        current = os.path.dirname(current)
    return Checkout(start, start) if start != current and os.path.isdir(start) else None


def folders_down_to(folder: str, checkout: Checkout | None) -> list[str]:
    """The checkout's root, and each folder from there to `folder` if that is inside it."""
    if checkout is None:
        return []
    folder, below = os.path.realpath(folder), []
    while folder.startswith(checkout.root + os.sep):
        below.append(folder)
        folder = os.path.dirname(folder)
    return [checkout.root, *reversed(below)]


def is_in_submodule_store(path: str) -> bool:
    above, found, _ = path.replace(os.sep, "/").rpartition("/modules/")
    return bool(found) and "/.git/" in f"{above}/"


def _is_bare(folder: str) -> bool:
    """A bare clone's or a submodule's repository. Claude Code files their notes under it."""
    names = (os.path.join(folder, name) for name in ("objects", "refs", "HEAD"))
    return os.path.basename(folder) != ".git" and all(map(os.path.exists, names))


@cache
def user_configs(home: str) -> list[str]:
    """The files that can change what any repository's remotes mean."""
    return [
        os.path.join(home, *name)
        for name in ([".gitconfig"], [".config", "git", "config"], [".ssh", "config"])
    ]


def file_stamp(path: str) -> int:
    with suppress(OSError):
        status = os.stat(path)
        return hash((status.st_ino, status.st_size, status.st_mtime_ns))
    return 0


def stamp(inputs: Iterable[str], home: str, stamp_of: Callable[[str], int] = file_stamp) -> int:
    return hash(tuple(map(stamp_of, (*inputs, *user_configs(home)))))


def _text(path: str, limit: int = 200_000) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(limit))
    return ""


def _own_git_folder(folder: str) -> str:
    path = os.path.join(folder, ".git")
    if os.path.isfile(path):
        return os.path.join(folder, _text(path).removeprefix("gitdir:").strip())
    return path


def _git_folder(folder: str) -> str | None:
    """The one that all worktrees share."""
    path = _own_git_folder(folder)
    if not os.path.isfile(os.path.join(path, "HEAD")):
        return None
    return os.path.normpath(os.path.join(path, _text(os.path.join(path, "commondir")).strip()))


def _read(root: str, git_folder: str) -> Checkout:
    main = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else root
    # Git makes these once and seldom touches them. An inode alone is soon reused.
    statuses = []
    for name in ("description", "objects/info", "refs"):
        with suppress(OSError):
            statuses.append(os.stat(os.path.join(git_folder, name)))
    first_move = _text(os.path.join(git_folder, "logs", "HEAD"), 400).partition("\n")[0]
    return Checkout(
        root,
        main,
        git_folder,
        tuple(f"{status.st_ino:x}.{status.st_mtime_ns:x}" for status in statuses),
        f"{zlib.crc32(os.fsencode(first_move)):x}" if first_move else None,
        min((status.st_mtime_ns for status in statuses), default=0),
    )
