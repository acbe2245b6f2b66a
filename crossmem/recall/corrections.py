"""Telling a model that something which its host loads has been corrected or forgotten."""

from typing import NamedTuple

from crossmem.delivery.message import Sent
from crossmem.model import Memory
from crossmem.recall.audience import Audience
from crossmem.recall.entries import Entries, full_text
from crossmem.system import limits
from crossmem.text import frame, sentences

_QUOTED_BYTES, _TEXT_BYTES = 80, 600
_WHY = "the host has the old text"


class Notice(NamedTuple):
    path: str  # of the file that the host loads
    sent: Sent


def notices(audience: Audience) -> list[Notice]:
    """On what the host has loaded when a conversation starts, the latest first."""
    withdrawn = audience.index.withdrawn(audience.project) if audience.caller.host else []
    loaded = audience.loaded_hashes(withdrawn)
    return [
        Notice(original.path, notice(audience, original))
        for original in sorted(withdrawn, key=lambda memory: (-memory.updated, memory.position))
        if original.hash in loaded or audience.is_listed(original)
    ]


def notice(audience: Audience, original: Memory) -> Sent:
    machine = audience.caller.machine
    name = original.title if original.is_whole_file else " ".join(full_text(original).split())
    path = original.file_name if original.place.is_doc else machine.abbreviate(original.path)
    where = f"“{limits.clip(name, _QUOTED_BYTES)}” in {path}"
    for correction in (m for m in audience.index.with_id(original.id) if m.corrects):
        text = sentences.leading(correction.text, _TEXT_BYTES)
        text += " …" * (text != correction.text)
        entry = Entries(machine, audience.project).saying(
            correction, f"The user replaced {where} with this: {text}"
        )
        return Sent(correction, "shortened", _WHY, entry)
    return Sent(
        original, "shortened", _WHY, frame.inert(f"- Disregard {where}: the user withdrew it.\n")
    )
