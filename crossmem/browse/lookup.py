"""Reading memories without a query: by id, by project, or counted."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.caller.projects import UnknownProjectError, is_group
from crossmem.model import (
    ID_PATTERN,
    MADE_ID_START_PATTERN,
    SHORTEST_ID_START,
    UNPLACED,
    Entity,
    Memory,
    Place,
    authority,
    merge_copies,
)
from crossmem.system import limits
from crossmem.system.errors import CrossmemError
from crossmem.text import words
from crossmem.text.common import is_common

_MOST_QUOTED_CHARACTERS = 40
_MOST_LISTED = 10

# "undo" is a write that also reaches what is forgotten.
_Purpose = Literal["read", "write", "undo"]


class Found(NamedTuple):
    memory: Memory
    original: Memory | None  # The note that the memory corrects.

    def as_json(self) -> dict[str, Any]:
        fields = codec.as_json(self.memory)
        if self.original and self.memory.original_changed:
            fields["original"] = codec.as_json(self.original)
        return fields


class Selection(NamedTuple):
    """The memories that `-p` picks: a project's, an unplaced folder's, or those for everywhere."""

    project: str | None = None
    unplaced: str | None = None
    members: tuple[str, ...] | None = None  # To pick a group's memories, the projects in it.

    def holds(self, place: Place) -> bool:
        if self.members is not None:
            return place.is_for_group and place.project in self.members
        if self.unplaced is None:
            return place.project == self.project and not place.is_unplaced
        is_named = self.unplaced == UNPLACED or ends_in(place.label, self.unplaced)
        return place.is_unplaced and is_named


class UnknownIdError(CrossmemError):
    def __init__(self, memory_id: str) -> None:
        quoted = repr(memory_id[:_MOST_QUOTED_CHARACTERS])
        super().__init__(f"No memory has the id {quoted}. Search for it to get its id.")


class AmbiguousIdError(CrossmemError):
    def __init__(self, start: str, titles: dict[str, str]) -> None:
        listed = [
            f"{memory_id} ({limits.clip(' '.join(title.split()), _MOST_QUOTED_CHARACTERS)})"
            for memory_id, title in sorted(titles.items())[:_MOST_LISTED]
        ]
        super().__init__(f"Several ids start with {start}: {', '.join(listed)}. Give a whole one.")


def clean_id(memory_id: str) -> str:
    """Return an id as the index has it. A model may copy it with its brackets."""
    return memory_id.strip(" []").lower().encode(errors="replace").decode()


def whole_id(caller: Caller, given: str, purpose: _Purpose = "write") -> str:
    """Return the id that `given` is, or is the start of. If there is none, return `given`.

    Of several, a read takes the one that applies in the caller's project. A write never guesses.
    """
    start = clean_id(given)
    if len(start) < SHORTEST_ID_START or re.fullmatch(ID_PATTERN, start):
        return start

    found = caller.index.with_id_start(start)
    if purpose == "read":
        found = _nearest(caller, found)
    titles = {memory.id: memory.title for memory in found}
    if purpose == "undo":
        for hide in caller.index.hides():
            if hide.id.startswith(start):
                titles.setdefault(hide.id, "forgotten")

    if len(titles) > 1:
        raise AmbiguousIdError(start, titles)
    return next(iter(titles), start)


def with_id_or_start(caller: Caller, name: str, purpose: _Purpose) -> list[Memory]:
    """Return the memories that a word is the id of, where it may also be an entity's name.

    An ordinary word may start some id by chance. It counts only for one that applies here.
    """
    start = clean_id(name)
    if found := caller.index.with_id(start):
        return found
    if not re.fullmatch(MADE_ID_START_PATTERN, start):
        return []

    found = caller.index.with_id_start(start)
    if name.isalpha() and is_common(start):
        found = [memory for memory in found if name.islower() and _applies(caller, memory)]
    return caller.index.with_id(whole_id(caller, start, purpose)) if found else []


def _nearest(caller: Caller, memories: list[Memory]) -> list[Memory]:
    own = [memory for memory in memories if memory.place.project == caller.project]
    return own or [memory for memory in memories if _applies(caller, memory)] or memories


def _applies(caller: Caller, memory: Memory) -> bool:
    return caller.view.may_arrive_unasked(memory.place, caller.project)


def by_id(caller: Caller, memory_id: str, *, hidden_too: bool = False) -> Memory:
    memory_id = whole_id(caller, memory_id, "undo" if hidden_too else "write")
    found = caller.index.with_id(memory_id, hidden_too=hidden_too)
    if not found:
        raise UnknownIdError(memory_id)

    here = caller.checkout.root if caller.checkout else None

    def precedence(memory: Memory) -> tuple[bool, int, bool, str]:
        # A team store may claim any id, so it never stands in for one of the user's memories.
        return memory.place.is_team, authority(memory), memory.place.root != here, memory.path

    return min(found, key=precedence)


def get(caller: Caller, memory_id: str) -> Found:
    """Return a memory with its copies, and the note that it corrects."""
    memory = by_id(caller, whole_id(caller, memory_id, "read"))
    memory = replace(memory, copies=tuple(caller.index.copies_of([memory])))

    original = None
    if memory.corrects:
        original = next(iter(caller.index.originals(memory)), None)
    return Found(memory, original)


def ends_in(label: str, name: str) -> bool:
    """Whether a folder's label ends in the words of `name`.

    Only the words are compared, because hosts turn punctuation in folder names into dashes.
    """
    ending = words.slug(name)
    if not ending:
        return False
    return f"-{words.slug(label)}".endswith(f"-{ending}")


def selection(caller: Caller, name: str) -> Selection:
    """Return what `name` picks: the caller's group, a project, or an unplaced folder."""
    if is_group(name):
        group = caller.view.group
        members = tuple(key for key in caller.projects if caller.projects.group(key) == group)
        return Selection(members=members)

    try:
        return Selection(caller.projects.find(name).project)
    except UnknownProjectError:
        unplaced = Selection(unplaced=name)
        if name == UNPLACED or any(unplaced.holds(place) for place in caller.index.counts()):
            return unplaced
        raise


