"""Opening a SQLite file that is only a cache: it is rebuilt when outdated or damaged."""

import errno
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crossmem.system import files
from crossmem.system.errors import CrossmemError

Error = sqlite3.Error
CHOSEN = "(SELECT value FROM json_each(?))"  # for a collection that is given as one value

_OLDEST = (3, 34)
_SCALARS = (str, int, float, bytes, type(None))
_NO_ACCESS = (errno.EROFS, errno.EACCES, errno.ENOSPC, errno.EDQUOT, errno.EPERM)
_UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        signs = ("no such table", "vtable constructor", "fts5: corrupt", "invalid fts5", "decode")
        is_named = any(sign in str(error) for sign in (*signs, "unsupported file format"))
        return is_named or _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return False


def is_busy(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def is_unwritable(error: BaseException) -> bool:
    return error.errno in _NO_ACCESS if isinstance(error, OSError) else _code(error) in _UNWRITABLE


class Database:
    def __init__(self, path: str, tables: str, version: int, timeout: float) -> None:
        """With no path, the database is in memory."""
        self.path = path
        self.in_memory = False  # the file cannot be written, so this is a copy in memory
        self._tables, self._version, self._timeout = tables, version, timeout
        self._identity = 0
        self._sql: sqlite3.Connection | None = None

    @property
    def sql(self) -> sqlite3.Connection:
        """The file is opened, and made if need be, on first use."""
        if self._sql is None:
            if sqlite3.sqlite_version_info < _OLDEST:
                raise CrossmemError(
                    f"This Python has SQLite {sqlite3.sqlite_version}, and crossmem needs 3.34."
                    " Install it with another Python, as `uv tool install` can."
                )
            try:
                self._open() if self.path else self._copy_to_memory()
            except (sqlite3.Error, OSError) as error:
                self.recover(error)
        assert self._sql
        return self._sql

    def ask(self, query: str, *values: Any) -> sqlite3.Cursor:
        """A collection is passed as JSON, as it may hold more than SQLite takes as parameters."""
        plain = (v if isinstance(v, _SCALARS) else json.dumps(list(v)) for v in values)
        return self.sql.execute(query, tuple(plain))

    def column(self, query: str, *values: Any) -> list[Any]:
        return [value for (value,) in self.ask(query, *values)]

    def close(self) -> None:
        if self._sql:
            self._sql.close()
            self._sql = None

    def release_if_outdated(self) -> None:
        if self.in_memory or not self.is_current():
            self.close()
            self.in_memory, self._identity = False, 0

    def is_current(self) -> bool:
        """False once the file has been deleted or replaced."""
        with suppress(OSError):
            return os.stat(self.path).st_ino == self._identity
        return False

    def recover(self, error: BaseException) -> None:
        """Carry on after damage or a full or read-only disk. Any other error is raised again."""
        if self.in_memory or not (is_damage(error) or is_unwritable(error)):
            raise error
        self.close()
        try:
            if is_damage(error):
                self._set_aside()
            elif self.is_current() or not self._identity:
                raise error
            self._open()
        except (sqlite3.Error, OSError) as second:
            if not is_unwritable(second):
                raise
            self._copy_to_memory()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    def is_sound(self) -> bool:
        with suppress(sqlite3.DatabaseError):
            return self.column("PRAGMA quick_check") == ["ok"]
        return False

    def start_afresh(self) -> None:
        if not self.is_sound():
            self.close()
            self._set_aside()
            self._open()
        with self.transaction():
            self._create()

    def copy_from(self, other: "Database") -> None:
        other.sql.backup(self.sql)

    def scrub(self) -> None:
        """Leave no deleted text in free pages or in the log."""
        self.sql.execute("VACUUM")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _open(self) -> None:
        if not os.path.exists(self.path):
            files.make_private_folder(os.path.dirname(self.path))
            # Not `open`: closing a descriptor would drop the locks of this process's other threads.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        self._identity = os.stat(self.path).st_ino
        self._sql = self._connect(self.path)
        try:
            self._prepare("WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
                raise
            # Network file systems cannot share memory. An exclusive lock needs none to leave WAL.
            self.sql.close()
            self._sql = self._connect(self.path)
            self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")
            self.sql.execute("PRAGMA journal_mode = DELETE")
            self.sql.execute("PRAGMA locking_mode = NORMAL")
            self._prepare("DELETE")

    def _connect(self, target: str) -> sqlite3.Connection:
        return sqlite3.connect(
            target, timeout=self._timeout, isolation_level=None, check_same_thread=False, uri=True
        )

    def _prepare(self, journal: str) -> None:
        self.sql.execute("PRAGMA synchronous = NORMAL")
        self.sql.execute("PRAGMA temp_store = MEMORY")  # no note is to reach a shared /tmp
        if self._stored_version() != self._version:
            self._set_journal(journal)
            with self.transaction():
                if self._stored_version() != self._version:
                    self._create()

    def _set_journal(self, journal: str) -> None:
        # This pragma fails at once when another process is at it too, whatever the timeout.
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                self.sql.execute(f"PRAGMA journal_mode = {journal}")
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return

    def _stored_version(self) -> int:
        return int(self.column("PRAGMA user_version")[0])

    def _create(self) -> None:
        present = self.sql.execute(
            "SELECT type, name FROM sqlite_master"
            " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%' ORDER BY rootpage"
        )
        for kind, name in present.fetchall():
            self.sql.execute(f'DROP {kind} IF EXISTS "{name}"')
        for statement in self._tables.split(";\n"):
            self.sql.execute(statement)
        self.sql.execute(f"PRAGMA user_version = {self._version}")

    def _set_aside(self) -> None:
        with files.lock(os.path.dirname(self.path), "repair", self._timeout):
            if self.is_current():  # or else another process has already done it
                for suffix in ("-wal", "-shm", "-journal"):
                    files.remove(self.path + suffix)
                os.replace(self.path, self.path + ".damaged")

    def _copy_to_memory(self) -> None:
        from urllib.parse import quote

        self.close()
        self.in_memory = True
        self._sql = self._connect(":memory:")
        with suppress(sqlite3.Error):
            stored = self._connect(f"file:{quote(self.path)}?immutable=1")
            try:
                stored.backup(self.sql)
            finally:
                stored.close()
        self._prepare("MEMORY")
