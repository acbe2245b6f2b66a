"""Reading the database of the unrelated PyPI package that is also called crossmem."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress

from crossmem.system.errors import CrossmemError

_SQLITE_HEADER = b"SQLite format 3\0"
_KEYS = ("text", "project", "section", "updated")  # An export has the same keys.
# `char(92)` is a backslash, as in the paths of Windows.
_SAVED = """
    SELECT CAST(content AS TEXT), CAST(project AS TEXT), CAST(section AS TEXT),
        CAST(created_at AS TEXT)
    FROM memories
    WHERE source_file IN ('cli:save', 'mcp:mem_save')
        OR replace(source_file, char(92), '/') GLOB '*.crossmem/memories/*'
    ORDER BY id
"""


def is_database(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def saved_rows(path: str, prefix: str) -> list[dict[str, str | None]]:
    """Return the memories that the user saved. `prefix` starts the path of a scratch folder."""
    parent, name = os.path.split(prefix)
    with tempfile.TemporaryDirectory(prefix=name, dir=parent) as folder:
        # Read from a copy, as even a read-only connection leaves files beside a database.
        copy = os.path.join(folder, "copy.db")
        shutil.copyfile(path, copy)
        with suppress(FileNotFoundError):
            shutil.copyfile(path + "-wal", copy + "-wal")

        try:
            with closing(sqlite3.connect(copy)) as connection:
                return [dict(zip(_KEYS, row, strict=True)) for row in connection.execute(_SAVED)]
        except sqlite3.Error as error:
            raise CrossmemError(f"{path} is not a crossmem.db that can be read: {error}") from error
