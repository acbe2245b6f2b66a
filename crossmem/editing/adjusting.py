"""Changing the importance, section or project of a memory whose text follows its own file."""

import os

from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.text import front_matter


def adjust(caller: Caller, memory: Memory, store: Store, fields: notes.Fields) -> Memory:
    """The stores must be locked. A move may take the adjustment to another store."""
    holders = _holders(caller, memory)
    header = notes.read(holders[0].adjustment_path(memory.id)).header if holders else []
    own = {"adjusts": memory.id, **fields}
    if "section" in own:
        own["section"] = own["section"] or ""  # no key would mean the file's own heading
    store.write(store.adjustment_path(memory.id), front_matter.render(header, own, ""))
    for other in holders:
        if other != store:
            other.delete(other.adjustment_path(memory.id))
    caller.indexer.refresh()
    return next((m for m in caller.index.just_written(memory.id) if m.path == memory.path), memory)


def withdraw(caller: Caller, memory: Memory) -> bool:
    """Returns whether there was an adjustment."""
    holders = _holders(caller, memory)
    for store in holders:
        store.delete(store.adjustment_path(memory.id))
    return bool(holders)


def _holders(caller: Caller, memory: Memory) -> list[Store]:
    own = (s for s in caller.view.stores() if not s.team or s.name == memory.place.store)
    return [store for store in own if os.path.isfile(store.adjustment_path(memory.id))]
