"""Every file in `~/.crossmem`. Purge, `doctor` and the privacy page follow this table."""

import os
from typing import Literal, NamedTuple

from crossmem.system.shapes import NULL, Shape

# How a purge takes a note's text out of a file.
Erasure = Literal["deletes the note", "blanks its source", "scrubs it", "deletes it", "leaves it"]


class StateFile(NamedTuple):
    pattern: str  # `*` stands for a name
    holds: str
    safe_to_delete: str = "yes"
    erasure: Erasure | None = None  # None if it cannot hold a note's text
    shape: Shape = dict  # of a JSON file

    def path(self, root: str, name: str = "") -> str:
        return os.path.normpath(os.path.join(root, self.pattern.replace("*", name)))

    def found(self, root: str) -> list[str]:
        return _glob(root, self.pattern)

    def half_written(self, root: str) -> list[str]:
        """The temporary files that a process leaves if it is killed in `files.replace`."""
        folder, name = os.path.split(self.pattern)
        return _glob(root, f"{folder}/**/.*.tmp" if folder else f".{name}.*.tmp")


def _glob(root: str, pattern: str) -> list[str]:
    import glob

    return [os.path.join(root, name) for name in glob.glob(pattern, root_dir=root, recursive=True)]


_INSTALLED = "after `setup --uninstall`"
_TEXTS: Shape = {"*": str}
_STORE: Shape = {"path": str, "team": bool, "matches": [str]}
_HOST: Shape = {"parts": [str], "profiles": [_TEXTS], "files": [[str, str]], "declined?": [str]}
_NAMES: Shape = [str]
_FOLDER: Shape = [str, str, (str, NULL), NULL, (_NAMES, NULL), _NAMES, bool, str, str]

STORES = StateFile("stores/*", "what you saved and forgot", "no", "deletes the note")
CONFIG = StateFile("config.toml", "your settings", "no")
STORE_LIST = StateFile("stores.json", "the list of stores", "no", shape={"*": _STORE})
PROJECTS = StateFile("projects.json", "the project of each folder and Codex task group", "no")
BACKUPS = StateFile("backups/*", "hosts' files as they were", _INSTALLED, "blanks its source")
INSTALLED = StateFile(
    "installed.json", "what `setup` put in each host", _INSTALLED, shape={"*": _HOST}
)
ENVIRONMENT = StateFile(
    "environment.json", "the variables that move hosts' files", _INSTALLED, shape=_TEXTS
)
SYNCED = StateFile(
    "synced.json",
    "ids and hashes of what `sync` wrote to each file",
    _INSTALLED,
    shape={"*": _TEXTS},
)
MACHINE = StateFile(
    "machine.json", "a random name for what it puts in stores", "no", shape={"name": str}
)
KEPT = StateFile("kept.json", "hashes of the review findings that you kept")
SEMANTIC = StateFile("semantic.json", "whether search by meaning is on")
INDEX = StateFile("index.db*", "the search index", erasure="scrubs it")
VECTORS = StateFile("vectors.db*", "embeddings", erasure="scrubs it")
HISTORY = StateFile(
    "history.json",
    "whether history is on, and the ids of the conversations that you forgot",
    "no",
    shape={"on?": bool, "forgotten?": [str]},
)
HISTORY_INDEX = StateFile("history.db*", "the words of past conversations", erasure="leaves it")
DAMAGED = StateFile("*.db.damaged", "a damaged database, set aside", erasure="deletes it")
GRAPH = StateFile("graph.html", "the page that `graph` wrote", erasure="deletes it")
SCRATCH = StateFile(".import-*", "a copy of a database while it is imported", erasure="deletes it")
CONVERSATIONS = StateFile(
    "cache/conversations/*", "for 30 days, the ids that each conversation was given"
)
STALE = StateFile("cache/stale.json", "ids and hashes of the notes that `review` found stale")
PURGES = StateFile(
    "cache/purges.json", "ids and hashes of what has been erased", shape={"done": [str]}
)
SUBFOLDERS = StateFile(
    "cache/subfolders.json",
    "the names of instruction files in subfolders",
    shape={"*": {"stamp": int, "names": [str]}},
)
PARSED_CONFIG = StateFile("cache/config.json", "your settings, parsed")
PLUGINS = StateFile(
    "cache/plugins.json",
    "plug-ins and their folders",
    shape={"targets": _TEXTS, "folders": {"*": [_FOLDER]}},
)
LAST_HOOK = StateFile(
    "cache/fired-*.json",
    "when a host's hook last ran, and its error",
    shape={"time": float, "problem": (str, NULL)},
)
LAST_SYNC = StateFile(
    "cache/sync-*.json", "the error of a store's last sync", shape={"error": (str, NULL)}
)
LOCKS = StateFile("locks/*", "nothing")
ERRORS = StateFile("errors.log", "tracebacks, without their messages")
LEGACY = StateFile("crossmem.db*", "the PyPI package's memories", "not ours", "leaves it")

FILES = [value for value in globals().values() if isinstance(value, StateFile)]
