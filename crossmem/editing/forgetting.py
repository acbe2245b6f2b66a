"""Forgetting and purging. No host's file or project's doc is ever touched."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import purging, writing
from crossmem.editing.tombstones import Tombstones
from crossmem.editors.backups import Backups
from crossmem.model import UNPLACED, Memory, Tombstone
from crossmem.recall import synced_blocks
from crossmem.search import connections
from crossmem.stores import notes
from crossmem.stores.ingester import tombstones
from crossmem.stores.repository import Repository
from crossmem.system.errors import CrossmemError
from crossmem.text import secrets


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
        if purge and project and not has_range:
            holds = lookup.selection(caller, project).holds
            chosen += [m for m in _already_forgotten(caller) if holds(m.place)]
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
    with writing.stores_locked(caller):
        # One may have been updated, and its file moved, while the user was being asked.
        current = [_as_it_is_now(caller, memory) for memory in memories]
        for memory in current:
            writing.require_writable(caller, memory.place.project)
        current += _earlier_versions(caller, current) if purge else []
        covered = [_with_copies(caller, memory) for memory in current]
        hidden = [memory for copies in covered for memory in copies]
        writer = Tombstones(caller, hidden, purge=purge)
        for copies in covered:
            writer.write(copies)
        histories = _with_history(caller, hidden) if purge else []
        if purge:
            purging.erase(caller, hidden)
        caller.indexer.refresh() if purge else caller.indexer.refresh_stores()
    synced_blocks.withdraw(caller)
    sources = sorted(
        {
            m.path
            for m in hidden
            if not (m.place.is_saved or m.place.is_copy) and os.path.exists(m.path)
        }
    )
    attached = (other for m in memories if purge for other in connections.attached(caller, m))
    return Forgotten(
        sorted({memory.place.store for memory in memories if memory.place.team}),
        sources,
        [copy for path in sources if purge for copy in Backups(path, caller.machine).copies()],
        histories,
        sorted({memory.id for memory in attached}),
    )


def _by_id(caller: Caller, memory_id: str, purge: bool) -> Memory:
    """A memory that is already forgotten can still be purged."""
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        wanted = lookup.clean_id(memory_id)
        for memory in _already_forgotten(caller, lambda t: t.id == wanted) if purge else ():
            return memory
        raise


def _as_it_is_now(caller: Caller, memory: Memory) -> Memory:
    same = caller.index.with_id(memory.id)
    return next((m for m in same if m.place.store == memory.place.store), memory)


def _already_forgotten(
    caller: Caller, is_wanted: Callable[[Tombstone], bool] = lambda _: True
) -> Iterator[Memory]:
    """Each as the index still has it or, failing that, as its tombstone does."""
    found = {
        (t.id, t.store): t
        for t in caller.index.tombstones()
        if t.kind == "forgotten" and is_wanted(t)
    }
    for tombstone in sorted(found.values(), key=lambda tombstone: tombstone.team):
        store = caller.store(tombstone.store)
        if store and os.path.isfile(path := store.tombstone_path(tombstone.id)):
            document, place = notes.read(path), tombstone.place
            text, title = document.body.strip(), document.fields.get("name", "")
            text_hash = next(tombstones(document.fields)).hash
            if document.fields.get("project") == UNPLACED:
                place = place.unplaced([])
            indexed = [] if text else caller.index.with_id(tombstone.id, hidden_too=True)
            memory = next(
                (m for m in indexed if m.hash == text_hash),
                Memory(
                    tombstone.id, title, secrets.mask(text)[0], place, path, text_hash, managed=True
                ),
            )
            if caller.view.shows(memory):
                yield memory


def _earlier_versions(caller: Caller, memories: list[Memory]) -> list[Memory]:
    """The same texts as they were saved and forgotten before."""
    wanted = {(m.hash, m.place.project) for m in memories}
    teams, ids = {m.place.store for m in memories if m.place.team}, {m.id for m in memories}
    return list(
        _already_forgotten(
            caller,
            lambda t: (
                (t.hash, t.project) in wanted
                and t.id not in ids
                and (not t.team or t.store in teams)
            ),
        )
    )


def _with_copies(caller: Caller, memory: Memory) -> list[Memory]:
    """The memory, what it stands in for, their identical copies, and index lines on them."""
    index = caller.index
    originals = index.originals(memory) if memory.managed else []
    same = index.with_hashes({m.hash for m in (memory, *originals)}, hidden_too=True)
    same = [m for m in same if m.place.owner == memory.place.owner]
    # The user's own copies are not the team's to forget, and a member could not restore the team's.
    if memory.place.team or caller.member:
        same = [m for m in same if m.place.store == memory.place.store]
    found = [memory, *originals, *same]
    found += [line for m in found if m.is_whole_file for line in index.pointers_to(m)]
    return list({m.row: m for m in found}.values())


def _with_history(caller: Caller, memories: list[Memory]) -> list[str]:
    found = set()
    for memory in memories:
        if (store := caller.store(memory.place.store)) and store.is_git and store.path not in found:
            paths = [memory.path, store.memory_path(memory.id), store.tombstone_path(memory.id)]
            found |= {store.path} if Repository(store).has_history(paths) else set()
    return sorted(found)
