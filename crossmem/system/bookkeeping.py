"""`state.db`: what crossmem has recorded on this machine, other than memories and settings.

It is the user's data. It is never rebuilt, and while it is damaged nothing is shown.
"""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, TypeVar

from crossmem.system import database
from crossmem.system.database import Database, Schema
from crossmem.system.errors import CrossmemError
from crossmem.system.files import BusyError
from crossmem.system.layout import BOOKKEEPING

T = TypeVar("T")

# Each topic maps keys to JSON values.
Topic = Literal[
    "stores",  # A store's name: its folder, and what it was joined for.
    "projects",  # The parts of the project registry.
    "hosts",  # A host's name: what `setup` put in it.
    "variables",  # An environment variable that moves a host's files: its value at `setup`.
    "synced",  # A file that `sync` wrote: the ids and hashes in its block.
    "machine",  # Its name, as `stores/machine_name.py` keeps it.
    "history",  # "indexing": true once `setup` or `history on` has started it.
    "forgotten conversations",  # An id: true.
    "retention",  # A host's folder: after how many days it was last seen to delete a conversation.
    "semantic",  # "model": the files of the model that was switched on; "left out".
    "cards",  # The user's "consent" to writing cards, or that they "declined"; the last "error".
    "card tokens",  # A date: the tokens that writing cards took on that day.
    "cards tried",  # The id of a note that a model gave no card: the hash of its text then.
    "cards exported",  # The id of a note that `cards export` printed: the hash of its text then.
    "kept findings",  # The key of a review finding that the user kept: its kind.
    "followed",  # The key of a host's file: hashes by which to know its edited memories again.
    "migrated",  # An earlier version's state file: its size and time when it was copied.
    # The rest only saves work, or informs `doctor`.
    "stale",  # The id of a memory that `review` found stale: its hash.
    # "done": the purges whose traces have been erased; "quotations": their marks;
    # "conversations": the marks that no kept conversation holds.
    "purges",
    "mirrored",  # A folder of copies in a store: the revision of the notes that it was made from.
    "subfolders",  # A checkout: the instruction files in its subfolders.
    "plugins",  # The installed plug-ins and their folders.
    "config",  # `config.toml` as it was last parsed.
    "hook runs",  # A host's name: when its hook last ran, and its error.
    "sync errors",  # A store's name: the error of its last sync.
]

_TABLES = """
CREATE TABLE records (
    topic TEXT NOT NULL,
    key BLOB NOT NULL,  -- often a path, which need not be valid UTF-8
    value TEXT NOT NULL,
    UNIQUE (topic, key)
);
-- What each conversation was given: ids and hashes, never a prompt or a text.
CREATE TABLE deliveries (conversation TEXT NOT NULL, time REAL NOT NULL, event TEXT NOT NULL);
CREATE INDEX deliveries_by_conversation ON deliveries (conversation);
CREATE INDEX deliveries_by_time ON deliveries (time)
"""
_SCHEMA = Schema(BOOKKEEPING, 1, _TABLES)
_TIMEOUT_SECONDS = 10
_OPTIONAL_TIMEOUT_SECONDS = 0.3  # A hook may be waiting for a write that is not required.
_ATTEMPT_SECONDS = 3600  # No older event is looked at for an attempt.
_LONGEST_LOG_BYTES = 200_000


class UnwritableError(CrossmemError):
    pass


