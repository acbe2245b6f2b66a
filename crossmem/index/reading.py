"""Reading one changed file: decoding and masking it, and giving its memories places and ids."""

import os
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from crossmem import codec
from crossmem.edits import Edit, Hide
from crossmem.index.copied_ids import Claims
from crossmem.index.placing import Placer
from crossmem.index.reader import AnnotationKind
from crossmem.index.scan import Source
from crossmem.ingesters import File, Record
from crossmem.ingesters.notes import read_document
from crossmem.ingesters.protocol import Annotation, Item
from crossmem.migrations import former_masking
from crossmem.model import (
    DEFAULT_IMPORTANCE,
    Location,
    Memory,
    Origin,
    Place,
    Scope,
    hash_text,
    id_from,
)
from crossmem.projects.addresses import is_remote
from crossmem.resources import Resources
from crossmem.stores import copies, edit_files, notes
from crossmem.stores.ingester import project_keys
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError, describe
from crossmem.text import secrets
from crossmem.text.secrets import MaskedFile

LONGEST_LABEL = 500
_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 11_000_000
# What an ingester may raise for a file that it cannot make sense of.
_UNREADABLE = (CrossmemError, ValueError, TypeError, AttributeError, RecursionError)


class Found(NamedTuple):
    """A memory as its file has it, before any edit."""

    memory: Memory
    keywords: str
    target_key: str  # Of the file that it only summarises.
    former: tuple[str, str] | None  # The id and hash that older tombstones know it by.
    card: str  # As its file keeps it.
    natural_id: str = ""  # The id that its file gives it, if it is followed under another.


class FileContent:
    def __init__(self, name: str, path: str, key: str, stamp: int | None) -> None:
        self.name = name
        self.path = path
        self.key = key
        self.stamp = stamp  # None has it read again next time.
        self.is_readable = True  # If not, what is indexed of it stays.
        self.masking = MaskedFile("", [], [])
        self.found: list[Found] = []
        self.edits: list[Edit] = []
        self.annotations: list[tuple[AnnotationKind, str]] = []


