"""What an ingester provides, and the types that it deals in."""

from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from crossmem.system.machine import Machine

FolderScope = Literal["project", "everywhere", "unplaced"]
MARKDOWN = (".md", ".markdown", ".mdc")


class Folder(NamedTuple):
    """Files that belong together, and where they belong."""

    path: str
    scope: FolderScope = "unplaced"
    # For the scope "project": `project` is a path or a remote, or `locate` is given the known
    # checkouts and returns the paths that the notes may have been written in. With neither, each
    # record says where it was written.
    project: str | None = None
    locate: Callable[[Collection[str]], Iterable[str]] | None = None
    # The files and subfolders to read, such as "NOTES.md" and "rules/". By default, all are read.
    only: tuple[str, ...] | None = None
    suffixes: tuple[str, ...] = MARKDOWN  # The endings of the files to read in subfolders.
    confined: bool = False  # If other people wrote it, no symlink that leaves it is followed.
    label: str = ""  # What `-p` finds the notes by while they are unplaced.
    # For the scope "everywhere": what moves to a project that a record names, if anything does.
    moved_by_name: Literal["nothing", "record", "file"] = "nothing"


class File(NamedTuple):
    path: str
    name: str  # Its path inside its folder, with forward slashes.
    text: str


class Record(NamedTuple):
    """One memory, as found in a file."""

    title: str
    text: str
    section: str = ""
    summary: str = ""
    line: int = 0  # The line where it ends. 0 means the whole file, which keeps its id when edited.
    updated: float | None = None  # By default, it is the file's time.
    identity: str = ""  # The part that makes two memories the same. By default, it is the text.
    keywords: str = ""  # They are searched, but never shown.
    points_to: str = ""  # The file that it only summarises, and gives way to.
    # In a file for many projects: the name of the record's block, and the folder that it is about.
    written_in: tuple[str, str] | None = None
    details: Mapping[str, str] = MappingProxyType({})
    is_piece: bool = False  # Whether it is part of a section that was too long for one record.
    # In a file for many projects: whether it applies everywhere, unless it names a project.
    is_global: bool = False


class Annotation(NamedTuple):
    """Something that a file says which is not a memory."""

    # An "import" is another file to read, a "trait" is a tool or a dependency, and "listed" is a
    # file that an index names.
    kind: Literal["import", "trait", "listed"]
    value: str


Item = Record | Annotation


class Ingester(Protocol):
    @property
    def name(self) -> str:
        """The `source` of its memories."""

    def roots(self, machine: Machine) -> Iterable[str]:
        """Return the places to look in, whether or not they exist."""

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        """Return the folders under a root.

        This runs on every refresh, so it should only list. An OSError leaves the index as it is.
        """

    def read(self, file: File) -> Iterable[Item]:
        """Return what a file holds. This runs only for a file that has changed."""
