"""What joins one memory to another: relations, observations, links and mentions."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from crossmem.model import Entity, Memory, Observation, Relation, authority
from crossmem.search import connections
from crossmem.text import markdown, words

# The address in `[a](b.md)` or `[a](<b c.md>)`.
_RELATIVE_LINK = r"\]\(<?((?<=<)[^<>:\n]{1,300}|[^()<>:\s]{1,300})>?[ )]"


class Edge(NamedTuple):
    """A link between two memories, which are given by their positions in the list."""

    start: int
    label: str
    end: int
    record: int | None = None  # The memory that states a relation.
    names: tuple[str, ...] = ()  # What a [[link]] calls its end, or the address in a [link](a.md).


def find(memories: Sequence[Memory]) -> list[Edge]:
    """Return the links among `memories`. A link to a sealed or forgotten one is thus left out."""
    stated = [
        *_saved(memories, _positions(memories)),
        *_wiki_links(memories),
        *_file_links(memories),
    ]
    joined = {(link.start, link.end) for link in stated}
    implied = [link for link in _mentions(memories) if (link.start, link.end) not in joined]
    return [link for link in stated + implied if link.start != link.end]


def _positions(memories: Sequence[Memory]) -> dict[str, int]:
    """Return the position of the memory that each id means."""

    # A team store may claim any id, so it never stands in for a memory of the user's own.
    def precedence(number: int) -> tuple[bool, int]:
        return memories[number].place.is_team, authority(memories[number])

    positions: dict[str, int] = {}
    for number in sorted(range(len(memories)), key=precedence):
        memory = memories[number]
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


def _file_links(memories: Sequence[Memory]) -> Iterator[Edge]:
    """A link to a file of several memories leads to its first."""
    first_in: dict[str, int] = {}
    for number in sorted(range(len(memories)), key=lambda number: memories[number].position):
        for copy in (memories[number], *memories[number].copies):
            first_in.setdefault(copy.path, number)

    for number, memory in enumerate(memories):
        addresses = defaultdict(list)
        for address in re.findall(_RELATIVE_LINK, memory.text) if "](" in memory.text else ():
            name = unquote(address.partition("#")[0])
            path = os.path.normpath(os.path.join(os.path.dirname(memory.path), name))
            if path in first_in:
                addresses[first_in[path]].append(address)
        for other, names in addresses.items():
            yield Edge(number, connections.WIKI_RELATION, other, names=tuple(names))


def _mentions(memories: Sequence[Memory]) -> Iterator[Edge]:
    # The names are filed by first word, so that a note is searched only for those it could hold.
    names = defaultdict(list)
    for number, memory in enumerate(memories):
        if memory.is_entity and (name := _words(memory.title)):
            names[name[0]].append((number, _spaced(name)))
    if not names:
        return

    for number, memory in enumerate(memories):
        if isinstance(memory.role, Entity | Relation):
            continue
        found = _words(memory.text)
        text = _spaced(found)
        for word in sorted(names.keys() & found):
            for entity, spaced_name in names[word]:
                if spaced_name in text and connections.is_meant(memories[entity], memory):
                    yield Edge(number, "mentions", entity)


def _words(text: str) -> list[str]:
    return words.split(words.fold(text))


def _spaced(found: list[str]) -> str:
    """Put a space on both sides of each word, so that `in` matches only whole words."""
    return f" {' '.join(found)} "
