"""`export` and `import`: memories as JSON. `docs/formats.md` lists the keys."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from crossmem import codec, settings
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.config import Group
from crossmem.editing import writing
from crossmem.hosts.table import HOST_SOURCES
from crossmem.model import (
    DEFAULT_IMPORTANCE,
    EVERYWHERE,
    ID_PATTERN,
    Card,
    InGroup,
    InProject,
    Memory,
    Place,
    hash_text,
    id_from,
    timestamp,
)
from crossmem.projects.addresses import project_key
from crossmem.sharing import namesake_database
from crossmem.stores import copies, notes
from crossmem.stores.ingester import identity_of
from crossmem.stores.store import Store
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import SCRATCH
from crossmem.system.shapes import Shape, fits
from crossmem.text import cards, secrets, words

Outcome = Literal["added", "present", "forgotten", "sealed", "not personal"]

_IMPORT_BYTES = 100_000_000
_TEXT_BYTES = limits.FILE_BYTES // 2
_LINE_BYTES = 10_000_000
_LONGEST_LABEL = 5000
_SEALS_SHAPE: Shape = {"*": {"remotes": [str], "paths": [str]}}
_LABELS = ("title", "description", "section", "project", "upstream", *codec.DETAILS)


class Export(NamedTuple):
    lines: list[str]
    withheld: int  # By a seal.


class Imported(NamedTuple):
    outcomes: Counter[Outcome]
    seals: list[str]  # The names of those that came with the file, and are new here.


class _Incoming(NamedTuple):
    record: dict[str, Any]
    seals: list[Group]


def export(caller: Caller, project: str | None, *, hosts_too: bool) -> Export:
    def is_exported(place: Place) -> bool:
        return _is_personal(place) and (hosts_too or place.is_saved)

    memories = lookup.selected(caller, project) if project else caller.index.everything()
    lines = []
    for memory in memories:
        if is_exported(memory.place):
            exported = caller.walls.exported(memory)
            record = codec.as_export(exported)
            if seals := caller.walls.seals_to_export(exported.place):
                record["seals"] = {s.name: {"remotes": s.remotes, "paths": s.paths} for s in seals}
            lines.append(json.dumps(record, ensure_ascii=False))
    return Export(lines, 0 if project else caller.index.count_hidden(is_exported))


def import_file(caller: Caller, path: str) -> Imported:
    """One bad record stops the whole import."""
    read = _reader(caller, path)
    # This checks every record, and holds none.
    lacking = {seal for each in read() for seal in each.seals if not caller.walls.has_seal(seal)}
    names = _add_seals(caller, lacking)
    if names:
        caller = caller.reloaded()

    # The caller is outside a seal that came with the file, but has its memories anyway.
    upkeep = caller.unrestricted()
    with writing.stores_locked(upkeep):
        importer = _Importer(caller)
        past_seals = _Importer(upkeep)
        outcomes: Counter[Outcome] = Counter()
        for record, seals in read():
            memory = _to_store(caller, record)
            is_newly_sealed = bool(seals) and lacking.issuperset(seals)
            outcomes[(past_seals if is_newly_sealed else importer).add(memory)] += 1
        caller.indexer.refresh_stores()
    return Imported(outcomes, names)


def _add_seals(caller: Caller, seals: set[Group]) -> list[str]:
    """Write seals to `config.toml`, and return the names that they have there."""
    names = []
    for name in sorted({seal.name for seal in seals}):
        parts = [seal for seal in seals if seal.name == name]
        keys = {
            "remotes": sorted({remote for part in parts for remote in part.remotes}),
            "paths": sorted({path for part in parts for path in part.paths}),
            "sealed": True,
        }
        names.append(settings.add_group(caller.machine, name, keys))
    return names


def _is_personal(place: Place) -> bool:
    """A team's memories travel by Git, and a project's docs with the project."""
    return not place.is_team and not place.is_doc


class _Importer:
    """The stores must be locked."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._added: set[str] = set()
        self._forgotten: set[str] = set()
        for hide in caller.index.hides():
            if hide.reason != "corrected" and not hide.is_team:
                self._forgotten |= {hide.id, f"{hide.hash} {hide.project or EVERYWHERE}"}

    def add(self, memory: Memory) -> Outcome:
        if not _is_personal(memory.place):
            return "not personal"

        if memory.place.project and memory.place.upstream:  # It decides the group, and the store.
            self._caller.projects.introduce_fork(memory.place.project, memory.place.upstream)
        store = self._store_for(memory.place)
        if not self._caller.view.may_import(memory.place, store):
            return "sealed"

        hashes = {memory.hash, hash_text(identity_of(memory.text, memory.subject))}
        marks = {memory.id, *(f"{text_hash} {memory.place.owner}" for text_hash in hashes)}
        if marks & self._forgotten or os.path.lexists(store.tombstone_path(memory.id)):
            return "forgotten"
        if marks & self._added or self._is_present(memory, hashes, store):
            return "present"

        _write(store, memory)
        self._added |= marks
        return "added"

    def _store_for(self, place: Place) -> Store:
        """A memory of no project goes back to the store that it came from, if that is here."""
        named = None if place.project else self._caller.store(place.store)
        if named and not named.team:
            return named
        return self._caller.view.personal_store(place.project)

    def _is_present(self, memory: Memory, hashes: set[str], store: Store) -> bool:
        paths = (store.memory_path(memory.id), copies.path_of_import(store, memory.id))
        if any(map(os.path.lexists, paths)):  # The index does not show one behind a seal.
            return True

        index = self._caller.index
        for same_id in index.with_id(memory.id, hidden_too=True):
            # A correction is wanted beside the original that has its id.
            is_its_original = memory.corrects and not same_id.managed
            if not same_id.place.is_team and not is_its_original:
                return True
        return any(same.place.owner == memory.place.owner for same in index.with_hashes(hashes))


