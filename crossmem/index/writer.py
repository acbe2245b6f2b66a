"""Writing what was read from files into the index."""

import json
import os
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from crossmem import codec, edits
from crossmem.edits import Edit, Edits, Reason
from crossmem.index import folders, rows
from crossmem.index.folders import FolderKey, FolderState
from crossmem.index.reader import AnnotationKind
from crossmem.index.vocabulary import Vocabulary
from crossmem.model import Memory
from crossmem.system.database import CHOSEN, Cache

# The memories, and the files, that an edit with one of some keys may apply to.
_ROWS_WITH_KEYS = """
    SELECT row FROM memories WHERE id IN keys
    UNION SELECT row FROM memories WHERE hash IN keys
    UNION SELECT row FROM memories WHERE target_key IN keys AND target_key != ''
    UNION SELECT row FROM files f CROSS JOIN memories m ON m.file = f.id WHERE f.key IN keys
"""
_FILES_WITH_KEYS = f"""
    SELECT file FROM memories WHERE NOT is_managed AND row IN ({_ROWS_WITH_KEYS})
    UNION SELECT id FROM files WHERE key IN keys
    UNION SELECT file FROM annotations WHERE kind = 'key' AND value IN keys
"""
_WITH_KEYS = f"WITH keys AS {CHOSEN}"


class Entry(NamedTuple):
    """A memory, with all else that its rows hold."""

    memory: Memory
    hidden: Reason | None
    target_key: str
    marks: str | None
    head: str
    extra: str
    links: list[str]  # The ids and names that `Reader.linking_to` finds it by.


class FileUpdate(NamedTuple):
    name: str
    path: str
    key: str
    stamp: int | None  # None has it read again next time.
    entries: list[Entry] | None  # None keeps what is indexed, for a file that cannot be read.
    edits: list[Edit]
    annotations: list[tuple[AnnotationKind, str]]


class FolderUpdate(NamedTuple):
    key: FolderKey
    root: str
    based_on: FolderState | None
    signature: int | None
    files: list[FileUpdate]
    vanished: list[str]


