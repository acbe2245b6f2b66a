"""Making entities and relations."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_group
from crossmem.editing import writing
from crossmem.model import GROUP, Memory
from crossmem.search import connections
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.system.errors import CrossmemError

DEFAULT_TYPE = "concept"


class Link(NamedTuple):
    start: str  # Like `end`, this is an entity's name or a memory's id.
    relation: str
    end: str
    properties: Mapping[str, str]
    project: str | None
    importance: int | None


def named(caller: Caller, name: str, project: str | None, store: Store) -> Memory | None:
    """Return the entity that `name` means in a write to this store and project."""

    def is_usable(entity: Memory) -> bool:
        if not caller.view.applies(entity.place, project or caller.project):
            return False
        if not project and entity.place.project is not None:
            return False
        # Teammates have only the entities that are in the team's store.
        return not store.team or entity.place.store == store.name

    def nearest_first(entity: Memory) -> tuple[bool, bool, str]:
        return entity.place.project != project, entity.place.is_team, entity.id

    usable = filter(is_usable, connections.entities_called(caller, name))
    return min(usable, key=nearest_first, default=None)


def ensure(
    caller: Caller,
    name: str,
    entity_type: str | None,
    project: str | None,
    store: Store,
    fields: notes.Fields | None = None,
) -> Memory:
    """Return the entity with this name, and make it if need be. The stores must be locked."""
    name = writing.clean_label(name, "The name")
    if not name:
        raise CrossmemError("An entity needs a name.")
    kind = writing.clean_label(entity_type or "", "The entity type").lower()
    fields = fields or {}

    entity = named(caller, name, project, store)
    if entity is None:
        kind = kind or DEFAULT_TYPE
        all_fields = {"name": name, "type": "reference", "entity_type": kind, **fields}
        entity_id = writing.add(caller, store, project, entity_text(name, kind), all_fields)
        return writing.written(caller, store, entity_id)

    if entity.place.store == store.name and caller.view.may_write(entity.place.project):
        _update_entity(store, entity, kind, fields)
    return entity


def entity_text(name: str, kind: str) -> str:
    """Return the text that a new entity starts with."""
    return f"{name} ({kind})"


def link(caller: Caller, wanted: Link, *, shared: bool) -> Memory:
    """Relate two entities, or memories given by id. Linking them again changes the properties."""
    relation = writing.clean_label(wanted.relation, "The relation")
    if not relation:
        raise CrossmemError("A relation needs a name, such as `depends on`.")
    properties = _clean_properties(wanted.properties)
    store, project = writing.destination(caller, wanted.project, None, shared=shared)

    with writing.stores_locked(caller):
        start = _end(caller, wanted.start, project, store)
        end = _end(caller, wanted.end, project, store)
        text = _relation_text(start, relation, end, properties)
        identity = {"from": start.id, "relation": relation, "to": end.id}

        fields = dict(identity)
        if is_group(wanted.project):
            fields["scope"] = GROUP
        if properties:
            fields["properties"] = json.dumps(properties, ensure_ascii=False)
        if wanted.importance is not None:
            fields["importance"] = writing.clean_importance(wanted.importance)

        earlier = _saved_relation(caller, identity, project, store)
        if earlier is None:
            return writing.written(caller, store, writing.add(caller, store, project, text, fields))

        # Without new properties, the text keeps quoting the old ones.
        new_text = text if properties else None
        store.write(earlier.path, notes.with_fields(earlier.path, fields, new_text))
        return writing.written(caller, store, earlier.id)


def _update_entity(store: Store, entity: Memory, kind: str, fields: notes.Fields) -> None:
    """Write a new type or further fields to an entity's file. An empty `kind` keeps the type."""
    old_kind = codec.details(entity)["entity_type"]
    kind = kind or old_kind
    if kind == old_kind and not fields:
        return

    text = notes.read(entity.path).body.strip("\n")
    text = text.replace(entity_text(entity.title, old_kind), entity_text(entity.title, kind))
    store.write(entity.path, notes.with_fields(entity.path, {"entity_type": kind, **fields}, text))


def _clean_properties(properties: Mapping[str, str]) -> dict[str, str]:
    cleaned = {}
    for key, value in properties.items():
        # The two are masked together, since only its key shows a value to be a password.
        pair = writing.clean_label(f"{key}={value}", "A property")
        clean_key, _, clean_value = pair.partition("=")
        cleaned[clean_key] = clean_value
    return cleaned


def _end(caller: Caller, name: str, project: str | None, store: Store) -> Memory:
    """Return one end of a relation: the memory with this id, or else the entity with this name."""
    with_id = lookup.with_id_or_start(caller, name, "write")
    if not with_id:
        return ensure(caller, name, None, project, store)

    # A relation's text quotes both titles, so it must not travel further than either.
    if not caller.walls.may_quote(with_id[0], store, project):
        raise CrossmemError(f"{name} is more private than this relation would be.")
    return with_id[0]


def _relation_text(start: Memory, relation: str, end: Memory, properties: Mapping[str, str]) -> str:
    text = f"{start.title} {relation} {end.title}"
    if properties:
        listed = ", ".join(f"{key}: {value}" for key, value in properties.items())
        text += f" ({listed})"
    return writing.clean_text(text)[0]


def _saved_relation(
    caller: Caller, identity: Mapping[str, str], project: str | None, store: Store
) -> Memory | None:
    """Return the relation with the same ends and name that this store has for this project."""
    here = caller.index.narrowed(
        lambda place: (place.store, place.project) == (store.name, project)
    )
    for memory in here.linking_to([identity["from"]]):
        if identity.items() <= codec.details(memory).items():
            return memory
    return None
