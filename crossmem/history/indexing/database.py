"""`history.db`: the words of past conversations. A change of the tables needs a new `_VERSION`."""

import json
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from crossmem.history.stored_turn import StoredTurn
from crossmem.hosts.transcript import TURN_BITS, UNKNOWN_PARENT, Transcript, Turn
from crossmem.index.vocabulary import Vocabulary
from crossmem.system.database import CHOSEN, TOKENIZER, Cache, Schema
from crossmem.system.layout import HISTORY_INDEX
from crossmem.text import words

_VERSION = 7

CopyState = Literal["due", "written", "none"]

TITLE_TURN = 0  # This turn holds the conversation's title.
LAST_TURN = 2**TURN_BITS - 1

_TABLES = f"""
CREATE TABLE files (
    row INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,  -- as it was when last read to its end
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL,  -- of some of what stands before the offset
    copy TEXT NOT NULL  -- in `conversations/current`: 'due', 'written', or 'none' with no turns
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
    extra TEXT NOT NULL,  -- words that the tokenizer would not find in the text
    key INTEGER NOT NULL,  -- as in `messages`, or 0
    written BLOB  -- for an edit, four bytes for each line that it added
);
CREATE VIRTUAL TABLE fts USING fts5(text, extra, content=turns, content_rowid=row, {TOKENIZER});
CREATE VIRTUAL TABLE terms USING fts5vocab(fts, row);
-- A turn that is not worth embedding has no data.
CREATE TABLE vectors (turn INTEGER PRIMARY KEY, model TEXT NOT NULL, data BLOB NOT NULL);
-- Each message is kept for the first file that has it.
CREATE TABLE messages (key INTEGER PRIMARY KEY, file INTEGER NOT NULL, turn INTEGER);
CREATE TABLE forks (
    original INTEGER NOT NULL, fork INTEGER NOT NULL, PRIMARY KEY (original, fork)
) WITHOUT ROWID;
-- The marks of the purged sentences that no turn holds.
CREATE TABLE erased (mark TEXT PRIMARY KEY) WITHOUT ROWID;
-- It has a row while the file's free pages may hold removed words.
CREATE TABLE unscrubbed (row INTEGER PRIMARY KEY)
"""
SCHEMA = Schema(HISTORY_INDEX, _VERSION, _TABLES)
_TRANSCRIPTS = f"SELECT row, {', '.join(Transcript._fields)} FROM transcripts"


class Progress(NamedTuple):
    """How far a file has been read."""

    row: int
    stamp: int
    offset: int
    checksum: int


class Workplace(NamedTuple):
    """Some projects and touched folders, and the transcripts that have exactly these."""

    projects: tuple[str, ...]
    touched: tuple[str, ...]
    rows: list[int]


class StoredMessage(NamedTuple):
    """Where a message is kept."""

    file: int
    turn: int | None  # The turn's row, or None if its text is not kept.


def turn_row(transcript: int, number: int) -> int:
    """Return the row of a turn, given its transcript's row and its own number."""
    return (transcript << TURN_BITS) + number


