"""Who may see what."""

import os

from crossmem.core.config import Group
from crossmem.core.memory import Place
from crossmem.indexing.resources import Resources
from crossmem.projects.registry import place_of
from crossmem.projects.repository import Checkout
from crossmem.stores.store import DEFAULT, Store


class View:
    def __init__(
        self, resources: Resources, project: str | None, checkout: Checkout | None, unsealed: bool
    ) -> None:
        self._groups, self._registry = resources.groups, resources.registry
        self._machine, self._stores = resources.machine, resources.stores
        self._project, self._unsealed = project, unsealed
        self._group = self._groups.of(project, checkout) if project else Group("")
        self._decided: dict[Place, bool] = {}

    def sees_group(self, group: Group) -> bool:
        return self._unsealed or group == self._group or not (group.sealed or self._group.sealed)

    def sees_project(self, project: str, checkout: Checkout | None = None) -> bool:
        if not self._groups.has_seals:
            return True
        return self.sees_group(self._groups.of(self._registry.current_key(project), checkout))

    def sees(self, place: Place) -> bool:
        """Whether a search or a request by id may show a memory."""
        if self._unsealed or not self._groups.configured:
            return True
        if place not in self._decided:
            self._decided[place] = self._decide(place)
        return self._decided[place]

    def applies(self, place: Place, project: str | None) -> bool:
        """Whether a memory may arrive in `project` without being searched for."""
        if place.scope == "unplaced" or not self.sees(place):
            return False
        if place.team and not (project and self.is_joined(self._stores.get(place.store), project)):
            return False
        if place.project is None:
            group = self._groups.of(project) if project else Group("")
            return place.team or not place.store or self._store_serves(place.store, group)
        if project is None or place.project == project:
            return project is not None
        return not place.is_doc and self._groups.of(place.project) == self._groups.of(project)

    def is_joined(self, store: Store | None, project: str) -> bool:
        return store is not None and self._groups.fits(project, store.matches)

    def suits_every_project(self, place: Place) -> bool:
        """Whether a memory for everywhere applies in every group, sealed or with its own store."""
        return not any(
            group.store if place.store else group.sealed for group in self._groups.configured
        )

    def hides_path_in(self, text: str) -> bool:
        """Whether a warning or an error names a folder behind a seal, or something in one."""
        if not self._groups.has_seals:
            return False
        from crossmem.projects.mentions import take_paths

        registry = self._registry
        folders = [(store.path, self.sees_store(store)) for store in self._stores.values()]
        folders += [(p, self.sees_project(s["project"])) for p, s in registry.checkouts.items()]
        folders += [(f, self.sees(place_of(p))) for f, p in registry.placements.items()]
        sealed = (group for group in self._groups.configured if group.sealed)
        folders += [(path, self.sees_group(group)) for group in sealed for path in group.paths]
        hidden = {path for path, is_seen in folders if not is_seen}
        text = text.replace(f"~{os.sep}", self._machine.home + os.sep)
        named = take_paths(text, sorted(dict(folders), key=len, reverse=True))[0]
        return not hidden.isdisjoint(named)

    def sees_store(self, store: Store) -> bool:
        if self._unsealed:
            return True
        if not store.team:
            users = [group for group in self._groups.configured if group.store == store.name]
            is_sealed = bool(users) and all(group.sealed for group in users)
            is_shared = not self._group.store and not self._group.sealed and not is_sealed
            return self._store_serves(store.name, self._group) or is_shared
        if self._project and self.is_joined(store, self._project):
            return True
        served = [key for key in self._registry.projects if self.is_joined(store, key)]
        is_sealed = any(self._groups.of(name).sealed for name in [*store.matches, *served])
        return not self._group.sealed and not is_sealed

    def _decide(self, place: Place) -> bool:
        if place.project is not None:
            return self.sees_project(place.project)
        if place.scope == "unplaced":
            candidates = filter(None, place.candidates.split("\n"))
            if self._group.sealed or any(map(self._groups.sealing, candidates)):
                return False
            return not place.team or self._sees_store_named(place.store)
        return self._sees_store_named(place.store) if place.store else not self._group.sealed

    def _sees_store_named(self, name: str) -> bool:
        return name in self._stores and self.sees_store(self._stores[name])

    def _store_serves(self, name: str, group: Group) -> bool:
        """A group has the store that it names, or else all those that no group names."""
        if group.store:
            return name == group.store
        return name == DEFAULT or all(other.store != name for other in self._groups.configured)
