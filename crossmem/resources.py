"""What a process has loaded and opened. It is the same for every caller, and hides nothing."""

from crossmem import config
from crossmem.access import Walls
from crossmem.ingesters.listing import Listing
from crossmem.projects.groups import normalised
from crossmem.projects.registry import Registry
from crossmem.projects.tracking import Tracker
from crossmem.stores import seals, store
from crossmem.system.database import Cache, Schema
from crossmem.system.machine import Machine


class Resources:
    def __init__(self, machine: Machine, timeout: float) -> None:
        self.machine = machine
        self.registry = Registry(machine, timeout)
        self.walls = Walls(machine, self.registry, (), {})
        self.warnings: dict[str, str] = {}  # Each with the file that it is about, if any.
        # While a team's service knows its store to be unchanged, its members share one listing.
        self.team_listings: dict[str, Listing] | None = None

        self._timeout = timeout
        self._groups: list[config.Group] = []
        self._caches: dict[Schema, Cache] = {}

    def load(self, machine: Machine) -> None:
        """Catch up with other processes. This comes before each use."""
        self.machine = machine
        self.tracker = Tracker(self.registry, machine)  # git runs in this machine's environment.
        self.config = config.load(machine)
        self.stores = store.load(machine)
        self.warnings = {}
        self.registry.reload()
        self.load_walls()
        for cache in self._caches.values():
            cache.release_if_outdated()

    def load_walls(self) -> None:
        """Read the groups of this machine, and the seals that stores have brought from others."""
        travelled = seals.read_others(self.machine, self.stores.values())
        groups = [normalised(group, self.machine) for group in (*self.config.groups, *travelled)]
        # While they are unchanged, a server keeps what it has worked out from them.
        if groups != self._groups or self.stores != self.walls.stores:
            self._groups = groups
            self.walls = Walls(self.machine, self.registry, groups, self.stores)

    def cache(self, schema: Schema) -> Cache:
        if schema not in self._caches:
            path = self.machine.state_path(schema.file)
            self._caches[schema] = Cache(path, schema, self._timeout)
        return self._caches[schema]

    def close(self) -> None:
        for cache in self._caches.values():
            cache.close()
