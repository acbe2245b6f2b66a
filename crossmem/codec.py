"""A memory as keys and values, and back.

A key has one name everywhere: in a store's front matter, in `--json`, in an export, in a copy for
another machine and in the index. `docs/formats.md` lists them.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from crossmem.model import (
    DEFAULT_IMPORTANCE,
    DOC,
    EVERYWHERE,
    GROUP,
    SAVED,
    UNPLACED,
    Condition,
    Entity,
    Everywhere,
    InGroup,
    InProject,
    Location,
    Managed,
    Memory,
    Metadata,
    Observation,
    Origin,
    Place,
    Relation,
    Role,
    Scope,
    Unplaced,
    timestamp,
)
from crossmem.system.errors import CrossmemError

EXPORT_FORMAT = 1
SEPARATOR = " | "  # Between the items of a value in front matter.

# The optional keys whose values are plain text.
DETAILS = (
    "type",
    "author",
    "host",
    "created",
    "corrects",
    "conflicts_with",
    "entity_type",
    "about",
    "subject",
    "from",
    "relation",
    "to",
    "properties",
    "paths",
    "applyTo",
    "alwaysApply",
)
_SCOPES = ("project", GROUP, EVERYWHERE, UNPLACED)
_SCOPE_NAMES = dict(zip((InProject, InGroup, Everywhere, Unplaced), _SCOPES, strict=True))
_LAST_DATE = 4_102_444_800  # The year 2100.


def details(memory: Memory) -> dict[str, str]:
    """Return those of `DETAILS` that a memory has a value for."""
    found = {
        "type": memory.metadata.type,
        "author": memory.metadata.author,
        "host": memory.metadata.host,
        "created": memory.metadata.created,
        "corrects": memory.corrects,
        "conflicts_with": memory.conflicts_with,
        **role_details(memory.role),
        "paths": memory.condition.paths,
        "applyTo": memory.condition.apply_to,
        "alwaysApply": memory.condition.always_apply,
    }
    return {key: value for key, value in found.items() if value}


def role_details(role: Role | None) -> dict[str, str]:
    match role:
        case Entity(entity_type):
            return {"entity_type": entity_type}
        case Observation(entity_id, subject):
            return {"about": entity_id, "subject": subject}
        case Relation(start, name, end, properties):
            return {"from": start, "relation": name, "to": end, "properties": properties}
    return {}


def parts(fields: Mapping[str, str], *, is_managed: bool) -> dict[str, Any]:
    """Return the arguments of `Memory` that some `DETAILS` stand for."""

    def values(*keys: str) -> list[str]:
        return [fields.get(key, "") for key in keys]

    role: Role | None = None
    if fields.get("entity_type"):
        role = Entity(fields["entity_type"])
    elif fields.get("relation"):
        role = Relation(*values("from", "relation", "to", "properties"))
    elif fields.get("about") or fields.get("subject"):
        role = Observation(*values("about", "subject"))

    managed = Managed(fields.get("corrects", ""), fields.get("conflicts_with", ""))
    return {
        "metadata": Metadata(*values("type", "author", "host", "created")),
        "condition": Condition(*values("paths", "applyTo", "alwaysApply")),
        "managed": managed if is_managed else None,
        "role": role,
    }


def scope_name(scope: Scope) -> str:
    return _SCOPE_NAMES[type(scope)]


def place_fields(place: Place) -> dict[str, str]:
    """Return the keys of front matter that say where a memory belongs."""
    fields = {
        "project": place.owner,
        "scope": GROUP if place.is_for_group else "",
        "candidates": SEPARATOR.join(place.candidates),
        "moved_from": SEPARATOR.join(place.moved_from),
        "upstream": place.upstream,
    }
    return {key: value for key, value in fields.items() if value}


def items(value: str | None) -> list[str]:
    """Split a value of front matter that lists several things."""
    return [item for item in (value or "").split(SEPARATOR) if item]


def importance_in(fields: Mapping[str, str]) -> int | None:
    written = fields.get("importance", "")
    return min(int(written), 100) if written.isdecimal() else None


def parse_time(text: str | None) -> float | None:
    """Return the time in an ISO 8601 text, if it is a plausible one. With no zone, it is local."""
    from datetime import datetime

    try:
        seconds = datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return seconds if 0 <= seconds < _LAST_DATE else None


def encode(memory: Memory) -> dict[str, Any]:
    """Return all of a memory that holds on another machine too."""
    record = {
        "id": memory.id,
        "title": memory.title,
        "text": memory.text,
        "description": memory.description or None,
        "section": memory.section or None,
        "updated": timestamp(memory.updated),
        "importance": memory.importance,
        "digest": memory.hash,
        **_encode_place(memory.place),
    }
    if memory.card:
        record["card"] = memory.card.as_json()
    return record | details(memory)


def decode(record: Mapping[str, Any]) -> Memory:
    """Read what `encode`, `as_json` or `as_export` gave. Only `text` is required.

    A missing id, hash or title is left empty, and a missing time is zero.
    """
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise CrossmemError("expected an object with a `text`")

    version = record.get("format", EXPORT_FORMAT)
    if type(version) is not int:
        raise CrossmemError("`format` must be a whole number")
    if version != EXPORT_FORMAT:
        raise CrossmemError("written by a newer crossmem")

    importance = record.get("importance")
    if importance is not None and type(importance) is not int:
        raise CrossmemError("`importance` must be a whole number")

    place = _decode_place(record)
    return Memory(
        id=_text(record, "id"),
        hash=_text(record, "digest"),
        title=_text(record, "title"),
        text=record["text"],
        place=place,
        location=Location(""),
        section=_text(record, "section"),
        description=_text(record, "description"),
        updated=parse_time(_text(record, "updated")) or 0,
        importance=DEFAULT_IMPORTANCE if importance is None else importance,
        **parts({key: _text(record, key) for key in DETAILS}, is_managed=place.is_saved),
    )


def as_json(memory: Memory) -> dict[str, Any]:
    """Return what `--json` prints: the record, and what is known only on this machine."""
    record = encode(memory)
    if memory.condition_label:
        record["condition"] = memory.condition_label

    copies = [
        {"id": c.id, "source": c.place.source, "project": c.place.project, "path": c.path}
        for c in memory.copies
    ]
    return record | {
        "path": memory.path,
        "corrected": bool(memory.corrects),
        "original_changed": memory.original_changed,
        "copies": copies,
    }


def as_export(memory: Memory) -> dict[str, Any]:
    """Return the record in export format 1, which spells three things in its own way."""
    record = {"format": EXPORT_FORMAT, **encode(memory)}
    del record["kind"]  # Only personal memories are exported.
    record.pop("author", None)
    if memory.place.is_for_group:
        record |= {"scope": "project", "for_group": True}
    if memory.managed and not (memory.description or memory.is_entity):
        record["title"] = None  # It is only the start of the text.
    return record


def place_as_text(place: Place) -> str:
    """Return a place for the index. Equal places give equal texts."""
    origin = place.origin
    scope = [scope_name(place.scope), place.project, place.candidates]
    rest = [
        origin.kind,
        origin.name,
        origin.root,
        place.moved_from,
        place.is_lesson,
        place.is_moved,
    ]
    return json.dumps(scope + rest, separators=(",", ":"))


@lru_cache(maxsize=10_000)
def place_from_text(text: str) -> Place:
    scope, project, candidates, kind, name, root, moved_from, is_lesson, is_moved = json.loads(text)
    origin = Origin(kind, name, root)
    return Place(_scope(scope, project, candidates), origin, tuple(moved_from), is_lesson, is_moved)


def _encode_place(place: Place) -> dict[str, Any]:
    record: dict[str, Any] = {
        "scope": scope_name(place.scope),
        "project": place.project,
        "source": place.source,
        "store": place.store or None,
        "kind": "shared" if place.is_team else "personal",
    }
    if place.candidates:
        record["candidates"] = list(place.candidates)
    if place.moved_from:
        record["moved_from"] = list(place.moved_from)
    if place.upstream:
        record["upstream"] = place.upstream
    return record


def _decode_place(record: Mapping[str, Any]) -> Place:
    name = _text(record, "scope").lower() or UNPLACED
    if name not in _SCOPES:
        raise CrossmemError(f"`scope` must be one of {', '.join(_SCOPES)}")

    # A project outweighs the scope, which a record that was written by hand may lack.
    project = _text(record, "project").strip()
    if project.lower() not in ("", EVERYWHERE, UNPLACED):
        name = GROUP if name == GROUP or record.get("for_group") else "project"
    else:
        name = EVERYWHERE if EVERYWHERE in (name, project.lower()) else UNPLACED

    scope = _scope(name, project, _texts(record, "candidates"))
    moved_from = _texts(record, "moved_from")
    return Place(scope, _decode_origin(record), moved_from, upstream=_text(record, "upstream"))


def _decode_origin(record: Mapping[str, Any]) -> Origin:
    source = _text(record, "source") or SAVED
    if source == SAVED:
        is_shared = record.get("kind") == "shared"
        return Origin("team" if is_shared else "personal", _text(record, "store"))
    return Origin("doc" if source == DOC else "source", source)


def _scope(name: str, project: str, candidates: tuple[str, ...]) -> Scope:
    if name == "project":
        return InProject(project)
    if name == GROUP:
        return InGroup(project)
    if name == EVERYWHERE:
        return Everywhere()
    return Unplaced(tuple(candidates))


def _text(record: Mapping[str, Any], key: str) -> str:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise CrossmemError(f"`{key}` must be text")
    return value or ""


def _texts(record: Mapping[str, Any], key: str) -> tuple[str, ...]:
    values = record.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise CrossmemError(f"`{key}` must be a list of texts")
    return tuple(values)