class Writer:
    def __init__(self, database: Cache) -> None:
        self._database = database
        self._ask = database.ask

    def edits(self, path: str | None = None) -> set[Edit]:
        """Return the edits of every store, or of one of their files."""
        query = "SELECT edit FROM edits JOIN files ON id = file WHERE path = coalesce(?, path)"
        return set(map(edits.from_text, self._database.column(query, path)))

    def paths_touched_by(self, found: Iterable[Edit]) -> list[str]:
        """Return the files whose text these edits may apply to."""
        query = f"{_WITH_KEYS} SELECT path FROM files WHERE id IN ({_FILES_WITH_KEYS})"
        return self._database.column(query, _keys(found))

    def write(
        self, updates: Iterable[FolderUpdate], vocabulary: Iterable[str], applied: set[Edit]
    ) -> list[bool]:
        """Write each update, unless another process has written its folder since it was read.

        `applied` are the edits that the updates' memories went through. Returns which were written.
        """
        with self._database.transaction():
            before = self.edits()
            written = []
            added: list[tuple[int, Entry]] = []
            for update in updates:
                is_current = folders.state_of(self._database, update.key) == update.based_on
                written.append(is_current)
                if is_current:
                    added += self._write_folder(update)

            self._add(added)
            Vocabulary(self._database).add(vocabulary)

            after = self.edits()
            self._follow_edits((before ^ after) | (applied ^ after), after)
        return written

    def drop(self, lost: Iterable[FolderState]) -> None:
        with self._database.transaction():
            before = self.edits()
            for folder in lost:
                if folders.state_of(self._database, (folder.source, folder.path)) == folder:
                    names = folders.stamps(self._database, folder)
                    self._remove_files(self._file_ids(folder.id, names))
                    self._ask("DELETE FROM folders WHERE id = ?", folder.id)

            after = self.edits()
            self._follow_edits(before ^ after, after)

    def mark_unread(self, paths: Collection[str]) -> None:
        with self._database.transaction():
            query = f"SELECT id FROM files WHERE path IN {CHOSEN}"
            self._forget_stamps(self._database.column(query, paths))

    def compact(self) -> None:
        """Merge the full-text index into one piece, which is quicker to search."""
        self._ask("INSERT INTO fts (fts) VALUES ('optimize')")

    def scrub(self) -> None:
        """Leave no trace of removed texts in the file."""
        with self._database.transaction():
            is_used = """SELECT 1 FROM fts WHERE fts MATCH '"' || word || '"'"""
            self._ask(f"DELETE FROM words WHERE NOT EXISTS ({is_used})")
            self.compact()
        self._database.scrub()

    def _follow_edits(self, changed: set[Edit], current: set[Edit]) -> None:
        """Have the files read again that edits which came or went may apply to.

        That may be some time away, so what is now to be hidden or purged is so at once.
        """
        if not changed:
            return

        keys = _keys(changed)
        files = self._database.column(f"{_WITH_KEYS} {_FILES_WITH_KEYS}", keys)
        self._forget_stamps(files)

        in_force = Edits(current)
        touched = self._database.column(f"{_WITH_KEYS} {_ROWS_WITH_KEYS}", keys)
        where = f"WHERE m.row IN {CHOSEN}"
        for memory in list(rows.memories(self._database, where, touched, hidden_too=True)):
            query = "SELECT key, target_key FROM memories JOIN files f ON f.id = file WHERE row = ?"
            file_key, target_key = self._ask(query, memory.row).fetchone()
            if edited := in_force.apply(memory, file_key, target_key):
                self._ask("UPDATE memories SET hidden = ? WHERE row = ?", edited.hidden, memory.row)
            else:
                self._remove_rows([memory.row])

    def _forget_stamps(self, files: list[int]) -> None:
        self._ask(f"UPDATE files SET stamp = NULL WHERE id IN {CHOSEN}", files)
        self._ask(
            "UPDATE folders SET signature = NULL, revision = revision + 1"
            f" WHERE id IN (SELECT folder FROM files WHERE id IN {CHOSEN})",
            files,
        )

    def _write_folder(self, update: FolderUpdate) -> list[tuple[int, Entry]]:
        """Write all but the memories, which are returned with the ids of their files."""
        revision = int.from_bytes(os.urandom(6))
        self._ask(
            "INSERT INTO folders VALUES (NULL, ?, ?, ?, ?, ?, '') ON CONFLICT (source, path) DO"
            " UPDATE SET root = excluded.root, signature = excluded.signature,"
            " revision = excluded.revision",
            *update.key,
            update.root,
            update.signature,
            revision,
        )
        query = "SELECT id FROM folders WHERE source = ? AND path = ?"
        (folder,) = self._database.column(query, *update.key)

        if update.based_on:
            replaced = [file.name for file in update.files if file.entries is not None]
            self._remove_files(self._file_ids(folder, [*update.vanished, *replaced]))

        added = []
        for file in update.files:
            file_id = self._write_file(folder, file)
            added += [(file_id, entry) for entry in file.entries or ()]

        imports = self._database.column(
            "SELECT DISTINCT value FROM files CROSS JOIN annotations ON file = files.id"
            " WHERE folder = ? AND +kind = 'import' ORDER BY value",
            folder,
        )
        self._ask("UPDATE folders SET imports = ? WHERE id = ?", "\n".join(imports), folder)
        return added

    def _write_file(self, folder: int, file: FileUpdate) -> int:
        if file.entries is None and (known := self._file_ids(folder, [file.name])):
            (file_id,) = known
            self._ask("DELETE FROM annotations WHERE file = ? AND kind = 'problem'", file_id)
            self._ask("UPDATE files SET stamp = ? WHERE id = ?", file.stamp, file_id)
        else:
            query = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)"
            inserted = self._ask(query, folder, file.name, file.path, file.stamp, file.key)
            file_id = inserted.lastrowid or 0

        for kind, value in file.annotations:
            self._ask("INSERT INTO annotations VALUES (?, ?, ?)", file_id, kind, value)
        for edit in file.edits:
            self._ask("INSERT INTO edits VALUES (?, ?)", file_id, edits.as_text(edit))
        return file_id

    def _add(self, added: list[tuple[int, Entry]]) -> None:
        (last_row,) = self._database.column("SELECT coalesce(max(row), 0) FROM memories")
        memories = []
        contents = []
        links = []
        cards = []
        for row, (file_id, entry) in enumerate(added, last_row + 1):
            memories.append((row, file_id, *_memory_columns(entry)))
            contents.append((row, *_content_columns(entry)))
            links += [(row, link) for link in entry.links]
            if entry.memory.card:
                cards.append((row, json.dumps(entry.memory.card)))

        self._insert("memories", memories)
        self._insert("contents", contents)
        self._insert("links", links)
        self._insert("cards", cards)
        texts = "SELECT row, head, extra, text FROM contents WHERE row > ?"
        self._ask(f"INSERT INTO fts (rowid, head, extra, text) {texts}", last_row)

    def _insert(self, table: str, values: list[Any]) -> None:
        if values:
            placeholders = ", ".join("?" * len(values[0]))
            self._database.sql.executemany(f"INSERT INTO {table} VALUES ({placeholders})", values)

    def _file_ids(self, folder: int, names: Iterable[str]) -> list[int]:
        query = f"SELECT id FROM files WHERE folder = ? AND name IN {CHOSEN}"
        return self._database.column(query, folder, names)

    def _remove_files(self, files: list[int]) -> None:
        query = f"SELECT row FROM memories WHERE file IN {CHOSEN}"
        self._remove_rows(self._database.column(query, files))
        for table in ("annotations", "edits"):
            self._ask(f"DELETE FROM {table} WHERE file IN {CHOSEN}", files)
        self._ask(f"DELETE FROM files WHERE id IN {CHOSEN}", files)

    def _remove_rows(self, removed: Collection[int]) -> None:
        self._ask(
            "INSERT INTO fts (fts, rowid, head, extra, text)"
            f" SELECT 'delete', row, head, extra, text FROM contents WHERE row IN {CHOSEN}",
            removed,
        )
        for table in ("memories", "contents", "links", "cards"):
            self._ask(f"DELETE FROM {table} WHERE row IN {CHOSEN}", removed)


def _keys(found: Iterable[Edit]) -> set[str]:
    return {key for edit in found for key in edit.keys}


def _memory_columns(entry: Entry) -> tuple[object, ...]:
    memory = entry.memory
    place = memory.place
    return (
        memory.id,
        memory.hash,
        memory.fingerprint,
        codec.place_as_text(place),
        codec.scope_name(place.scope),
        place.project,
        place.origin.kind,
        place.is_lesson,
        memory.managed is not None,
        bool(memory.globs),
        memory.importance,
        memory.updated,
        entry.target_key,
        entry.hidden,
    )


def _content_columns(entry: Entry) -> tuple[object, ...]:
    memory = entry.memory
    return (
        memory.title,
        memory.section,
        memory.description,
        memory.location.end_line,
        memory.location.is_piece,
        json.dumps(codec.details(memory)),
        entry.marks,
        entry.head,
        entry.extra,
        memory.text,
    )
