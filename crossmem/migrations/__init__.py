"""Opening what earlier releases wrote. No other package names a release."""

import os
from contextlib import suppress

from crossmem.system.machine import Machine

# Up to 0.2.0, settings and bookkeeping were kept in these files and in `cache/`.
_JSON_STATE = (
    "environment.json",
    "history.json",
    "installed.json",
    "kept.json",
    "machine.json",
    "projects.json",
    "semantic.json",
    "stores.json",
    "synced.json",
)


def run(machine: Machine) -> None:
    """Bring the state folder up to date. Usually that costs one listing of it."""
    stamps = _stamps_of_json_state(machine)
    if not stamps or stamps.items() <= machine.bookkeeping.all("migrated").items():
        return

    from crossmem.migrations import json_state

    json_state.migrate(machine, stamps)


def _stamps_of_json_state(machine: Machine) -> dict[str, str]:
    """Return the size and the time of each old state file, by its name."""
    stamps = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(machine.state) as entries:
        for entry in entries:
            if entry.name in _JSON_STATE:
                status = entry.stat()
                stamps[entry.name] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps
