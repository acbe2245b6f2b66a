"""Recognising a host's note that the user has edited, after its host has changed it.

The id of a section or a bullet is made from its text, so one changed word would part it from its
edits. `state.db` therefore keeps a sketch of each edited memory: short hashes of its words.
"""

import os
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

from crossmem.edits import Edits
from crossmem.index.reading import FileContent, Found
from crossmem.model import Memory, id_from
from crossmem.system.bookkeeping import Bookkeeping
from crossmem.text import words

_SKETCH_MASK = 0xFFF  # Many words share each hash, so a sketch cannot be read back.
_MOST_CHANGED = 0.4  # The share of a text's words that a small edit may replace.
_GROWTH_WORDS = 3  # A forgotten text that gains more than these, and half its length, is new.


class _Followed(NamedTuple):
    id: str  # The id and the hash that its edits know it by.
    hash: str
    last_hash: str
    sketch: list[int]


class Follower:
    def __init__(self, edits: Edits, bookkeeping: Bookkeeping) -> None:
        self._edits = edits
        self._bookkeeping = bookkeeping
        self._records = bookkeeping.all("followed")  # By the key of a file.
        self._by_folder: dict[str, list[dict[str, Any]]] = {}
        for record in self._records.values():
            self._by_folder.setdefault(os.path.dirname(record["path"]), []).append(record)

    def follow(self, file: FileContent) -> list[Found]:
        """Return a file's memories, each under the identity that its edits know it by."""
        record = self._records.get(file.key) or self._record_before_renaming(file)
        earlier = [_Followed(*fields) for fields in record["followed"]]
        if not earlier and not any(self._edits.names(found.memory.id) for found in file.found):
            return file.found

        successors = self._successors(file, earlier, set(record["others"]))
        result = []
        followed = []
        others = []
        for number, found in enumerate(file.found):
            memory = found.memory
            known = successors.get(number)
            if known is None and self._edits.is_for_a_namesake(memory):
                memory = replace(memory, id=id_from(memory.id, "namesake"))
            elif known is None and not memory.managed and self._edits.names(memory.id):
                known = _Followed(memory.id, memory.hash, "", [])

            if known:
                followed.append(known._replace(last_hash=memory.hash, sketch=_sketch(memory)))
                memory = self._as_known(memory, known, file.key)
            else:
                others.append(memory.hash)
            result.append(found._replace(memory=memory, natural_id=found.memory.id))

        # One that is missing may be back soon, as when a branch is checked out again.
        missing = [known for known in earlier if known not in successors.values()]
        for known in missing:
            if file.found and self._edits.hides(known.id):
                known = known._replace(sketch=[])  # A later text that is only alike is a new fact.
            if self._edits.names(known.id):
                followed.append(known)
        self._record(file, followed, others)
        return result

    def _record_before_renaming(self, file: FileContent) -> dict[str, Any]:
        """Return the record of a file beside this one that is gone, and had one of its texts."""
        hashes = {found.memory.hash for found in file.found}
        for record in self._by_folder.get(os.path.dirname(file.path), ()):
            had_a_text = any(_Followed(*each).last_hash in hashes for each in record["followed"])
            if had_a_text and not os.path.exists(record["path"]):
                return record
        return {"followed": [], "others": []}

    def _successors(
        self, file: FileContent, earlier: list[_Followed], others: set[str]
    ) -> dict[int, _Followed]:
        """Return what each followed memory has become, by its position in the file."""
        memories = dict(enumerate(found.memory for found in file.found))
        successors: dict[int, _Followed] = {}
        for known in earlier:
            for number, memory in memories.items():
                is_same = memory.id == known.id or memory.hash == known.last_hash
                if is_same and number not in successors:
                    successors[number] = known
                    break

        # A text that stood beside a followed one is no new form of it, however alike they are.
        sketches = {
            number: set(_sketch(memory))
            for number, memory in memories.items()
            if number not in successors and memory.hash not in others
        }
        candidates = []
        for known in earlier:
            if known not in successors.values():
                for number, sketch in sketches.items():
                    if likeness := self._likeness(known, sketch):
                        candidates.append((likeness, number, known))

        for _, number, known in sorted(candidates, reverse=True):
            if number not in successors and known not in successors.values():
                successors[number] = known
        return successors

    def _likeness(self, known: _Followed, sketch: set[int]) -> float:
        """Return a number from 0 to 1, which is 0 unless one text is a small edit of the other."""
        kept = len(sketch.intersection(known.sketch))
        if len(known.sketch) - kept > max(1, _MOST_CHANGED * len(known.sketch)):
            return 0
        has_grown = len(sketch) > 1.5 * len(known.sketch) + _GROWTH_WORDS
        if has_grown and self._edits.withdraws(known.id):
            return 0
        return kept / max(len(sketch.union(known.sketch)), 1)

    def _as_known(self, memory: Memory, known: _Followed, file_key: str) -> Memory:
        if memory.is_whole_file or not self._edits.withdraws(known.id):
            return replace(memory, id=known.id)
        # When a host only adds to a forgotten text, the new sentences come back by themselves.
        if memory.hash != known.hash and self._edits.cuts_whole_text_from(memory, file_key):
            return memory
        return replace(memory, id=known.id, hash=known.hash)

    def _record(self, file: FileContent, followed: list[_Followed], others: list[str]) -> None:
        record: dict[str, Any] | None = None
        if followed:
            record = {"path": file.path, "followed": list(map(list, followed)), "others": others}
        if record != self._records.get(file.key):
            self._bookkeeping.save("followed", {file.key: record}, required=False)


def _sketch(memory: Memory) -> list[int]:
    if memory.is_whole_file:
        return []  # It keeps its id anyway.
    telling = {word.lower() for word in words.split(memory.text)} - words.STOP_WORDS
    return sorted({zlib.crc32(word.encode()) & _SKETCH_MASK for word in telling})
