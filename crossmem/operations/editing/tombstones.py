"""Writing the tombstones of one forgetting or purge."""

import os
from collections import Counter

from crossmem.context.caller import Caller
from crossmem.core import files
from crossmem.core.memory import Memory, id_from
from crossmem.stores import notes
from crossmem.stores.repository import Repository
from crossmem.stores.store import Store
from crossmem.text import front_matter, sentences


class Tombstones:
    def __init__(self, caller: Caller, hidden: list[Memory], *, purge: bool) -> None:
        self._caller, self._purge = caller, purge
        self._purged_rows = {memory.row for memory in hidden} if purge else set()
        self._holders: dict[str, Counter[str]] = {}  # by file, of each sentence that stays

    def write(self, copies: list[Memory]) -> None:
        """That of the first memory, which hides them all."""
        memory = copies[0]
        store = keeper = self._caller.store(memory.place.store) or self._personal(memory)
        if store.team and memory.managed and not Repository(store).has_pushed(memory.path):
            keeper = self._personal(memory)  # text that was never pushed stays out of the team's
        elif store.team:
            # What it was promoted from is no business of the team's.
            personal, originals = self._personal(memory), [m for m in copies if not m.place.team]
            copies = [m for m in copies if m.place.team]
            if self._purge and (originals or os.path.isfile(personal.tombstone_path(memory.id))):
                self._write_bare(personal, [memory, *originals])
        if not self._purge:
            _set_purge_aside(keeper, memory.id)
        if memory.managed and not self._purge:
            name = os.path.relpath(memory.path, store.path).replace(os.sep, "/")
            fields = self._fields(keeper, copies) | {"file": name}
            fields |= {} if keeper.team else {"author": None}
            keeper.write(keeper.tombstone_path(memory.id), notes.with_fields(memory.path, fields))
            store.delete(memory.path)
        else:
            self._write_bare(keeper, copies)

    def _personal(self, memory: Memory) -> Store:
        return self._caller.personal_store(memory.place.project)

    def _write_bare(self, store: Store, copies: list[Memory]) -> None:
        content = front_matter.render([], self._fields(store, copies), "")
        store.write(store.tombstone_path(copies[0].id), content)

    def _fields(self, store: Store, copies: list[Memory]) -> dict[str, str | None]:
        memory = copies[0]
        earlier = notes.fields_of(store.tombstone_path(memory.id))
        pairs = [f"{m.id}:{m.hash}" for m in copies] + earlier.get("hides", "").split()
        pairs += [f"{memory.id}:{memory.corrects}"] if memory.corrects else []
        marks = [self._sentences(m) for m in copies if not m.managed]
        marks += earlier.get("sentences", "").split()
        return {
            "id": memory.id,
            "project": memory.place.owner,
            "state": "purged" if self._purge else "forgotten",
            "hides": " ".join(dict.fromkeys(pairs)),
            "sentences": " ".join(dict.fromkeys(marks)) or None,
        }

    def _sentences(self, memory: Memory) -> str:
        """What later versions of its file are read without: the sentences that it alone has."""
        index = self._caller.index
        if memory.path not in self._holders:
            staying = (m for m in index.in_file(memory.path) if m.row not in self._purged_rows)
            self._holders[memory.path] = Counter(
                s for m in staying for s in sentences.marks(m.text)
            )
        holders, own = self._holders[memory.path], 0 if self._purge else 1
        marks = sorted(mark for mark in sentences.marks(memory.text) if holders[mark] <= own)
        return f"{index.file_key(memory)}:{memory.hash}:{','.join(marks)}"


def _set_purge_aside(store: Store, memory_id: str) -> None:
    """What a host adds to a purged note has its id. Restoring that must not undo the purge."""
    path = store.tombstone_path(memory_id)
    if (fields := notes.fields_of(path)).get("state") == "purged":
        aside = store.tombstone_path(f"{memory_id}-{id_from(fields.get('hides', ''))}")
        store.write(aside, files.read_text(path))
        store.delete(path)
