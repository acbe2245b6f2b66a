"""The one way out to a model, and the record of what a conversation has been given."""

import os
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from crossmem.core import files, limits
from crossmem.core.machine import Machine
from crossmem.core.memory import Memory
from crossmem.core.state import CONVERSATIONS
from crossmem.text import frame

_KEPT_SECONDS = 30 * 24 * 3600  # as long as hosts keep a conversation to resume


class Message(NamedTuple):
    text: str
    lead: str = ""  # says what the text is, if it quotes memories; that puts it in the frame
    given: Sequence[Memory] = ()  # not to be sent to the same conversation again
    verbatim: bool = False  # a file that the model edits by quoting it


def deliver(message: Message, conversation: "Conversation | None" = None) -> str:
    """The text as a model gets it. Nothing in it can close or imitate the frame."""
    if conversation:
        conversation.add(message.given)
    text = message.text.encode(errors="replace").decode()
    text = text if message.verbatim else frame.inert(text)
    return _framed(message.lead, text) if message.lead and text else text


def frame_size(lead: str) -> int:
    return limits.size(_framed(lead, ""))


def _framed(lead: str, text: str) -> str:
    return f"{frame.OPENING}\n{lead}\n{text}{frame.CLOSING}\n"


class Conversation:
    """Only hashes of memories are kept, never a prompt."""

    def __init__(self, machine: Machine, session: str) -> None:
        self._folder = machine.state_path(CONVERSATIONS)
        name = "".join(filter(str.isalnum, ascii(session)))[:64]
        checksum = zlib.crc32(ascii(session).encode())
        self._path = os.path.join(self._folder, f"{name}-{checksum:x}.json") if session else None

    def given(self) -> set[str]:
        record = files.read_cache(self._path, CONVERSATIONS.shape) if self._path else {}
        return set(record.get("hashes", ()))

    def add(self, memories: Sequence[Memory]) -> None:
        if self._path and (hashes := {memory.hash for memory in memories}):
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
