"""`vectors.db`: embeddings by content and model. It is a file of its own, to outlive the index."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from crossmem.system.database import CHOSEN, Cache, Schema
from crossmem.system.layout import VECTORS

_TABLES = """
CREATE TABLE signs (  -- one bit a dimension: small enough to scan for every query
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    bits BLOB NOT NULL,
    UNIQUE (fingerprint, model)
);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, whole BLOB NOT NULL, passages BLOB NOT NULL);
CREATE TABLE birth AS SELECT random() AS mark
"""
SCHEMA = Schema(VECTORS, 4, _TABLES)


class Embedded(NamedTuple):
    fingerprint: str
    signs: bytes  # Of its passages.
    whole: bytes
    passages: bytes


class Vectors:
    """Those of one model. A damaged file is replaced by an empty one."""

    def __init__(self, database: Cache, model: str) -> None:
        self.database = database
        self.model = model

    def generation(self) -> int:
        """Return a number that changes when the file is created again, which reuses ids."""
        return int(self._ask("SELECT total(mark) FROM birth")[0][0])

    def count(self) -> int:
        return int(self._ask("SELECT count(*) FROM signs WHERE model = ?", self.model)[0][0])

    def missing(self, fingerprints: Collection[str]) -> list[str]:
        query = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM signs WHERE fingerprint = value AND model = ?)"
        )
        return [fingerprint for (fingerprint,) in self._ask(query, fingerprints, self.model)]

    def signs_after(self, last_id: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT id, fingerprint, bits FROM signs WHERE id > ? AND model = ? ORDER BY id"
        return self._ask(query, last_id, self.model)

    def get(self, fingerprints: Collection[str]) -> list[Embedded]:
        query = (
            "SELECT fingerprint, bits, whole, passages FROM signs JOIN vectors USING (id)"
            f" WHERE fingerprint IN {CHOSEN} AND model = ?"
        )
        return list(map(Embedded._make, self._ask(query, fingerprints, self.model)))

    def add(self, embedded: Iterable[Embedded]) -> None:
        def insert() -> None:
            with self.database.transaction():
                for fingerprint, signs, whole, passages in embedded:
                    query = "INSERT OR IGNORE INTO signs VALUES (NULL, ?, ?, ?)"
                    added = self.database.ask(query, self.model, fingerprint, signs)
                    if added.rowcount:
                        query = "INSERT INTO vectors VALUES (?, ?, ?)"
                        self.database.ask(query, added.lastrowid, whole, passages)

        self.database.run(insert)

    def _ask(self, query: str, *values: object) -> list[Any]:
        return self.database.run(lambda: self.database.ask(query, *values).fetchall())


def keep_only(database: Cache, fingerprints: Collection[str]) -> None:
    """Erase all other vectors, of every model, and leave no trace of them in the file."""

    def erase() -> None:
        ids = f"SELECT id FROM signs WHERE fingerprint NOT IN {CHOSEN}"
        with database.transaction():
            database.ask(f"DELETE FROM vectors WHERE id IN ({ids})", fingerprints)
            database.ask(f"DELETE FROM signs WHERE id IN ({ids})", fingerprints)
        database.scrub()

    database.run(erase)
