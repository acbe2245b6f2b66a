"""Making entities and relations."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from crossmem import codec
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
    start: str  # an entity's name, or a memory's id
    relation: str
    end: str
    properties: Mapping[str, str]
    project: str | None
    importance: int | None


def named(caller: Caller, name: str, project: str | None, store: Store) -> Memory | None:
    """The entity that a write to this store and project means by `name`."""
    found = [
        entity
        for entity in connections.entities_called(caller, name)
        if caller.view.applies(entity.place, project or caller.project)
        and (project or entity.place.project is None)
        and (entity.place.store == store.name or not store.team)  # teammates lack personal ones
    ]
    return min(
        found, key=lambda m: (m.place.project != project, m.place.is_team, m.id), default=None
    )


def ensure(
    caller: Caller,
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
    entity = named(caller, name, project, store)
    if entity is None:
        kind = kind or DEFAULT_TYPE
        own = {"name": name, "type": "reference", "entity_type": kind, **(fields or {})}
        return writing.written(
            caller, store, writing.add(caller, store, project, f"{name} ({kind})", own)
        )
    old_kind = codec.details(entity)["entity_type"]
    is_editable = entity.place.store == store.name and caller.view.may_write(entity.place.project)
    if is_editable and (fields or kind not in ("", old_kind)):
        kind = kind or old_kind
        text = notes.read(entity.path).body.strip("\n")
        text = text.replace(f"{entity.title} ({old_kind})", f"{entity.title} ({kind})")
        store.write(
            entity.path,
            notes.with_fields(entity.path, {"entity_type": kind, **(fields or {})}, text),
        )
    return entity


def link(caller: Caller, wanted: Link, *, shared: bool) -> Memory:
    """Relate two entities, or memories given by id. Linking them again changes the properties."""
    relation = writing.clean_label(wanted.relation, "The relation")
    if not relation:
        raise CrossmemError("A relation needs a name, such as `depends on`.")
    # Masked as a pair, since only its key shows a value to be a password.
    pairs = (
        writing.clean_label(f"{key}={value}", "A property")
        for key, value in wanted.properties.items()
    )
    cleaned = dict(pair.partition("=")[::2] for pair in pairs)
    store, key = writing.destination(caller, wanted.project, None, shared=shared)
    with writing.stores_locked(caller):
        start, end = (_end(caller, name, key, store) for name in (wanted.start, wanted.end))
        text = f"{start.title} {relation} {end.title}"
        if cleaned:
            text += f" ({', '.join(f'{name}: {value}' for name, value in cleaned.items())})"
        text = writing.clean_text(text)[0]
        fields: dict[str, str | None] = {"from": start.id, "relation": relation, "to": end.id}
        own = caller.index.narrowed(lambda place: (place.store, place.project) == (store.name, key))
        earlier = next(
            (m for m in own.linking_to([start.id]) if fields.items() <= codec.details(m).items()),
            None,
        )
        fields |= {"scope": GROUP} if is_group(wanted.project) else {}
        fields["properties"] = json.dumps(cleaned, ensure_ascii=False) if cleaned else None
        if wanted.importance is not None:
            fields["importance"] = writing.clean_importance(wanted.importance)
        if earlier is None:
            return writing.written(caller, store, writing.add(caller, store, key, text, fields))
        if not cleaned:
            del fields["properties"]
        store.write(
            earlier.path, notes.with_fields(earlier.path, fields, text if cleaned else None)
        )
        return writing.written(caller, store, earlier.id)


def _end(caller: Caller, name: str, project: str | None, store: Store) -> Memory:
    for memory in caller.index.with_id(name)[:1]:
        # A relation's text quotes both titles, so it must not travel further than either.
        if not caller.walls.may_quote(memory, store, project):
            raise CrossmemError(f"{name} is more private than this relation would be.")
        return memory
    return ensure(caller, name, None, project, store)
