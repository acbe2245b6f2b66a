"""Edits: what a store says of a memory in another file. `Edits.apply` alone gives them effect.

crossmem never changes a host's note or a project's doc. To forget, correct or move one, it saves
an edit in a store. `stores/edit_files.py` reads those files.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from crossmem.model import Everywhere, InGroup, InProject, Memory, Origin, Place, hash_text, id_from
from crossmem.text import sentences, words

Reason = Literal["purged", "forgotten", "corrected", "promoted"]

_STRONGEST_FIRST: tuple[Reason, ...] = ("purged", "forgotten", "corrected", "promoted")
# A shorter sentence may well recur in another section of the file, and mean something else.
_SHORTEST_IN_A_SECTION = 16
_GAP = "[…] "


@dataclass(frozen=True)
class Edit:
    """One change, and the store that asks for it."""

    store: str
    is_team: bool

    @property
    def keys(self) -> tuple[str, ...]:
        """The ids, hashes and file keys by which it finds what it applies to."""
        raise NotImplementedError

    def reaches(self, memory: Memory) -> bool:
        """A team's store is other people's input, and so edits nothing but its own files."""
        return not self.is_team or self.store == memory.place.store


@dataclass(frozen=True)
class Hide(Edit):
    """Hides a memory, and the identical ones in its project."""

    reason: Reason
    id: str
    hash: str
    project: str | None

    @property
    def keys(self) -> tuple[str, ...]:
        return self.id, self.hash

    @property
    def place(self) -> Place:
        """Where it counts as being, for the question of who may know of it."""
        scope = InProject(self.project) if self.project else Everywhere()
        return Place(scope, Origin("team" if self.is_team else "personal", self.store))

    def hides(self, memory: Memory) -> bool:
        is_same_id = self.id == memory.id
        is_same_text = self.hash == memory.hash
        if memory.managed:
            # A text that is saved anew gets another id, and is wanted.
            return is_same_id and is_same_text and self.reason in ("forgotten", "purged")
        if is_same_id and self.reason == "corrected":
            return True  # A correction stands, whatever its original becomes.
        return is_same_text and (is_same_id or self.project == memory.place.project)


@dataclass(frozen=True)
class Cut(Edit):
    """Keeps the sentences of a forgotten or purged text out of later versions of its file."""

    is_purge: bool
    file_key: str
    hash: str  # Of the text as it was.
    marks: tuple[str, ...]  # The hashes of its sentences.

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.file_key,)


@dataclass(frozen=True)
class Unquote(Edit):
    """Keeps the sentences of a purged text out of past conversations."""

    marks: tuple[str, ...]  # As `text/quotations.py` makes them.

    @property
    def keys(self) -> tuple[str, ...]:
        return ()


@dataclass(frozen=True)
class Adjust(Edit):
    """Changes a memory's importance, section or scope. Its text keeps following its file."""

    id: str
    importance: int | None
    section: str | None
    moved_hash: str  # The memory's hash when the user moved it; empty if they did not.
    project: str | None  # Where it was moved to; None stands for everywhere.
    is_for_group: bool

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.id,)

    def applied_to(self, memory: Memory) -> Memory:
        if self.importance is not None:
            memory = replace(memory, importance=self.importance)
        if self.section is not None:
            memory = replace(memory, section=self.section)
        if not self.moved_hash or memory.place.is_doc:
            return memory

        place = memory.place
        moved_from: tuple[str, ...] = ()
        if self.moved_hash != memory.hash:
            # The user has not seen this text, so the walls around its old place still hold.
            moved_from = (place.project,) if place.project else place.candidates
        place = replace(place, scope=self._scope(), moved_from=moved_from, is_moved=True)
        return replace(memory, place=place)

    def _scope(self) -> InProject | InGroup | Everywhere:
        if self.project is None:
            return Everywhere()
        return InGroup(self.project) if self.is_for_group else InProject(self.project)


@dataclass(frozen=True)
class Witness(Edit):
    """Says which text a host's note had when it was corrected or adjusted."""

    id: str
    seen: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.id,)


E = TypeVar("E", bound=Edit)
_KINDS: dict[str, type[Edit]] = {
    kind.__name__: kind for kind in (Hide, Cut, Unquote, Adjust, Witness)
}


def as_text(edit: Edit) -> str:
    return json.dumps({"kind": type(edit).__name__, **vars(edit)})


@lru_cache(maxsize=50_000)
def from_text(text: str) -> Edit:
    fields = json.loads(text)
    if "marks" in fields:
        fields["marks"] = tuple(fields["marks"])
    return _KINDS[fields.pop("kind")](**fields)


class Edited(NamedTuple):
    memory: Memory
    hidden: Reason | None  # A hidden memory stays in the index, so that it can be restored.


