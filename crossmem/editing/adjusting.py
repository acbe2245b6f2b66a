"""Changing the importance, section or project of a memory whose text follows its own file."""

import os

from crossmem.caller.caller import Caller
from crossmem.editing import writing
from crossmem.model import Memory
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.text import front_matter


def adjust(caller: Caller, memory: Memory, store: Store, fields: notes.Fields) -> Memory:
    """Write the memory's adjustment to `store`, and return the memory as it then is.

    The stores must be locked.
    """
    holders = _stores_adjusting(caller, memory)
    header = notes.read(holders[0].adjustment_path(memory.id)).header if holders else []
    changes = {"adjusts": memory.id, **writing.witness_fields(memory), **fields}
    if "section" in changes and changes["section"] is None:
        changes["section"] = ""  # Without the key, the file's own heading would apply.
    store.write(store.adjustment_path(memory.id), front_matter.render(header, changes, ""))

    # A move to another project may have taken the adjustment to another store.
    for other in holders:
        if other != store:
            other.delete(other.adjustment_path(memory.id))

    caller.indexer.refresh()
    return next((m for m in caller.index.just_written(memory.id) if m.path == memory.path), memory)


def withdraw(caller: Caller, memory: Memory) -> bool:
    """Delete the memory's adjustment, and return whether it had one."""
    holders = _stores_adjusting(caller, memory)
    for store in holders:
        store.delete(store.adjustment_path(memory.id))
    return bool(holders)


def _stores_adjusting(caller: Caller, memory: Memory) -> list[Store]:
    """Return the stores with an adjustment for it. A team's can adjust only its own memories."""
    stores = (s for s in caller.view.stores() if not s.team or s.name == memory.place.store)
    return [store for store in stores if os.path.isfile(store.adjustment_path(memory.id))]
