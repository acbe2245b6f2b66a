"""`export` and `import`: memories as JSON Lines; `docs/stores.md` lists the keys."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, get_args

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.editing import writing
from crossmem.hosts.table import HOST_SOURCES
from crossmem.ingesters.notes import parse_time
from crossmem.model import (
    DEFAULT_IMPORTANCE,
    EVERYWHERE,
    FRONT_MATTER,
    GROUP,
    ID_PATTERN,
    UNPLACED,
    Memory,
    Place,
    Scope,
    hash_text,
    id_from,
    timestamp,
)
from crossmem.projects.addresses import project_key
from crossmem.sharing import namesake_database
from crossmem.stores import copies, notes
from crossmem.stores.ingester import identity_of, title_of
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import SCRATCH
from crossmem.text import secrets

FORMAT = 1
_IMPORT_BYTES = 100_000_000
_LINE_BYTES = 10_000_000
_CARRIED = [key for key in FRONT_MATTER if key != "author"]


class Export(NamedTuple):
    lines: list[str]
    withheld: int  # by a seal


class _Incoming(NamedTuple):
    id: str
    text: str
    project: str
    hashes: set[str]  # what it may be known by here
    fields: dict[str, str | None]
    store: str | None
    source: str | None
    digest: str


def export(caller: Caller, project: str | None, *, hosts_too: bool) -> Export:
    """Personal memories. A team's travel by Git, and a project's docs with the project."""

    def is_exported(place: Place) -> bool:
        return not place.team and not place.is_doc and (hosts_too or place.is_saved)

    found = lookup.selected(caller, project) if project else caller.index.everything()
    lines = [json.dumps(_exported(m), ensure_ascii=False) for m in found if is_exported(m.place)]
    return Export(lines, 0 if project else caller.index.count_hidden(is_exported))


def import_file(caller: Caller, path: str) -> Counter[str]:
    """How many memories were added, already there, forgotten or sealed. A bad line stops it all."""
    incoming: Iterable[_Incoming]
    if os.path.isfile(path) and namesake_database.is_database(path):
        files.make_private_folder(caller.machine.state)
        rows = namesake_database.saved_rows(path, caller.machine.state_path(SCRATCH))
        incoming = [_incoming(caller, row) for row in rows if (row["text"] or "").strip()]
    else:
        for _ in _from_lines(caller, path):  # checks every line, and holds none
            pass
        incoming = _from_lines(caller, path)
    outcomes: Counter[str] = Counter()
    with writing.stores_locked(caller):
        forgotten = _forgotten(caller)
        added: set[str] = set()
        for item in incoming:
            marks = {item.id, *(f"{text_hash} {item.project}" for text_hash in item.hashes)}
            owner = None if item.project in (EVERYWHERE, UNPLACED) else item.project
            # For a memory of no project, only its store says which side of a seal it is on.
            named = None if owner else caller.store(item.store or "")
            store = named if named and not named.team else caller.personal_store(owner)
            if not (caller.projects.resolve(owner) if owner else caller.view.sees_store(store)):
                outcomes["sealed"] += 1
            elif marks & forgotten or os.path.lexists(store.tombstone_path(item.id)):
                outcomes["forgotten"] += 1
            elif marks & added or _is_present(caller, item, store):
                outcomes["present"] += 1
            else:
                _add(store, item)
                added |= marks
                outcomes["added"] += 1
        caller.indexer.refresh_stores()
    return outcomes


def _add(store: Store, item: _Incoming) -> None:
    """A host's note stays that host's, and ranks as one."""
    if item.source not in HOST_SOURCES:
        notes.create(store, item.id, item.text, item.fields)
        return
    given = {key: value or "" for key, value in item.fields.items()}
    details: dict[str, Any] = {field: given.get(key, "") for key, field in FRONT_MATTER.items()}
    memory = Memory(
        item.id,
        given.get("name") or title_of(item.text),
        item.text,
        Place("unplaced", None, item.source),
        "",
        item.digest,
        given.get("section", ""),
        given.get("description", ""),
        parse_time(given.get("modified")) or time.time(),
        int(given.get("importance", DEFAULT_IMPORTANCE)),
        **details,
    )
    place = {key: value for key, value in given.items() if key in ("project", "scope")}
    store.write(copies.path_of_import(store, item.id), copies.line(memory, place))


def _exported(memory: Memory) -> dict[str, Any]:
    is_named = memory.summary or not memory.managed or memory.kind == "entity"
    return {
        "format": FORMAT,
        "id": memory.id,
        "text": memory.text,
        "title": memory.title if is_named else None,
        "description": memory.summary or None,
        "project": memory.place.project,
        "scope": memory.place.scope,
        "source": memory.place.source,
        "store": memory.place.store or None,
        "section": memory.section or None,
        "importance": memory.importance,
        "updated": timestamp(memory.updated),
        "digest": memory.hash,
        **({"for_group": True} if memory.place.for_group else {}),
        **memory.front_matter(_CARRIED),
    }


def _from_lines(caller: Caller, path: str) -> Iterator[_Incoming]:
    for number, line in enumerate(files.read_lines(path, _IMPORT_BYTES, _LINE_BYTES), 1):
        try:
            if line.strip():
                yield _incoming(caller, json.loads(line))
        except (ValueError, RecursionError, CrossmemError) as error:
            reason = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise CrossmemError(
                f"{path}, line {number}: {str(reason).removesuffix('.')}. Nothing was imported."
            ) from error


def _incoming(caller: Caller, record: Any) -> _Incoming:
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise CrossmemError("expected an object with a `text`")
    if record.get("format", FORMAT) != FORMAT:
        raise CrossmemError("written by a newer crossmem")
    given = {
        key: _label(record, key) for key in ("id", "title", "description", "section", *_CARRIED)
    }
    text = writing.clean_text(record["text"], limits.FILE_BYTES // 2)[0]
    project = _project(caller, _label(record, "project"), _label(record, "scope"))
    text_hash = hash_text(identity_of(text, given))
    memory_id = given.pop("id") or id_from(project, text_hash)
    if not re.fullmatch(ID_PATTERN, memory_id):
        raise CrossmemError(f"`{memory_id[:40]}` is not an id")
    given["name"], given["scope"] = given.pop("title"), GROUP if record.get("for_group") else None
    if (importance := record.get("importance")) is not None:
        if type(importance) is not int:
            raise CrossmemError("`importance` must be a whole number")
        given["importance"] = writing.clean_importance(importance)
    if (updated := parse_time(_label(record, "updated"))) is not None:
        given["modified"] = timestamp(updated)
    fields: dict[str, str | None] = {"id": memory_id, "project": project}
    fields |= {key: value for key, value in given.items() if value}
    return _Incoming(
        memory_id,
        text,
        project,
        {text_hash, _label(record, "digest") or text_hash},
        fields,
        _label(record, "store"),
        _label(record, "source"),
        _label(record, "digest") or text_hash,
    )


def _label(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    if value is not None and not isinstance(value, str):
        raise CrossmemError(f"`{key}` must be text")
    return (
        value and secrets.mask(" ".join(value[:5000].encode(errors="replace").decode().split()))[0]
    )


def _project(caller: Caller, name: str | None, scope: str | None) -> str:
    name, scope = project_key(name or ""), (scope or UNPLACED).lower()
    if scope not in get_args(Scope):
        raise CrossmemError(f"`scope` must be one of {', '.join(get_args(Scope))}")
    if name in ("", EVERYWHERE, UNPLACED):
        return EVERYWHERE if EVERYWHERE in (name, scope) else UNPLACED
    return caller.projects.resolve(name) or name


def _forgotten(caller: Caller) -> set[str]:
    marks: set[str] = set()
    for tombstone in caller.index.tombstones():
        if tombstone.kind != "corrected" and not tombstone.team:
            marks |= {tombstone.id, f"{tombstone.hash} {tombstone.project or EVERYWHERE}"}
    return marks


def _is_present(caller: Caller, item: _Incoming, store: Store) -> bool:
    imported = copies.path_of_import(store, item.id)
    if any(map(os.path.lexists, (store.memory_path(item.id), imported))):  # it may be behind a seal
        return True
    index = caller.index
    # A correction is wanted beside the original that has its id.
    same_id = [
        m
        for m in index.with_id(item.id, hidden_too=True)
        if m.managed or "corrects" not in item.fields
    ]
    same_text = [m for m in index.with_hashes(item.hashes) if m.place.owner == item.project]
    return any(not memory.place.team for memory in same_id) or bool(same_text)