class Edits:
    """The edits of every store."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        self._by_key: dict[str, list[Edit]] = {}
        for edit in edits:
            for key in edit.keys:
                self._by_key.setdefault(key, []).append(edit)

    def hides_text(self, text_hash: str) -> bool:
        return any(isinstance(edit, Hide) for edit in self._by_key.get(text_hash, ()))

    def names(self, memory_id: str) -> bool:
        """Whether some edit is for the memory with this id."""
        return any(isinstance(edit, Hide | Adjust) for edit in self._by_key.get(memory_id, ()))

    def hides(self, memory_id: str) -> bool:
        """Whether the memory with this id was corrected, promoted, forgotten or purged."""
        return any(isinstance(edit, Hide) for edit in self._by_key.get(memory_id, ()))

    def withdraws(self, memory_id: str) -> bool:
        """Whether the memory with this id was forgotten or purged."""
        hides = [edit for edit in self._by_key.get(memory_id, ()) if isinstance(edit, Hide)]
        return any(hide.reason in ("forgotten", "purged") for hide in hides)

    def cuts_whole_text_from(self, memory: Memory, file_key: str) -> bool:
        """Whether a memory has all the sentences of a text that was withdrawn, and others too."""
        present = sentences.marks(memory.text)
        return any(present > set(cut.marks) for cut in self._find(Cut, memory, file_key))

    def is_for_a_namesake(self, memory: Memory) -> bool:
        """Whether the edits under a note's id were made for a different note on another machine.

        A note's id comes from its path, which two machines may share.
        """
        if not memory.is_whole_file or memory.place.origin.kind != "source":
            return False
        seen = {edit.seen for edit in self._find(Witness, memory, memory.id)}
        return bool(seen) and memory.hash not in seen

    def apply(self, memory: Memory, file_key: str, target_key: str) -> Edited | None:
        """Return what the edits make of a memory, or None if nothing of it may be indexed.

        `target_key` is that of the file which the memory only summarises, if any.
        """
        if self._by_key.keys().isdisjoint((memory.id, memory.hash, file_key, target_key)):
            return Edited(memory, None)
        if memory.managed:
            return Edited(memory, self._reason_to_hide(memory))

        cuts = self._find(Cut, memory, file_key)
        if self._is_of_a_purged_file(memory, target_key, cuts):
            return None
        if self._reason_to_hide(self._adjusted(memory, memory.id)) == "purged":
            return None

        rest = _without_sentences(memory, cuts, file_key)
        if rest is None:
            return None

        rest = self._adjusted(rest, memory.id, rest.id)
        reason = self._reason_to_hide(rest)
        return None if reason == "purged" else Edited(rest, reason)

    def _find(self, kind: type[E], memory: Memory, *keys: str) -> list[E]:
        found = (edit for key in dict.fromkeys(keys) for edit in self._by_key.get(key, ()))
        reaching = [edit for edit in found if isinstance(edit, kind) and edit.reaches(memory)]
        return sorted(reaching, key=as_text)  # So that the result depends on no order of files.

    def _is_of_a_purged_file(self, memory: Memory, target_key: str, cuts: list[Cut]) -> bool:
        """Whether it summarises a purged file, or is one whose sentences were not recorded."""
        keys = [target_key] if cuts else [target_key, memory.id]
        hides = self._find(Hide, memory, *keys)
        return any(hide.reason == "purged" and not hide.is_team for hide in hides)

    def _reason_to_hide(self, memory: Memory) -> Reason | None:
        hides = self._find(Hide, memory, memory.id, memory.hash)
        reasons = {hide.reason for hide in hides if hide.hides(memory)}
        return next((reason for reason in _STRONGEST_FIRST if reason in reasons), None)

    def _adjusted(self, memory: Memory, *ids: str) -> Memory:
        for adjustment in self._find(Adjust, memory, *ids):
            memory = adjustment.applied_to(memory)
        return memory


def _without_sentences(memory: Memory, cuts: list[Cut], file_key: str) -> Memory | None:
    """Return what is left of a memory after the cuts, or None if no sentence is."""
    text = _cut_text(memory, cuts) if cuts else memory.text
    if text == memory.text:
        return memory

    text = re.sub(r"(?m)^```.*\n\s*```$", "", text)  # Code blocks that are now empty.
    text = re.sub(r"\n(?:[ \t]*\n)+", "\n\n", text).strip()
    if not sentences.marks(text):
        return None

    description = memory.description if memory.description in text else ""
    rest = replace(memory, text=text, hash=hash_text(text), description=description)
    if memory.is_whole_file:
        return replace(rest, title=words.title_of(text))
    return replace(rest, id=id_from(file_key, rest.section, rest.hash))


def _cut_text(memory: Memory, cuts: list[Cut]) -> str:
    """When a host adds to a forgotten note, only what is new comes back.

    A note that it rewrites comes back whole, since the rest might mislead. A purged sentence
    never comes back.
    """
    text = memory.text
    present = sentences.marks(text)
    shortest = 0 if memory.is_whole_file else _SHORTEST_IN_A_SECTION

    for cut in cuts:
        if cut.is_purge:
            gap = "" if present.issuperset(cut.marks) else _GAP
            text = sentences.without(text, set(cut.marks), shortest, gap)

    # While a forgotten text is as it was, it is only hidden, so that it can be restored.
    if text == memory.text and any(cut.hash == memory.hash for cut in cuts):
        return text

    for cut in cuts:
        if not cut.is_purge and present.issuperset(cut.marks):
            text = sentences.without(text, set(cut.marks), shortest)
    return text
