"""Erasing a text from each of crossmem's files that can hold it."""

import os
import shutil

from crossmem.context.caller import Caller
from crossmem.core import files, state
from crossmem.core.memory import Memory
from crossmem.editors import backups


def erase(caller: Caller, memories: list[Memory]) -> list[str]:
    """The stores must be locked, and hold tombstones in their place. Returns the backups."""
    root = caller.machine.state
    caller.indexer.erase(memories)
    for file in state.FILES:
        paths = file.found(root) if file.erasure == "deletes it" else []
        for path in paths + (file.half_written(root) if file.erasure else []):
            shutil.rmtree(path) if os.path.isdir(path) else files.remove(path)
    backups.erase_synced(caller.machine)
    sources = sorted({memory.path for memory in memories})
    return [copy for path in sources for copy in backups.Backups(path, caller.machine).blank()]
