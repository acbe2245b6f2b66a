"""The random name under which this machine writes its seals and its copies to a store."""

import os

from crossmem.system import files
from crossmem.system.layout import INSTALLATION
from crossmem.system.machine import Machine


def get(machine: Machine) -> str | None:
    name: str | None = machine.bookkeeping.get("machine", "name")
    return name


def renew_if_copied(machine: Machine) -> None:
    """Give this machine a name if it has none, or has that of the machine it was copied from.

    Under the old name it would delete the other machine's notes, which it does not have.
    """
    path = machine.state_path(INSTALLATION)
    if not os.path.exists(path):
        files.replace(path, b"")

    # No way of copying a file keeps these, but moving its folder does.
    status = os.stat(path)
    stamp = f"{status.st_ino} {getattr(status, 'st_birthtime', status.st_ctime_ns)}"

    recorded = machine.bookkeeping.all("machine")
    if "name" not in recorded or recorded.get("stamp", stamp) != stamp:
        machine.bookkeeping.save("machine", {"name": os.urandom(8).hex(), "stamp": stamp})
    elif "stamp" not in recorded:
        machine.bookkeeping.save("machine", {"stamp": stamp})
