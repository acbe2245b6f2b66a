"""Another program's file, written back in the encoding that it came in, after a backup."""

import os

from crossmem.editors.backups import CONFIG_BYTES, Backups
from crossmem.editors.json_text import EditError
from crossmem.system import files
from crossmem.system.machine import Machine


class ConfigFile:
    def __init__(self, path: str, machine: Machine) -> None:
        self.path = path
        self.backups = Backups(path, machine)
        self._data = self._read()
        self.text, self._encoding = files.decode(self._data or b"", path)

    def write(self, text: str) -> None:
        """Back the file up and write `text`. A file that crossmem created is deleted if empty."""
        data = self._encode(text)
        if self._read() != self._data:
            raise EditError("another program changed it just now; run this command again")

        has_original = self.backups.has_original()
        self.backups.take(self._data)
        if not text and not has_original:
            files.remove(os.path.realpath(self.path))
        else:
            files.replace(self.path, data)

    def _encode(self, text: str) -> bytes:
        """Encode `text` as the file was encoded, with the same byte order mark."""
        data = self._data or b""
        try:
            body = self.text.encode(self._encoding)
            if data.endswith(body):
                byte_order_mark = data[: len(data) - len(body)]
                return byte_order_mark + text.encode(self._encoding)
        except UnicodeError:
            pass
        raise EditError(f"it cannot be written back as {self._encoding}; save it as UTF-8")

    def _read(self) -> bytes | None:
        try:
            return files.read_bytes(self.path, CONFIG_BYTES)
        except FileNotFoundError:
            return None
