"""Another program's file, written back in the encoding that it came in, after a backup."""

import os
import re
from contextlib import suppress

from crossmem.core import files
from crossmem.core.machine import Machine
from crossmem.core.memory import hash_text
from crossmem.core.state import BACKUPS
from crossmem.editors.json_text import EditError

# Claude Code's ~/.claude.json holds history, and outgrows the limit for notes.
_CONFIG_BYTES = 50_000_000


def blank_backups(path: str, machine: Machine) -> list[str]:
    """Keep only the line ends, which uninstalling needs. A deleted backup would be taken again."""
    backup = _backup_path(path, machine)
    copies = list(filter(os.path.exists, (backup, backup + ".old")))
    for copy in copies:
        files.replace(
            copy, re.sub(r"[^\r\n]+", "[purged]", ConfigFile(copy, machine).text).encode()
        )
    return copies


def _backup_path(path: str, machine: Machine) -> str:
    name = f"{hash_text(ascii(path))[:8]}-{os.path.basename(path).lstrip('.')}"
    return machine.state_path(BACKUPS, name)


class ConfigFile:
    def __init__(self, path: str, machine: Machine) -> None:
        self.path = path
        self._real = os.path.realpath(path)
        self._backup = _backup_path(path, machine)
        self._absence = self._backup + ".absent"  # names the folders that were made for the file
        self._data = self._read(path)
        self.text, self._encoding = files.decode(self._data or b"", path)

    @property
    def original(self) -> str:
        """The text from before crossmem first changed the file."""
        return files.decode(self._read(self._backup) or b"", self._backup)[0]

    def write(self, text: str) -> None:
        data = self._encode(text)
        if self._read(self.path) != self._data:
            raise EditError("another program changed it just now; run this command again")
        has_original = os.path.exists(self._backup)
        if not has_original and not os.path.exists(self._absence):
            self._back_up()
        if not text and not has_original:
            files.remove(self._real)
        else:
            files.replace(self.path, data)

    def release(self) -> None:
        """Once no entry of ours is left: tidy up, and let the next change take a new backup."""
        for folder in files.read_state(self._absence).get("folders", []):
            with suppress(OSError):
                os.rmdir(folder)
        files.remove(self._absence)
        with suppress(FileNotFoundError):
            os.replace(self._backup, self._backup + ".old")

    def _back_up(self) -> None:
        if self._data is not None:
            files.replace(self._backup, self._data)
            return
        folders, folder = [], os.path.dirname(self._real)
        while not os.path.isdir(folder):
            folders.append(folder)
            folder = os.path.dirname(folder)
        files.write_state(self._absence, {"folders": folders})

    def _encode(self, text: str) -> bytes:
        data = self._data or b""
        try:
            body = self.text.encode(self._encoding)
            if data.endswith(body):
                byte_order_mark = data[: len(data) - len(body)]
                return byte_order_mark + text.encode(self._encoding)
        except UnicodeError:
            pass
        raise EditError(f"it cannot be written back as {self._encoding}; save it as UTF-8")

    @staticmethod
    def _read(path: str) -> bytes | None:
        try:
            return files.read_bytes(path, _CONFIG_BYTES)
        except FileNotFoundError:
            return None
