"""Forgetting, purging and restoring. No host's file or project's doc is ever touched."""

import os
from typing import NamedTuple

from crossmem.context import naming
from crossmem.context.naming import Selection
from crossmem.core import files
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import SAVED, Memory, Place
from crossmem.index.writer import Writer
from crossmem.indexing.driver import refresh, refresh_stores
from crossmem.indexing.library import Library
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
    histories: list[str]  # stores whose Git history still holds a purged text
    quoting: list[str]  # the ids of observations and relations that still name a purged memory


def choose(
    library: Library,
    memory_id: str | None,
    *,
    project: str | None = None,
    importance: tuple[int, int] | None = None,
    cascade: bool = False,
    purge: bool = False,
) -> list[Memory]:
    """What a request to forget covers, so that the user can be asked first."""
    if memory_id and importance:
        raise CrossmemError("Give an id or a range of importance, not both.")
    if memory_id:
        chosen = [_by_id(library, memory_id, purge)]
    elif project or importance:
        selection = naming.selection(library, project) if project else Selection(library.project)
        low, high = importance or (0, 100)
        chosen = [m for m in lookup.selected(library, selection) if low <= m.importance <= high]
    else:
        raise CrossmemError("Say what to forget: an id, -p PROJECT, or a range of importance.")
    if cascade:
        # Forgetting something personal never takes a team's memories along.
        chosen += [
            other
            for memory in chosen
            for other in connections.attached(library, memory)
            if memory.place.team or not other.place.team
        ]
    return list({(memory.id, memory.place.store): memory for memory in chosen}.values())


def forget(library: Library, memories: list[Memory], *, purge: bool = False) -> Forgotten:
    hidden: list[Memory] = []
    histories = set()
    with writing.stores_locked(library):
        for chosen in memories:
            # It may have been updated, and its file moved, while the user was being asked.
            same = library.index.with_id(chosen.id)
            memory = next((m for m in same if m.place.store == chosen.place.store), chosen)
            store = library.stores.get(memory.place.store) or library.personal_store(
                memory.place.project
            )
            covered = _covered(library, memory, store)
            _record(store, memory, covered, purge, _keeper(library, store, memory))
            if purge:
                _delete_copies(library, covered)
                paths = [
                    memory.path,
                    store.memory_path(memory.id),
                    store.tombstone_path(memory.id),
                ]
                if store.is_git and memory.place.store and Git(store.path).has_history(paths):
                    histories.add(store.path)
            hidden += covered
        refresh_stores(library)
        if purge:
            purging.erase(library, hidden)
    quoting = []
    if purge:
        gemini_sync.withdraw(library, {memory.text_hash for memory in hidden})
        quoting = [other for memory in memories for other in connections.attached(library, memory)]
    return Forgotten(
        sorted({memory.place.store for memory in memories if memory.place.team}),
        sorted({m.path for m in hidden if not m.managed and os.path.exists(m.path)}),
        sorted(histories),
        sorted({memory.id for memory in quoting}),
    )


def restore(library: Library, memory_id: str) -> Memory:
    """Undo a forgetting or, failing that, a correction."""
    with writing.stores_locked(library):
        if store := _store_with_tombstone(library, memory_id):
            _unforget(library, store, memory_id)
        else:
            _uncorrect(library, lookup.by_id(library, memory_id))
    refresh(library)
    try:
        return lookup.by_id(library, memory_id)
    except lookup.UnknownIdError:
        raise CrossmemError(f"{memory_id} is no longer hidden, but its source is gone.") from None


def _by_id(library: Library, memory_id: str, purge: bool) -> Memory:
    """A memory that is already forgotten can still be purged."""
    try:
        return lookup.by_id(library, memory_id)
    except lookup.UnknownIdError:
        store = _store_with_tombstone(library, memory_id) if purge else None
        if store is None:
            raise
    return _forgotten_memory(library, store, memory_id)


