"""Undoing a forgetting, a correction or an adjustment."""

import os

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import adjusting, writing
from crossmem.model import Memory
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system.errors import CrossmemError
from crossmem.text.front_matter import Document

_TOMBSTONE_FIELDS = dict.fromkeys(("hides", "sentences", "state", "file"))


def restore(caller: Caller, memory_id: str) -> Memory:
    """Undo one correction, forgetting or adjustment of a memory, and return the memory."""
    memory_id = lookup.clean_id(memory_id)
    with writing.stores_locked(caller):
        _undo(caller, memory_id)

    caller.indexer.refresh()
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        raise CrossmemError(
            f"{memory_id} is no longer hidden, but its source is not here."
        ) from None


def _undo(caller: Caller, memory_id: str) -> None:
    """Undo a correction if there is one, or else a forgetting, or else an adjustment."""
    is_corrected = any(memory.corrects for memory in caller.index.with_id(memory_id))
    if not is_corrected and (store := _store_with_tombstone(caller, memory_id)):
        _unforget(caller, store, memory_id)
        return

    memory = lookup.by_id(caller, memory_id)
    if memory.corrects:
        _uncorrect(caller, memory)
    elif memory.managed or not adjusting.withdraw(caller, memory):
        raise CrossmemError(f"{memory.id} is neither forgotten nor corrected.")


def _store_with_tombstone(caller: Caller, memory_id: str) -> Store | None:
    """Return the store whose tombstone hides a memory, a personal one before a team's."""
    reasons = ["forgotten", "purged"]
    # A promotion is undone only if the team's copy is gone, as when its store has been removed.
    if not caller.index.with_id(memory_id):
        reasons.append("promoted")

    hides = [h for h in caller.index.hides() if h.id == memory_id and h.reason in reasons]
    for hide in sorted(hides, key=lambda hide: hide.is_team):
        store = caller.store(hide.store)
        if store and os.path.isfile(store.tombstone_path(memory_id)):
            return store
    return None


def _unforget(caller: Caller, store: Store, memory_id: str) -> None:
    path = store.tombstone_path(memory_id)
    tombstone = notes.read(path)
    if tombstone.body.strip():
        _put_back(store, memory_id, tombstone)
    elif tombstone.fields.get("state") == "purged" and not caller.indexer.edits_a_file(path):
        raise CrossmemError(f"{memory_id} was purged, so there is nothing to restore.")
    store.delete(path)

    # The tombstone that this one had set aside is the next to be undone.
    if earlier := store.earlier_tombstones(memory_id):
        os.replace(earlier[-1], path)


def _put_back(store: Store, memory_id: str, tombstone: Document) -> None:
    """Write the text that a tombstone kept to a memory's file, under its old name if possible."""
    old_name = os.path.normpath(tombstone.fields.get("file", ""))
    if old_name.startswith("memory" + os.sep):
        target = os.path.join(store.path, old_name)
    else:
        target = store.memory_path(memory_id)

    if os.path.isfile(target) and notes.read(target).body == tombstone.body:
        return  # An earlier restoring was cut short.
    if os.path.lexists(target):
        target = store.free_path(memory_id)
    store.write(target, notes.with_fields(store.tombstone_path(memory_id), _TOMBSTONE_FIELDS))


def _uncorrect(caller: Caller, memory: Memory) -> None:
    if not caller.index.originals(memory):
        raise CrossmemError(
            f"What {memory.id} corrected is gone, or on another machine."
            " To drop the correction, forget it."
        )
    writing.delete_file(caller, memory)
