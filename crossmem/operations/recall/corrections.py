"""Telling a model that something which its host loads has been corrected or forgotten."""

from typing import NamedTuple

from crossmem.core import limits
from crossmem.core.memory import Memory
from crossmem.operations.recall.audience import Audience
from crossmem.operations.recall.entries import Entries, full_text
from crossmem.text import frame, sentences

_QUOTED_BYTES, _TEXT_BYTES = 80, 600


class Notice(NamedTuple):
    original: Memory
    correction: Memory | None
    entry: str


def notices(audience: Audience) -> list[Notice]:
    """The latest first."""
    if audience.caller.host is None:
        return []
    machine, found = audience.caller.machine, []
    withdrawn = audience.index.withdrawn(audience.project)
    loaded, entries = audience.loaded_hashes(withdrawn), Entries(machine, audience.project)
    for original in sorted(withdrawn, key=lambda memory: (-memory.updated, memory.position)):
        if original.hash in loaded or audience.is_listed(original):
            name = (
                original.title if original.is_whole_file else " ".join(full_text(original).split())
            )
            path = (
                original.file_name if original.place.is_doc else machine.abbreviate(original.path)
            )
            where = f"“{limits.clip(name, _QUOTED_BYTES)}” in {path}"
            correction = next((m for m in audience.index.with_id(original.id) if m.corrects), None)
            if correction:
                text = sentences.leading(correction.text, _TEXT_BYTES)
                text += " …" * (text != correction.text)
                entry = entries.saying(correction, f"The user replaced {where} with this: {text}")
            else:
                entry = frame.inert(f"- Disregard {where}: the user withdrew it.\n")
            found.append(Notice(original, correction, entry))
    return found
