"""Keeping the index in step with folders of files."""

import json
import os
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from crossmem.index.schema import CONTENT_FIELDS, MEMORY_FIELDS
from crossmem.model import Memory, Override, Place, Tombstone
from crossmem.system.database import CHOSEN, Cache

# Files that were read under other overrides than those now in force.
_OVERRIDDEN = """
    SELECT file FROM annotations
    WHERE kind = 'override' AND value NOT IN (SELECT value FROM overrides)
    UNION SELECT file FROM (
        SELECT m.file, value FROM overrides CROSS JOIN memories m ON m.id = key WHERE NOT managed
        UNION ALL
        SELECT m.file, value FROM overrides CROSS JOIN memories m ON hash = key WHERE NOT managed
        UNION ALL
        SELECT f.id, value FROM overrides o CROSS JOIN files f ON f.key = o.key
    ) due
    WHERE NOT EXISTS (
        SELECT 1 FROM annotations a
        WHERE a.file = due.file AND +kind = 'override' AND a.value = due.value
    )
"""


class FolderState(NamedTuple):
    id: int
    source: str
    path: str
    root: str
    signature: int | None
    revision: int
    imports: str  # names of further files, one a line


class Searchable(NamedTuple):
    memory: Memory
    head: str
    extra: str
    points_to: str
    links: list[str]  # the ids and names that `Reader.linking_to` finds it by


class FileUpdate(NamedTuple):
    name: str
    path: str
    key: str
    stamp: int | None  # None has it read again next time
    memories: list[Searchable] | None  # None keeps what is indexed, for a file that cannot be read
    tombstones: list[Tombstone]
    overrides: list[Override]
    annotations: list[tuple[str, str]]


class FolderUpdate(NamedTuple):
    source: str
    path: str
    root: str
    based_on: FolderState | None
    signature: int | None
    files: list[FileUpdate]
    vanished: list[str]


