"""Forgetting, purging and restoring. No host's file or project's doc is ever touched."""

import os
from typing import NamedTuple

from crossmem.context.caller import Caller
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import SAVED, Memory, Place
from crossmem.operations.browsing import lookup
from crossmem.operations.editing import purging, writing
from crossmem.operations.entities import connections
from crossmem.operations.sharing import gemini_sync
from crossmem.stores import notes
from crossmem.stores.git import Git
from crossmem.stores.ingester import tombstones
from crossmem.stores.repository import Repository
from crossmem.stores.store import Store
from crossmem.text import front_matter

_TOMBSTONE_FIELDS = {"hides": None, "state": None, "file": None}


class Forgotten(NamedTuple):
    teams: list[str]  # the team stores whose members lose them too
    source_files: list[str]  # hosts' files and docs that still hold the text
    backups: list[str]  # of those files, now blank
    histories: list[str]  # stores whose Git history still holds a purged text
    quoting: list[str]  # the ids of observations and relations that still name a purged memory


def choose(
    caller: Caller,
    memory_id: str | None,
    project: str | None,
    importance: tuple[int | None, int | None],
    cascade: bool,
    purge: bool,
) -> list[Memory]:
    """What a request to forget covers, so that the user can be asked first."""
    has_range = importance != (None, None)
    if memory_id and has_range:
        raise CrossmemError("Give an id or a range of importance, not both.")
    if memory_id:
        chosen = [_by_id(caller, memory_id, purge)]
    elif project or has_range:
        low, high = importance[0] or 0, 100 if importance[1] is None else importance[1]
        chosen = [m for m in lookup.selected(caller, project) if low <= m.importance <= high]
    else:
        raise CrossmemError("Say what to forget: an id, -p PROJECT, or a range of importance.")
    if cascade:
        # Forgetting something personal never takes a team's memories along.
        chosen += [
            other
            for memory in chosen
            for other in connections.attached(caller, memory)
            if memory.place.team or not other.place.team
        ]
    return list({(memory.id, memory.place.store): memory for memory in chosen}.values())


def forget(caller: Caller, memories: list[Memory], *, purge: bool = False) -> Forgotten:
    hidden: list[Memory] = []
    histories = set()
    with writing.stores_locked(caller):
        for chosen in memories:
            # It may have been updated, and its file moved, while the user was being asked.
            same = caller.index.with_id(chosen.id)
            memory = next((m for m in same if m.place.store == chosen.place.store), chosen)
            writing.require_writable(caller, memory.place.project)
            store = caller.store(memory.place.store) or caller.personal_store(memory.place.project)
            copies = _with_copies(caller, memory, store)
            _record(store, memory, copies, purge, _keeper(caller, store, memory))
            if purge:
                _delete_copies(caller, copies)
                paths = [memory.path, store.memory_path(memory.id), store.tombstone_path(memory.id)]
                if store.is_git and memory.place.store and Git(store.path).has_history(paths):
                    histories.add(store.path)
            hidden += copies
        caller.indexer.refresh_stores()
        backups = purging.erase(caller, hidden) if purge else []
    quoting = []
    if purge:
        gemini_sync.withdraw(caller, {memory.hash for memory in hidden})
        quoting = [other for memory in memories for other in connections.attached(caller, memory)]
    return Forgotten(
        sorted({memory.place.store for memory in memories if memory.place.team}),
        sorted({m.path for m in hidden if not m.managed and os.path.exists(m.path)}),
        backups,
        sorted(histories),
        sorted({memory.id for memory in quoting}),
    )


def restore(caller: Caller, memory_id: str) -> Memory:
    """Undo a forgetting or, failing that, a correction."""
    with writing.stores_locked(caller):
        if store := _store_with_tombstone(caller, memory_id):
            _unforget(caller, store, memory_id)
        else:
            _uncorrect(caller, lookup.by_id(caller, memory_id))
    caller.indexer.refresh()
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        raise CrossmemError(f"{memory_id} is no longer hidden, but its source is gone.") from None


def _by_id(caller: Caller, memory_id: str, purge: bool) -> Memory:
    """A memory that is already forgotten can still be purged."""
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        store = _store_with_tombstone(caller, memory_id) if purge else None
        if store is None:
            raise
    return _forgotten_memory(caller, store, memory_id)