def _write(store: Store, memory: Memory) -> None:
    place = codec.place_fields(memory.place)
    if memory.place.source in HOST_SOURCES:
        # A host's note stays that host's, and ranks as one.
        title = memory.title or words.title_of(memory.text)
        copy = replace(memory, title=title, updated=memory.updated or time.time())
        store.write(copies.path_of_import(store, memory.id), copies.line(copy, place))
        return

    is_named = memory.description or memory.is_entity or memory.title != words.title_of(memory.text)
    fields = {
        "id": memory.id,
        **place,
        "name": memory.title if is_named else "",
        "description": memory.description,
        "section": memory.section,
        **codec.details(memory),
        "card": cards.stored(memory.card, memory.text) if memory.card else "",
        "author": "",  # Only a team's memories have one.
        "importance": "" if memory.importance == DEFAULT_IMPORTANCE else str(memory.importance),
        "modified": timestamp(memory.updated) if memory.updated else "",
    }
    notes.create(
        store, memory.id, memory.text, {key: value for key, value in fields.items() if value}
    )


def _reader(caller: Caller, path: str) -> Callable[[], Iterable[_Incoming]]:
    """Return a function that reads a file's memories, as often as it is called."""
    if not (os.path.isfile(path) and namesake_database.is_database(path)):
        return lambda: _from_json(path)

    files.make_private_folder(caller.machine.state)
    rows = namesake_database.saved_rows(path, caller.machine.state_path(SCRATCH))
    memories = [_incoming(row) for row in rows if (row["text"] or "").strip()]
    return lambda: memories


def _from_json(path: str) -> Iterator[_Incoming]:
    for where, record in _records(path):
        try:
            yield _incoming(record)
        except CrossmemError as error:
            raise _refusal(f"{path}, {where}", str(error)) from error


def _records(path: str) -> Iterator[tuple[str, Any]]:
    """Yield each record with its position: from JSON Lines, or from the array of `list --json`."""
    lines = files.read_lines(path, _IMPORT_BYTES, _LINE_BYTES)
    is_first = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue

        if is_first and re.match(r"\s*\[\s*(?:[{\]]|$)", line):
            array = _parsed(path, number, "".join([line, *lines]))
            for position, record in enumerate(array, 1):
                yield f"item {position}", record
        else:
            yield f"line {number}", _parsed(path, number, line.rstrip())
        is_first = False


def _parsed(path: str, first_line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"{path}, line {first_line + error.lineno - 1}"
        raise _refusal(where, f"not JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise _refusal(f"{path}, line {first_line}", str(error)) from error


def _refusal(where: str, reason: str) -> CrossmemError:
    return CrossmemError(f"{where}: {reason.removesuffix('.')}. Nothing was imported.")


def _incoming(record: Any) -> _Incoming:
    """Check a record. Masking is slow, and is left until the record is used."""
    memory = codec.decode(record)
    writing.clean_importance(memory.importance)
    writing.require_text(memory.text, _TEXT_BYTES)
    _card_in(record)
    memory_id = memory.id.strip()
    if memory_id and not re.fullmatch(ID_PATTERN, memory_id):
        raise CrossmemError(f"`{_clean_label(memory_id)[:40]}` is not an id")
    return _Incoming(record, _seals_in(record))


def _to_store(caller: Caller, record: dict[str, Any]) -> Memory:
    """Return a checked record's memory as it may be stored: masked, and with an id and a hash."""
    labels = {key: record[key] for key in _LABELS if isinstance(record.get(key), str)}
    memory = codec.decode(record | {key: _clean_label(value) for key, value in labels.items()})

    scope = memory.place.scope
    if isinstance(scope, InProject | InGroup):
        scope = replace(scope, project=caller.projects.resolve(project_key(scope.project)))
    place = caller.walls.imported(replace(memory.place, scope=scope))

    text, _ = writing.clean_text(memory.text, _TEXT_BYTES)
    text_hash = hash_text(identity_of(text, memory.subject))
    memory_id = memory.id.strip() or id_from(place.owner, text_hash)
    digest = _clean_label(memory.hash) or text_hash
    return replace(memory, id=memory_id, hash=digest, text=text, place=place, card=_card_in(record))


def _card_in(record: dict[str, Any]) -> Card | None:
    if record.get("card") is None:
        return None
    if not isinstance(record["card"], dict):
        raise CrossmemError("`card` must be an object")
    return cards.checked(record["card"])


def _seals_in(record: dict[str, Any]) -> list[Group]:
    seals = record.get("seals", {})
    if not fits(seals, _SEALS_SHAPE):
        raise CrossmemError("each of `seals` needs the lists `remotes` and `paths`")
    return [
        Group(_clean_label(name), tuple(keys["remotes"]), tuple(keys["paths"]), sealed=True)
        for name, keys in seals.items()
    ]


@lru_cache(maxsize=1000)  # Most records have one of a few projects and types.
def _clean_label(value: str) -> str:
    return secrets.on_one_line(value[:_LONGEST_LABEL].encode(errors="replace").decode())