class Bookkeeping:
    """All threads of a process share one. Reading never creates the file."""

    def __init__(self, path: str) -> None:
        self._database = Database(path, _SCHEMA, _TIMEOUT_SECONDS)
        self._lock = threading.RLock()

    def get(self, topic: Topic, key: str, default: Any = None) -> Any:
        query = "SELECT value FROM records WHERE topic = ? AND key = ?"
        rows = self._read(query, topic, os.fsencode(key))
        return json.loads(rows[0][0]) if rows else default

    def all(self, topic: Topic) -> dict[str, Any]:
        """Return a topic's records, in the order in which they were first saved."""
        rows = self._read("SELECT key, value FROM records WHERE topic = ? ORDER BY rowid", topic)
        return {os.fsdecode(key): json.loads(value) for key, value in rows}

    def save(self, topic: Topic, changes: Mapping[str, Any], *, required: bool = True) -> None:
        """Set some keys together, and delete those whose value is None.

        A `required` change is on disk when this returns. Any other is dropped if it cannot be made.
        """

        def change() -> None:
            for key, value in changes.items():
                self._set(topic, os.fsencode(key), value)

        if changes:
            self._write(change, required=required)

    def update(self, topic: Topic, key: str, updated: Callable[[Any], Any]) -> None:
        """Replace a value by a function of it, with no other write in between, if that can be."""

        def change() -> None:
            query = "SELECT value FROM records WHERE topic = ? AND key = ?"
            stored = self._database.column(query, topic, os.fsencode(key))
            self._set(topic, os.fsencode(key), updated(json.loads(stored[0]) if stored else None))

        self._write(change, required=False)

    def deliveries_to(self, conversation: str) -> list[Any]:
        query = "SELECT event FROM deliveries WHERE conversation = ? ORDER BY rowid"
        return [json.loads(event) for (event,) in self._read(query, ascii(conversation))]

    def deliveries_since(self, moment: float) -> list[Any]:
        query = "SELECT event FROM deliveries WHERE time > ? ORDER BY time"
        return [json.loads(event) for (event,) in self._read(query, moment)]

    def add_deliveries(self, events: Iterable[Mapping[str, Any]]) -> None:
        """Log events, each of which has at least a `conversation` and a `time`."""
        rows = [
            (ascii(event["conversation"]), event["time"], json.dumps(event)) for event in events
        ]
        query = "INSERT INTO deliveries VALUES (?, ?, ?)"
        self._write(lambda: self._database.sql.executemany(query, rows), required=False)

    def add_next_delivery(self, event: Mapping[str, Any], earlier: int) -> bool:
        """Log an event if its conversation still has `earlier` events, or else return False."""
        count = "SELECT count(*) FROM deliveries WHERE conversation = ?1"
        query = f"INSERT INTO deliveries SELECT ?1, ?2, ?3 WHERE ({count}) = ?4"
        row = (ascii(event["conversation"]), event["time"], json.dumps(event), earlier)

        is_overtaken = False  # A log that cannot be written holds nobody up.

        def add() -> None:
            nonlocal is_overtaken
            is_overtaken = self._database.ask(query, *row).rowcount == 0

        self._write(add, required=False)
        return not is_overtaken

    def drop_deliveries_of(self, attempt: str) -> None:
        """Take back what a hook's attempt has logged, since its reply did not arrive."""
        where = "WHERE time > ? AND json_extract(event, '$.attempt') = ?"
        values = (time.time() - _ATTEMPT_SECONDS, attempt)
        if self._read(f"SELECT 1 FROM deliveries {where}", *values):
            query = f"DELETE FROM deliveries {where}"
            self._write(lambda: self._database.ask(query, *values), required=False)

    def drop_deliveries_before(self, moment: float) -> None:
        if self._read("SELECT 1 FROM deliveries WHERE time < ? LIMIT 1", moment):
            query = "DELETE FROM deliveries WHERE time < ?"
            self._write(lambda: self._database.ask(query, moment), required=False)

    def close(self) -> None:
        with self._lock:
            self._database.close()
            self._database.release_if_outdated()

    def _set(self, topic: Topic, key: bytes, value: Any) -> None:
        if value is None:
            self._database.ask("DELETE FROM records WHERE topic = ? AND key = ?", topic, key)
            return
        query = (
            "INSERT INTO records VALUES (?, ?, ?)"
            " ON CONFLICT (topic, key) DO UPDATE SET value = excluded.value"
        )
        self._database.ask(query, topic, key, json.dumps(value))

    def _read(self, query: str, *values: object) -> list[Any]:
        if not os.path.exists(self._database.path):
            return []
        return self._run(lambda: self._database.ask(query, *values).fetchall())

    def _write(self, change: Callable[[], object], *, required: bool) -> None:
        if required:
            self._run(lambda: self._commit(change, required=True))
        else:
            with suppress(UnwritableError, BusyError):
                self._run(lambda: self._commit(change, required=False))

    def _commit(self, change: Callable[[], object], *, required: bool) -> None:
        seconds = _TIMEOUT_SECONDS if required else _OPTIONAL_TIMEOUT_SECONDS
        with self._database.waiting_at_most(seconds):
            sql = self._database.sql
            if self._database.in_memory:
                path = self._database.path
                raise UnwritableError(f"{path} cannot be written: the disk is full or read-only")

            sql.execute(f"PRAGMA synchronous = {'FULL' if required else 'NORMAL'}")
            with self._database.transaction():
                change()
            # A hook exits without closing the file, which spares it a wait for the disk.
            # So nothing else would keep the write-ahead log short.
            if required or self._log_size() > _LONGEST_LOG_BYTES:
                sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _log_size(self) -> int:
        with suppress(OSError):
            return os.path.getsize(f"{self._database.path}-wal")
        return 0

    def _run(self, work: Callable[[], T]) -> T:
        """Run `work`, and turn SQLite's errors into messages that name this file."""
        with self._lock:
            self._database.release_if_outdated()
            try:
                return self._database.run(work)
            except database.Error as error:
                self._database.close()
                raise self._explained(error) from error

    def _explained(self, error: Exception) -> CrossmemError:
        path = self._database.path
        if database.is_busy(error):
            return BusyError(f"Another crossmem process holds {path}. Try again.")
        if not database.is_damage(error):
            return CrossmemError(f"{path}: {error}. Nothing is shown until it can be read.")
        return CrossmemError(
            f"{path} is damaged ({error}). Restore it from a backup. Or move it away, and then"
            " run `crossmem setup` and join your stores again; the notes of deleted checkouts will"
            " then be unplaced, and outside any seal."
        )


@lru_cache(maxsize=64)
def in_folder(state: str) -> Bookkeeping:
    return Bookkeeping(BOOKKEEPING.path(state))
