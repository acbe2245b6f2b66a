"""Reading memories without a query: by id, by project, or counted."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.caller.projects import UnknownProjectError, is_group
from crossmem.model import UNPLACED, Entity, Memory, Place, authority, merge_copies
from crossmem.system.errors import CrossmemError
from crossmem.text import words


class Found(NamedTuple):
    memory: Memory
    original: Memory | None  # what a correction stands in for

    def as_json(self) -> dict[str, Any]:
        original = self.memory.original_changed and self.original
        return codec.as_json(self.memory) | (
            {"original": codec.as_json(original)} if original else {}
        )


class Selection(NamedTuple):
    """The memories that `-p` picks: a project's, an unplaced folder's, or those for everywhere."""

    project: str | None = None
    unplaced: str | None = None
    members: tuple[str, ...] | None = None  # of the group whose own memories are picked

    def holds(self, place: Place) -> bool:
        if self.members is not None:
            return place.is_for_group and place.project in self.members
        if self.unplaced is None:
            return place.project == self.project and not place.is_unplaced
        is_named = self.unplaced == UNPLACED or ends_in(place.label, self.unplaced)
        return place.is_unplaced and is_named


class UnknownIdError(CrossmemError):
    def __init__(self, memory_id: str) -> None:
        super().__init__(f"No memory has the id {memory_id[:40]!r}. Search for it to get its id.")


def clean_id(memory_id: str) -> str:
    return memory_id.strip(" []").lower().encode(errors="replace").decode()


def by_id(caller: Caller, memory_id: str, *, hidden_too: bool = False) -> Memory:
    memory_id = clean_id(memory_id)
    found = caller.index.with_id(memory_id, hidden_too=hidden_too)
    if not found:
        raise UnknownIdError(memory_id)
    here = caller.checkout and caller.checkout.root
    # A team store may claim any id; it never stands in for a memory of the user's own.
    return min(found, key=lambda m: (m.place.is_team, authority(m), m.place.root != here, m.path))


def get(caller: Caller, memory_id: str) -> Found:
    memory = by_id(caller, memory_id)
    memory = replace(memory, copies=tuple(caller.index.copies_of([memory])))
    return Found(
        memory, next(iter(caller.index.originals(memory)), None) if memory.corrects else None
    )


def ends_in(label: str, name: str) -> bool:
    """Hosts turn punctuation in folder names into dashes, so only the words are compared."""
    return bool(words.slug(name)) and f"-{words.slug(label)}".endswith(f"-{words.slug(name)}")


def selection(caller: Caller, name: str) -> Selection:
    if is_group(name):
        own = (key for key in caller.projects if caller.projects.group(key) == caller.view.group)
        return Selection(members=tuple(own))
    try:
        return Selection(caller.projects.find(name).project)
    except UnknownProjectError:
        chosen = Selection(unplaced=name)
        if name == UNPLACED or any(map(chosen.holds, caller.index.counts())):
            return chosen
        raise


def selected(caller: Caller, name: str | None) -> list[Memory]:
    """What `-p` picks; without it, the current project's memories."""
    chosen = selection(caller, name) if name else Selection(caller.project)
    index = caller.index.narrowed(chosen.holds)
    return index.in_project(chosen.project) if chosen.members is None else index.for_groups()


def listing(
    caller: Caller,
    project: str | None,
    *,
    everything: bool = False,
    min_importance: int = 0,
    entity_type: str | None = None,
) -> list[Memory]:
    """Project by project, the newest first."""
    found = caller.index.everything() if everything and not project else selected(caller, project)
    memories = [
        memory
        for memory in found
        if memory.importance >= min_importance
        and (not entity_type or memory.role == Entity(entity_type.lower()))
    ]
    memories.sort(
        key=lambda m: (m.place.project or "", m.place.is_unplaced, -m.updated, m.position)
    )
    by_place = groupby(memories, key=lambda memory: memory.place.owner)
    return [merged for _, same_place in by_place for merged in merge_copies(same_place)]


def stats(caller: Caller) -> dict[str, Any]:
    sources: Counter[str] = Counter()
    scopes: Counter[str] = Counter()
    counts = caller.index.counts()
    for place, count in counts.items():
        sources[place.source] += count
        scopes["project" if place.project else place.owner] += count
    return {
        "memories": sources.total(),
        "projects": len({place.project for place in counts} - {None}),
        "sources": dict(sources.most_common()),
        "scopes": dict(scopes.most_common()),
    }
