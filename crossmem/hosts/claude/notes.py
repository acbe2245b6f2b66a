"""Where Claude Code keeps its notes, and which project each folder of them belongs to."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice

from crossmem.hosts.base import read_settings
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.projects import repository
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

FOLDER_NAME_LENGTH = 200  # A longer name is cut here, and a hash of the path follows.

_LOCAL_SETTINGS = ".claude/settings.local.json"
_BASE_36_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_LARGEST_UTF16_UNIT = 0xFFFF
_MOST_TRANSCRIPTS = 8
_TRANSCRIPT_START_BYTES = 200_000
_CWD_FIELD = rb'"cwd": ?("(?:[^"\\]|\\.)*+")'  # The group is the value, as JSON.


def profile(machine: Machine) -> str:
    return machine.folder("CLAUDE_CONFIG_DIR", ".claude")


def user_settings(machine: Machine) -> str:
    return os.path.join(profile(machine), "settings.json")


class ClaudeMemory:
    name = "claude"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        for project in subfolders(os.path.join(root, "projects")):
            locate = partial(_launch_folders, project, machine.home)
            label = project.rpartition(os.sep)[2]
            yield Folder(project + os.sep + "memory", "project", locate=locate, label=label)

        yield Folder(root, "everywhere", only=("CLAUDE.md", "rules/"))

        # These two pool what was learned in every project.
        yield Folder(os.path.join(root, "agent-memory"), label="agent-memory")
        if pooled := _chosen_folder(os.path.join(root, "settings.json"), machine):
            yield Folder(pooled, label=os.path.basename(pooled))

    def read(self, file: File) -> Iterable[Item]:
        if file.name.lower() == "claude.md" or file.name.startswith("rules/"):
            return read_document(file)
        return read_notes(file)


class RelocatedMemory(ClaudeMemory):
    """The folders that projects' own settings move their notes to."""

    def __init__(self, checkouts: list[str]) -> None:
        self._checkouts = checkouts

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        checkouts_by_folder: dict[str, list[str]] = {}
        for checkout in self._checkouts:
            if folder := _relocated_folder(checkout, machine):
                checkouts_by_folder.setdefault(folder, []).append(checkout)

        for folder, checkouts in checkouts_by_folder.items():
            locate = partial(_located_at, checkouts)
            label = folder_name(checkouts[0])
            yield Folder(folder, "project", locate=locate, confined=True, label=label)


def _located_at(paths: list[str], _known: Collection[str]) -> list[str]:
    return paths


# From a project to its folder


def active_folder(machine: Machine, checkout: Checkout) -> str | None:
    """Return the folder of notes that it uses in a checkout, unless notes are switched off."""
    settings = user_settings(machine)
    if not read_settings(settings).get("autoMemoryEnabled", True):
        return None
    if machine.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1":
        return None

    return (
        _relocated_folder(checkout.root, machine)
        or _chosen_folder(settings, machine)
        or os.path.join(profile(machine), "projects", folder_name(checkout.main), "memory")
    )


def _relocated_folder(checkout: str, machine: Machine) -> str | None:
    """Return the folder of notes that a checkout's local settings choose."""
    settings = f"{checkout}/{_LOCAL_SETTINGS}"
    if not os.access(settings, os.F_OK):  # Every hook asks this of every checkout.
        return None

    with suppress(OSError):
        if folder := _chosen_folder(settings, machine):
            from crossmem.projects import worktree

            # A committed file is someone else's, and could point at another client's notes.
            if not worktree.may_be_tracked(_LOCAL_SETTINGS, checkout, machine):
                return folder
    return None


def _chosen_folder(settings: str, machine: Machine) -> str | None:
    """Return the folder of notes that a settings file names. A relative path does not count."""
    folder = read_settings(settings).get("autoMemoryDirectory")
    if isinstance(folder, str) and (folder.startswith("~") or os.path.isabs(folder)):
        return machine.expand(folder)
    return None