class Writer:
    def __init__(self, database: Cache) -> None:
        self._database, self._ask = database, database.ask
        self.invalidated = 0  # files that its writes have made out of date

    def folders(self) -> dict[tuple[str, str], FolderState]:
        states = map(FolderState._make, self._ask("SELECT * FROM folders"))
        return {(state.source, state.path): state for state in states}

    def folder(self, source: str, path: str) -> FolderState | None:
        query = "SELECT * FROM folders WHERE source = ? AND path = ?"
        row = self._ask(query, source, path).fetchone()
        return FolderState._make(row) if row else None

    def stamps(self, folder: FolderState) -> dict[str, int | None]:
        return dict(self._ask("SELECT name, stamp FROM files WHERE folder = ?", folder.id))

    def overrides(self) -> list[Override]:
        return [
            Override(*json.loads(value)) for (value,) in self._ask("SELECT value FROM overrides")
        ]

    def overridden_by(self, path: str | None) -> list[tuple[str, Override]]:
        """The files that a store's file, or any, overrides; each with the override."""
        rows = self._ask(
            "SELECT f.path, value FROM annotations a JOIN files f ON f.id = a.file"
            " WHERE kind = 'override' AND value IN"
            " (SELECT value FROM overrides JOIN files ON id = file WHERE path = coalesce(?, path))",
            path,
        )
        return [(target, Override(*json.loads(value))) for target, value in rows]

    def apply(self, updates: Iterable[FolderUpdate], vocabulary: Iterable[str]) -> list[bool]:
        """Write each update, unless another process has written its folder since it was read."""
        with self._database.transaction():
            added: list[tuple[int, Searchable]] = []
            written = []
            for update in updates:
                written.append(self.folder(update.source, update.path) == update.based_on)
                added += self._apply(update) if written[-1] else []
            self._add(added)
            self._ask(f"INSERT OR IGNORE INTO words SELECT * FROM {CHOSEN}", sorted(vocabulary))
            self._invalidate_overridden()
        return written

    def drop(self, folders: Iterable[FolderState]) -> None:
        with self._database.transaction():
            for folder in folders:
                if self.folder(folder.source, folder.path) == folder:
                    self._remove(self._file_ids(folder.id, self.stamps(folder)))
                    self._ask("DELETE FROM folders WHERE id = ?", folder.id)
            self._invalidate_overridden()

    def compact(self) -> None:
        """Merge the full-text index into one piece, which is quicker to search."""
        self._ask("INSERT INTO fts (fts) VALUES ('optimize')")

    def revision(self) -> float:
        return float(self._ask("SELECT total(revision) FROM folders").fetchone()[0])

    def purges(self) -> set[str]:
        query = "SELECT id || ':' || hash FROM tombstones WHERE kind = 'purged'"
        return set(self._database.column(query))

    def scrub(self) -> None:
        """Leave no trace of purged texts in the file."""
        with self._database.transaction():
            # What is left of them is in files that could not be read again just now.
            query = (
                "SELECT row FROM tombstones t CROSS JOIN memories m USING (id, hash)"
                " WHERE kind = 'purged' AND NOT managed AND NOT t.team"
            )
            self._remove_rows(self._database.column(query))
            is_used = """SELECT 1 FROM fts WHERE fts MATCH '"' || word || '"'"""
            self._ask(f"DELETE FROM words WHERE NOT EXISTS ({is_used})")
            self.compact()
        self._database.scrub()

    def _invalidate_overridden(self) -> None:
        """Have each file read again whose overrides have changed."""
        query = f"SELECT id, folder FROM files WHERE stamp NOT NULL AND id IN ({_OVERRIDDEN})"
        due = dict(self._ask(query))
        self._ask(f"UPDATE files SET stamp = NULL WHERE id IN {CHOSEN}", due)
        self._ask(
            f"UPDATE folders SET signature = NULL, revision = revision + 1 WHERE id IN {CHOSEN}",
            due.values(),
        )
        self.invalidated += len(due)

    def _apply(self, update: FolderUpdate) -> list[tuple[int, Searchable]]:
        sql = self._database.sql
        revision = int.from_bytes(os.urandom(6))
        sql.execute(
            "INSERT INTO folders VALUES (NULL, ?, ?, ?, ?, ?, '') ON CONFLICT (source, path) DO"
            " UPDATE SET root = excluded.root, signature = excluded.signature,"
            " revision = excluded.revision",
            (update.source, update.path, update.root, update.signature, revision),
        )
        query = "SELECT id FROM folders WHERE source = ? AND path = ?"
        (folder,) = self._database.column(query, update.source, update.path)
        if update.based_on:
            replaced = [file.name for file in update.files if file.memories is not None]
            self._remove(self._file_ids(folder, [*update.vanished, *replaced]))
        added = []
        for file in update.files:
            file_id = self._add_file(folder, file)
            added += [(file_id, searchable) for searchable in file.memories or ()]
        sql.execute(
            "UPDATE folders SET imports = (SELECT coalesce(group_concat(value, char(10)), '') FROM"
            " (SELECT DISTINCT value FROM files CROSS JOIN annotations ON file = files.id"
            " WHERE folder = :id AND +kind = 'import' ORDER BY value)) WHERE id = :id",
            {"id": folder},
        )
        return added

    def _add_file(self, folder: int, file: FileUpdate) -> int:
        if file.memories is None and (known := self._file_ids(folder, [file.name])):
            (file_id,) = known
            self._ask("DELETE FROM annotations WHERE file = ? AND kind = 'problem'", file_id)
            self._ask("UPDATE files SET stamp = ? WHERE id = ?", file.stamp, file_id)
        else:
            query = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)"
            values = (folder, file.name, file.path, file.stamp, file.key)
            file_id = self._ask(query, *values).lastrowid or 0
        for annotation in file.annotations:
            self._ask("INSERT INTO annotations VALUES (?, ?, ?)", file_id, *annotation)
        for tombstone in file.tombstones:
            self._ask("INSERT INTO tombstones VALUES (?, ?, ?, ?, ?, ?, ?)", file_id, *tombstone)
        for override in file.overrides:
            self._ask(
                "INSERT INTO overrides VALUES (?, ?, ?)", file_id, override.key, override.encoded
            )
        return file_id

    def _add(self, added: list[tuple[int, Searchable]]) -> None:
        (last,) = self._database.column("SELECT coalesce(max(row), 0) FROM memories")
        rows = [(row, file, s, s.memory) for row, (file, s) in enumerate(added, last + 1)]
        narrow, wide = attrgetter(*MEMORY_FIELDS), attrgetter(*CONTENT_FIELDS)
        self._insert(
            "memories",
            ("row", "file", "points_to", "fingerprint", *Place._fields, *MEMORY_FIELDS),
            ((r, f, s.points_to, m.fingerprint, *m.place, *narrow(m)) for r, f, s, m in rows),
        )
        self._insert(
            "contents",
            ("row", "head", "extra", *CONTENT_FIELDS),
            ((row, s.head, s.extra, *wide(m)) for row, _, s, m in rows),
        )
        links = ((row, link) for row, _, s, _ in rows for link in s.links)
        self._insert("links", ("row", "target"), links)
        texts = "SELECT row, head, extra, text FROM contents WHERE row > ?"
        self._ask(f"INSERT INTO fts (rowid, head, extra, text) {texts}", last)

    def _insert(self, table: str, columns: tuple[str, ...], rows: Iterable[Any]) -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        self._database.sql.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)

    def _file_ids(self, folder: int, names: Iterable[str]) -> list[int]:
        query = f"SELECT id FROM files WHERE folder = {folder} AND name IN {CHOSEN}"
        return self._database.column(query, names)

    def _remove(self, files: list[int]) -> None:
        self._remove_rows(
            self._database.column(f"SELECT row FROM memories WHERE file IN {CHOSEN}", files)
        )
        for table in ("annotations", "tombstones", "overrides"):
            self._ask(f"DELETE FROM {table} WHERE file IN {CHOSEN}", files)
        self._ask(f"DELETE FROM files WHERE id IN {CHOSEN}", files)

    def _remove_rows(self, rows: list[int]) -> None:
        self._ask(
            "INSERT INTO fts (fts, rowid, head, extra, text)"
            f" SELECT 'delete', row, head, extra, text FROM contents WHERE row IN {CHOSEN}",
            rows,
        )
        for table in ("memories", "contents", "links"):
            self._ask(f"DELETE FROM {table} WHERE row IN {CHOSEN}", rows)
