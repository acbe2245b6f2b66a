"""Copies of other programs' files: the original, and one before each change that had none."""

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
_MOST_LATER_COPIES = 10
_PURGED = "[purged]"


class Backups:
    def __init__(self, path: str, machine: Machine) -> None:
        self._path, self._machine = path, machine
        name = f"{hash_text(ascii(path))[:8]}-{os.path.basename(path).lstrip('.')}"
        self._original = machine.state_path(BACKUPS, name)
        self._absence = self._original + ".absent"  # names the folders that were made for the file
        self._purges = self._original + ".purged"  # the hashes of sentences that no copy may hold

    def has_original(self) -> bool:
        return os.path.exists(self._original)

    def original(self) -> str:
        """The text from before crossmem first changed the file."""
        return _text(self._original) if self.has_original() else ""

    def take(self, data: bytes | None) -> None:
        """`data` is the file's content, which is about to change; None if there is no file."""
        if data and (marks := self._purged()):
            text = secrets.mask(files.decode(data, self._path)[0])[0]
            data = sentences.without(text, marks, instead=_PURGED).encode()
        if not self.has_original() and not os.path.exists(self._absence):
            self._note_absence() if data is None else files.replace(self._original, data)
        elif data and not self._has_copy_of(files.decode(data, self._path)[0]):
            files.replace(self._dated(time.time_ns()), data)
            for copy in self._later_copies()[:-_MOST_LATER_COPIES]:
                files.remove(copy)

    def release(self) -> None:
        """Once no entry of ours is left: tidy up, and let the next change take a new original."""
        for folder in files.read_json_if_sound(self._absence, {"folders": [str]}).get(
            "folders", []
        ):
            with suppress(OSError):
                os.rmdir(folder)
        files.remove(self._absence)
        with suppress(FileNotFoundError):
            os.replace(self._original, self._dated(os.stat(self._original).st_mtime_ns))

    def blank(self, marks: set[str]) -> None:
        """After a purge of the sentences with these marks, which later copies leave out.

        The line ends stay, as uninstalling needs them, and a deleted copy would be taken again.
        """
        if not marks <= self._purged():
            for copy in self.copies():
                files.replace(copy, re.sub(r"[^\r\n]+", _PURGED, _text(copy)).encode())
            files.write_json(self._purges, {"marks": sorted(marks | self._purged())})

    def _purged(self) -> set[str]:
        return set(files.read_json_if_sound(self._purges, {"marks": [str]}).get("marks", ()))

    def _has_copy_of(self, text: str) -> bool:
        """What crossmem wrote into a block needs none, or each `sync` would take one."""
        latest = _text(copies[-1]) if (copies := self.copies()) else ""
        return blocks.without_own_lines(latest).strip() == blocks.without_own_lines(text).strip()

    def copies(self) -> list[str]:
        """The oldest first."""
        original = [self._original] if self.has_original() else []
        return sorted([*original, *self._later_copies()], key=os.path.getmtime)

    def _later_copies(self) -> list[str]:
        own = re.compile(rf"{re.escape(self._original)}\.(?:\d+|old)")
        found = map(os.path.normpath, BACKUPS.found(self._machine.state))
        return sorted(filter(own.fullmatch, found), key=os.path.getmtime)

    def _dated(self, nanoseconds: int) -> str:
        return f"{self._original}.{nanoseconds}"

    def _note_absence(self) -> None:
        folders, folder = [], os.path.dirname(os.path.realpath(self._path))
        while not os.path.isdir(folder):
            folders.append(folder)
            folder = os.path.dirname(folder)
        files.write_json(self._absence, {"folders": folders})


def erase_synced(machine: Machine) -> None:
    """Take the memories that `sync` wrote out of every copy."""
    for copy in BACKUPS.found(machine.state):
        with suppress(*EXPECTED):
            if "<!-- crossmem:sync" in (text := _text(copy)):
                files.replace(copy, blocks.without_own_lines(text).encode())


def _text(path: str) -> str:
    return files.decode(files.read_bytes(path, CONFIG_BYTES), path)[0]
