"""Opening what earlier releases wrote. No other package names a release."""

import os
from contextlib import suppress

from crossmem.system.machine import Machine

# Up to 0.2.0, settings and bookkeeping were kept in these files and in `cache/`.
JSON_STATE = (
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
    names: list[str] = []
    with suppress(FileNotFoundError, NotADirectoryError):
        names = os.listdir(machine.state)

    if any(name in JSON_STATE for name in names):
        from crossmem.migrations import json_state

        json_state.migrate(machine)
