"""The contradictions that a model is told of."""

from crossmem.model import Memory
from crossmem.recall.audience import Audience
from crossmem.text import conflicts
from crossmem.text.conflicts import Conflict

_MOST_NOTES = 300  # A digest cannot name more.


def among(audience: Audience, memories: list[Memory]) -> list[Conflict]:
    """Return the conflicts between notes, but for those that the user has kept in `review`."""
    notes = [memory for memory in memories if memory.takes_card][:_MOST_NOTES]
    found = conflicts.find(notes) if len(notes) > 1 else []
    if not found:
        return []
    kept = audience.caller.machine.bookkeeping.all("kept findings")
    return [conflict for conflict in found if conflict.key not in kept]
