"""Forgetting and purging. No host's file or project's doc is ever touched."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import purging, writing
from crossmem.editing.tombstones import Tombstones, texts_of
from crossmem.editors.backups import Backups
from crossmem.edits import Hide
from crossmem.history import purges
from crossmem.model import UNPLACED, Location, Managed, Memory, Unplaced
from crossmem.recall import synced_blocks
from crossmem.search import connections
from crossmem.stores import edit_files, notes
from crossmem.stores.repository import Repository
from crossmem.system.errors import CrossmemError
from crossmem.text import secrets


class Forgotten(NamedTuple):
    teams: list[str]  # The team stores whose members lose them too.
    source_files: list[str]  # Hosts' files and docs that still hold the text.
    backups: list[str]  # Of those files, now blank.
    histories: list[str]  # The stores whose Git history still holds a purged text.
    quoting: list[str]  # The ids of observations and relations that still name a purged memory.
    transcripts: list[str]  # Hosts' files of past conversations that still hold a purged text.


def choose(
    caller: Caller,
    memory_ids: Sequence[str],
    project: str | None,
    importance: tuple[int | None, int | None],
    cascade: bool,
    purge: bool,
) -> list[Memory]:
    """Return what a request to forget covers, so that the user can be asked first."""
    has_range = importance != (None, None)
    if memory_ids and has_range:
        raise CrossmemError("Give an id or a range of importance, not both.")

    if memory_ids:
        chosen = [_by_id(caller, memory_id, purge) for memory_id in memory_ids]
    elif has_range:
        lowest = importance[0] or 0
        highest = 100 if importance[1] is None else importance[1]
        chosen = [m for m in lookup.selected(caller, project) if lowest <= m.importance <= highest]
    elif project:
        chosen = lookup.selected(caller, project)
        if purge:
            selection = lookup.selection(caller, project)
            chosen += [m for m in _already_forgotten(caller) if selection.holds(m.place)]
    else:
        raise CrossmemError("Say what to forget: an id, -p PROJECT, or a range of importance.")

    if cascade:
        chosen += list(_attached(caller, chosen))
    return list({(memory.id, memory.place.store): memory for memory in chosen}.values())


def forget(caller: Caller, memories: list[Memory], *, purge: bool = False) -> Forgotten:
    with writing.stores_locked(caller):
        # One may have been updated, and its file moved, while the user was being asked.
        current = [_as_it_is_now(caller, memory) for memory in memories]
        for memory in current:
            caller.view.require_writable(memory.place.project)
        if purge:
            current += _earlier_versions(caller, current)

        covered = [_with_copies(caller, memory) for memory in current]
        hidden = [memory for copies in covered for memory in copies]
        texts = texts_of(caller, hidden)
        tombstones = Tombstones(caller, hidden, purge=purge)
        for copies in covered:
            tombstones.write(copies)

        histories = []
        if purge:
            histories = _stores_with_history(caller, hidden)
            purging.erase(caller, hidden)
            caller.indexer.refresh()
        else:
            writing.refresh_after_editing(caller, hidden)
    synced_blocks.withdraw(caller)

    teams = sorted({memory.place.store for memory in memories if memory.place.is_team})
    sources = _source_files(hidden)
    if not purge:
        return Forgotten(teams, sources, [], [], [], [])

    backups = [copy for path in sources for copy in Backups(path, caller.machine).copies()]
    quoting = {other.id for memory in memories for other in connections.attached(caller, memory)}
    transcripts = purges.transcripts_holding(caller, texts, known=purges.follow(caller))
    return Forgotten(teams, sources, backups, histories, sorted(quoting), transcripts)


def restorable(caller: Caller, project: str | None) -> list[Memory]:
    """Return the forgotten memories in reach, or those of one project, the latest first."""
    selection = lookup.selection(caller, project) if project else None
    found = [m for m in _already_forgotten(caller) if not selection or selection.holds(m.place)]
    return sorted(found, key=lambda memory: -memory.updated)


def _by_id(caller: Caller, memory_id: str, purge: bool) -> Memory:
    try:
        return lookup.by_id(caller, memory_id)
    except lookup.UnknownIdError:
        # A memory that is already forgotten can still be purged.
        wanted = lookup.whole_id(caller, memory_id, "undo")
        forgotten = _already_forgotten(caller, lambda hide: hide.id == wanted)
        if purge and (memory := next(forgotten, None)):
            return memory
        raise


def _attached(caller: Caller, memories: list[Memory]) -> Iterator[Memory]:
    """Forgetting something personal never takes a team's memories along."""
    for memory in memories:
        for other in connections.attached(caller, memory):
            if memory.place.is_team or not other.place.is_team:
                yield other


