"""Writing the tombstones of one forgetting or purge."""

import os
import time
from collections import Counter

from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.stores import notes, versions
from crossmem.stores.repository import Repository
from crossmem.stores.store import Store
from crossmem.system import files
from crossmem.text import front_matter, quotations

_KEYS_WITHOUT_TEXT = ("id", "project", "hides", "sentences", "quotations")


class Tombstones:
    def __init__(self, caller: Caller, hidden: list[Memory], *, purge: bool) -> None:
        """`hidden` are all the memories that are to go."""
        self._caller = caller
        self._purge = purge
        self._purged_rows = {memory.row for memory in hidden} if purge else set()
        self._mark_counts: dict[str, Counter[str]] = {}  # By file.

    def write(self, copies: list[Memory]) -> None:
        """Write one tombstone that hides all of `copies`, under the id of the first."""
        memory = copies[0]
        store = self._caller.store(memory.place.store) or self._personal_store(memory)
        keeper = store  # Of the tombstone.
        if store.team and memory.managed and not Repository(store).has_pushed(memory.path):
            keeper = self._personal_store(memory)  # Text that was never pushed stays here.
        elif store.team:
            # What it was promoted from is no business of the team's.
            self._purge_originals(memory, [copy for copy in copies if not copy.place.is_team])
            copies = [copy for copy in copies if copy.place.is_team]

        if self._purge:
            self._write_without_text(keeper, copies)
            return

        _set_earlier_aside(keeper, memory)
        if memory.managed:
            self._move_into_tombstone(store, keeper, copies)
        else:
            self._write_without_text(keeper, copies)

    def _personal_store(self, memory: Memory) -> Store:
        return self._caller.view.personal_store(memory.place.project)

    def _purge_originals(self, shared: Memory, originals: list[Memory]) -> None:
        """Only a personal tombstone reaches the user's own notes and conversations."""
        if self._purge:
            self._write_without_text(self._personal_store(shared), [shared, *originals])

    def _move_into_tombstone(self, store: Store, keeper: Store, copies: list[Memory]) -> None:
        """The tombstone keeps a saved memory's text and place, so that it can be restored."""
        memory = copies[0]
        fields = self._fields(keeper, copies)
        fields["file"] = os.path.relpath(memory.path, store.path).replace(os.sep, "/")
        if not keeper.team:
            fields["author"] = None
        keeper.write(keeper.tombstone_path(memory.id), notes.with_fields(memory.path, fields))
        store.delete(memory.path)

    def _write_without_text(self, store: Store, copies: list[Memory]) -> None:
        memory_id = copies[0].id
        content = front_matter.render([], self._fields(store, copies), "")
        store.write(store.tombstone_path(memory_id), content)
        if not self._purge:
            return

        for path in store.earlier_tombstones(memory_id):
            earlier = notes.fields_of(path)
            fields = {key: earlier.get(key) for key in _KEYS_WITHOUT_TEXT}
            store.write(path, front_matter.render([], fields | {"state": "purged"}, ""))

    def _fields(self, store: Store, copies: list[Memory]) -> dict[str, str | None]:
        """Return a tombstone's front matter. It keeps what an earlier one of that id hides."""
        memory = copies[0]
        earlier = notes.fields_of(store.tombstone_path(memory.id))

        pairs = [f"{copy.id}:{copy.hash}" for copy in copies]
        pairs += earlier.get("hides", "").split()
        if memory.corrects:
            pairs.append(f"{memory.id}:{memory.corrects}")

        cuts = [self._cut(copy) for copy in copies if not copy.managed]
        cuts += earlier.get("sentences", "").split()

        quoted = set(earlier.get("quotations", "").split())
        if self._purge and not store.team:
            for text in texts_of(self._caller, copies):
                quoted |= quotations.marks(text)
        return {
            "id": memory.id,
            "project": memory.place.owner,
            "state": "purged" if self._purge else "forgotten",
            "hides": " ".join(dict.fromkeys(pairs)),
            "sentences": " ".join(dict.fromkeys(cuts)) or None,
            "quotations": " ".join(sorted(quoted)) or None,
        }

    def _cut(self, memory: Memory) -> str:
        """Name the sentences that later versions of a file are read without: those it alone has."""
        index = self._caller.index
        if memory.path not in self._mark_counts:
            counts = self._mark_counts[memory.path] = Counter()
            for other in index.in_file(memory.path):
                if other.row not in self._purged_rows:
                    counts.update(index.sentence_marks(other))

        counts = self._mark_counts[memory.path]
        times_in_itself = 0 if self._purge else 1
        marks = [mark for mark in index.sentence_marks(memory) if counts[mark] <= times_in_itself]
        return f"{index.file_key(memory)}:{memory.hash}:{','.join(sorted(marks))}"


def texts_of(caller: Caller, memories: list[Memory]) -> list[str]:
    """Return the texts of some memories, and those that they had before an update."""
    texts = [memory.text for memory in memories]
    for memory in memories:
        texts += [version.text for version in versions.of(caller.machine, memory.id)]
    return list(dict.fromkeys(texts))


def _set_earlier_aside(store: Store, memory: Memory) -> None:
    """A later text may have the id of a purged or a forgotten one, and is restored on its own."""
    path = store.tombstone_path(memory.id)
    if not os.path.isfile(path):
        return

    earlier = notes.read(path)
    has_other_text = earlier.body.split() not in ([], memory.text.split())
    if has_other_text or earlier.fields.get("state") == "purged":
        store.write(store.tombstone_path(f"{memory.id}-{time.time_ns()}"), files.read_text(path))
        store.delete(path)
