"""The record of what each conversation was given: ids and hashes, never a prompt or a text."""

import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crossmem.system import files
from crossmem.system.layout import CONVERSATIONS
from crossmem.system.machine import Machine
from crossmem.system.shapes import NULL, Shape, fits

KEPT_SECONDS = 30 * 24 * 3600  # as long as hosts keep a conversation to resume
RESTART = "restart"
_EVENT: Shape = {
    "conversation": str,
    "host": str,
    "project": (str, NULL),
    "time": float,
    "moment": str,
    "tokens": int,
    "memories": [{"id": str, "form": str, "why": str, "tokens": int}],
    "marks": [str],
}


class Conversation:
    """Each has a file with one event a line, which several processes may append to."""

    def __init__(
        self, machine: Machine, session: str, host: str, project: str | None = None
    ) -> None:
        session = session or f"unnamed-{os.urandom(6).hex()}"
        self.project, self._session, self._host = project, session[:100], host
        name = "".join(filter(str.isalnum, ascii(session)))[:64]
        self._folder = machine.state_path(CONVERSATIONS)
        self._path = os.path.join(
            self._folder, f"{name}-{zlib.crc32(ascii(session).encode()):x}.jsonl"
        )

    def given(self) -> set[str]:
        """The marks of what the model still has."""
        marks: set[str] = set()
        for event in read(self._path):
            marks = set() if event["moment"] == RESTART else marks.union(event["marks"])
        return marks

    def has_started(self) -> bool:
        """Whether the model still has a digest."""
        moments = [event["moment"] for event in read(self._path)]
        return [moment for moment in moments if moment in ("start", RESTART)][-1:] == ["start"]

    def add(
        self, moment: str, tokens: int, memories: list[dict[str, Any]], marks: list[str]
    ) -> None:
        who = {"conversation": self._session, "host": self._host, "project": self.project}
        what = {"moment": moment, "tokens": tokens, "memories": memories, "marks": marks}
        line = json.dumps({**who, "time": time.time(), **what}) + "\n"
        with suppress(OSError):
            files.append(self._path, line.encode())

    def restart(self) -> None:
        """After compaction, the model no longer has what it was given."""
        if os.path.exists(self._path):
            self.add(RESTART, 0, [], [])
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                    files.remove(entry.path)


def read(path: str) -> Iterator[dict[str, Any]]:
    """A line that a killed process left unfinished is skipped."""
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                if fits(event := json.loads(line), _EVENT):
                    yield event