class HistoryReader:
    """Reads the database without regard to walls, which `conversations.History` applies."""

    def __init__(self, database: Cache) -> None:
        self._ask = database.ask
        self._column = database.column

    def places(self, host: str | None, since: float, *, with_touched: bool) -> list[Workplace]:
        """Group the transcripts by their projects and, if asked, by the folders they touched."""
        touched_column = "touched" if with_touched else "json_array()"
        query = (
            f"SELECT projects, {touched_column}, json_group_array(row)"
            " FROM transcripts WHERE updated > ? AND host = coalesce(?, host) GROUP BY 1, 2"
        )
        return [
            Workplace(_names(projects), _names(touched), json.loads(rows))
            for projects, touched, rows in self._ask(query, since, host)
        ]

    def at_rows(self, rows: Collection[int], limit: int = -1) -> dict[int, Transcript]:
        """Return the transcripts at these rows, latest first."""
        return self._transcripts(f"row IN {CHOSEN} ORDER BY updated DESC, id LIMIT ?", rows, limit)

    def in_file(self, file: int) -> dict[int, Transcript]:
        return self._transcripts("file = ?", file)

    def family(self, member: str) -> dict[int, Transcript]:
        """Return a conversation and all agents under it, given the id of any of them."""
        ids = {member}
        while True:
            family = self._transcripts(f"id IN {CHOSEN} OR parent IN {CHOSEN}", ids, ids)
            more = {name for each in family.values() for name in (each.id, each.parent)}
            if more <= {*ids, "", UNKNOWN_PARENT}:
                return family
            ids |= more - {"", UNKNOWN_PARENT}

    def with_id(self, start: str) -> dict[int, Transcript]:
        """Return the transcripts whose id starts so, latest last."""
        condition = "updated AND substr(id, 1, ?) = ? ORDER BY updated"
        return self._transcripts(condition, len(start), start)

    def turns(self, transcript: int, first: int, last: int) -> list[Turn]:
        query = "SELECT row - ?, kind, text FROM turns WHERE row BETWEEN ? AND ? ORDER BY row"
        # A number out of range would reach another transcript's turns.
        bounds = [turn_row(transcript, min(max(number, 0), LAST_TURN)) for number in (first, last)]
        return [Turn(*fields) for fields in self._ask(query, turn_row(transcript, 0), *bounds)]

    def stored_turns(self, transcript: int) -> list[StoredTurn]:
        query = "SELECT kind, text, key, written FROM turns WHERE row BETWEEN ? AND ? ORDER BY row"
        return [StoredTurn(*fields) for fields in self._ask(query, *_turn_bounds(transcript))]

    def last_prompt(self, transcript: int) -> int:
        """Return the row of the user's last turn, or of the transcript's first if there is none."""
        first, last = _turn_bounds(transcript)
        query = (
            "SELECT row FROM turns WHERE row BETWEEN ? AND ? AND kind = 'user' ORDER BY row DESC"
        )
        return int(next(iter(self._column(f"{query} LIMIT 1", first, last)), first))

    def with_copy(self, state: CopyState) -> dict[bytes, int]:
        """Return the row of each wholly read file whose copy is in this state, by its path."""
        return dict(self._ask("SELECT path, row FROM files WHERE stamp AND copy = ?", state))

    def commands_among(self, rows: Collection[int]) -> list[int]:
        query = f"SELECT row FROM turns WHERE row IN {CHOSEN} AND kind IN ('command', 'error')"
        return self._column(query, rows)

    def written_by(self, rows: Collection[int]) -> dict[int, set[str]]:
        """Return the checksums of the lines that each of these edits added."""
        found = self._ask(f"SELECT row, written FROM turns WHERE row IN {CHOSEN}", rows)
        return {row: set((written or b"").hex(" ", 4).split()) for row, written in found}

    def is_sound(self) -> bool:
        """SQLite's own check does not compare the full-text index with the texts."""
        self._ask("INSERT INTO fts (fts, rank) VALUES ('integrity-check', 1)")
        self.at_rows(self._column("SELECT row FROM transcripts"))
        return self._column("PRAGMA integrity_check") == ["ok"]

    def erased(self) -> set[str]:
        return set(self._column("SELECT mark FROM erased"))

    def is_scrubbed(self) -> bool:
        return not self._column("SELECT row FROM unscrubbed")

    def texts(self) -> Iterable[tuple[int, str]]:
        """Yield the text of every turn, after the row of its file."""
        join = f"turns JOIN transcripts t ON t.row = turns.row >> {TURN_BITS}"
        return self._ask(f"SELECT file, text FROM {join}")

    def stamps(self) -> set[int]:
        return set(self._column("SELECT stamp FROM files"))

    def size(self) -> int:
        return int(self._column("SELECT count(*) FROM transcripts")[0])

    def matching(self, expression: str) -> list[int]:
        """Return the rows of the turns that match a full-text expression."""
        (rows,) = self._column("SELECT group_concat(rowid) FROM fts WHERE fts MATCH ?", expression)
        return list(json.loads(f"[{rows or ''}]"))

    def edits_among(self, rows: Collection[int]) -> list[tuple[int, str]]:
        """Return the row and the path of each of these turns that is an edit."""
        query = f"SELECT row, text FROM turns WHERE row IN {CHOSEN} AND kind = 'edit'"
        return list(self._ask(query, rows))

    def bm25(self, expression: str, rows: Collection[int]) -> dict[int, float]:
        query = f"SELECT rowid, -bm25(fts) FROM fts WHERE fts MATCH ? AND +rowid IN {CHOSEN}"
        return dict(self._ask(query, expression, rows))

    def _transcripts(self, condition: str, *values: object) -> dict[int, Transcript]:
        transcripts = {}
        for row, *fields in self._ask(f"{_TRANSCRIPTS} WHERE {condition}", *values):
            *_, projects, touched = fields
            stored = Transcript(*fields)
            transcripts[row] = stored._replace(projects=_names(projects), touched=_names(touched))
        return transcripts


