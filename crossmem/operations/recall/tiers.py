"""The memories that a recall may hold, sorted into its parts."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from crossmem.core.memory import Memory, merge_copies
from crossmem.operations.recall.audience import Audience
from crossmem.operations.recall.related import related

SAVES = "Saved"
NOTES = "Notes on this project"
GLOBAL = "Notes for every project"
INSTRUCTIONS = "The project's instruction files"
CONTRIBUTING = "Its guide for contributors"
README = "Its README"
RELATED = "From related projects"
_PARTS = (SAVES, NOTES, GLOBAL, INSTRUCTIONS, CONTRIBUTING, README, RELATED)
_DOCUMENTS = {"contributing.md": CONTRIBUTING, "readme.md": README}

_MOST_MATCHES = 40
_MOST_IN_FULL = 5
_LEAST_SHARE_OF_BEST = 0.3


class Tiers(NamedTuple):
    parts: dict[str, list[Memory]]  # in the order in which they are filled
    matches: list[Memory]  # the best for the query, which come in full
    loaded: list[Memory]  # left out, as the host has them


def gather(audience: Audience, query: str | None = None) -> Tiers:
    with audience.index.snapshot():
        own = own_memories(audience)
        best = _matches(audience, query) if query else []
        others = [m for m in best if m.place.project not in (None, audience.project)]
        if not query:
            others = related(audience, [memory for memory in own if memory.place.project])
        return arrange(audience, own, others, best)


def own_memories(audience: Audience) -> list[Memory]:
    """The project's, and those for its group and for everywhere."""
    own = audience.index.in_project(audience.project) if audience.project else []
    shared = [m for m in audience.index.for_groups() if m.place.project != audience.project]
    return own + shared + audience.index.for_everywhere()


def arrange(
    audience: Audience,
    own: list[Memory],
    others: Sequence[Memory] = (),
    matches: Sequence[Memory] = (),
) -> Tiers:
    """`others` are from related projects. They and `matches` come best first."""
    host = audience.caller.host
    own_source = host.memory.name if host and host.memory else None
    relevance = {memory.hash: position for position, memory in enumerate(matches)}

    def order(memory: Memory) -> tuple[object, ...]:
        return (
            _PARTS.index(_part(memory, audience.project)),
            relevance.get(memory.hash, len(matches)),
            memory.kind == "doc" and "claude." not in os.path.basename(memory.path).lower(),
            -memory.importance,
            memory.kind == "entity",
            memory.place.source == own_source,  # a host knows of its own notes from their index
            -memory.updated,
            memory.position,
        )

    texts, loaded = {memory.hash for memory in own}, audience.loaded_hashes(own)
    merged = merge_copies([*sorted(own, key=order), *(m for m in others if m.hash not in texts)])
    wanted = {memory.hash: memory for memory in merged if memory.hash not in loaded}
    parts: dict[str, list[Memory]] = {name: [] for name in _PARTS}
    for memory in wanted.values():
        parts[_part(memory, audience.project)].append(memory)
    return Tiers(
        {name: memories for name, memories in parts.items() if memories},
        [wanted[memory.hash] for memory in matches if memory.hash in wanted][:_MOST_IN_FULL],
        [memory for memory in merged if memory.hash in loaded],
    )


def _part(memory: Memory, project: str | None) -> str:
    place = memory.place
    if place.project not in (None, project) and not place.for_group:
        return RELATED
    if place.is_saved:
        return SAVES
    if place.is_doc:
        return _DOCUMENTS.get(os.path.basename(memory.path).lower(), INSTRUCTIONS)
    return NOTES if place.project else GLOBAL


def _matches(audience: Audience, query: str) -> list[Memory]:
    from crossmem.operations.search import results  # the hook has no query

    ranked = results.rank(audience.caller, audience.index, query, _MOST_MATCHES)[1]
    return [item.memory for item in ranked if item.score >= ranked[0].score * _LEAST_SHARE_OF_BEST]
