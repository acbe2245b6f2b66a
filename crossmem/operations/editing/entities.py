"""Entities and relations. Both are memories, so all that applies to memories applies to them."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory, Place
from crossmem.operations.editing import writing
from crossmem.operations.library import Library
from crossmem.operations.search import Filters, search
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.text import markdown, words

DEFAULT_TYPE = "concept"
WIKI_RELATION = "links to"
_MOST_MENTIONS = 10


class Relation(NamedTuple):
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
    relations: list[Relation]
    mentions: list[Memory]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.subject.as_json(),
            "observations": [memory.as_json() for memory in self.observations],
            "relations": [relation.as_json() for relation in self.relations],
            "mentions": [memory.as_json() for memory in self.mentions],
        }


def named(library: Library, name: str, project: str | None, store: Store) -> Memory | None:
    """The entity that a write to this store and project means by `name`."""
    found = [
        entity
        for entity in _bearers(library, name)
        if library.view.applies(entity.place, project or library.project)
        and (project or entity.place.project is None)
        and (entity.place.store == store.name or not store.team)  # teammates lack personal ones
    ]
    return min(found, key=lambda m: (m.place.project != project, m.place.team, m.id), default=None)


def ensure(
    library: Library,
    name: str,
    entity_type: str | None,
    project: str | None,
    store: Store,
    fields: notes.Fields | None = None,
) -> Memory:
    """The entity with this name, made if need be. The stores must be locked."""
    name = writing.clean_label(name, "The name")
    if not name:
        raise CrossmemError("An entity needs a name.")
    kind = writing.clean_label(entity_type or "", "The entity type").lower()
    entity = named(library, name, project, store)
    if entity is None:
        kind = kind or DEFAULT_TYPE
        own = {"name": name, "type": "reference", "entity_type": kind, **(fields or {})}
        return writing.written(library, store, writing.add(store, project, f"{name} ({kind})", own))
    old_kind = entity.details["entity_type"]
    if entity.place.store == store.name and (fields or kind not in ("", old_kind)):
        kind = kind or old_kind
        text = entity.text.replace(f"{entity.title} ({old_kind})", f"{entity.title} ({kind})")
        store.write(
            entity.path,
            notes.with_fields(entity.path, {"entity_type": kind, **(fields or {})}, text),
        )
    return entity


def link(
    library: Library,
    ends: tuple[str, str],
    relation: str,
    *,
    properties: Mapping[str, str],
    project: str | None = None,
    importance: int | None = None,
    shared: bool = False,
) -> Memory:
    """Relate two entities, or memories given by id. Linking them again changes the properties."""
    relation = writing.clean_label(relation, "The relation")
    if not relation:
        raise CrossmemError("A relation needs a name, such as `depends on`.")
    cleaned = {
        writing.clean_label(key, "A property"): writing.clean_label(value, "A property")
        for key, value in properties.items()
    }
    store, key = writing.destination(library, project, None, shared=shared)
    with writing.stores_locked(library):
        start, end = (_end(library, name, key, store) for name in ends)
        text = f"{start.title} {relation} {end.title}"
        if cleaned:
            text += f" ({', '.join(f'{name}: {value}' for name, value in cleaned.items())})"
        text = writing.clean_text(text)[0]
        fields: dict[str, str | None] = {"from": start.id, "relation": relation, "to": end.id}
        earlier = next(
            (
                memory
                for memory in library.index.linking_to([start.id])
                if (memory.place.store, memory.place.project) == (store.name, key)
                and all(memory.details.get(name) == value for name, value in fields.items())
            ),
            None,
        )
        fields["properties"] = json.dumps(cleaned, ensure_ascii=False) if cleaned else None
        if importance is not None:
            fields["importance"] = writing.clean_importance(importance)
        if earlier is None:
            return writing.written(library, store, writing.add(store, key, text, fields))
        if not cleaned:
            text, fields["properties"] = earlier.text, earlier.details.get("properties")
        store.write(earlier.path, notes.with_fields(earlier.path, fields, text))
        return writing.written(library, store, earlier.id)


def about(library: Library, name: str) -> list[Summary]:
    """Each visible entity with this name or id, the current project's first."""
    found = _bearers(library, name) or library.visible(library.index.with_id(name))[:1]
    if not found:
        raise CrossmemError(
            f"No entity is called `{name}`. Search for it, or make one with `save --about`."
        )
    found.sort(key=lambda memory: (memory.place.project != library.project, memory.id))
    return [summarise(library, entity) for entity in found]