@lru_cache(maxsize=20_000)
def folder_name(path: str) -> str:
    """Return the name of the folder that Claude Code keeps for `path`."""
    name = _dashed(path)
    if len(name) <= FOLDER_NAME_LENGTH:
        return name
    return f"{name[:FOLDER_NAME_LENGTH]}-{_in_base_36(_path_hash(path))}"


def _dashed(text: str) -> str:
    """Replace all but ASCII letters and digits with a dash for each UTF-16 unit."""

    def dashes(character: re.Match[str]) -> str:
        return "--" if ord(character[0]) > _LARGEST_UTF16_UNIT else "-"

    return re.sub(r"[^A-Za-z0-9]", dashes, text)


def _path_hash(path: str) -> int:
    """Return the absolute value of the signed 32-bit hash that Java gives a string."""
    encoded = path.encode("utf-16", "surrogatepass")[2:]  # Without the byte order mark.
    number = 0
    for unit in memoryview(encoded).cast("H"):
        number = (number * 31 + unit) % 2**32
    return min(number, 2**32 - number)


def _in_base_36(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _BASE_36_DIGITS[digit] + digits
    return digits or "0"


# From a folder to its project


def folder_of(project: str, likely: list[str]) -> str | None:
    """Return the path that a folder under `projects` was named after.

    Several paths may give one name, so those that are `likely`, and those above them, come first.
    """
    name = os.path.basename(project)
    if not name:
        return None

    for path in likely:
        while folder_name(path) != name and path != os.path.dirname(path):
            path = os.path.dirname(path)
        if folder_name(path) == name:
            return path
    return min(_existing_paths_named(name), default=None)


def _launch_folders(project: str, home: str, known: Collection[str]) -> list[str]:
    """Return the paths that a folder under `projects` may have been named after.

    A name cannot be decoded, so each path that it might stand for is encoded and compared.
    """
    # A worktree is short-lived, so its notes belong to the repository that it was made in.
    name = os.path.basename(project).partition("--claude-worktrees-")[0]

    found = set(_existing_paths_named(name))
    found.update(path for path in known if folder_name(path) == name)
    if len(found) != 1:
        # Prefer the repository `shop-api` to the subfolder `shop/api`, unless a session ran there.
        found = {path for path in found if _is_top(path, home)} or found
        found.update(path for path in _session_folders(project) if folder_name(path) == name)
    return sorted(found)


def _is_top(path: str, home: str) -> bool:
    checkout = repository.find(path, home)
    return checkout is None or checkout.root == path


def _existing_paths_named(name: str) -> Iterator[str]:
    has_drive = name[1:3] == "--"  # `C:\code` is named `C--code`.
    if has_drive:
        return _paths_below(f"{name[0]}:{os.sep}", name[3:])
    return _paths_below(os.sep, name[1:])


def _paths_below(folder: str, name: str) -> Iterator[str]:
    """Yield the folders whose path below `folder` gives this dashed name."""
    try:
        children = _children_by_dashed_name(folder, os.stat(folder).st_mtime_ns)
    except OSError:
        return

    yield from children.get(name, ())
    for position, character in enumerate(name):
        if character == "-":  # Any dash may stand for a separator.
            for child in children.get(name[:position], ()):
                yield from _paths_below(child, name[position + 1 :])


@lru_cache(maxsize=256)
def _children_by_dashed_name(folder: str, _modified: int) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                children.setdefault(_dashed(entry.name), []).append(entry.path)
    return children


def _session_folders(project: str) -> Iterator[str]:
    """Yield the folders in which a few sessions ran, and all the folders above them."""
    with suppress(OSError), os.scandir(project) as entries:
        transcripts = (
            entry.path for entry in entries if entry.name.endswith(".jsonl") and entry.is_file()
        )
        for transcript in islice(transcripts, _MOST_TRANSCRIPTS):
            path = _first_cwd(transcript)
            while path != os.path.dirname(path):
                yield path
                path = os.path.dirname(path)


def _first_cwd(transcript: str) -> str:
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        if field := re.search(_CWD_FIELD, file.read(_TRANSCRIPT_START_BYTES)):
            return str(json.loads(field[1]))
    return ""
