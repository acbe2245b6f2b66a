"""Telling a model that something which its host loads has been corrected or forgotten."""

from typing import NamedTuple

from crossmem.delivery.message import Sent
from crossmem.model import Memory
from crossmem.recall.audience import Audience
from crossmem.recall.entries import Entries
from crossmem.recall.summaries import full_text
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text import frame, sentences

_QUOTATION_BYTES = 80
_CORRECTION_BYTES = 600
WHY = "the host has the old text"


class Notice(NamedTuple):
    path: str  # The file that the host loads.
    sent: Sent


def notices(audience: Audience) -> list[Notice]:
    """Return a notice for each withdrawn memory that the host loads at start, latest first."""
    if not audience.caller.host:
        return []

    withdrawn = audience.index.withdrawn(audience.project)
    loaded = audience.loaded_hashes(withdrawn)
    return [
        Notice(original.path, notice(audience, original))
        for original in sorted(withdrawn, key=lambda memory: (-memory.updated, memory.position))
        if original.hash in loaded or audience.is_listed(original)
    ]


def notice(audience: Audience, original: Memory) -> Sent:
    """Return an entry that says what replaces a memory, or that it is to be disregarded."""
    machine = audience.caller.machine
    citation = _citation(original, machine)
    versions = audience.index.with_id(original.id)
    correction = next((memory for memory in versions if memory.corrects), None)
    if correction is None:
        entry = frame.inert(f"- Disregard {citation}: the user withdrew it.\n")
        return Sent(original, "shortened", WHY, entry)

    text = sentences.leading(correction.text, _CORRECTION_BYTES)
    if text != correction.text:
        text += " …"
    entries = Entries(machine, audience.project)
    entry = entries.saying(correction, f"The user replaced {citation} with this: {text}")
    return Sent(correction, "shortened", WHY, entry)


def _citation(memory: Memory, machine: Machine) -> str:
    """Return the words by which a model can find a memory among what its host has loaded."""
    quotation = memory.title if memory.is_whole_file else " ".join(full_text(memory).split())
    path = memory.file_name if memory.place.is_doc else machine.abbreviate(memory.path)
    return f"“{limits.clip(quotation, _QUOTATION_BYTES)}” in {path}"
