"""What joins one memory to another: relations, observations, [[wiki links]] and mentions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from crossmem.model import Entity, Memory, Observation, Relation, authority
from crossmem.search import connections
from crossmem.text import markdown, words


class Edge(NamedTuple):
    """Its ends are positions among the memories given."""

    start: int
    label: str
    end: int
    record: int | None = None  # the memory that states a relation
    names: tuple[str, ...] = ()  # what a [[link]] calls its end


def find(memories: Sequence[Memory]) -> list[Edge]:
    """Only among `memories`, so a link to one that is sealed or forgotten is left out."""
    stated = [*_saved(memories, _positions(memories)), *_wiki_links(memories)]
    joined = {(link.start, link.end) for link in stated}
    implied = [link for link in _mentions(memories) if (link.start, link.end) not in joined]
    return [link for link in stated + implied if link.start != link.end]


def _positions(memories: Sequence[Memory]) -> dict[str, int]:
    """A team store may claim any id; it never stands in for a memory of the user's own."""
    positions: dict[str, int] = {}
    ranked = sorted(enumerate(memories), key=lambda n: (n[1].place.is_team, authority(n[1])))
    for number, memory in ranked:
        for same in (memory, *memory.copies):
            positions.setdefault(same.id, number)
    return positions


def _saved(memories: Sequence[Memory], positions: Mapping[str, int]) -> Iterator[Edge]:
    for number, memory in enumerate(memories):
        match memory.role:
            case Observation(entity_id) if entity_id in positions:
                yield Edge(number, "is about", positions[entity_id])
            case Relation(start, name, end) if start in positions and end in positions:
                yield Edge(positions[start], name, positions[end], record=number)


def _wiki_links(memories: Sequence[Memory]) -> Iterator[Edge]:
    holders = defaultdict(list)
    for number, memory in enumerate(memories):
        for name in connections.wiki_names(memory):
            holders[name].append(number)
    for number, memory in enumerate(memories):
        slugs = markdown.wiki_links(memory.text)
        for other in sorted({other for slug in slugs.values() for other in holders[slug]}):
            if connections.is_in_reach(memory.place, memories[other]):
                names = tuple(name for name, slug in slugs.items() if other in holders[slug])
                yield Edge(number, connections.WIKI_RELATION, other, names=names)


def _mentions(memories: Sequence[Memory]) -> Iterator[Edge]:
    # Filed by first word, so that a note is searched only for the names it could hold.
    names = defaultdict(list)
    for number, memory in enumerate(memories):
        if memory.is_entity and (name := _words(memory.title)):
            names[name[0]].append((number, f" {' '.join(name)} "))
    for number, memory in enumerate(memories if names else ()):
        if not isinstance(memory.role, Entity | Relation):
            found = _words(memory.text)
            text = f" {' '.join(found)} "
            for word in sorted(names.keys() & found):
                for entity, spaced in names[word]:
                    if spaced in text and connections.is_meant(memories[entity], memory):
                        yield Edge(number, "mentions", entity)


def _words(text: str) -> list[str]:
    return words.split(words.fold(text))
