"""Reading memories without a query: by id, by project, or counted."""

from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

from crossmem.context import naming
from crossmem.context.naming import Selection
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory, authority, merge_copies
from crossmem.indexing.library import Library


class Found(NamedTuple):
    memory: Memory
    changed_original: Memory | None  # what a correction stands in for, if that has changed since

    def as_json(self) -> dict[str, Any]:
        original = self.changed_original
        return self.memory.as_json() | ({"original": original.as_json()} if original else {})


class UnknownIdError(CrossmemError):
    def __init__(self, memory_id: str) -> None:
        super().__init__(f"No memory has the id {memory_id[:40]!r}. Search for it to get its id.")


def by_id(library: Library, memory_id: str, *, hidden_too: bool = False) -> Memory:
    memory_id = memory_id.strip(" []").lower().encode(errors="replace").decode()
    found = library.visible(library.index.with_id(memory_id, hidden_too=hidden_too))
    if not found:
        raise UnknownIdError(memory_id)
    here = library.checkout and library.checkout.root
    # A team store may claim any id; it never stands in for a memory of the user's own.
    return min(found, key=lambda m: (m.place.team, authority(m), m.place.root != here, m.path))


def get(library: Library, memory_id: str) -> Found:
    memory = by_id(library, memory_id)
    memory = memory._replace(copies=tuple(library.visible(library.index.copies_of([memory]))))
    return Found(memory, library.originals(memory)[0] if memory.original_changed else None)


def selected(library: Library, chosen: Selection) -> list[Memory]:
    if chosen.project:
        found = library.index.in_project(chosen.project)
    else:
        found = library.index.without_project(
            "everywhere" if chosen.unplaced is None else "unplaced"
        )
    return [memory for memory in library.visible(found) if chosen.holds(memory.place)]


def listing(
    library: Library,
    project: str | None,
    *,
    everything: bool = False,
    min_importance: int = 0,
    entity_type: str | None = None,
) -> list[Memory]:
    """Project by project, the newest first."""
    if everything and not project:
        memories = library.visible(library.index.everything())
    else:
        chosen = naming.selection(library, project) if project else Selection(library.project)
        memories = selected(library, chosen)
    memories = [
        memory
        for memory in memories
        if memory.importance >= min_importance
        and (not entity_type or memory.entity_type == entity_type.lower())
    ]
    memories.sort(key=lambda m: (m.place.project or "", m.place.scope, -m.updated, m.position))
    by_place = groupby(memories, key=lambda memory: memory.place.owner)
    return [merged for _, same_place in by_place for merged in merge_copies(same_place)]


def stats(library: Library) -> dict[str, Any]:
    sources: Counter[str] = Counter()
    scopes: Counter[str] = Counter()
    projects = set()
    for place, count in library.index.counts().items():
        if library.view.sees(place):
            sources[place.source] += count
            scopes[place.scope] += count
            projects.add(place.project)
    return {
        "memories": sources.total(),
        "projects": len(projects - {None}),
        "sources": dict(sources.most_common()),
        "scopes": dict(scopes.most_common()),
    }
