"""The contradictions that a model is told of."""

import re

from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.text import conflicts
from crossmem.text.conflicts import Conflict

_MOST_NOTES = 300  # A digest cannot name more.
_SHORT_CHARACTERS = 600


def among(audience: Audience, memories: list[Memory]) -> list[Conflict]:
    """Return the conflicts between notes, but for those that the user has kept in `review`."""
    notes = [memory for memory in memories if memory.takes_card][:_MOST_NOTES]
    found = conflicts.find(notes) if len(notes) > 1 else []
    if not found:
        return []
    kept = audience.caller.machine.bookkeeping.all("kept findings")
    return [conflict for conflict in found if conflict.key not in kept]


def involving(audience: Audience, memories: list[Memory]) -> list[Conflict]:
    """Return the conflicts between a few notes, and those in which one of them is the older.

    Reading the project's other notes takes time. It is done for short notes that give a number,
    which are the ones that go out of date.
    """
    others = []
    if audience.project and any(map(_gives_a_number, memories)):
        others = list(filter(audience.is_in_force, audience.index.in_project(audience.project)))

    hashes = {memory.hash for memory in memories}
    found = among(audience, merge_copies(memories + others))
    return [conflict for conflict in found if conflict.older.hash in hashes]


def _gives_a_number(memory: Memory) -> bool:
    return len(memory.text) < _SHORT_CHARACTERS and bool(re.search(r"\b\d", memory.text))
