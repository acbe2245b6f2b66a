"""Running an operation on an up-to-date index, whatever state the index was found in."""

from collections.abc import Callable
from typing import TypeVar

from crossmem.core.errors import CrossmemError
from crossmem.index import database
from crossmem.indexing.library import Library

T = TypeVar("T")


def run(library: Library, refresh: Callable[[Library], object], work: Callable[[Library], T]) -> T:
    """Refresh, then do the work. Damage to the index costs only a second try."""
    try:
        try:
            refresh(library)
            return work(library)
        except database.Error as error:
            library.database.recover(error)
            refresh(library)
            return work(library)
    except database.Error as error:
        if database.is_busy(error):
            raise CrossmemError("Another crossmem process holds the index. Try again.") from error
        path = library.database.path
        raise CrossmemError(f"{path}: {error}. It is only a cache, and safe to delete.") from error
    finally:
        library.close()
