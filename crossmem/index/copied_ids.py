"""Which of a store's files has each id. A file that was copied with its `id` gets another."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.index.schema import SCHEMA
from crossmem.model import id_from
from crossmem.resources import Resources
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system.errors import EXPECTED


class Claim(NamedTuple):
    id: str
    is_own_copy: bool  # The new id may be written into the file.


class _Holder(NamedTuple):
    store: str
    path: str


class Claims:
    """The file that had an id first keeps it."""

    def __init__(self, resources: Resources) -> None:
        self._stores = resources.stores
        self._index = Reader(resources.cache(SCHEMA))
        self._not_indexed_yet: dict[str, list[_Holder]] = {}

    def claim(self, store: Store, name: str, path: str, written: str) -> Claim:
        """Return the id of a file that says `written`."""
        claim = Claim(written, False)
        while rival := self._rival(store, name, path, claim.id):
            # A team's file is not rewritten for the sake of one member's personal memory.
            claim = Claim(id_from(claim.id, name), not store.team or rival == store)
        self._not_indexed_yet.setdefault(claim.id, []).append(_Holder(store.name, path))
        return claim

    def _rival(self, store: Store, name: str, path: str, memory_id: str) -> Store | None:
        """Return the store of another file that has the better right to the id."""
        memories = self._index.with_id(memory_id, hidden_too=True)
        indexed = [
            _Holder(memory.place.store, memory.path) for memory in memories if memory.managed
        ]
        if indexed == [(store.name, path)]:
            return None

        has_usual_name = path == store.memory_path(memory_id)
        for holder in [*indexed, *self._other_holders(store, memory_id, has_usual_name)]:
            other = self._stores.get(holder.store)
            if other is None or holder.path == path:
                continue
            # A team's file that comes later never displaces one of the user's own.
            if other.team and other != store and holder not in indexed:
                continue
            if _is_another_memory(holder.path, path, memory_id, is_same_store=other == store):
                return other

        # The original may have been forgotten since it was copied.
        tombstone = store.tombstone_path(memory_id)
        if has_usual_name or _fields(tombstone).get("file", name) == name:
            return None
        return (
            store if _is_another_memory(tombstone, path, memory_id, is_same_store=False) else None
        )

    def _other_holders(
        self, store: Store, memory_id: str, has_usual_name: bool
    ) -> Iterator[_Holder]:
        yield from self._not_indexed_yet.get(memory_id, ())
        # With no index to go by, the file with the usual name was the first.
        for other in self._stores.values():
            if not has_usual_name or (store.team and not other.team):
                yield _Holder(other.name, other.memory_path(memory_id))


def _is_another_memory(rival: str, path: str, memory_id: str, *, is_same_store: bool) -> bool:
    if _fields(rival).get("id") != memory_id:
        return False
    # One text in two stores is one memory, in the middle of a move.
    return is_same_store or notes.read(rival).body.split() != notes.read(path).body.split()


def _fields(path: str) -> dict[str, str]:
    with suppress(*EXPECTED):
        return notes.fields_of(path)
    return {}
