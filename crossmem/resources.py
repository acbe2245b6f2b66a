"""What a process has open. It is the same for every caller, and hides nothing."""

from typing import TYPE_CHECKING

from crossmem import config
from crossmem.index import schema
from crossmem.index.reader import Reader
from crossmem.index.vectors import Vectors
from crossmem.ingesters.listing import Listing
from crossmem.projects.groups import Groups
from crossmem.projects.registry import Registry
from crossmem.projects.tracking import Tracker
from crossmem.stores import seals, store
from crossmem.system.database import Cache
from crossmem.system.layout import HISTORY_INDEX, INDEX, VECTORS
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.projects.mentions import Mentions


class Resources:
    def __init__(self, machine: Machine, timeout: float) -> None:
        self.machine = machine
        self.registry = Registry(machine, timeout)
        self.tracker = Tracker(self.registry, machine)
        self.groups = Groups((), self.registry, machine)
        self.database = Cache(machine.state_path(INDEX), schema.SCHEMA, timeout)
        self.index = Reader(self.database)
        # While a team's service knows its store to be unchanged, its members share one listing.
        self.team_listings: dict[str, Listing] | None = None
        self._timeout = timeout
        self._mentions: tuple[int, Mentions] | None = None
        self._history: Cache | None = None
        self._vectors: dict[str, Vectors] = {}

    def load(self, machine: Machine) -> None:
        """Catch up with other processes. It comes before each use."""
        self.machine, self.config, self.stores = machine, config.load(machine), store.load(machine)
        self.registry.reload()
        self.load_seals()
        self.warnings: dict[str, str] = {}  # each with the file that it is about, if any
        for database in self._databases():
            database.release_if_outdated()

    def load_seals(self) -> None:
        travelled = seals.read_others(self.machine, self.stores.values())
        groups = Groups((*self.config.groups, *travelled), self.registry, self.machine)
        if groups.configured != self.groups.configured:  # or else keep what has been worked out
            self.groups, self._mentions = groups, None

    @property
    def history(self) -> Cache:
        from crossmem.history.database import SCHEMA

        path = self.machine.state_path(HISTORY_INDEX)
        self._history = self._history or Cache(path, SCHEMA, self._timeout)
        return self._history

    def mentions(self) -> "Mentions":
        from crossmem.projects.mentions import Mentions

        if self._mentions is None or self._mentions[0] != self.registry.generation:
            self._mentions = (
                self.registry.generation,
                Mentions(self.registry, self.groups, self.machine),
            )
        return self._mentions[1]

    def vectors(self, model_key: str = "") -> Vectors:
        """Leave the key out to work on the vectors of all models."""
        vectors = Vectors(self.machine.state_path(VECTORS), model_key)
        return self._vectors.setdefault(model_key, vectors)

    def close(self) -> None:
        for database in self._databases():
            database.close()

    def _databases(self) -> list[Cache]:
        others = (vectors.database for vectors in self._vectors.values())
        return [self.database, *others, *filter(None, [self._history])]
