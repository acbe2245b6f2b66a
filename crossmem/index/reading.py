"""Turning one changed file into what the index stores: masked, placed, and given ids."""

import os
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from crossmem.index import overrides
from crossmem.index.copied_ids import NOT_COPIED, Claims
from crossmem.index.overrides import Overrides
from crossmem.index.placing import Placer
from crossmem.index.scan import Source
from crossmem.index.writer import FileUpdate, Searchable, Writer
from crossmem.ingesters import File, Record
from crossmem.ingesters.notes import read_document
from crossmem.ingesters.protocol import Annotation, Item
from crossmem.migrations import masking_0_1
from crossmem.model import (
    DEFAULT_IMPORTANCE,
    FRONT_MATTER,
    Memory,
    Override,
    Place,
    Tombstone,
    hash_text,
    id_from,
)
from crossmem.projects.addresses import is_remote
from crossmem.resources import Resources
from crossmem.stores import copies
from crossmem.stores.ingester import SEPARATOR, project_keys
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError, describe
from crossmem.text import lessons, markdown, secrets, words

_SECOND = 1_000_000_000
_CLOCK_TICK = 11_000_000
_LONGEST_LABEL = 500


class FileReader:
    def __init__(self, resources: Resources, placer: Placer) -> None:
        self._resources, self._placer = resources, placer
        self._lexicon, self._claims = words.Lexicon(), Claims(resources)
        self._overrides = Overrides(Writer(resources.database).overrides())

    def vocabulary(self) -> set[str]:
        """The words of all that was read, for forgiving typos and completing prefixes."""
        return self._lexicon.plain_words()

    def read(self, source: Source, name: str, stamp: int, place: Place) -> FileUpdate:
        path = source.path_of(name)
        key = (
            copies.key_of(name)
            if source.is_copy
            else id_from(self._origin(source, place, name), "")
        )
        update = FileUpdate(
            name, path, key, stamp, [], [], [], _marks(self._overrides.of_file(key))
        )
        try:
            status = os.stat(path)
            if not _wait_for_next_tick(status):
                update = update._replace(stamp=None)
            text, encoding = files.decode(files.read_bytes(path), path)
            text = files.with_plain_line_ends(text)
            if not encoding.startswith("utf") or "\ufffd" in text:
                update.annotations.append(("encoding", encoding))
            if text.count("\n") > limits.FILE_LINES:
                raise CrossmemError(f"over the limit of {limits.FILE_LINES:,} lines")
            if source.is_copy:
                machine_name = os.path.basename(source.folder.path)
                copied = list(copies.records(text, machine_name, self._resources.machine))
                return self._with_records(update, source, place, copied, status.st_mtime)
            masked, found = secrets.mask(text)
            update.annotations.extend(("secret", rule) for rule in found)
            file = File(path, name, masked)
            items, place = _items(source, file), self._placer.of_text(source, place, file)
            items = self._as_first_known(source, file, text, items)
            items = self._with_own_id(source, update, items)
            self._add_other_items(update, source, place, items)
            records = [item for item in items if isinstance(item, Record) and item.text.strip()]
            return self._with_records(update, source, place, records, status.st_mtime)
        except FileNotFoundError:
            return update._replace(stamp=None)
        except OSError as error:
            # Mending a file's permissions changes its stamp; other faults pass by themselves.
            retry = update.stamp if isinstance(error, PermissionError) else None
            return self._skipped(update._replace(stamp=retry, memories=None), describe(error))
        except (CrossmemError, ValueError, TypeError, AttributeError, RecursionError) as error:
            problem = str(error) if path in str(error) else f"{path}: {error}"
            return self._skipped(update._replace(tombstones=[], overrides=[]), problem)

    def _skipped(self, update: FileUpdate, problem: str) -> FileUpdate:
        self._resources.warnings[f"skipped {problem}"] = update.path
        return update._replace(
            annotations=[("problem", problem), *_marks(self._overrides.of_file(update.key))]
        )

    def _as_first_known(
        self, source: Source, file: File, raw: str, items: list[Item]
    ) -> list[Item]:
        """A record that release 0.1 masked otherwise, and hid or corrected, keeps its hash."""
        if not self._hidden or (masked := masking_0_1.mask(raw)) == file.text:
            return items
        former = _items(source, file._replace(text=masked))
        if len(former) != len(items):
            return items
        return [
            item._replace(identity=old.identity or old.text)
            if isinstance(item, Record)
            and isinstance(old, Record)
            and hash_text(old.identity or old.text) in self._hidden
            else item
            for item, old in zip(items, former, strict=True)
        ]

    def _with_own_id(self, source: Source, update: FileUpdate, items: list[Item]) -> list[Item]:
        record = items[-1] if items else None
        if not (source.store and isinstance(record, Record) and "id" in record.details):
            return items
        written = record.details["id"]
        memory_id, is_own = self._claims.id_for(source.store, update.name, update.path, written)
        if memory_id == written:
            return items
        update.annotations.extend([("copy", memory_id)] if is_own else [])
        details = {key: value for key, value in record.details.items() if key not in NOT_COPIED}
        return [record._replace(details=details | {"id": memory_id})]

    def _add_other_items(
        self, update: FileUpdate, source: Source, place: Place, items: list[Item]
    ) -> None:
        """All that a file holds besides memories."""
        team = place.store if place.team else ""
        for item in items:
            if isinstance(item, Annotation):
                update.annotations.append(self._located(source, item))
            elif isinstance(item, Tombstone):
                project = self._placer.project_of_store_entry(item.project, place)
                update.annotations.extend(_renamed(item.project, project))
                tombstone = item._replace(project=project, store=place.store, team=place.team)
                update.tombstones.append(tombstone)
                if item.kind == "purged":
                    update.overrides.append(overrides.of_purge(tombstone)._replace(team=team))
            elif isinstance(item, Override):
                if item.kind == "adjusted":
                    item = overrides.of_adjustment(
                        item, self._placer.of_saved(source, place, item.fields)
                    )
                update.overrides.append(item._replace(team=team))

    def _with_records(
        self,
        update: FileUpdate,
        source: Source,
        place: Place,
        records: list[Record],
        modified: float,
    ) -> FileUpdate:
        memories: dict[str, Searchable] = {}
        for record in (part for whole in records for part in self._placer.divided(source, whole)):
            read = self._memory(source, update, place, record, modified)
            memory: Memory | None = read
            if not read.managed:
                target = record.points_to and id_from(
                    self._origin(source, place, record.points_to), ""
                )
                memory, applied = self._overrides.applied(read, update.key, target)
                update.annotations.extend(_marks(applied))
            elif not read.corrects:
                update.annotations.extend(
                    _renamed(project_keys(record.details), read.place.project)
                )
            if memory:
                own = record if memory.text == read.text else record._replace(keywords="")
                memories.setdefault(memory.id, self._searchable(memory, own))
        return update._replace(memories=list(memories.values()))

    def _origin(self, source: Source, place: Place, name: str) -> str:
        """What ids are made from. It must not follow a checkout or a store when that moves."""
        if source.store:
            return f"{source.store.name}:{name}"
        if place.is_doc:
            return f"{self._resources.registry.first_key(place.project or '')}:{name}"
        return source.path_of(name)

    def _located(self, source: Source, annotation: Annotation) -> Annotation:
        """An import of `~/x.md` or `/x.md`, named from its folder as all files are."""
        if annotation.kind == "import" and annotation.value.startswith(("~/", "/")):
            target = os.path.realpath(self._resources.machine.expand(annotation.value))
            with suppress(ValueError):  # it is on another drive
                name = os.path.relpath(target, os.path.realpath(source.folder.path))
                return annotation._replace(value=name.replace(os.sep, "/"))
        return annotation

    def _memory(
        self, source: Source, file: FileUpdate, place: Place, record: Record, modified: float
    ) -> Memory:
        text_hash = hash_text(record.identity or record.text)
        own_id = record.details.get("id") if source.store else None
        place = self._placer.of_record(source, place, file.name, record)
        if source.is_copy:  # it is read-only, like the note itself
            place = place._replace(source=record.details["source"], store="", is_copy=True)
            text_hash = record.details["digest"]
        fields: dict[str, Any] = {f: record.details.get(key, "") for key, f in FRONT_MATTER.items()}
        content = f"{record.section} {text_hash}" if record.line else ""
        return Memory(
            id=own_id or id_from(self._origin(source, place, file.name), content),
            title=record.title[:_LONGEST_LABEL],
            text=record.text,
            place=place,
            path=file.path,
            section=record.section[:_LONGEST_LABEL],
            updated=modified if record.updated is None else record.updated,
            summary=record.summary,
            hash=text_hash,
            importance=overrides.importance_in(record.details, DEFAULT_IMPORTANCE),
            end_line=record.line or None,
            is_piece=record.is_piece,
            managed=own_id is not None and not source.is_copy,
            **fields,
        )

    def _searchable(self, memory: Memory, record: Record) -> Searchable:
        keywords = (
            "" if words.slug(record.keywords) == words.slug(memory.title) else record.keywords
        )
        head = f"{memory.title}\n{memory.summary}\n{keywords[:_LONGEST_LABEL]}"
        head = f"{head}\n{self._lexicon.spell_out(head)}"
        extra = self._lexicon.spell_out(memory.text)
        links = [
            *memory.front_matter(("about", "from", "to")).values(),
            *markdown.wiki_targets(memory.text),
        ]
        if memory.kind == "entity":
            links.append(words.fold(memory.title))
        return Searchable(_classified(memory), head, extra, record.points_to, links)

    @cached_property
    def _hidden(self) -> set[str]:
        return {tombstone.hash for tombstone in self._resources.index.tombstones()}