class FileReader:
    def __init__(self, resources: Resources, placer: Placer) -> None:
        self._resources = resources
        self._placer = placer
        self._claims = Claims(resources)

    def read(self, source: Source, name: str, stamp: int, scope: Scope) -> FileContent:
        """A file that cannot be read costs a warning."""
        key = copies.key_of(name) if source.is_copy else id_from(self._seed(source, name), "")
        content = FileContent(name, source.path_of(name), key, stamp)
        try:
            self._fill(content, source, scope)
        except FileNotFoundError:
            return FileContent(name, content.path, key, None)
        except OSError as error:
            # Mending a file's permissions changes its stamp. Other faults pass by themselves.
            retry_stamp = content.stamp if isinstance(error, PermissionError) else None
            content = self._skipped(content, retry_stamp, describe(error))
            content.is_readable = False
        except _UNREADABLE as error:
            problem = str(error) if content.path in str(error) else f"{content.path}: {error}"
            content = self._skipped(content, content.stamp, problem)
            if source.store and not source.is_copy:
                self._rescue_edits(content, source)
        return content

    def working_folders(self, source: Source, name: str) -> list[tuple[str, str]]:
        """Return the blocks of a file for many projects, each with the folder that it names."""
        with suppress(OSError, *_UNREADABLE):  # `read` reports it.
            path = source.path_of(name)
            text = secrets.mask_file(files.read_text(path)).stable_text
            records = _records(_items(source, File(path, name, text)))
            return list(dict.fromkeys(record.written_in for record in records if record.written_in))
        return []

    def _skipped(self, content: FileContent, stamp: int | None, problem: str) -> FileContent:
        self._resources.warnings[f"skipped {problem}"] = content.path
        skipped = FileContent(content.name, content.path, content.key, stamp)
        skipped.annotations.append(("problem", problem))
        return skipped

    def _rescue_edits(self, content: FileContent, source: Source) -> None:
        """A stray byte in a tombstone or a correction must not bring back what that hides."""
        with suppress(OSError, *_UNREADABLE):
            text = files.read_bytes(content.path).decode("utf-8-sig", "replace")
            self._add_edits(content, source, files.with_plain_line_ends(text), [])

    def _fill(self, content: FileContent, source: Source, scope: Scope) -> None:
        status = os.stat(content.path)
        if not _wait_for_next_tick(status):
            content.stamp = None
        text = _decoded(content)

        if source.is_copy:
            machine_name = os.path.basename(source.folder.path)
            for record in copies.records(text, machine_name, self._resources.machine):
                content.found.append(self._found(content, source, scope, record, status.st_mtime))
            return

        content.masking = secrets.mask_file(text)
        content.annotations += [("secret", kind) for kind in content.masking.kinds]
        file = File(content.path, content.name, content.masking.stable_text)
        scope = self._placer.of_text(source, scope, file)

        items = _items(source, file)
        for item in items:
            if isinstance(item, Annotation):
                values = self._located(source, file, item)
                content.annotations += [(item.kind, value) for value in values]

        records = _records(items)
        if source.store:
            records = [self._with_unique_id(content, source, record) for record in records]
            self._add_edits(content, source, text, records)

        formerly = former_masking.identities(text, file, lambda old: _records(_items(source, old)))
        for number, whole in enumerate(records):
            parts = self._placer.divided(source, whole)
            former = formerly[number] if len(formerly) == len(records) and len(parts) == 1 else ""
            for record in parts:
                found = self._found(content, source, scope, record, status.st_mtime, former)
                content.found.append(found)

    def _with_unique_id(self, content: FileContent, source: Source, record: Record) -> Record:
        """A store's file that was copied with its `id` is a memory of its own."""
        written = record.details.get("id")
        if not (source.store and written):
            return record

        claim = self._claims.claim(source.store, content.name, content.path, written)
        if claim.id == written:
            return record

        if claim.is_own_copy:
            content.annotations.append(("copy", claim.id))
        details = {k: v for k, v in record.details.items() if k not in notes.NOT_COPIED}
        return record._replace(details=details | {"id": claim.id})

    def _add_edits(
        self, content: FileContent, source: Source, text: str, records: list[Record]
    ) -> None:
        assert source.store
        # The text is not masked, so that no rule can make a hash in it unreadable.
        fields = edit_files.fields_in(content.name, text)
        is_copy_of_a_correction = "corrects" in fields and any(
            "corrects" not in record.details for record in records
        )
        if not fields or is_copy_of_a_correction:
            return

        content.edits = edit_files.edits_in(
            source.store,
            content.name,
            fields,
            project=lambda: self._placer.project_of_entry(source, project_keys(fields)),
            scope=lambda: self._placer.of_saved(source, fields),
        )
        for edit in content.edits:
            if isinstance(edit, Hide):
                content.annotations += _renamed(project_keys(fields), edit.project)

    def _found(
        self,
        content: FileContent,
        source: Source,
        scope: Scope,
        record: Record,
        modified: float,
        former_identity: str = "",
    ) -> Found:
        details = record.details
        seed = self._seed(source, content.name)
        written_id = details.get("id") if source.store else None

        def id_for(text_hash: str) -> str:
            return written_id or id_from(
                seed, f"{record.section} {text_hash}" if record.line else ""
            )

        scope = self._placer.of_record(source, scope, content.name, record)
        origin = source.origin
        text_hash = hash_text(record.identity or record.text)
        if source.is_copy:
            origin = Origin("copy", details["source"], source.root)
            text_hash = details["digest"]

        importance = codec.importance_in(details)
        memory = Memory(
            id=id_for(text_hash),
            hash=text_hash,
            title=record.title[:LONGEST_LABEL],
            text=record.text,
            place=Place(scope, origin, tuple(codec.items(details.get("moved_from")))),
            location=Location(content.path, record.line, record.is_piece),
            section=record.section[:LONGEST_LABEL],
            description=record.summary,
            updated=modified if record.updated is None else record.updated,
            importance=DEFAULT_IMPORTANCE if importance is None else importance,
            **codec.parts(details, is_managed=bool(written_id) and not source.is_copy),
        )
        if memory.managed and not memory.corrects:
            content.annotations += _renamed(project_keys(details), memory.place.project)

        former = None
        if former_identity and (former_hash := hash_text(former_identity)) != text_hash:
            former = id_for(former_hash), former_hash
        target_key = id_from(self._seed(source, record.points_to), "") if record.points_to else ""
        card = details.get("card", "") if source.store else ""
        return Found(memory, record.keywords, target_key, former, card)

    def _seed(self, source: Source, name: str) -> str:
        """Return what a file's ids are made from. It stays when a checkout or a store moves."""
        if source.store:
            return f"{source.store.name}:{name}"
        if source.is_docs:
            registry = self._resources.registry
            return f"{registry.first_key(registry.checkouts[source.root]['project'])}:{name}"
        return source.path_of(name)

    def _located(self, source: Source, file: File, annotation: Annotation) -> list[str]:
        """Return its values. An import is named from the source's folder, as all files are."""
        value = annotation.value
        if annotation.kind != "import":
            return [value]
        if value.startswith(("~/", "/")):
            return [_name_in(source, self._resources.machine.expand(value)) or value]
        if not os.path.islink(file.path):
            return [value]

        # A linked file's import may be beside the link, or beside the file itself.
        relative = os.path.relpath(source.path_of(value), os.path.dirname(file.path))
        beside_target = os.path.join(os.path.dirname(os.path.realpath(file.path)), relative)
        return list(dict.fromkeys([value, _name_in(source, beside_target) or value]))


