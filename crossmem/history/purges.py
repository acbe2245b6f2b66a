"""What a purge does about past conversations: erase its text from the index, and name the rest."""

import json
import mmap
from collections.abc import Iterable
from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.conversations import History
from crossmem.history.handoff import reading
from crossmem.hosts.transcripts import READERS, files_of
from crossmem.text import quotations

_MOST_PROBES = 20  # Each is a pass through every transcript.


def follow(caller: Caller) -> list[str]:
    """Erase new purges from `history.db`, and return the transcripts that held them."""
    history = History(caller)
    return history.run(history.follow_purges)


def transcripts_holding(caller: Caller, texts: Iterable[str], known: Iterable[str]) -> list[str]:
    """Return the transcripts in reach that hold one of these texts, if history is on.

    The files themselves are searched, as the index has no tool calls and no injected notes.
    """
    if not switch.is_enabled(caller.machine):
        return []

    probes = _probes(texts)
    known = set(known)
    found = []
    for host, reader in READERS.items():
        for path, _ in files_of(host, caller.machine):
            is_holder = path in known or _holds(path, probes)
            if is_holder and reading.if_in_reach(caller, reader(path)):
                found.append(path)
    return sorted(found)


def _probes(texts: Iterable[str]) -> set[bytes]:
    """Return the longest parts of the texts, as JSON may spell them."""
    parts = []
    for text in texts:
        parts += [part.strip(" .-*") for part in quotations.parts(text) or [text]]

    probes = set()
    for part in sorted(parts, key=len, reverse=True)[:_MOST_PROBES]:
        for is_ascii in (True, False):
            probes.add(json.dumps(part, ensure_ascii=is_ascii)[1:-1].encode())
    return probes - {b""}


def _holds(path: str, probes: set[bytes]) -> bool:
    with (
        suppress(OSError, ValueError),  # An empty file cannot be mapped.
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return any(content.find(probe) >= 0 for probe in probes)
    return False
