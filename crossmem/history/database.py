"""`history.db`: the words of past conversations. Any change here takes a new `VERSION`."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from crossmem.hosts.transcript import TURN_BITS, Transcript, Turn
from crossmem.system.database import CHOSEN, TOKENIZER, Cache, Schema
from crossmem.system.layout import HISTORY_INDEX

_VERSION = 3
TITLE = 0  # the number of the turn that holds the title

_TABLES = f"""
CREATE TABLE files (
    row INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,  -- as it was when last read to its end
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL  -- of some of what stands before the offset
);
CREATE TABLE transcripts (
    row INTEGER PRIMARY KEY, file INTEGER NOT NULL, {", ".join(Transcript._fields)}
);
CREATE INDEX transcripts_by_file ON transcripts (file);
CREATE INDEX transcripts_by_id ON transcripts (id);
CREATE INDEX transcripts_by_parent ON transcripts (parent);
CREATE TABLE turns (
    row INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    extra TEXT NOT NULL  -- words that the tokenizer would not find in the text
);
CREATE VIRTUAL TABLE fts USING fts5(text, extra, content=turns, content_rowid=row, {TOKENIZER});
-- Each message is kept for the first file that has it.
CREATE TABLE messages (key INTEGER PRIMARY KEY, file INTEGER NOT NULL, turn INTEGER);
CREATE TABLE forks (
    original INTEGER NOT NULL, fork INTEGER NOT NULL, PRIMARY KEY (original, fork)
) WITHOUT ROWID
"""
SCHEMA = Schema(HISTORY_INDEX, _VERSION, _TABLES)
_TRANSCRIPTS = f"SELECT row, {', '.join(Transcript._fields)} FROM transcripts"


class Progress(NamedTuple):
    """How far a file has been read."""

    row: int
    stamp: int
    offset: int
    checksum: int


class HistoryReader:
    """It hides nothing; `context.history` does."""

    def __init__(self, database: Cache) -> None:
        self._ask, self._column = database.ask, database.column

    def places(self, *, touched: bool) -> list[tuple[Transcript, list[int]]]:
        """Rows of transcripts, by their projects and, if asked, by what they touched."""
        query = (
            f"SELECT projects, {'touched' if touched else 'json_array()'}, json_group_array(row)"
            " FROM transcripts WHERE updated GROUP BY 1, 2"
        )
        blank = Transcript("", "")
        return [(_placed(blank, *own), json.loads(rows)) for *own, rows in self._ask(query)]

    def _transcripts(self, condition: str, *values: object) -> dict[int, Transcript]:
        rows = self._ask(f"{_TRANSCRIPTS} WHERE {condition}", *values)
        return {row: _placed(Transcript(*fields), *fields[-2:]) for row, *fields in rows}

    def at_rows(self, rows: Collection[int], limit: int = -1) -> dict[int, Transcript]:
        """The latest first."""
        return self._transcripts(f"row IN {CHOSEN} ORDER BY updated DESC, id LIMIT ?", rows, limit)

    def in_file(self, file: int) -> dict[int, Transcript]:
        return self._transcripts("file = ?", file)

    def family(self, parent: str) -> dict[int, Transcript]:
        return self._transcripts("id = ? OR parent = ?", parent, parent)

    def with_id(self, start: str) -> dict[int, Transcript]:
        return self._transcripts(
            "updated AND substr(id, 1, ?) = ? ORDER BY updated", len(start), start
        )

    def turns(self, transcript: int, first: int = 1, last: int = 2**TURN_BITS - 1) -> list[Turn]:
        base = transcript << TURN_BITS
        query = "SELECT row - ?, kind, text FROM turns WHERE row BETWEEN ? AND ? ORDER BY row"
        bounds = (base + min(max(number, 0), 2**TURN_BITS - 1) for number in (first, last))
        return list(map(Turn._make, self._ask(query, base, *bounds)))

    def stamps(self) -> set[int]:
        return set(self._column("SELECT stamp FROM files"))

    def size(self) -> int:
        return int(self._column("SELECT count(*) FROM transcripts")[0])

    def matching(self, expression: str) -> list[int]:
        (rows,) = self._column("SELECT group_concat(rowid) FROM fts WHERE fts MATCH ?", expression)
        return list(json.loads(f"[{rows or ''}]"))

    def edits_among(self, rows: Collection[int]) -> list[tuple[int, str]]:
        query = f"SELECT row, text FROM turns WHERE row IN {CHOSEN} AND kind = 'edit'"
        return list(self._ask(query, rows))

    def bm25(self, expression: str, rows: Collection[int]) -> dict[int, float]:
        query = f"SELECT rowid, -bm25(fts) FROM fts WHERE fts MATCH ? AND +rowid IN {CHOSEN}"
        return dict(self._ask(query, expression, rows))


def _placed(transcript: Transcript, projects: str, touched: str) -> Transcript:
    return transcript._replace(
        projects=tuple(json.loads(projects)), touched=tuple(json.loads(touched))
    )


class HistoryWriter:
    """Each call belongs in a transaction."""

    def __init__(self, database: Cache) -> None:
        self._ask, self._column, self._database = database.ask, database.column, database

    def files(self) -> dict[bytes, Progress]:
        rows = self._ask("SELECT path, row, stamp, offset, checksum FROM files")
        return {path: Progress(*rest) for path, *rest in rows}

    def add_file(self, path: bytes) -> Progress:
        added = self._ask("INSERT INTO files VALUES (NULL, ?, 0, 0, 0)", path)
        return Progress(added.lastrowid or 0, 0, 0, 0)

    def advance(self, progress: Progress) -> None:
        query = "UPDATE files SET stamp = ?, offset = ?, checksum = ? WHERE row = ?"
        self._ask(query, *progress[1:], progress.row)

    def files_of(self, conversation: str) -> list[int]:
        """With its subagents', and those that hold messages which it has too."""
        own = self._column("SELECT file FROM transcripts WHERE ? IN (id, parent)", conversation)
        return own + self._column(f"SELECT original FROM forks WHERE fork IN {CHOSEN}", own)

    def remove_files(self, rows: Iterable[int]) -> None:
        """With their forks, which are then read again, as they may hold the only copies."""
        gone, forks = set[int](), set(rows)
        while forks - gone:
            gone |= forks
            forks = set(self._column(f"SELECT fork FROM forks WHERE original IN {CHOSEN}", gone))
        for row in self._column(f"SELECT row FROM transcripts WHERE file IN {CHOSEN}", gone):
            self._remove_turns(row << TURN_BITS, ((row + 1) << TURN_BITS) - 1)
        owners = {"transcripts": "file", "messages": "file", "forks": "fork", "files": "row"}
        for table, column in owners.items():
            self._ask(f"DELETE FROM {table} WHERE {column} IN {CHOSEN}", gone)

    def put(self, row: int | None, file: int, transcript: Transcript) -> int:
        query = f"REPLACE INTO transcripts VALUES (?, ?{', ?' * len(transcript)})"
        return self._ask(query, row, file, *transcript).lastrowid or 0

    def set_places(self, row: int, projects: Iterable[str], touched: Iterable[str]) -> None:
        query = "UPDATE transcripts SET projects = ?, touched = ? WHERE row = ?"
        self._ask(query, projects, touched, row)

    def message(self, key: int) -> tuple[int, int | None] | None:
        """The file that has it, and its turn."""
        return next(self._ask("SELECT file, turn FROM messages WHERE key = ?", key), None)

    def add_message(self, key: int, file: int, turn: int | None) -> None:
        self._ask("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", key, file, turn)

    def add_fork(self, original: int, fork: int) -> None:
        self._ask("INSERT OR IGNORE INTO forks VALUES (?, ?)", original, fork)

    def add_turn(self, row: int, kind: str, text: str, extra: str) -> None:
        self._database.sql.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?)", (row, kind, text, extra)
        )
        query = "INSERT INTO fts (rowid, text, extra) VALUES (?, ?, ?)"
        self._database.sql.execute(query, (row, text, extra))

    def replace_turn(self, row: int, kind: str, text: str, extra: str) -> None:
        if self._column("SELECT text FROM turns WHERE row = ?", row) != [text]:
            self._remove_turns(row, row)
            self.add_turn(row, kind, text, extra)

    def last_turn(self, transcript: int) -> int:
        base, query = (
            transcript << TURN_BITS,
            "SELECT max(row) FROM turns WHERE row BETWEEN ? AND ?",
        )
        return int(self._column(query, base, base + 2**TURN_BITS - 1)[0] or base)

    def edits(self, transcript: int) -> set[str]:
        base = transcript << TURN_BITS
        query = "SELECT text FROM turns WHERE row BETWEEN ? AND ? AND kind = 'edit'"
        return set(self._column(query, base, base + 2**TURN_BITS - 1))

    def scrub(self) -> None:
        """Outside a transaction. It leaves no trace of what was removed."""
        self._ask("INSERT INTO fts (fts) VALUES ('optimize')")
        self._database.scrub()

    def _remove_turns(self, first: int, last: int) -> None:
        where = "FROM turns WHERE row BETWEEN ? AND ?"
        query = (
            f"INSERT INTO fts (fts, rowid, text, extra) SELECT 'delete', row, text, extra {where}"
        )
        self._ask(query, first, last)
        self._ask(f"DELETE {where}", first, last)