class TurnVocabulary(Vocabulary):
    """It asks the full-text index, which has only stems, and so it corrects only typos."""

    def known(self, candidates: Iterable[str]) -> list[str]:
        stems = {word: words.stem(word) for word in candidates}
        query = "SELECT term FROM json_each(?) CROSS JOIN terms ON term = value"
        found = set(self._database.column(query, set(stems.values())))
        return list({stem: word for word, stem in stems.items() if stem in found}.values())

    def completions(self, start: str, limit: int) -> list[str]:
        return []

    def ending_near(self, part: str, limit: int) -> list[str]:
        return []


class HistoryWriter:
    """Each call except `scrub` belongs in a transaction."""

    def __init__(self, database: Cache) -> None:
        self._database = database
        self._ask = database.ask
        self._column = database.column

    # Files

    def files(self) -> dict[bytes, Progress]:
        rows = self._ask("SELECT path, row, stamp, offset, checksum FROM files")
        return {path: Progress(*rest) for path, *rest in rows}

    def add_file(self, path: bytes) -> Progress:
        added = self._ask("INSERT INTO files VALUES (NULL, ?, 0, 0, 0, 'due')", path)
        return Progress(added.lastrowid or 0, stamp=0, offset=0, checksum=0)

    def advance(self, progress: Progress) -> None:
        query = "UPDATE files SET stamp = ?, offset = ?, checksum = ?, copy = 'due' WHERE row = ?"
        self._ask(query, progress.stamp, progress.offset, progress.checksum, progress.row)

    def mark_copy(self, file: int, state: CopyState) -> None:
        self._ask("UPDATE files SET copy = ? WHERE row = ?", state, file)

    def files_of(self, conversation: str) -> list[int]:
        """Return the files of a conversation, of its subagents, and of what it was forked from."""
        files = self._column("SELECT file FROM transcripts WHERE ? IN (id, parent)", conversation)
        originals = self._column(f"SELECT original FROM forks WHERE fork IN {CHOSEN}", files)
        return files + originals

    def remove_files(self, rows: Iterable[int]) -> None:
        """Remove files and their forks, which must be read again for the messages they copied."""
        gone = set(rows)
        forks_query = f"SELECT fork FROM forks WHERE original IN {CHOSEN}"
        while forks := set(self._column(forks_query, gone)) - gone:
            gone |= forks

        for transcript in self._column(f"SELECT row FROM transcripts WHERE file IN {CHOSEN}", gone):
            self._remove_turns(*_turn_bounds(transcript))

        self._ask("INSERT OR IGNORE INTO unscrubbed VALUES (1)")
        file_columns = {"transcripts": "file", "messages": "file", "forks": "fork", "files": "row"}
        for table, column in file_columns.items():
            self._ask(f"DELETE FROM {table} WHERE {column} IN {CHOSEN}", gone)

    # Transcripts

    def put(self, row: int | None, file: int, transcript: Transcript) -> int:
        """Store a transcript at `row`, or at a new row, and return the row."""
        placeholders = ", ".join("?" for _ in transcript)
        query = f"REPLACE INTO transcripts VALUES (?, ?, {placeholders})"
        return self._ask(query, row, file, *transcript).lastrowid or 0

    def set_places(self, row: int, projects: Iterable[str], touched: Iterable[str]) -> None:
        query = "UPDATE transcripts SET projects = ?, touched = ? WHERE row = ?"
        self._ask(query, projects, touched, row)
        file = "(SELECT file FROM transcripts WHERE row = ?)"
        self._ask(f"UPDATE files SET copy = 'due' WHERE row = {file}", row)

    # Messages, which forks may share

    def message(self, key: int) -> StoredMessage | None:
        found = self._ask("SELECT file, turn FROM messages WHERE key = ?", key).fetchone()
        return StoredMessage(*found) if found else None

    def add_message(self, key: int, file: int, turn: int | None) -> None:
        self._ask("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", key, file, turn)

    def add_fork(self, original: int, fork: int) -> None:
        self._ask("INSERT OR IGNORE INTO forks VALUES (?, ?)", original, fork)

    # Turns

    def add_turn(self, row: int, turn: StoredTurn, extra: str) -> None:
        kind, text, key, written = turn
        sql = self._database.sql
        sql.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)", (row, kind, text, extra, key, written)
        )
        sql.execute("INSERT INTO fts (rowid, text, extra) VALUES (?, ?, ?)", (row, text, extra))

    def replace_turn(self, row: int, turn: StoredTurn, extra: str) -> None:
        if self._column("SELECT text FROM turns WHERE row = ?", row) != [turn.text]:
            self._remove_turns(row, row)
            self.add_turn(row, turn, extra)

    def add_written(self, row: int, written: bytes) -> None:
        """Add to an edit the lines that a further edit of its file added."""
        (earlier,) = self._column("SELECT written FROM turns WHERE row = ?", row)
        self._ask("UPDATE turns SET written = ? WHERE row = ?", (earlier or b"") + written, row)

    def last_turn(self, transcript: int) -> int:
        """Return the number of a transcript's last turn, or 0 if nothing was said in it."""
        first, last = _turn_bounds(transcript)
        (row,) = self._column("SELECT max(row) FROM turns WHERE row BETWEEN ? AND ?", first, last)
        return int(row - first) if row else 0

    def last_message(self, transcript: int) -> str:
        query = "SELECT text FROM turns WHERE row BETWEEN ? AND ? AND kind IN ('user', 'assistant')"
        return "".join(
            self._column(f"{query} ORDER BY row DESC LIMIT 1", *_turn_bounds(transcript))
        )

    def steps_since_prompt(self, transcript: int) -> dict[tuple[str, str], int]:
        """Return the row of each edit, command and error since the user last spoke."""
        query = (
            "SELECT kind, text, row FROM turns WHERE row BETWEEN ? AND ?"
            " AND kind IN ('edit', 'command', 'error')"
        )
        first = HistoryReader(self._database).last_prompt(transcript)
        found = self._ask(query, first, turn_row(transcript, LAST_TURN))
        return {(kind, text): row for kind, text, row in found}

    def scrub(self) -> None:
        """Leave no trace in the file of what was removed."""
        self._ask("INSERT INTO fts (fts) VALUES ('optimize')")
        self._database.scrub()
        self._ask("DELETE FROM unscrubbed")

    def set_erased(self, marks: Iterable[str]) -> None:
        self._ask("DELETE FROM erased")
        self._ask(f"INSERT INTO erased SELECT * FROM {CHOSEN}", marks)

    def _remove_turns(self, first: int, last: int) -> None:
        turns = "FROM turns WHERE row BETWEEN ? AND ?"
        # The full-text table holds no text, so it must be told which words to drop.
        commands = f"SELECT 'delete', row, text, extra {turns}"
        self._ask(f"INSERT INTO fts (fts, rowid, text, extra) {commands}", first, last)
        self._ask(f"DELETE {turns}", first, last)
        self._ask("DELETE FROM vectors WHERE turn BETWEEN ? AND ?", first, last)


def _turn_bounds(transcript: int) -> tuple[int, int]:
    """Return the first and the last row that a transcript's turns may have."""
    return turn_row(transcript, 0), turn_row(transcript, LAST_TURN)


def _names(stored: str) -> tuple[str, ...]:
    return tuple(json.loads(stored))
