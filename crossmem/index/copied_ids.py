"""A store's file that was copied with its `id` is a memory of its own, and gets another."""

from contextlib import suppress

from crossmem.model import id_from
from crossmem.resources import Resources
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system.errors import EXPECTED

NOT_COPIED = ("corrects", "conflicts_with")  # they tie the original to other memories


class Claims:
    """Which file has each id. The one that had it first keeps it."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._read: dict[str, list[tuple[str, str]]] = {}  # not indexed yet: stores and paths

    def id_for(self, store: Store, name: str, path: str, written: str) -> tuple[str, bool]:
        """The id of a file that says `written`, and whether a file of the same side has that."""
        memory_id, is_own_copy = written, False
        while rival := self._rival(store, name, path, memory_id):
            memory_id, is_own_copy = id_from(memory_id, name), not store.team or rival == store
        self._read.setdefault(memory_id, []).append((store.name, path))
        return memory_id, is_own_copy

    def _rival(self, store: Store, name: str, path: str, memory_id: str) -> Store | None:
        stores = self._resources.stores
        indexed = self._resources.index.with_id(memory_id, hidden_too=True)
        holders = [(m.place.store, m.path) for m in indexed if m.managed]
        if holders == [(store.name, path)]:
            return None
        earlier = set(holders)
        holders += self._read.get(memory_id, [])
        is_usual = path == store.memory_path(memory_id)
        # With no index to go by, the file with the usual name is the first.
        holders += [
            (other.name, other.memory_path(memory_id))
            for other in stores.values()
            if not is_usual or (store.team and not other.team)
        ]
        for other, rival in ((stores[n], p) for n, p in holders if n in stores and p != path):
            # A team's file that comes later never displaces one of the user's own.
            if (other == store or not other.team or (other.name, rival) in earlier) and _differs(
                rival, path, memory_id, other == store
            ):
                return other
        tombstone = store.tombstone_path(memory_id)
        is_elsewhere = _fields(tombstone).get("file", name) != name and not is_usual
        return store if is_elsewhere and _differs(tombstone, path, memory_id, False) else None


def record(resources: Resources) -> bool:
    """Write their new ids into the copies, so that they last. Returns whether there were any."""
    copies = resources.index.annotations("copy")
    for path, memory_id in copies:
        for memory in resources.index.with_id(memory_id, hidden_too=True):
            if memory.path == path:
                with suppress(*EXPECTED):
                    fields = {"id": memory_id, **dict.fromkeys(NOT_COPIED)}
                    resources.stores[memory.place.store].write(
                        path, notes.with_fields(path, fields)
                    )
    return bool(copies)


def _differs(rival: str, path: str, memory_id: str, is_same_store: bool) -> bool:
    """One text in two stores is one memory, in the middle of a move."""
    if _fields(rival).get("id") != memory_id:
        return False
    return is_same_store or notes.read(rival).body.split() != notes.read(path).body.split()


def _fields(path: str) -> dict[str, str]:
    with suppress(*EXPECTED):
        return notes.fields_of(path)
    return {}
