"""Undoing a forgetting, a correction or an adjustment."""

import os

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import adjusting, writing
from crossmem.model import Memory
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system.errors import CrossmemError

_TOMBSTONE_FIELDS = dict.fromkeys(("hides", "sentences", "state", "file"))


def restore(caller: Caller, memory_id: str) -> Memory:
    """Undo the first of these that there is."""
    memory_id = lookup.clean_id(memory_id)
    with writing.stores_locked(caller):
        is_corrected = any(memory.corrects for memory in caller.index.with_id(memory_id))
        if not is_corrected and (store := _store_with_tombstone(caller, memory_id)):
            _unforget(caller, store, memory_id)
        elif (memory := lookup.by_id(caller, memory_id)).corrects:
            _uncorrect(caller, memory)
        elif memory.managed or not adjusting.withdraw(caller, memory):
            raise CrossmemError(f"{memory.id} is neither forgotten nor corrected.")
    caller.indexer.refresh()
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        raise CrossmemError(
            f"{memory_id} is no longer hidden, but its source is not here."
        ) from None


def _store_with_tombstone(caller: Caller, memory_id: str) -> Store | None:
    is_gone = not caller.index.with_id(memory_id)  # as when the team store has been removed
    kinds = ("forgotten", "purged", "promoted") if is_gone else ("forgotten", "purged")
    hiding = [t for t in caller.index.hides() if t.id == memory_id and t.reason in kinds]
    stores = filter(None, (caller.store(t.store) for t in sorted(hiding, key=lambda t: t.is_team)))
    return next((s for s in stores if os.path.isfile(s.tombstone_path(memory_id))), None)


def _unforget(caller: Caller, store: Store, memory_id: str) -> None:
    path = store.tombstone_path(memory_id)
    document = notes.read(path)
    if document.body.strip():
        name = os.path.normpath(document.fields.get("file", ""))
        target = os.path.join(store.path, name)
        if not name.startswith("memory" + os.sep):
            target = store.memory_path(memory_id)
        # It is there already if an earlier restoring was cut short.
        if not os.path.isfile(target) or notes.read(target).body != document.body:
            target = store.free_path(memory_id) if os.path.lexists(target) else target
            store.write(target, notes.with_fields(path, _TOMBSTONE_FIELDS))
    elif document.fields.get("state") == "purged" and not caller.indexer.edits_a_file(path):
        raise CrossmemError(f"{memory_id} was purged, so there is nothing to restore.")
    store.delete(path)
    for earlier in store.earlier_tombstones(memory_id)[-1:]:  # it is the next to be undone
        os.replace(earlier, path)


def _uncorrect(caller: Caller, memory: Memory) -> None:
    if not caller.index.originals(memory):
        raise CrossmemError(
            f"What {memory.id} corrected is gone, or on another machine."
            " To drop the correction, forget it."
        )
    writing.delete_file(caller, memory)
