"""What the index knows of the folders that it was read from. A hook needs no more of it."""

import json
from typing import NamedTuple

from crossmem.system.database import Cache

_REVISION_MODULUS = 2**40  # It keeps the sum within an integer.

FolderKey = tuple[str, str]  # The source's name, and the folder's path.


class FolderState(NamedTuple):
    id: int
    source: str
    path: str
    root: str
    signature: int | None
    revision: int
    imports: str  # The names of further files, one a line.


def states(database: Cache) -> dict[FolderKey, FolderState]:
    found = map(FolderState._make, database.ask("SELECT * FROM folders"))
    return {(state.source, state.path): state for state in found}


def state_of(database: Cache, key: FolderKey) -> FolderState | None:
    row = database.ask("SELECT * FROM folders WHERE source = ? AND path = ?", *key).fetchone()
    return FolderState._make(row) if row else None


def stamps(database: Cache, folder: FolderState) -> dict[str, int | None]:
    """Return each file's stamp, by name, as it was when the file was read."""
    # One string is quicker to fetch than thousands of rows, above all beside other threads.
    query = "SELECT json_group_object(name, stamp) FROM files WHERE folder = ?"
    return dict(json.loads(database.column(query, folder.id)[0]))


def revision(database: Cache, except_source: str = "") -> int:
    """Return a number that changes with any process's write, except to one source."""
    query = f"SELECT sum(revision % {_REVISION_MODULUS}) FROM folders WHERE source != ?"
    return int(database.column(query, except_source)[0] or 0)


def purges(database: Cache) -> set[str]:
    """Return `id:hash` for each purged memory."""
    query = """
        SELECT json_extract(edit, '$.id') || ':' || json_extract(edit, '$.hash')
        FROM edits WHERE json_extract(edit, '$.reason') = 'purged'
    """
    return set(database.column(query))
