"""Backups of other programs' files: the original, and copies from before later changes."""

import os
import re
import time
from contextlib import suppress

from crossmem.model import hash_text
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.layout import BACKUPS
from crossmem.system.machine import Machine
from crossmem.text import blocks, secrets, sentences

# Claude Code's ~/.claude.json holds history, and outgrows the limit for notes.
CONFIG_BYTES = 50_000_000
_MAX_LATER_COPIES = 10
_PATH_HASH_LENGTH = 8
_PURGED = "[purged]"


class Backups:
    """The backups of one file."""

    def __init__(self, path: str, machine: Machine) -> None:
        self._path = path
        self._machine = machine

        path_hash = hash_text(ascii(path))[:_PATH_HASH_LENGTH]
        name = os.path.basename(path).lstrip(".")
        self._original_path = machine.state_path(BACKUPS, f"{path_hash}-{name}")
        # Records that the file did not exist, and which folders were created for it.
        self._absence_path = self._original_path + ".absent"
        # Holds the hashes of purged sentences, which no copy may contain.
        self._purges_path = self._original_path + ".purged"

    def has_original(self) -> bool:
        return os.path.exists(self._original_path)

    def original(self) -> str:
        """Return the text from before crossmem first changed the file."""
        if not self.has_original():
            return ""
        return _read_text(self._original_path)

    def copies(self) -> list[str]:
        """Return the paths of all the backups, oldest first."""
        paths = self._later_copies()
        if self.has_original():
            paths.insert(0, self._original_path)
        return sorted(paths, key=os.path.getmtime)

    def take(self, data: bytes | None) -> None:
        """Back up the file's content before it changes. `data` is None if there is no file."""
        if data:
            data = self._without_purged(data)

        is_first_change = not self.has_original() and not os.path.exists(self._absence_path)
        if is_first_change:
            if data is None:
                self._record_absence()
            else:
                files.replace(self._original_path, data)
        elif data and not self._matches_latest_copy(data):
            self._add_later_copy(data)

    def release(self) -> None:
        """Tidy up after crossmem's last entry has left the file.

        The original becomes a dated copy, so that the next change takes a new original.
        """
        absence = files.read_json_if_sound(self._absence_path, {"folders": [str]})
        for folder in absence.get("folders", []):
            with suppress(OSError):
                os.rmdir(folder)
        files.remove(self._absence_path)

        with suppress(FileNotFoundError):
            modified = os.stat(self._original_path).st_mtime_ns
            os.replace(self._original_path, self._dated_path(modified))

    def blank(self, marks: set[str]) -> None:
        """Erase the text of every copy, and keep the sentences with these hashes out of new ones.

        The copies are not deleted, because a deleted one would be taken again. Their line endings
        stay, because uninstalling needs them.
        """
        if marks <= self._purged_marks():
            return

        for copy in self.copies():
            blanked = re.sub(r"[^\r\n]+", _PURGED, _read_text(copy))
            files.replace(copy, blanked.encode())
        files.write_json(self._purges_path, {"marks": sorted(marks | self._purged_marks())})

    def _purged_marks(self) -> set[str]:
        purges = files.read_json_if_sound(self._purges_path, {"marks": [str]})
        return set(purges.get("marks", ()))

    def _without_purged(self, data: bytes) -> bytes:
        marks = self._purged_marks()
        if not marks:
            return data

        text, _ = files.decode(data, self._path)
        masked, _ = secrets.mask(text)
        return sentences.without(masked, marks, instead=_PURGED).encode()

    def _matches_latest_copy(self, data: bytes) -> bool:
        """Compare without the lines that crossmem wrote, or every `sync` would take a backup."""
        text, _ = files.decode(data, self._path)
        copies = self.copies()
        latest = _read_text(copies[-1]) if copies else ""
        return blocks.without_own_lines(latest).strip() == blocks.without_own_lines(text).strip()

    def _add_later_copy(self, data: bytes) -> None:
        files.replace(self._dated_path(time.time_ns()), data)
        for old_copy in self._later_copies()[:-_MAX_LATER_COPIES]:
            files.remove(old_copy)

    def _later_copies(self) -> list[str]:
        # The original's path, followed by a time or by ".old".
        copy_path = re.compile(rf"{re.escape(self._original_path)}\.(?:\d+|old)")
        paths = [os.path.normpath(path) for path in BACKUPS.found(self._machine.state)]
        copies = [path for path in paths if copy_path.fullmatch(path)]
        return sorted(copies, key=os.path.getmtime)

    def _dated_path(self, nanoseconds: int) -> str:
        return f"{self._original_path}.{nanoseconds}"

    def _record_absence(self) -> None:
        missing_folders = []
        folder = os.path.dirname(os.path.realpath(self._path))
        while not os.path.isdir(folder):
            missing_folders.append(folder)
            folder = os.path.dirname(folder)
        files.write_json(self._absence_path, {"folders": missing_folders})


def erase_synced(machine: Machine) -> None:
    """Remove the memories that `sync` wrote from every backup."""
    for copy in BACKUPS.found(machine.state):
        with suppress(*EXPECTED):
            text = _read_text(copy)
            if "<!-- crossmem:sync" in text:
                files.replace(copy, blocks.without_own_lines(text).encode())


def _read_text(path: str) -> str:
    text, _ = files.decode(files.read_bytes(path, CONFIG_BYTES), path)
    return text