def _as_it_is_now(caller: Caller, memory: Memory) -> Memory:
    same_id = caller.index.with_id(memory.id)
    return next((now for now in same_id if now.place.store == memory.place.store), memory)


def _already_forgotten(
    caller: Caller, is_wanted: Callable[[Hide], bool] = lambda _: True
) -> Iterator[Memory]:
    """Yield the forgotten memories that have a tombstone of their own, the personal ones first."""
    hides = (hide for hide in caller.index.hides() if hide.reason == "forgotten")
    distinct = {(hide.id, hide.store): hide for hide in hides if is_wanted(hide)}
    for hide in sorted(distinct.values(), key=lambda hide: hide.is_team):
        store = caller.store(hide.store)
        if store and os.path.isfile(store.tombstone_path(hide.id)):
            memory = _forgotten_memory(caller, hide, store.tombstone_path(hide.id))
            if caller.view.shows(memory):
                yield memory


def _forgotten_memory(caller: Caller, hide: Hide, tombstone: str) -> Memory:
    """Return a memory as the index still has it or, failing that, as its tombstone does."""
    document = notes.read(tombstone)
    text = document.body.strip()
    _, text_hash = edit_files.hidden_pairs(document.fields)[0]
    if not text:
        for indexed in caller.index.with_id(hide.id, hidden_too=True):
            if indexed.hash == text_hash:
                return indexed

    place = hide.place
    if document.fields.get("project") == UNPLACED:
        place = replace(place, scope=Unplaced(()))
    return Memory(
        id=hide.id,
        hash=text_hash,
        title=document.fields.get("name", ""),
        text=secrets.mask(text)[0],
        place=place,
        location=Location(tombstone),
        updated=os.path.getmtime(tombstone),
        managed=Managed(),
    )


def _earlier_versions(caller: Caller, memories: list[Memory]) -> list[Memory]:
    """Return the same texts as they were saved and forgotten before."""
    texts = {(memory.hash, memory.place.project) for memory in memories}
    ids = {memory.id for memory in memories}
    teams = {memory.place.store for memory in memories if memory.place.is_team}

    def is_earlier_version(hide: Hide) -> bool:
        if hide.is_team and hide.store not in teams:
            return False
        return (hide.hash, hide.project) in texts and hide.id not in ids

    return list(_already_forgotten(caller, is_earlier_version))


def _with_copies(caller: Caller, memory: Memory) -> list[Memory]:
    """Return the memory, what it corrects, their identical copies, and index lines about them."""
    index = caller.index
    found = [memory]
    if memory.managed:
        found += index.originals(memory)

    # The user's own copies are not the team's to forget, and a member could not restore the team's.
    stays_in_store = memory.place.is_team or caller.member
    for same in index.with_hashes({each.hash for each in found}, hidden_too=True):
        is_in_reach = same.place.store == memory.place.store or not stays_in_store
        if is_in_reach and same.place.owner == memory.place.owner:
            found.append(same)

    whole_files = [each for each in found if each.is_whole_file]
    for each in whole_files:
        found += index.pointers_to(each)
    return list({each.row: each for each in found}.values())


def _source_files(memories: list[Memory]) -> list[str]:
    paths = {m.path for m in memories if not m.place.is_saved and not m.place.is_copy}
    return sorted(filter(os.path.exists, paths))


def _stores_with_history(caller: Caller, memories: list[Memory]) -> list[str]:
    """Return the folders of the stores whose Git history holds one of these."""
    found = set()
    for memory in memories:
        store = caller.store(memory.place.store)
        if store and store.is_git and store.path not in found:
            paths = [memory.path, store.memory_path(memory.id), store.tombstone_path(memory.id)]
            if Repository(store).has_history(paths):
                found.add(store.path)
    return sorted(found)
