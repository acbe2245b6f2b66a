"""`vectors.db`: embeddings by content and model. It is a file of its own to outlive the index."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from crossmem.system import files
from crossmem.system.database import CHOSEN, Cache, Error, Schema
from crossmem.system.layout import VECTORS

T = TypeVar("T")

_VERSION = 3
_TABLES = """
CREATE TABLE signs (  -- one bit a dimension: small enough to scan for every query
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    bits BLOB NOT NULL,
    UNIQUE (fingerprint, model)
);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, passages BLOB NOT NULL);
CREATE TABLE birth AS SELECT random() AS mark;
"""


class Vectors:
    """A damaged file is replaced by an empty one."""

    def __init__(self, path: str, model: str, database: Cache | None = None) -> None:
        self.database = database or Cache(
            path, Schema(VECTORS, _VERSION, _TABLES), files.LOCK_TIMEOUT
        )
        self.model = model

    def of_model(self, model: str) -> "Vectors":
        """Others in the same file, on the same connection."""
        return Vectors(self.database.path, model, self.database)

    def generation(self) -> int:
        """Changes when the file is created again, which reuses ids."""
        return int(self._ask("SELECT total(mark) FROM birth")[0][0])

    def count(self) -> int:
        return int(self._ask("SELECT count(*) FROM signs WHERE model = ?", self.model)[0][0])

    def missing(self, fingerprints: Collection[str]) -> list[str]:
        query = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM signs WHERE fingerprint = value AND model = ?)"
        )
        return [key for (key,) in self._ask(query, fingerprints, self.model)]

    def signs_after(self, last: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT id, fingerprint, bits FROM signs WHERE id > ? AND model = ? ORDER BY id"
        return self._ask(query, last, self.model)

    def passages(self, fingerprints: Collection[str]) -> dict[str, bytes]:
        query = (
            "SELECT fingerprint, passages FROM signs JOIN vectors USING (id)"
            f" WHERE fingerprint IN {CHOSEN} AND model = ?"
        )
        return dict(self._ask(query, fingerprints, self.model))

    def add(self, embedded: list[tuple[str, bytes, bytes]]) -> None:
        """Each item is a fingerprint, its signs and its vectors."""
        self._recovering(lambda: self._insert(embedded))

    def keep_only(self, fingerprints: Collection[str]) -> None:
        """For every model, and leaving no trace of the others in the file."""
        self._recovering(lambda: self._erase_all_but(fingerprints))

    def _insert(self, embedded: list[tuple[str, bytes, bytes]]) -> None:
        sql = self.database.sql
        with self.database.transaction():
            for fingerprint, bits, passages in embedded:
                values = (self.model, fingerprint, bits)
                added = sql.execute("INSERT OR IGNORE INTO signs VALUES (NULL, ?, ?, ?)", values)
                if added.rowcount:
                    sql.execute("INSERT INTO vectors VALUES (?, ?)", (added.lastrowid, passages))

    def _erase_all_but(self, kept: Collection[str]) -> None:
        ids = f"SELECT id FROM signs WHERE fingerprint NOT IN {CHOSEN}"
        with self.database.transaction():
            self.database.ask(f"DELETE FROM vectors WHERE id IN ({ids})", kept)
            self.database.ask(f"DELETE FROM signs WHERE id IN ({ids})", kept)
        self.database.scrub()

    def _ask(self, query: str, *values: object) -> list[Any]:
        return self._recovering(lambda: self.database.ask(query, *values).fetchall())

    def _recovering(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except Error as error:
            self.database.recover(error)
            return work()
