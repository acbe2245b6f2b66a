"""Who may see what."""

import re
from functools import cached_property

from crossmem.core.config import Group
from crossmem.core.memory import Place
from crossmem.indexing.resources import Resources
from crossmem.projects.registry import place_of
from crossmem.projects.repository import Checkout
from crossmem.stores.store import DEFAULT, Store

UNKNOWN_PLACE = Place("unplaced", None, "")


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
        for folder, is_seen in self._folders if self._groups.has_seals else ():
            for spelling in filter(text.__contains__, {folder, self._machine.abbreviate(folder)}):
                text, count = re.subn(rf"{re.escape(spelling)}(?![\w-])", " ", text)
                if count and not is_seen:
                    return True
        return False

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

    @cached_property
    def _folders(self) -> list[tuple[str, bool]]:
        """Each known folder and whether it is seen, the innermost first."""
        registry = self._registry
        folders = [
            *((path, self.sees_project(s["project"])) for path, s in registry.checkouts.items()),
            *(
                (path, self.sees(place_of(p, UNKNOWN_PLACE)))
                for path, p in registry.placements.items()
            ),
            *((store.path, self.sees_store(store)) for store in self._stores.values()),
            *((path, self.sees_group(g)) for g in self._groups.configured for path in g.paths),
        ]
        return sorted(folders, key=lambda folder: (-len(folder[0]), folder[1]))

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