def attached(library: Library, subject: Memory) -> list[Memory]:
    """The observations and relations of a memory, the most important first."""
    found = library.visible(library.index.linking_to([subject.id]))
    found = [m for m in found if subject.id in map(m.details.get, ("about", "from", "to"))]
    return sorted(found, key=lambda memory: (-memory.importance, -memory.updated, memory.id))


def summarise(library: Library, subject: Memory) -> Summary:
    own = attached(library, subject)
    relations = []
    for memory in own:
        outgoing = memory.details.get("from") == subject.id
        other_id = memory.details.get("to" if outgoing else "from", "")
        for other in library.visible(library.index.with_id(other_id))[:1]:
            relations.append(Relation(memory.details.get("relation", ""), other, outgoing, memory))
    relations += _wiki_relations(library, subject)
    mentions = []
    if "entity_type" in subject.details:
        listed = {subject.id, *(m.id for m in own), *(relation.other.id for relation in relations)}
        phrase = '"{}"'.format(subject.title.replace('"', " "))
        hits = search(library, phrase, len(listed) + _MOST_MENTIONS, Filters(exact=True))
        mentions = [hit.memory for hit in hits if hit.memory.id not in listed][:_MOST_MENTIONS]
    return Summary(subject, [m for m in own if "about" in m.details], relations, mentions)


def properties_of(relation: Memory | None) -> str:
    """A JSON object, even if the file was edited by hand."""
    text = relation.details.get("properties", "{}") if relation else "{}"
    try:
        return text if isinstance(json.loads(text), dict) else "{}"
    except ValueError:
        return "{}"


def wiki_names(memory: Memory) -> set[str]:
    """What a [[link]] may call a memory: its name or, for a whole file, the file's name."""
    stem = os.path.splitext(os.path.basename(memory.path))[0]
    return set() if memory.line else {words.slug(memory.title), words.slug(stem)}


def wiki_targets(memory: Memory) -> set[str]:
    return {words.slug(name.removesuffix(".md")) for name in markdown.wiki_links(memory.text)}


def is_in_reach(link_from: Place, target: Memory) -> bool:
    return target.place.project == link_from.project or "entity_type" in target.details


def _wiki_relations(library: Library, subject: Memory) -> list[Relation]:
    incoming = library.visible(library.index.linking_to(wiki_names(subject)))
    relations = [
        Relation(WIKI_RELATION, memory, False, None)
        for memory in incoming
        if wiki_targets(memory) & wiki_names(subject) and is_in_reach(memory.place, subject)
    ]
    if targets := wiki_targets(subject):
        project = subject.place.project
        index = library.index
        nearby = (
            index.in_project(project) if project else index.without_project(subject.place.scope)
        )
        named_entities = index.linking_to(name.replace("-", " ") for name in targets)
        for memory in library.visible({m.id: m for m in nearby + named_entities}.values()):
            if wiki_names(memory) & targets and is_in_reach(subject.place, memory):
                relations.append(Relation(WIKI_RELATION, memory, True, None))
    return relations


def _bearers(library: Library, name: str) -> list[Memory]:
    folded = words.fold(name)
    found = library.visible(library.index.linking_to([folded]))
    return [m for m in found if "entity_type" in m.details and words.fold(m.title) == folded]


def _end(library: Library, name: str, project: str | None, store: Store) -> Memory:
    for memory in library.visible(library.index.with_id(name))[:1]:
        # A relation's text quotes both titles, so it must not travel further than either.
        is_private = store.team and memory.place.store != store.name
        is_sealed = memory.place.project and library.groups.of(memory.place.project).sealed
        if is_private or (is_sealed and not project):
            raise CrossmemError(f"{name} is more private than this relation would be.")
        return memory
    return ensure(library, name, None, project, store)
