"""Listing a folder's files, each with a stamp that changes when the file does."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter

from crossmem.ingesters.protocol import MARKDOWN, Folder
from crossmem.system.files import is_inside

UNREADABLE = 0
Listing = dict[str, int]  # an unreadable subfolder is listed as "name/"

_MISSING = (FileNotFoundError, NotADirectoryError)
# The change time gives away a rewrite that kept the size and set the old time again.
_marks = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


def subfolders(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return sorted(entry.path for entry in entries if entry.is_symlink() or entry.is_dir())
    except _MISSING:
        return []


def list_files(folder: Folder, imported: Iterable[str] = ()) -> Listing:
    """Raises OSError if the folder exists but cannot be read."""
    lister = _Lister(folder)
    try:
        if folder.only is None:
            lister.walk(folder.path, "")
        else:
            lister.pick(folder.only)
    except _MISSING:
        return {}
    # Only the user's own global instruction files may import from anywhere.
    is_global = folder.scope == "everywhere" and folder.only is not None
    for name in imported:
        lister.add(name, confined=not is_global)
    return lister.listing


@contextmanager
def _opened(path: str) -> Iterator[int | str]:
    """Through a descriptor, the system need not walk the whole path again for each file."""
    if os.scandir not in os.supports_fd:
        yield path
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class _Lister:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._walked: set[str] = set()
        self.listing: Listing = {}

    def walk(self, path: str, prefix: str) -> None:
        suffixes = self._folder.suffixes
        with _opened(path) as folder, os.scandir(folder) as entries:
            notes = []
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    continue
                if entry.is_file(follow_symlinks=False):
                    if name.endswith(suffixes) or name.lower().endswith(suffixes):
                        notes.append(entry)
                elif entry.is_symlink() and name.lower().endswith(suffixes):
                    self.add(prefix + name)
                elif name not in _SKIPPED_FOLDERS:
                    self._descend(f"{prefix}{name}/")
            self._stamp(notes, prefix)

    def _stamp(self, notes: list[os.DirEntry[str]], prefix: str) -> None:
        """System calls in a row, with no Python between them, are much quicker."""
        names = [prefix + entry.name for entry in notes]
        try:
            statuses = list(map(os.DirEntry.stat, notes))
        except OSError:
            for name in names:
                self.add(name)
        else:
            self.listing.update(zip(names, map(hash, map(_marks, statuses)), strict=True))

    def pick(self, wanted: tuple[str, ...]) -> None:
        present = {name.lower(): name for name in sorted(os.listdir(self._folder.path))[::-1]}
        for name in wanted:
            first, slash, rest = name.partition("/")
            if actual := present.get(first.lower()):
                if name.endswith("/"):
                    self._descend(actual + slash + rest)
                else:
                    self.add(actual + slash + rest)

    def add(self, name: str, *, confined: bool = False) -> None:
        path = os.path.join(self._folder.path, name)
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) or "/" in name:
                name, status = self._through_links(name, confined), os.stat(path)
        except PermissionError:
            self.listing[name] = UNREADABLE
        except OSError:
            return  # gone, dangling, or a loop of links
        else:
            if name and stat.S_ISREG(status.st_mode):
                self.listing[name] = hash(_marks(status))

    def _descend(self, prefix: str) -> None:
        path = os.path.join(self._folder.path, prefix)
        if not os.path.isdir(path):
            return
        real, root = os.path.realpath(path), os.path.realpath(self._folder.path)
        is_loop = is_inside(root, real) or real in self._walked
        if is_loop or (self._is_confined() and not is_inside(real, root)):
            return
        self._walked.add(real)
        try:
            self.walk(path, prefix)
        except _MISSING:
            return
        except OSError:
            self.listing[prefix] = UNREADABLE

    def _through_links(self, name: str, confined: bool) -> str:
        """The name to index a file under, so that it is indexed once; empty to leave it out."""
        root = os.path.realpath(self._folder.path)
        real = os.path.realpath(os.path.join(root, name))
        if not is_inside(real, root):
            return "" if confined or self._is_confined() else name
        target = os.path.relpath(real, root).replace(os.sep, "/")
        # A link must not pass off `.env` or `.git/config` as a document.
        is_document = target.lower().endswith((*MARKDOWN, ".txt")) and ".git/" not in target
        return target if is_document or target == name else ""

    def _is_confined(self) -> bool:
        # People link a host's memory folder into a repository, where others can commit links.
        is_linked_project = self._folder.scope == "project" and os.path.islink(self._folder.path)
        return self._folder.confined or is_linked_project
