"""What a memory is connected to: observations, relations, wiki links and mentions."""

import json
import os
import re
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.caller.caller import Caller
from crossmem.model import Memory, Observation, Place, Relation
from crossmem.search.results import Filters, search
from crossmem.system.errors import CrossmemError
from crossmem.text import common, markdown, words

_PROGRAMS = ("git", "svn", "hg", "gh", "npm", "docker", "cargo", "kubectl", "yarn", "pnpm", "pip")
WIKI_RELATION = "links to"
_MOST_MENTIONS, _MOST_CANDIDATES = 10, 200


class Connection(NamedTuple):
    name: str
    other: Memory
    outgoing: bool
    memory: Memory | None  # None for a [[wiki link]]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.memory and self.memory.id,
            "relation": self.name,
            "direction": "out" if self.outgoing else "in",
            "other": self.other.title,
            "other_id": self.other.id,
            "properties": json.loads(properties_of(self.memory)),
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
    """Each visible entity with this name or id, the current project's first."""
    found = entities_called(caller, name) or caller.index.with_id(name)[:1]
    if not found:
        raise CrossmemError(
            f"No entity is called `{name}`. Search for it, or make one with `save --about`."
        )
    found.sort(key=lambda memory: (memory.place.project != caller.project, memory.id))
    return [summarise(caller, entity) for entity in found]


def attached(caller: Caller, subject: Memory) -> list[Memory]:
    """The observations and relations of a memory, the most important first."""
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
    own = attached(caller, subject)
    relations = []
    for memory in own:
        if not isinstance(relation := memory.role, Relation):
            continue
        outgoing = relation.start == subject.id
        other_id = relation.end if outgoing else relation.start
        for other in caller.index.with_id(other_id)[:1]:
            relations.append(Connection(relation.name, other, outgoing, memory))
    relations += _wiki_relations(caller, subject)
    mentions = []
    if subject.is_entity:
        listed = {subject.id, *(m.id for m in own), *(relation.other.id for relation in relations)}
        phrase = '"{}"'.format(subject.title.replace('"', " "))
        hits = search(caller, phrase, len(listed) + _MOST_CANDIDATES, Filters(exact=True))
        found = (hit.memory for hit in hits if hit.memory.id not in listed)
        mentions = [memory for memory in found if is_meant(subject, memory)][:_MOST_MENTIONS]
    return Summary(
        subject, [m for m in own if isinstance(m.role, Observation)], relations, mentions
    )


def is_meant(entity: Memory, memory: Memory) -> bool:
    """Whether a memory that has an entity's name means it, as `git checkout` does not Checkout."""
    name = entity.title.lower()
    if (
        not (name.isascii() and name.isalpha())
        or common.is_distinctive(name)
        or common.is_tool(name)
    ):
        return True
    # An ordinary word counts outside code and commands; in another project, only as it is written.
    flags = re.IGNORECASE if memory.place.project == entity.place.project else re.NOFLAG
    prose = markdown.without_code(memory.text)
    uses = re.findall(rf"(?:\b(\w+) )?(?<![\w/-])({entity.title})\b(?!/)", prose, flags)
    return any(word[0].isupper() or before.lower() not in _PROGRAMS for before, word in uses)


def properties_of(relation: Memory | None) -> str:
    """A JSON object, even if the file was edited by hand."""
    text = codec.details(relation).get("properties", "") if relation else ""
    try:
        return text if isinstance(json.loads(text), dict) else "{}"
    except ValueError:
        return "{}"


def wiki_names(memory: Memory) -> set[str]:
    """What a [[link]] may call a memory: its name or, for a whole file, the file's name."""
    stem = os.path.splitext(memory.base_name)[0]
    return {words.slug(memory.title), words.slug(stem)} if memory.is_whole_file else set()


def is_in_reach(link_from: Place, target: Memory) -> bool:
    return target.place.project == link_from.project or target.is_entity


def _wiki_relations(caller: Caller, subject: Memory) -> list[Connection]:
    incoming = caller.index.linking_to(wiki_names(subject))
    relations = [
        Connection(WIKI_RELATION, memory, False, None)
        for memory in incoming
        if markdown.wiki_targets(memory.text) & wiki_names(subject)
        and is_in_reach(memory.place, subject)
    ]
    if targets := markdown.wiki_targets(subject.text):
        nearby = caller.index.narrowed(lambda place: place.owner == subject.place.owner)
        named_entities = caller.index.linking_to(name.replace("-", " ") for name in targets)
        for memory in {
            m.id: m for m in nearby.in_project(subject.place.project) + named_entities
        }.values():
            if wiki_names(memory) & targets and is_in_reach(subject.place, memory):
                relations.append(Connection(WIKI_RELATION, memory, True, None))
    return relations


def entities_called(caller: Caller, name: str) -> list[Memory]:
    folded = words.fold(name)
    found = caller.index.linking_to([folded])
    return [m for m in found if m.is_entity and words.fold(m.title) == folded]
