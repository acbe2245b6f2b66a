"""Undoing a forgetting, an update, a correction or an adjustment."""

import os
import time

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import adjusting, writing
from crossmem.model import EVERYWHERE, UNPLACED, Memory, authority, hash_text, timestamp
from crossmem.projects.addresses import project_key
from crossmem.stores import notes, versions
from crossmem.stores.ingester import project_keys
from crossmem.stores.store import Store
from crossmem.stores.versions import Version
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.text import front_matter
from crossmem.text.front_matter import Document

_FIELDS_OF_A_TEXT = ("name", "description", "derived", "author", "host", "card")
_TOMBSTONE_FIELDS = dict.fromkeys(("hides", "sentences", "quotations", "state", "file"))


def restore(caller: Caller, memory_id: str) -> Memory:
    """Undo the last change of a memory, and return the memory."""
    with writing.stores_locked(caller):
        memory_id = lookup.whole_id(caller, memory_id, "undo")
        _undo(caller, memory_id)

    caller.indexer.refresh()
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        raise CrossmemError(
            f"{memory_id} is no longer hidden, but its source is not here."
        ) from None


def _undo(caller: Caller, memory_id: str) -> None:
    """Undo a new text or a correction if there is one, or else a forgetting or an adjustment."""
    for memory in sorted(caller.index.with_id(memory_id), key=authority):
        if version := _replaced_version(caller, memory):
            _bring_back(caller, memory, version)
            return

    is_corrected = any(memory.corrects for memory in caller.index.with_id(memory_id))
    if not is_corrected and (store := _store_with_tombstone(caller, memory_id)):
        _unforget(caller, store, memory_id)
        return

    memory = lookup.by_id(caller, memory_id)
    if memory.corrects:
        _uncorrect(caller, memory)
    elif memory.managed or not adjusting.withdraw(caller, memory):
        raise CrossmemError(
            f"{memory.id} is not forgotten, and has no earlier text on this machine."
        )


def _replaced_version(caller: Caller, memory: Memory) -> Version | None:
    """Return the version that a memory's present text replaced, if that was done here."""
    earlier = versions.of(caller.machine, memory.id) if memory.managed else []
    if earlier and earlier[-1].replaced_by == hash_text(notes.read(memory.path).body):
        return earlier[-1]
    return None


def _bring_back(caller: Caller, memory: Memory, version: Version) -> None:
    """Write an earlier text. The memory keeps its present project, section and importance."""
    document = front_matter.parse(version.file)
    # The update may have moved it out of a seal, which its earlier text must not leave unseen.
    for key in project_keys(document.fields):
        if key not in (EVERYWHERE, UNPLACED):
            caller.view.require_unsealed_project(caller.projects.resolve(project_key(key)), None)

    store = caller.store(memory.place.store)
    assert store
    if store.team and not document.fields.get("author"):
        raise CrossmemError(f"The earlier text of {memory.id} was never shared, so it stays out.")

    fields = {key: document.fields.get(key) for key in _FIELDS_OF_A_TEXT}
    fields["modified"] = timestamp(time.time())
    text = document.body.strip("\n") or version.text
    store.write(memory.path, notes.with_fields(memory.path, fields, text))
    files.remove(version.path)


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
