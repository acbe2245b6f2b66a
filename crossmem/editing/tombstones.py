"""Writing the tombstones of one forgetting or purge."""

import os
import time
from collections import Counter

from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.stores import notes
from crossmem.stores.repository import Repository
from crossmem.stores.store import Store
from crossmem.system import files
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
            _set_aside(keeper, memory)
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
        for path in store.earlier_tombstones(copies[0].id) if self._purge else ():
            fields = {
                key: notes.fields_of(path).get(key)
                for key in ("id", "project", "hides", "sentences")
            }
            store.write(path, front_matter.render([], fields | {"state": "purged"}, ""))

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


def _set_aside(store: Store, memory: Memory) -> None:
    """A later text may have the id of a purged or a forgotten one, and is restored on its own."""
    path = store.tombstone_path(memory.id)
    if os.path.isfile(path):
        earlier = notes.read(path)
        has_other_text = earlier.body.split() not in ([], memory.text.split())
        if has_other_text or earlier.fields.get("state") == "purged":
            store.write(
                store.tombstone_path(f"{memory.id}-{time.time_ns()}"), files.read_text(path)
            )
            store.delete(path)
