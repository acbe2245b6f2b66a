"""Everything that an operation works with, as seen from the folder a process was launched in."""

from collections.abc import Iterable

from crossmem.context.view import View
from crossmem.core import config, files
from crossmem.core.errors import CrossmemError
from crossmem.core.machine import Machine
from crossmem.core.memory import Memory
from crossmem.core.state import INDEX, VECTORS
from crossmem.hosts.host import Host
from crossmem.index import schema
from crossmem.index.database import Database
from crossmem.index.reader import Reader
from crossmem.index.vectors import Vectors
from crossmem.projects import repository
from crossmem.projects.groups import Groups
from crossmem.projects.registry import Registry
from crossmem.stores import store
from crossmem.stores.store import Store


class Library:
    def __init__(
        self,
        machine: Machine,
        *,
        host: Host | None = None,
        unsealed: bool = False,
        timeout: float = files.LOCK_TIMEOUT,
    ) -> None:
        if host and host.passes_environment:
            # Its environment says which of its profiles is running, even by setting nothing.
            machine = machine.without_recorded(host.variables)
        self.machine = machine
        self.host = host
        self.warnings: list[str] = []
        self.config = config.load(machine)
        self.stores = store.load(machine)
        self.registry = Registry(machine, timeout)
        self.groups = Groups(self.config.groups, self.registry, machine)
        self.checkout = repository.find(machine.cwd, machine.home)
        self.project = self._launch_project()
        self.view = View(self.groups, self.registry, self.stores, self.project, unsealed)
        self._vectors: Vectors | None = None
        self.database = Database(machine.state_path(INDEX), schema.TABLES, schema.VERSION, timeout)
        self.index = Reader(self.database)

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()
        self._close_vectors()

    def vectors(self, model_key: str = "") -> Vectors:
        """Work that is on every model's vectors needs no key."""
        held = self._vectors
        if held is None or held.model != model_key or not held.database.is_reusable():
            self._close_vectors()
            held = self._vectors = Vectors(self.machine.state_path(VECTORS), model_key)
        return held

    def visible(self, memories: Iterable[Memory]) -> list[Memory]:
        return [self._marked(memory) for memory in memories if self.view.sees(memory.place)]

    def sees_file(self, path: str) -> bool:
        """Whether a file may be named: even its name can give a sealed project away."""
        if not self.groups.configured:
            return True
        if places := self.index.places_near(path):
            return all(map(self.view.sees, places))
        placements = self.registry.placements
        owners = [p["project"] for folder, p in placements.items() if files.is_inside(path, folder)]
        owners += [
            s["project"]
            for root, s in self.registry.checkouts.items()
            if files.is_inside(path, root)
        ]
        return all(self.view.sees_project(owner) for owner in owners if owner)

    def originals(self, correction: Memory) -> list[Memory]:
        """What a correction stands in for, as it reads now."""
        same_id = self.index.with_id(correction.id, hidden_too=True)
        return [m for m in same_id if not m.managed and self.view.sees(m.place)]

    def personal_store(self, project: str | None) -> Store:
        """Where saves for `project` go; for no project, where those made here go."""
        owner = project or self.project
        group = self.groups.of(owner) if owner else None
        chosen = self.stores.get((group and group.store) or store.DEFAULT)
        if group and (chosen is None or chosen.team):
            raise CrossmemError(
                f"The group {group.name} saves to `{group.store}`, which is not a personal store."
                f" Run `crossmem store add {group.store} DIR`."
            )
        return chosen or self.stores[store.DEFAULT]

    def _close_vectors(self) -> None:
        if self._vectors:
            self._vectors.database.close()
            self._vectors = None

    def _launch_project(self) -> str | None:
        if self.checkout is None:
            return None
        # Searching from ~/Downloads does not make it a known project; working there does.
        if self.checkout.is_git or self.checkout.root in self.registry.checkouts:
            return self.registry.observe(self.checkout, visit=True)
        return self.checkout.root

    def _marked(self, memory: Memory) -> Memory:
        if memory.corrects:
            hashes = {original.text_hash for original in self.originals(memory)}
            if hashes and memory.corrects not in hashes:
                return memory._replace(original_changed=True)
        return memory
