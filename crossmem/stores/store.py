"""A store, and the list of those on this machine."""

import os
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from crossmem.projects.addresses import canonical
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.system.layout import STORES
from crossmem.system.machine import Machine

DEFAULT = "personal"
LOCAL = "personal.sealed"  # For sealed groups that name no store. It is never synced.
BUILT_IN = (DEFAULT, LOCAL)
FORMAT = 1
EVERY_PROJECT = ("*",)


class Store(NamedTuple):
    name: str
    path: str
    team: bool = False
    matches: tuple[str, ...] = ()  # A team store applies to the projects that these patterns fit.
    with_hosts: bool = False  # Whether this machine copies its hosts' notes into it.

    @property
    def is_git(self) -> bool:
        return os.path.exists(os.path.join(self.path, ".git"))

    def memory_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "memory", f"{memory_id}.md")

    def free_path(self, memory_id: str) -> str:
        """Return a path for a new file. A copy that was made by hand may have the usual one."""
        path = self.memory_path(memory_id)
        numbers = count(2)
        while os.path.lexists(path):
            path = self.memory_path(f"{memory_id}-{next(numbers)}")
        return path

    def adjustment_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "memory", "adjusted", f"{memory_id}.md")

    def tombstone_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "forgotten", f"{memory_id}.md")

    def earlier_tombstones(self, memory_id: str) -> list[str]:
        """Return the tombstones that a later one with the same id has set aside, oldest first."""
        import glob

        stem = self.tombstone_path(memory_id).removesuffix(".md")
        return sorted(glob.glob(f"{glob.escape(stem)}-*.md"))

    def write(self, path: str, text: str) -> None:
        self._require_inside(path)
        if not os.path.isdir(self.path) and self.name not in BUILT_IN:
            raise CrossmemError(f"The store {self.name} is not at {self.path}. Is it mounted?")

        marker = os.path.join(self.path, "FORMAT")
        if not os.path.lexists(marker):
            files.replace(marker, f"{FORMAT}\n".encode())
        self.check_format()
        files.replace(path, _encoded_as_before(text, path))

    def delete(self, path: str) -> None:
        self._require_inside(path)
        files.remove(path)

    def check_format(self) -> None:
        marker = os.path.join(self.path, "FORMAT")
        if os.path.lexists(marker):
            self._require_inside(marker)
            self.require_format(files.read_bytes(marker).decode(errors="replace"))

    def require_format(self, marker: str) -> None:
        if marker.strip("\ufeff \r\n") not in ("", str(FORMAT)):
            raise CrossmemError(
                f"The store {self.name} has format {marker.strip()[:9]!r}, not {FORMAT}."
                " Upgrade crossmem."
            )

    def _require_inside(self, path: str) -> None:
        if self.team and not files.is_inside(os.path.realpath(path), os.path.realpath(self.path)):
            raise CrossmemError(f"{path} is a link out of the team store {self.name}. Remove it.")


def load(machine: Machine) -> dict[str, Store]:
    stores = {name: Store(name, machine.state_path(STORES, name)) for name in BUILT_IN}
    for name, record in machine.bookkeeping.all("stores").items():
        stores[name] = Store(
            name,
            os.path.join(machine.state, record["path"]),
            record["team"],
            tuple(map(canonical, record["matches"])),
            record.get("with_hosts", False),
        )
    return stores


def register(machine: Machine, store: Store) -> None:
    record = {
        # A relative path lets the state folder move.
        "path": store.path.removeprefix(machine.state + os.sep),
        "team": store.team,
        "matches": store.matches,
        "with_hosts": store.with_hosts,
    }
    machine.bookkeeping.save("stores", {store.name: record})


def unregister(machine: Machine, store: Store) -> None:
    machine.bookkeeping.save("stores", {store.name: None})


def _encoded_as_before(text: str, path: str) -> bytes:
    """A file that was read as Windows-1252 may be UTF-8 with a stray byte, which must stay."""
    with suppress(*EXPECTED, UnicodeEncodeError):
        _, encoding = files.decode(files.read_bytes(path), path)
        if not encoding.startswith("utf"):
            return text.encode(encoding)
    return text.encode()
