"""A turn as the index and the kept files hold it."""

from typing import NamedTuple


class StoredTurn(NamedTuple):
    kind: str
    text: str
    key: int = 0  # It is the same for a message and for its copies in forks.
    written: bytes | None = None  # For an edit, four bytes for each line that it added.
