"""Erasing a text from each of crossmem's files that can hold it."""

import os
import shutil

from crossmem.core import files, state
from crossmem.core.memory import Memory
from crossmem.editors.config_file import blank_backups
from crossmem.index.writer import Writer
from crossmem.indexing.library import Library
from crossmem.semantic import switch


def erase(library: Library, memories: list[Memory]) -> None:
    """The stores must be locked, and hold tombstones in place of the memories."""
    root = library.machine.state
    Writer(library.database).erase(memories)
    switch.erase_all_but(library, library.index.fingerprints().keys())
    for source in {memory.path for memory in memories}:
        blank_backups(source, library.machine)
    for file in state.FILES:
        paths = file.found(root) if file.erasure == "deletes it" else []
        for path in paths + (file.half_written(root) if file.erasure else []):
            shutil.rmtree(path) if os.path.isdir(path) else files.remove(path)
