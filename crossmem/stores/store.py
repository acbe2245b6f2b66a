"""A store, and `stores.json`, the list of them."""

import os
from itertools import count
from typing import NamedTuple

from crossmem.projects.addresses import canonical
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import STORE_LIST, STORES
from crossmem.system.machine import Machine

DEFAULT = "personal"
LOCAL = "personal.sealed"  # for sealed groups that name no store; it is never synced
BUILT_IN = (DEFAULT, LOCAL)
FORMAT = 1
EVERY_PROJECT = ("*",)


class Store(NamedTuple):
    name: str
    path: str
    team: bool = False
    matches: tuple[str, ...] = ()  # a team store applies to the projects that these patterns fit

    @property
    def is_git(self) -> bool:
        return os.path.exists(os.path.join(self.path, ".git"))

    def memory_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "memory", f"{memory_id}.md")

    def free_path(self, memory_id: str) -> str:
        """For a new file. A copy that was made by hand may have the usual name."""
        paths = (self.memory_path(f"{memory_id}-{n}" if n > 1 else memory_id) for n in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def adjustment_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "memory", "adjusted", f"{memory_id}.md")

    def tombstone_path(self, memory_id: str) -> str:
        return os.path.join(self.path, "forgotten", f"{memory_id}.md")

    def earlier_tombstones(self, memory_id: str) -> list[str]:
        """Those that later ones with the same id have set aside, the oldest first."""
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
        files.replace(path, text.encode())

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

    def delete(self, path: str) -> None:
        self._require_inside(path)
        files.remove(path)

    def _require_inside(self, path: str) -> None:
        if self.team and not files.is_inside(os.path.realpath(path), os.path.realpath(self.path)):
            raise CrossmemError(f"{path} is a link out of the team store {self.name}. Remove it.")


def load(machine: Machine) -> dict[str, Store]:
    stores = {name: Store(name, machine.state_path(STORES, name)) for name in BUILT_IN}
    for name, entry in files.read_state(machine.state_path(STORE_LIST), STORE_LIST.shape).items():
        path = os.path.join(
            machine.state, entry["path"]
        )  # relative if inside crossmem's own folder
        stores[name] = Store(name, path, entry["team"], tuple(map(canonical, entry["matches"])))
    return stores


def save(machine: Machine, stores: dict[str, Store]) -> None:
    entries = {
        store.name: {
            "path": store.path.removeprefix(machine.state + os.sep),
            "team": store.team,
            "matches": store.matches,
        }
        for store in stores.values()
        if store.name not in BUILT_IN
    }
    files.write_state(machine.state_path(STORE_LIST), entries)
