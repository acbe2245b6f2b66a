"""The random name under which this machine writes its seals and its copies to a store."""

import os

from crossmem.system import files
from crossmem.system.layout import INSTALLATION
from crossmem.system.machine import Machine


def get(machine: Machine) -> str | None:
    name: str | None = machine.bookkeeping.get("machine", "name")
    return name


def of_original(machine: Machine) -> str | None:
    """Return the name of the machine that this one was copied from, if it was."""
    name: str | None = machine.bookkeeping.get("machine", "original")
    return name


def renew_if_copied(machine: Machine) -> None:
    """Give this machine a name if it has none, or has that of the machine it was copied from.

    Under the old name it would delete the other machine's notes, which it does not have.
    """
    path = machine.state_path(INSTALLATION)
    if not os.path.exists(path):
        files.replace(path, b"")

    # A copy has another inode, whereas moving the folder or changing its permissions keeps it.
    status = os.stat(path)
    stamp = f"{status.st_ino} {getattr(status, 'st_birthtime', '')}"

    recorded = machine.bookkeeping.all("machine")
    if "name" not in recorded or recorded.get("stamp", stamp) != stamp:
        renewed = {"name": os.urandom(8).hex(), "stamp": stamp, "original": recorded.get("name")}
        machine.bookkeeping.save("machine", renewed)
    elif "stamp" not in recorded:
        machine.bookkeeping.save("machine", {"stamp": stamp})
