"""Opening SQLite files, also on a disk that is full, read-only or on the network."""

import errno
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import StateFile

T = TypeVar("T")

Error = sqlite3.Error
CHOSEN = "(SELECT value FROM json_each(?))"  # For a collection that is passed as one value.

# Every full-text table splits and stems words alike.
TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'" """

_OLDEST_SQLITE = (3, 34)
_LARGEST_COPY_BYTES = 200_000_000
_SCALARS = (str, int, float, bytes, type(None))
_NO_ACCESS = (errno.EROFS, errno.EACCES, errno.ENOSPC, errno.EDQUOT, errno.EPERM)
_UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)
_EMPTY = "it is empty"
# These kinds of damage come as ordinary errors.
_SIGNS_OF_DAMAGE = (
    _EMPTY,
    "no such table",
    "vtable constructor",
    "fts5: corrupt",
    "invalid fts5",
    "decode",
    "unsupported file format",
)


class Schema(NamedTuple):
    file: StateFile
    version: int
    tables: str


def is_damage(error: BaseException) -> bool:
    if not isinstance(error, sqlite3.Error):
        return False
    if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return True
    return any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)


def is_busy(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def is_unwritable(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _NO_ACCESS
    return _code(error) in _UNWRITABLE


def _code(error: BaseException) -> int:
    """Return SQLite's primary result code, without the extended part."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class Database:
    """A file of the user's data. If it cannot be written, it is read through a copy in memory."""

    def __init__(self, path: str, schema: Schema, timeout: float) -> None:
        """With an empty path, the database is in memory from the start."""
        self.path = path
        self.in_memory = False
        self._schema = schema
        self._timeout = timeout
        self._inode = 0
        self._sql: sqlite3.Connection | None = None

    @property
    def sql(self) -> sqlite3.Connection:
        """Return the connection. The file is opened, and made if need be, on first use."""
        if self._sql is None:
            _require_recent_sqlite()
            try:
                self._open()
            except (sqlite3.Error, OSError) as error:
                self.recover(error)
        assert self._sql
        return self._sql

    def ask(self, query: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement. A collection goes as JSON, since SQLite takes few parameters."""
        parameters = [
            value if isinstance(value, _SCALARS) else json.dumps(list(value)) for value in values
        ]
        return self.sql.execute(query, parameters)

    def column(self, query: str, *values: Any) -> list[Any]:
        return [value for (value,) in self.ask(query, *values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """Use another timeout for each lock, also for those of opening or making the file."""
        usual = self._timeout
        self._set_timeout(seconds)
        try:
            yield
        finally:
            self._set_timeout(usual)

    def close(self) -> None:
        if self._sql:
            self._sql.close()
            self._sql = None

    def is_current(self) -> bool:
        """Return False once the file has been deleted or replaced."""
        with suppress(OSError):
            return os.stat(self.path).st_ino == self._inode
        return False

    def release_if_outdated(self) -> None:
        """Have the next use open the file again, unless the connection is to the present file."""
        if self.in_memory or not self.is_current():
            self.close()
            self.in_memory = False
            self._inode = 0

    def recover(self, error: BaseException) -> None:
        """Carry on after a full or read-only disk. Any other error is raised again."""
        if self.in_memory or not is_unwritable(error):
            raise error

        self.close()
        was_replaced = self._inode and not self.is_current()
        if was_replaced:
            self._reopen()
        else:
            self._copy_to_memory()

    def run(self, work: Callable[[], T]) -> T:
        """Run `work`, and once more if it met a fault that `recover` mends."""
        try:
            return work()
        except sqlite3.Error as error:
            self.recover(error)
            return work()

    def _set_timeout(self, seconds: float) -> None:
        self._timeout = seconds
        if self._sql:
            self._sql.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def _reopen(self) -> None:
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            if not is_unwritable(error):
                raise
            self._copy_to_memory()

    def _open(self) -> None:
        if not self.path:
            self._copy_to_memory()
            return

        self._require_file()
        self._inode = os.stat(self.path).st_ino
        self._sql = self._connect(self.path)
        try:
            self._prepare("WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
                raise
            self._leave_wal()

    def _require_file(self) -> None:
        """A new file appears with its tables, so that an empty one is known to be damaged."""
        if not os.path.exists(self.path):
            with files.lock(os.path.dirname(self.path), "create", self._timeout):
                if not os.path.exists(self.path):
                    self._make_file()
        if os.path.getsize(self.path) == 0:
            raise sqlite3.DatabaseError(_EMPTY)

    def _make_file(self) -> None:
        draft = Cache(f"{self.path}.new", self._schema, self._timeout)
        with closing(draft):
            draft.column("PRAGMA user_version")  # The first use makes the tables.
        _remove_journals(self.path)  # They may be left from a file that was moved away.
        os.replace(draft.path, self.path)

    def _leave_wal(self) -> None:
        """Network file systems cannot share memory. An exclusive lock needs none to leave WAL."""
        self.sql.close()
        self._sql = self._connect(self.path)
        self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.sql.execute("PRAGMA journal_mode = DELETE")
        self.sql.execute("PRAGMA locking_mode = NORMAL")
        self._prepare("DELETE")

    def _copy_to_memory(self) -> None:
        from urllib.parse import quote

        self.close()
        self.in_memory = True
        self._sql = self._connect(":memory:")
        if os.path.exists(self.path):
            self._load(f"file:{quote(self.path)}?immutable=1")
        self._prepare("MEMORY")

    def _load(self, uri: str) -> None:
        with closing(self._connect(uri)) as stored:
            stored.backup(self.sql)

    def _connect(self, target: str) -> sqlite3.Connection:
        return sqlite3.connect(
            target, timeout=self._timeout, isolation_level=None, check_same_thread=False, uri=True
        )

    def _prepare(self, journal: str) -> None:
        self.sql.execute("PRAGMA synchronous = NORMAL")
        self.sql.execute("PRAGMA temp_store = MEMORY")  # No note is to reach a shared /tmp.
        if self._stored_version() == self._schema.version:
            return

        self._set_journal(journal)
        with self.transaction():
            # Another process may have made the tables while this one waited.
            if self._stored_version() != self._schema.version:
                self._create()

    def _set_journal(self, journal: str) -> None:
        # This pragma fails at once when another process runs it too, whatever the timeout.
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                self.sql.execute(f"PRAGMA journal_mode = {journal}")
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _stored_version(self) -> int:
        return int(self.column("PRAGMA user_version")[0])

    def _create(self) -> None:
        if self._stored_version():
            raise CrossmemError(f"{self.path} was written by a newer crossmem. Upgrade this one.")
        self._create_tables()

    def _create_tables(self) -> None:
        for statement in self._schema.tables.split(";\n"):
            self.sql.execute(statement)
        self.sql.execute(f"PRAGMA user_version = {self._schema.version}")


class Cache(Database):
    """A file that can be made again, and so starts afresh when it is outdated or damaged."""

    def recover(self, error: BaseException) -> None:
        if self.in_memory or not is_damage(error):
            super().recover(error)
            return

        self.close()
        try:
            self._set_aside()
        except OSError as second:
            if not is_unwritable(second):
                raise
            self._copy_to_memory()
        else:
            self._reopen()

    def continue_in_memory(self) -> bool:
        """Work on a copy, as another process holds the file. Return False if it is too large."""
        if self.in_memory or os.path.getsize(self.path) > _LARGEST_COPY_BYTES:
            return False

        copy = self._connect(":memory:")
        if self._sql:
            self._sql.backup(copy)  # A writer keeps no reader out.
        self.close()
        self._sql = copy
        self.in_memory = True
        self._prepare("MEMORY")
        return True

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

    def copy_from(self, other: Database) -> None:
        other.sql.backup(self.sql)

    def scrub(self) -> None:
        """Leave no deleted text in free pages or in the log."""
        self.sql.execute("VACUUM")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _require_file(self) -> None:
        if not os.path.exists(self.path):
            files.make_private_folder(os.path.dirname(self.path))
            # Not `open`: closing a descriptor would drop the locks of this process's other threads.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))

    def _load(self, uri: str) -> None:
        with suppress(sqlite3.Error):
            super()._load(uri)

    def _create(self) -> None:
        present = self.ask(
            "SELECT type, name FROM sqlite_master"
            " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%' ORDER BY rootpage"
        )
        for kind, name in present.fetchall():
            self.sql.execute(f'DROP {kind} IF EXISTS "{name}"')
        self._create_tables()

    def _set_aside(self) -> None:
        with files.lock(os.path.dirname(self.path), "repair", self._timeout):
            if self.is_current():  # Otherwise another process has done it already.
                _remove_journals(self.path)
                os.replace(self.path, self.path + ".damaged")


def _remove_journals(path: str) -> None:
    for suffix in ("-wal", "-shm", "-journal"):
        files.remove(path + suffix)


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise CrossmemError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and crossmem needs 3.34."
            " Install it with another Python, as `uv tool install` can."
        )
