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
    # The files and subfolders to read, such as "NOTES.md" and "rules/"; by default, all.
    only: tuple[str, ...] | None = None
    suffixes: tuple[str, ...] = MARKDOWN  # of the files to read in subfolders
    confined: bool = False  # other people wrote it: follow no symlink that leaves it
    label: str = ""  # what `-p` finds the notes by while they are unplaced
    # For the scope "everywhere": what moves to a project if it names one, a record or its file.
    moved_by_name: Literal["nothing", "record", "file"] = "nothing"


class File(NamedTuple):
    path: str
    name: str  # relative to its folder, with forward slashes
    text: str


class Record(NamedTuple):
    """One memory, as found in a file."""

    title: str
    text: str
    section: str = ""
    summary: str = ""
    line: int = 0  # where it ends; 0 means the whole file, which keeps its id when edited
    updated: float | None = None  # by default, the file's time
    identity: str = ""  # the part that makes two memories the same; by default, the text
    keywords: str = ""  # searched, never shown
    points_to: str = ""  # the file that it only summarises, and gives way to
    written_in: tuple[str, str] | None = None  # in a file for many projects: a block, and its path
    details: Mapping[str, str] = MappingProxyType({})
    is_piece: bool = False  # of a section that was too long for one record
    is_global: bool = (
        False  # in a file for many projects: for everywhere, unless it names a project
    )


class Annotation(NamedTuple):
    """What a file says that is no memory."""

    # Another file to read; a tool or dependency; a file that an index names.
    kind: Literal["import", "trait", "listed"]
    value: str


Item = Record | Annotation


class Ingester(Protocol):
    @property
    def name(self) -> str:
        """The `source` of its memories."""

    def roots(self, machine: Machine) -> Iterable[str]:
        """The places to look in, whether or not they exist."""

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        """Runs on every refresh, so it should only list. OSError leaves the index as it is."""

    def read(self, file: File) -> Iterable[Item]:
        """Runs only for a file that has changed."""