def _marks(applied: list[Override]) -> list[tuple[str, str]]:
    return [("override", override.encoded) for override in applied]


def _items(source: Source, file: File) -> list[Item]:
    items = list(source.ingester.read(file))
    if file.name == "MEMORY.md" and not source.store:
        items += _listed(file)
    if source.is_global and source.folder.only and "@" in file.text:
        # A file that is read as notes may have been imported, and import others in its turn.
        items += (i for i in read_document(file) if isinstance(i, Annotation) and i not in items)
    return items


def _renamed(keys: str | None, project: str | None) -> list[tuple[str, str]]:
    """An annotation for a store's file that lacks the remote which its project now has."""
    if project and is_remote(project) and project not in (keys or "").split(SEPARATOR):
        return [("renamed", project)]
    return []


def _wait_for_next_tick(status: os.stat_result) -> bool:
    """File times advance in ticks. Wait out this one, or return False if it is too long."""
    changed = max(status.st_mtime_ns, status.st_ctime_ns)
    age = time.time_ns() - changed
    if changed % _SECOND == 0:  # a file system that keeps whole seconds, or two
        return not -_SECOND < age < 2 * _SECOND
    if 0 <= age < _CLOCK_TICK:
        time.sleep((_CLOCK_TICK - age) / _SECOND)
    return True


def _classified(memory: Memory) -> Memory:
    """What Codex lists under the user's preferences is what Claude Code calls feedback."""
    kind = "feedback" if "preferences" in memory.section.lower() else memory.note_type
    can_cross = memory.place.project and memory.kind == "note" and not memory.condition
    if can_cross and lessons.is_lesson(kind, memory.title, memory.summary, memory.text):
        return memory._replace(place=memory.place._replace(is_lesson=True))
    return memory


def _listed(file: File) -> Iterator[Annotation]:
    """The files that an index names, each after the number of its line."""
    for number, line in enumerate(file.text.split("\n"), 1):
        for name in re.findall(r"[^\s()\[\]`*]{1,200}\.md\b", line[:2000]) if ".md" in line else ():
            yield Annotation("listed", f"{number} {posixpath.normpath(name)}")
