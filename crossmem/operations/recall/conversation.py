"""Which memories a conversation has been given. Only their hashes are kept, never a prompt."""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress

from crossmem.core import files
from crossmem.core.machine import Machine
from crossmem.core.memory import Memory
from crossmem.core.state import CONVERSATIONS

_KEPT_SECONDS = 30 * 24 * 3600  # as long as hosts keep a conversation to resume


class Conversation:
    def __init__(self, machine: Machine, session: str) -> None:
        self._folder = machine.state_path(CONVERSATIONS)
        name = "".join(filter(str.isalnum, ascii(session)))[:64]
        checksum = zlib.crc32(ascii(session).encode())
        self._path = os.path.join(self._folder, f"{name}-{checksum:x}.json") if session else None

    def given(self) -> set[str]:
        return set(files.read_cache(self._path).get("hashes", ())) if self._path else set()

    def add(self, memories: Iterable[Memory]) -> None:
        if self._path and (hashes := {memory.text_hash for memory in memories}):
            files.write_cache(self._path, {"hashes": sorted(self.given() | hashes)})

    def restart(self) -> None:
        """After compaction, the model no longer has what it was given."""
        with suppress(OSError):
            if self._path:
                files.remove(self._path)
            with os.scandir(self._folder) as entries:
                for entry in entries:
                    if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        files.remove(entry.path)