def _forgotten_memory(caller: Caller, store: Store, memory_id: str) -> Memory:
    path = store.tombstone_path(memory_id)
    document = notes.read(path)
    if not document.body.strip():
        return lookup.by_id(caller, memory_id, hidden_too=True)
    tombstone = next(tombstones(document.fields))
    indexed = (t.project for t in caller.index.tombstones() if t.id == memory_id)
    project = next(indexed, None)
    place = Place("project" if project else "everywhere", project, SAVED, store.name, store.team)
    text, title = document.body.strip(), document.fields.get("name", "")
    return Memory(memory_id, title, text, place, path, tombstone.hash, managed=True)


def _with_copies(caller: Caller, memory: Memory, store: Store) -> list[Memory]:
    """The memory, what it corrects, and their identical copies in the project."""
    originals = caller.index.originals(memory) if memory.corrects else []
    hashes = {memory.hash, *(original.hash for original in originals)}
    same = caller.index.with_hashes(hashes, hidden_too=True)
    same = [m for m in same if m.place.owner == memory.place.owner and m.row != memory.row]
    return [
        memory,
        *(m for m in originals + same if not store.team or m.place.store == store.name),
    ]


def _keeper(caller: Caller, store: Store, memory: Memory) -> Store:
    """The store for the tombstone. Text that was never pushed stays out of the team's."""
    is_unseen = store.team and memory.managed and not Repository(store).has_pushed(memory.path)
    return caller.personal_store(memory.place.project) if is_unseen else store


def _record(store: Store, memory: Memory, copies: list[Memory], purge: bool, keeper: Store) -> None:
    path = keeper.tombstone_path(memory.id)
    pairs = [f"{m.id}:{m.hash}" for m in copies] + notes.fields_of(path).get("hides", "").split()
    if memory.corrects:
        pairs.append(f"{memory.id}:{memory.corrects}")
    fields = {
        "id": memory.id,
        "project": memory.place.owner,
        "state": "purged" if purge else "forgotten",
        "hides": " ".join(dict.fromkeys(pairs)),
    }
    if memory.managed and not purge:
        name = os.path.relpath(memory.path, store.path).replace(os.sep, "/")
        kept = {**fields, "file": name} | ({} if keeper.team else {"author": None})
        keeper.write(path, notes.with_fields(memory.path, kept))
        store.delete(memory.path)
    else:
        keeper.write(path, front_matter.render([], fields, ""))


def _delete_copies(caller: Caller, copies: list[Memory]) -> None:
    team = copies[0].place.team
    for memory in copies:
        store = caller.store(memory.place.store)
        is_own_file = (
            store and memory.is_whole_file and memory.path != store.tombstone_path(memory.id)
        )
        if store and is_own_file and store.team == team:
            store.delete(memory.path)


def _store_with_tombstone(caller: Caller, memory_id: str) -> Store | None:
    is_gone = not caller.index.with_id(memory_id)  # as when the team store has been removed
    kinds = ("forgotten", "purged", "promoted") if is_gone else ("forgotten", "purged")
    hiding = [t for t in caller.index.tombstones() if t.id == memory_id and t.kind in kinds]
    stores = filter(None, (caller.store(t.store) for t in sorted(hiding, key=lambda t: t.team)))
    return next(
        (store for store in stores if os.path.isfile(store.tombstone_path(memory_id))), None
    )


def _unforget(caller: Caller, store: Store, memory_id: str) -> None:
    path = store.tombstone_path(memory_id)
    document = notes.read(path)
    hashes = {tombstone.hash for tombstone in tombstones(document.fields)}
    is_in_a_source = caller.indexer.was_erased(hashes)
    if document.body.strip():
        name = os.path.normpath(document.fields.get("file", ""))
        target = os.path.join(store.path, name)
        if not name.startswith("memory" + os.sep) or os.path.lexists(target):
            target = store.memory_path(memory_id)
        if not os.path.exists(target):
            store.write(target, notes.with_fields(path, _TOMBSTONE_FIELDS))
    elif document.fields.get("state") == "purged" and not is_in_a_source:
        raise CrossmemError(f"{memory_id} was purged, so there is nothing to restore.")
    store.delete(path)
    caller.indexer.refresh_stores()
    caller.indexer.unerase(hashes)


def _uncorrect(caller: Caller, memory: Memory) -> None:
    if not memory.corrects:
        raise CrossmemError(f"{memory.id} is neither forgotten nor corrected.")
    if not caller.index.originals(memory):
        raise CrossmemError(
            f"What {memory.id} corrected is gone. To drop the correction, forget it."
        )
    writing.delete_file(caller, memory)
