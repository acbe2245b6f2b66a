"""Listing a folder's files, each with a stamp that changes when the file does."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter

from crossmem.ingesters.protocol import MARKDOWN, Folder
from crossmem.model import INSTRUCTION_FILES, subfolder_of
from crossmem.system.files import is_inside

UNREADABLE = 0
# Each file's name and its stamp. An unreadable subfolder is listed as "name/".
Listing = dict[str, int]

_MISSING = (FileNotFoundError, NotADirectoryError)
# The change time reveals a rewrite that kept the size and restored the modification time.
_stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


def subfolders(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return sorted(entry.path for entry in entries if entry.is_symlink() or entry.is_dir())
    except _MISSING:
        return []


def list_files(folder: Folder, imported: Iterable[str] = ()) -> Listing:
    """List a folder's files, and the `imported` files that they refer to.

    Raise OSError if the folder exists but cannot be read.
    """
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
    """Yield a descriptor for a folder, or its path where `os.scandir` takes no descriptor.

    With a descriptor, the system does not have to resolve the whole path again for each file.
    """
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
        """List the files in and below `path`, with `prefix` before their names."""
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
            self._add_entries(notes, prefix)

    def _add_entries(self, notes: list[os.DirEntry[str]], prefix: str) -> None:
        names = [prefix + entry.name for entry in notes]
        try:
            # System calls in a row, with no Python code between them, are much faster.
            statuses = list(map(os.DirEntry.stat, notes))
        except OSError:
            for name in names:
                self.add(name)
        else:
            stamps = map(hash, map(_stamp_fields, statuses))
            self.listing.update(zip(names, stamps, strict=True))

    def pick(self, wanted: tuple[str, ...]) -> None:
        """List only these files and subfolders. The first part of a name may be in any case."""
        # If names differ only in case, the one that sorts first is used.
        names = sorted(os.listdir(self._folder.path), reverse=True)
        spellings = {name.lower(): name for name in names}

        for name in wanted:
            first, slash, rest = name.partition("/")
            spelling = spellings.get(first.lower())
            if spelling is None:
                continue
            if name.endswith("/"):
                self._descend(spelling + slash + rest)
            else:
                self.add(spelling + slash + rest)

    def add(self, name: str, *, confined: bool = False) -> None:
        """List one file. If `confined`, leave it out when it resolves to outside the folder."""
        path = os.path.join(self._folder.path, name)
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) or "/" in name:
                # In this order, a file that cannot be read keeps the name that it was given.
                status = os.stat(path)
                name = self._resolved_name(name, confined)
        except PermissionError:
            self.listing[name] = UNREADABLE
        except OSError:
            return  # gone, dangling, or a loop of links
        else:
            if name and stat.S_ISREG(status.st_mode):
                self.listing[name] = hash(_stamp_fields(status))

    def _descend(self, prefix: str) -> None:
        path = os.path.join(self._folder.path, prefix)
        if not os.path.isdir(path):
            return

        real = os.path.realpath(path)
        root = os.path.realpath(self._folder.path)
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

    def _resolved_name(self, name: str, confined: bool) -> str:
        """Return the name to index a file under, or "" to leave it out.

        A link gets the name of its target, so that the file is indexed only once. It keeps its own
        name if that makes it the instructions of a different folder.
        """
        root = os.path.realpath(self._folder.path)
        real = os.path.realpath(os.path.join(root, name))
        if not is_inside(real, root):
            if confined or self._is_confined():
                return ""
            return name

        target = os.path.relpath(real, root).replace(os.sep, "/")
        # A link must not pass off `.env` or `.git/config` as a document.
        is_document = target.lower().endswith((*MARKDOWN, ".txt")) and ".git/" not in target
        if not is_document and target != name:
            return ""
        if target in INSTRUCTION_FILES:
            return target  # It applies to the whole project already.
        # Instructions apply to the folder that the link is in, which only its own name tells.
        return target if subfolder_of(target) == subfolder_of(name) else name

    def _is_confined(self) -> bool:
        # People link a host's memory folder into a repository, where others can commit links.
        is_linked_project = self._folder.scope == "project" and os.path.islink(self._folder.path)
        return self._folder.confined or is_linked_project