def _name_in(source: Source, path: str) -> str | None:
    with suppress(ValueError):  # It is on another drive.
        name = os.path.relpath(os.path.realpath(path), os.path.realpath(source.folder.path))
        return name.replace(os.sep, "/")
    return None


def _decoded(content: FileContent) -> str:
    text, encoding = files.decode(files.read_bytes(content.path), content.path)
    text = files.with_plain_line_ends(text)
    if not encoding.startswith("utf"):
        content.annotations.append(("encoding", encoding))
    if text.count("\n") > limits.FILE_LINES:
        raise CrossmemError(f"over the limit of {limits.FILE_LINES:,} lines")
    return text


def _items(source: Source, file: File) -> list[Item]:
    items = list(source.ingester.read(file))
    if file.name == "MEMORY.md" and not source.store:
        items += _listed(file)
    if source.is_global and source.folder.only and "@" in file.text:
        # A file that is read as notes may have been imported, and import others in its turn.
        for item in read_document(file):
            if isinstance(item, Annotation) and item not in items:
                items.append(item)
    return items


def _records(items: list[Item]) -> list[Record]:
    return [item for item in items if isinstance(item, Record) and item.text.strip()]


def _listed(file: File) -> Iterator[Annotation]:
    """Yield the files that an index names, each after the number of its line."""
    for number, line in enumerate(file.text.split("\n"), 1):
        if ".md" in line:
            for name in re.findall(r"[^\s()\[\]`*]{1,200}\.md\b", line[:2000]):
                yield Annotation("listed", f"{number} {posixpath.normpath(name)}")


def _renamed(keys: list[str], project: str | None) -> list[tuple[AnnotationKind, str]]:
    """Return an annotation if a store's file lacks the remote that its project has now."""
    if project and is_remote(project) and project not in keys:
        return [("renamed", project)]
    return []


def _wait_for_next_tick(status: os.stat_result) -> bool:
    """File times advance in ticks. Wait out this one, or return False if it is too long."""
    changed = max(status.st_mtime_ns, status.st_ctime_ns)
    age = time.time_ns() - changed
    if changed % _SECOND_NS == 0:  # This file system counts in whole seconds, or in two.
        return not -_SECOND_NS < age < 2 * _SECOND_NS
    if 0 <= age < _CLOCK_TICK_NS:
        time.sleep((_CLOCK_TICK_NS - age) / _SECOND_NS)
    return True
