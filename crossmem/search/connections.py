"""What a memory is connected to: observations, relations, wiki links and mentions."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.model import Memory, Observation, Place, Relation
from crossmem.search.results import Filters, search
from crossmem.system.errors import CrossmemError
from crossmem.text import common, markdown, words

WIKI_RELATION = "links to"

_PROGRAMS = ("git", "svn", "hg", "gh", "npm", "docker", "cargo", "kubectl", "yarn", "pnpm", "pip")
_MOST_MENTIONS = 10
_MOST_CANDIDATES = 200


class Connection(NamedTuple):
    name: str
    other: Memory
    outgoing: bool
    memory: Memory | None  # The memory that states the relation, or None for a [[wiki link]].

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.memory.id if self.memory else None,
            "relation": self.name,
            "direction": "out" if self.outgoing else "in",
            "other": self.other.title,
            "other_id": self.other.id,
            "properties": _properties_of(self.memory),
        }


class Summary(NamedTuple):
    subject: Memory
    observations: list[Memory]
    relations: list[Connection]
    mentions: list[Memory]

    def as_json(self) -> dict[str, Any]:
        return {
            **codec.as_json(self.subject),
            "observations": [codec.as_json(memory) for memory in self.observations],
            "relations": [relation.as_json() for relation in self.relations],
            "mentions": [codec.as_json(memory) for memory in self.mentions],
        }


def about(caller: Caller, name: str) -> list[Summary]:
    """Summarise each visible entity with this name or id, the current project's first."""
    found = entities_called(caller, name) or lookup.with_id_or_start(caller, name, "read")[:1]
    if not found:
        raise CrossmemError(
            f"No entity is called `{name}`. Search for it, or make one with `save --about`."
        )
    found.sort(key=lambda memory: (memory.place.project != caller.project, memory.id))
    return [summarise(caller, entity) for entity in found]


def attached(caller: Caller, subject: Memory) -> list[Memory]:
    """Return the observations and relations of a memory, the most important first."""
    found = [m for m in caller.index.linking_to([subject.id]) if subject.id in _ends(m)]
    return sorted(found, key=lambda memory: (-memory.importance, -memory.updated, memory.id))


def _ends(memory: Memory) -> tuple[str, ...]:
    """Return the ids that an observation is about, or that a relation joins."""
    if isinstance(memory.role, Observation):
        return (memory.role.entity_id,)
    if isinstance(memory.role, Relation):
        return memory.role.start, memory.role.end
    return ()


def summarise(caller: Caller, subject: Memory) -> Summary:
    statements = attached(caller, subject)
    observations = [memory for memory in statements if isinstance(memory.role, Observation)]
    relations = [
        *_saved_relations(caller, subject, statements),
        *_links_to(caller, subject),
        *_links_from(caller, subject),
    ]

    mentions = []
    if subject.is_entity:
        listed = {subject.id}
        listed.update(memory.id for memory in statements)
        listed.update(relation.other.id for relation in relations)
        mentions = _mentions(caller, subject, listed)
    return Summary(subject, observations, relations, mentions)


def _saved_relations(
    caller: Caller, subject: Memory, statements: list[Memory]
) -> Iterator[Connection]:
    """Yield the relations among `statements` whose other end the caller can see."""
    for memory in statements:
        relation = memory.role
        if not isinstance(relation, Relation):
            continue
        outgoing = relation.start == subject.id
        other_id = relation.end if outgoing else relation.start
        if others := caller.index.with_id(other_id):
            yield Connection(relation.name, others[0], outgoing, memory)


def _links_to(caller: Caller, subject: Memory) -> Iterator[Connection]:
    names = wiki_names(subject)
    for memory in caller.index.linking_to(names):
        if markdown.wiki_targets(memory.text) & names and is_in_reach(memory.place, subject):
            yield Connection(WIKI_RELATION, memory, outgoing=False, memory=None)


def _links_from(caller: Caller, subject: Memory) -> Iterator[Connection]:
    targets = markdown.wiki_targets(subject.text)
    if not targets:
        return

    nearby = caller.index.narrowed(lambda place: place.owner == subject.place.owner)
    entities = caller.index.linking_to(name.replace("-", " ") for name in targets)
    candidates = {m.id: m for m in nearby.in_project(subject.place.project) + entities}
    for memory in candidates.values():
        if wiki_names(memory) & targets and is_in_reach(subject.place, memory):
            yield Connection(WIKI_RELATION, memory, outgoing=True, memory=None)


def _mentions(caller: Caller, entity: Memory, listed: set[str]) -> list[Memory]:
    """Return the memories that name an entity, apart from those whose ids are `listed`."""
    name = entity.title.replace('"', " ")
    hits = search(caller, f'"{name}"', len(listed) + _MOST_CANDIDATES, Filters(exact=True))
    unlisted = (hit.memory for hit in hits if hit.memory.id not in listed)
    return [memory for memory in unlisted if is_meant(entity, memory)][:_MOST_MENTIONS]


def is_meant(entity: Memory, memory: Memory) -> bool:
    """Whether a memory that has an entity's name in it means that entity.

    For example, `git checkout` does not mean a service that is called Checkout.
    """
    name = entity.title.lower()
    is_one_word = name.isascii() and name.isalpha()
    if not is_one_word or common.is_distinctive(name) or common.is_tool(name):
        return True

    # An ordinary word counts outside code and commands; in another project, only as it is written.
    flags = re.IGNORECASE if memory.place.project == entity.place.project else re.NOFLAG
    # This captures the word before the name, if any, and the name, unless that is in a path.
    use = rf"(?:\b(\w+) )?(?<![\w/-])({entity.title})\b(?!/)"
    uses = re.findall(use, markdown.without_code(memory.text), flags)
    return any(word[0].isupper() or before.lower() not in _PROGRAMS for before, word in uses)


def _properties_of(relation: Memory | None) -> dict[str, Any]:
    """Return a relation's properties, or none if a hand edit has left them no JSON object."""
    if relation is None:
        return {}
    try:
        properties = json.loads(codec.details(relation).get("properties", ""))
    except ValueError:
        return {}
    return properties if isinstance(properties, dict) else {}


def wiki_names(memory: Memory) -> set[str]:
    """Return what a [[link]] may call a memory. Only a whole file has such names."""
    if not memory.is_whole_file:
        return set()
    stem = os.path.splitext(memory.base_name)[0]
    return {words.slug(memory.title), words.slug(stem)}


def is_in_reach(link_from: Place, target: Memory) -> bool:
    """A [[link]] leads to a note of its own project, or to an entity of any."""
    return target.place.project == link_from.project or target.is_entity


def entities_called(caller: Caller, name: str) -> list[Memory]:
    folded = words.fold(name)
    found = caller.index.linking_to([folded])
    return [m for m in found if m.is_entity and words.fold(m.title) == folded]
