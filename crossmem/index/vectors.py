"""`vectors.db`: embeddings by content and model. It is a file of its own to outlive the index."""

import json
from collections.abc import Iterable

from crossmem.core import files
from crossmem.index.database import Database

_VERSION = 2
_TABLES = """
CREATE TABLE signs (  -- one bit a dimension: small enough to scan for every query
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    bits BLOB NOT NULL,
    UNIQUE (fingerprint, model)
);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, passages BLOB NOT NULL);
"""
_CHOSEN = "(SELECT value FROM json_each(?))"


class Vectors:
    def __init__(self, path: str, model: str) -> None:
        self.database = Database(path, _TABLES, _VERSION, files.PATIENCE_SECONDS)
        self.model = model

    def fingerprints(self) -> set[str]:
        rows = self.database.sql.execute(
            "SELECT fingerprint FROM signs WHERE model = ?", (self.model,)
        )
        return {fingerprint for (fingerprint,) in rows}

    def missing(self, fingerprints: Iterable[str]) -> set[str]:
        query = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM signs WHERE fingerprint = value AND model = ?)"
        )
        rows = self.database.sql.execute(query, (json.dumps(list(fingerprints)), self.model))
        return {fingerprint for (fingerprint,) in rows}

    def signs_from(self, first: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT id, fingerprint, bits FROM signs WHERE id >= ? AND model = ? ORDER BY id"
        return self.database.sql.execute(query, (first, self.model)).fetchall()

    def passages(self, fingerprints: Iterable[str]) -> dict[str, bytes]:
        query = (
            "SELECT fingerprint, passages FROM signs JOIN vectors USING (id)"
            f" WHERE fingerprint IN {_CHOSEN} AND model = ?"
        )
        return dict(self.database.sql.execute(query, (json.dumps(list(fingerprints)), self.model)))

    def add(self, embedded: Iterable[tuple[str, bytes, bytes]]) -> None:
        """Each item is a fingerprint, its signs and its vectors."""
        sql = self.database.sql
        with self.database.transaction():
            for fingerprint, bits, passages in embedded:
                values = (self.model, fingerprint, bits)
                added = sql.execute("INSERT OR IGNORE INTO signs VALUES (NULL, ?, ?, ?)", values)
                if added.rowcount:
                    sql.execute("INSERT INTO vectors VALUES (?, ?)", (added.lastrowid, passages))

    def keep_only(self, fingerprints: Iterable[str]) -> None:
        """For every model."""
        chosen, sql = (json.dumps(list(fingerprints)),), self.database.sql
        ids = f"SELECT id FROM signs WHERE fingerprint NOT IN {_CHOSEN}"
        with self.database.transaction():
            sql.execute(f"DELETE FROM vectors WHERE id IN ({ids})", chosen)
            sql.execute(f"DELETE FROM signs WHERE id IN ({ids})", chosen)