def _forgotten_memory(library: Library, store: Store, memory_id: str) -> Memory:
    path = store.tombstone_path(memory_id)
    document = front_matter.parse(files.read_text(path))
    if not document.body.strip():
        return lookup.by_id(library, memory_id, hidden_too=True)
    tombstone = next(tombstones(document.fields))
    project = tombstone.project if tombstone.project in library.registry.projects else None
    place = Place("project" if project else "everywhere", project, SAVED, store.name, store.team)
    text, title = document.body.strip(), document.fields.get("name", "")
    return Memory(memory_id, title, text, place, path, tombstone.text_hash, managed=True)


def _covered(library: Library, memory: Memory, store: Store) -> list[Memory]:
    """The memory, what it corrects, and their identical copies in the project."""
    originals = library.originals(memory) if memory.corrects else []
    hashes = {memory.text_hash, *(original.text_hash for original in originals)}
    same = library.visible(library.index.with_hashes(hashes, hidden_too=True))
    copies = [m for m in same if m.place.owner == memory.place.owner and m.row != memory.row]
    return [
        memory,
        *(m for m in originals + copies if not store.team or m.place.store == store.name),
    ]


def _keeper(library: Library, store: Store, memory: Memory) -> Store:
    """Where a forgotten text waits to be restored: not with a team that has yet to see it."""
    is_unseen = store.team and memory.managed and not Repository(store).has_pushed(memory.path)
    return library.personal_store(memory.place.project) if is_unseen else store


def _record(
    store: Store, memory: Memory, covered: list[Memory], purge: bool, keeper: Store
) -> None:
    path = keeper.tombstone_path(memory.id)
    pairs = [f"{m.id}:{m.text_hash}" for m in covered] + notes.fields_of(path).get(
        "hides", ""
    ).split()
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


def _delete_copies(library: Library, covered: list[Memory]) -> None:
    team = covered[0].place.team
    for memory in covered:
        store = library.stores.get(memory.place.store)
        is_own_file = (
            store and memory.is_whole_file and memory.path != store.tombstone_path(memory.id)
        )
        if store and is_own_file and store.team == team:
            store.delete(memory.path)


def _store_with_tombstone(library: Library, memory_id: str) -> Store | None:
    is_gone = not library.index.with_id(memory_id)  # as when the team store has been removed
    hiding = [
        (library.stores[tombstone.store], tombstone)
        for tombstone in library.index.tombstones()
        if tombstone.id == memory_id
        and (
            tombstone.kind in ("forgotten", "purged") or (tombstone.kind == "promoted" and is_gone)
        )
        and tombstone.store in library.stores
    ]
    for store, tombstone in sorted(hiding, key=lambda found: found[0].team):
        view = library.view
        is_seen = (
            view.sees_project(tombstone.project) if tombstone.project else view.sees_store(store)
        )
        if is_seen and os.path.isfile(store.tombstone_path(memory_id)):
            return store
    return None


def _unforget(library: Library, store: Store, memory_id: str) -> None:
    path = store.tombstone_path(memory_id)
    document = front_matter.parse(files.read_text(path))
    hashes = {tombstone.text_hash for tombstone in tombstones(document.fields)}
    purged = {text_hash for _, text_hash in library.index.annotations("purged")} & hashes
    if document.body.strip():
        name = os.path.normpath(document.fields.get("file", ""))
        is_usable = name.startswith("memory" + os.sep) and not os.path.lexists(
            os.path.join(store.path, name)
        )
        target = os.path.join(store.path, name) if is_usable else store.memory_path(memory_id)
        if not os.path.exists(target):
            store.write(target, notes.with_fields(path, _TOMBSTONE_FIELDS))
    elif document.fields.get("state") == "purged" and not purged:
        raise CrossmemError(f"{memory_id} was purged, so there is nothing to restore.")
    store.delete(path)
    refresh_stores(library)
    for text_hash in purged:
        Writer(library.database).invalidate("purged", text_hash)


def _uncorrect(library: Library, memory: Memory) -> None:
    if not memory.corrects:
        raise CrossmemError(f"{memory.id} is neither forgotten nor corrected.")
    if not library.originals(memory):
        raise CrossmemError(
            f"What {memory.id} corrected is gone. To drop the correction, forget it."
        )
    library.stores[memory.place.store].delete(memory.path)