def selected(caller: Caller, name: str | None) -> list[Memory]:
    """Return the memories that `name` picks or, without one, those of the current project."""
    chosen = selection(caller, name) if name else Selection(caller.project)
    index = caller.index.narrowed(chosen.holds)
    if chosen.members is not None:
        return index.for_groups()
    return index.in_project(chosen.project)


def listing(
    caller: Caller,
    project: str | None,
    *,
    everything: bool = False,
    min_importance: int = 0,
    entity_type: str | None = None,
) -> list[Memory]:
    """Return memories project by project, the newest first, with identical copies merged."""
    found = caller.index.everything() if everything and not project else selected(caller, project)
    memories = [memory for memory in found if memory.importance >= min_importance]
    if entity_type:
        role = Entity(entity_type.lower())
        memories = [memory for memory in memories if memory.role == role]
    memories.sort(key=_listing_order)

    merged: list[Memory] = []
    for _, same_owner in groupby(memories, key=lambda memory: memory.place.owner):
        merged += merge_copies(same_owner)
    return merged


def _listing_order(memory: Memory) -> tuple[str, bool, float, tuple[str, int]]:
    place = memory.place
    return place.project or "", place.is_unplaced, -memory.updated, memory.position


def stats(caller: Caller) -> dict[str, Any]:
    sources: Counter[str] = Counter()
    scopes: Counter[str] = Counter()
    counts = caller.index.counts()
    for place, count in counts.items():
        sources[place.source] += count
        scope = "project" if place.project else place.owner
        scopes[scope] += count

    return {
        "memories": sources.total(),
        "projects": len({place.project for place in counts} - {None}),
        "sources": dict(sources.most_common()),
        "scopes": dict(scopes.most_common()),
    }
