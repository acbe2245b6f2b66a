"""Every file in `~/.crossmem`. Purge, `doctor` and the privacy page follow this table."""

import os
from typing import Literal, NamedTuple

from crossmem.system import programs

# How a purge takes a note's text out of a file.
Erasure = Literal[
    "deletes the note", "blanks a backup that has the note", "scrubs it", "deletes it", "leaves it"
]


class StateFile(NamedTuple):
    pattern: str  # `*` stands for a name
    holds: str
    safe_to_delete: str = "yes"
    erasure: Erasure | None = None  # None if it cannot hold a note's text

    def path(self, root: str, name: str = "") -> str:
        return os.path.normpath(os.path.join(root, self.pattern.replace("*", name)))

    def found(self, root: str) -> list[str]:
        return _glob(root, self.pattern)

    def half_written(self, root: str) -> list[str]:
        """Return the temporary files that a process leaves if it is killed in `files.replace`."""
        folder, name = os.path.split(self.pattern)
        if folder:
            return _glob(root, f"{folder}/**/.*.tmp")
        return _glob(root, f".{name}.*.tmp")


def _glob(root: str, pattern: str) -> list[str]:
    import glob

    return [os.path.join(root, name) for name in glob.glob(pattern, root_dir=root, recursive=True)]


STORES = StateFile("stores/*", "what you saved and forgot", "no", "deletes the note")
VERSIONS = StateFile("versions/*", "the texts that `update` replaced", "yes", "deletes the note")
CARDS = StateFile(
    "cards/*", "the cards of notes that are not in your stores", "no", "deletes the note"
)
CONFIG = StateFile("config.toml", "your settings", "no")
BOOKKEEPING = StateFile(
    "state.db*", "your stores and projects, what `setup` installed, and ids for `log`", "no"
)
BACKUPS = StateFile(
    "backups/*",
    "hosts' files as they were",
    "after `setup --uninstall`",
    "blanks a backup that has the note",
)
EARLIER_STATE = StateFile(
    "*.json", "state left by an older crossmem", "once no tool runs that version"
)
INDEX = StateFile("index.db*", "the search index", erasure="scrubs it")
VECTORS = StateFile("vectors.db*", "embeddings", erasure="scrubs it")
HISTORY_INDEX = StateFile("history.db*", "the words of past conversations", erasure="scrubs it")
CONVERSATIONS = StateFile(
    "conversations/*", "conversations that are kept after your tools delete them", "no", "scrubs it"
)
DAMAGED = StateFile("*.db.damaged", "a damaged index, set aside", erasure="deletes it")
GRAPH = StateFile("graph.html", "the page that `graph` wrote", erasure="deletes it")
SCRATCH = StateFile(".import-*", "a copy of a database while it is imported", erasure="deletes it")
INSTALLATION = StateFile(
    "installation", "an empty file, by which crossmem notices that it is on a new machine", "no"
)
PROGRAMS = StateFile(
    programs.FILE_NAME,
    "the names of the programs that cards mention",
    "yes, if you delete `index.db` too",
)
SOCKETS = StateFile("sockets/*", "the socket through which hooks reach a running server")
LOCKS = StateFile("locks/*", "empty lock files")
ERRORS = StateFile("errors.log", "tracebacks, without their messages")
NAMESAKE = StateFile("crossmem.db*", "the PyPI package's memories", "not ours", "leaves it")

FILES = [value for value in globals().values() if isinstance(value, StateFile)]
