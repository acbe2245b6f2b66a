"""Finding what a forked conversation has from its original, which no host tells a hook.

Its transcript holds the messages that crossmem sent, and the log knows them by their checksums.
"""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts.base import Host, Payload, TranscriptPart
from crossmem.system.machine import Machine
from crossmem.text import frame

_FRAMED = rf"(?s){frame.OPENING}.*?{frame.CLOSING}"


def inherited_messages(host: Host, payload: Payload, machine: Machine) -> list[str]:
    """Return the framed messages that the model still has, since the last compaction."""
    texts = [text for text in payload.get("earlier_context", ()) if isinstance(text, str)]
    for part in host.transcript_parts(payload, machine):
        with suppress(OSError, ValueError):  # An empty file cannot be mapped.
            found, is_compacted = _texts_in(part, host.compaction_marker)
            texts += found
            if is_compacted:
                break
    return [message for text in texts for message in re.findall(_FRAMED, text)]


def _texts_in(part: TranscriptPart, marker: bytes) -> tuple[list[str], bool]:
    """Return the texts on the lines that have a frame, and whether a compaction precedes them."""
    with (
        open(part.path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        end = part.end or len(content)
        compaction = content.rfind(marker, 0, end)
        position = content.find(b"\n", compaction) if compaction >= 0 else 0

        texts: list[str] = []
        while position >= 0 and (found := content.find(frame.OPENING.encode(), position, end)) >= 0:
            content.seek(content.rfind(b"\n", 0, found) + 1)
            with suppress(ValueError, RecursionError):
                texts += _strings(json.loads(content.readline()))
            position = content.tell()
        return texts, compaction >= 0


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
