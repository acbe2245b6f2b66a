"""Erasing purged texts from crossmem's own files, on whichever machine they were purged."""

import os
import shutil

from crossmem.editors import backups
from crossmem.index.writer import Writer
from crossmem.resources import Resources
from crossmem.system import files, layout


def erase(resources: Resources) -> None:
    """The index must be up to date."""
    machine, writer = resources.machine, Writer(resources.database)
    for file in layout.FILES:
        for path in file.found(machine.state) if file.erasure == "deletes it" else ():
            shutil.rmtree(path) if os.path.isdir(path) else files.remove(path)
    backups.erase_synced(machine)
    purged: dict[str, set[str]] = {}
    for path, override in writer.overridden_by(None):
        if override.kind == "purged":
            purged.setdefault(path, set()).update(override.fields.get("sentences", "").split(","))
    for path, marks in purged.items():
        backups.Backups(path, machine).blank(marks)
    if os.path.exists(machine.state_path(layout.VECTORS)):
        resources.vectors().keep_only(resources.index.fingerprints())
    writer.scrub()
