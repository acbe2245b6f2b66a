"""Who may see what. `docs/configuration.md` gives the rules."""

import os
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from crossmem.config import Group
from crossmem.model import Memory, Place
from crossmem.projects.registry import place_of
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.stores.store import DEFAULT, EVERY_PROJECT, Store

if TYPE_CHECKING:
    from crossmem.hosts.transcript import Transcript


class Access(NamedTuple):
    reach: Literal["near", "unsealed", "all"] = "near"
    is_person: bool = False
    adopted: str | None = None  # the project that things are near to, for a caller in none
    member: str = ""  # of a team's service, who is the author of what they share


AGENT, APPROVED = Access(), Access("unsealed")
PERSON, UNSEALED = Access("unsealed", is_person=True), Access("all", is_person=True)


class View:
    def __init__(
        self, resources: Resources, project: str | None, checkout: Checkout | None, access: Access
    ) -> None:
        self._resources, self._groups, self._registry = (
            resources,
            resources.groups,
            resources.registry,
        )
        self._machine, self._stores = resources.machine, resources.stores
        self._project, self._access = project or access.adopted, access
        self.group = self._groups.of(self._project, checkout) if self._project else Group("")
        self.has_seals = self._groups.has_seals
        self._decided: dict[Place, bool] = {}
        self._seals_at = cache(self._seals_on)

    def sees(self, place: Place) -> bool:
        """Whether a search or a request by id may show a memory."""
        if place not in self._decided:
            is_in_reach = self._access.reach != "near" or self._is_near(place)
            self._decided[place] = is_in_reach and self.is_unsealed(place)
        return self._decided[place]

    def shows(self, memory: Memory) -> bool:
        """Wherever a text is kept, it is sealed if it names a sealed project."""
        return not self.has_seals or self.shows_text(memory.all_text, memory.place.project)

    def seals_named(self, memory: Memory) -> set[Group]:
        if not self.has_seals:
            return set()
        return self._resources.mentions().seals_in(memory.all_text, memory.place.project)

    def applies(self, place: Place, project: str | None) -> bool:
        """Whether a memory may arrive in `project` without being searched for."""
        if place.scope == "unplaced" or not self.sees(place):
            return False
        if place.team and not self.is_joined(self._stores.get(place.store), project):
            return False
        if place.project is None:
            group = self._groups.of(project) if project else Group("")
            return place.team or not place.store or self._store_serves(place.store, group)
        if project is None or place.project == project:
            return project is not None
        return not place.is_doc and self._groups.of(place.project) == self._groups.of(project)

    def sees_conversation(self, transcript: "Transcript") -> bool:
        """One that worked for two owners belongs to neither, and is sealed if either is."""
        if self._access.reach == "all":
            return True
        owners = set(map(self._group_of, self._owned(transcript.projects)))
        places = (*transcript.projects, *transcript.touched) if self.has_seals else ()
        seals = {group for place in places for group in self._seals_at(place)}
        is_own = self._project is not None and owners | seals == {self.group}
        is_free = not (seals or self.group.sealed or any(group.sealed for group in owners))
        return is_own or (is_free and self._access.is_person)

    def _owned(self, projects: tuple[str, ...]) -> list[str]:
        """Of a conversation's projects, those that have an owner; failing that, the first."""
        keys = list(map(self._registry.current_key, projects))
        return [key for key in keys if not self._groups.is_local(key)] or keys[:1]

    def owner_of(self, projects: tuple[str, ...]) -> str | None:
        """The project that a conversation belongs to."""
        owned = self._owned(projects)
        return owned[0] if len(set(map(self._group_of, owned))) == 1 else None

    def shows_text(self, text: str, project: str | None) -> bool:
        if self._access.reach == "all" or not self.has_seals:
            return True
        return not self._resources.mentions().seals_in(text, project, but=self.group)

    def without_sealed_names(self, transcript: "Transcript") -> "Transcript":
        owner = self.owner_of(transcript.projects)
        texts = (transcript.title, transcript.branch)
        title, branch = (text if self.shows_text(text, owner) else "" for text in texts)
        return transcript._replace(title=title, branch=branch)

    def may_write(self, project: str | None) -> bool:
        """From inside a seal, an agent writes only to the group. None stands for everywhere."""
        if self._access.is_person or not self.group.sealed:
            return True
        return project is not None and self._groups.of(project) == self.group

    def sees_project(self, project: str, checkout: Checkout | None = None) -> bool:
        is_in_reach = self._access.reach != "near" or self._is_near_project(project, checkout)
        return is_in_reach and self.is_unsealed_project(project, checkout)

    def is_unsealed_project(self, project: str, checkout: Checkout | None = None) -> bool:
        return not self.has_seals or self.sees_group(self._group_of(project, checkout))

    def sees_group(self, group: Group) -> bool:
        is_free = self._access.reach == "all" or not (group.sealed or self.group.sealed)
        return is_free or group == self.group

    def is_unsealed(self, place: Place) -> bool:
        """Whether it is on this side of every seal, and so in reach with the user's approval."""
        if self._access.reach == "all" or not self._groups.configured:
            return True
        if not self._seals_on(place.moved_from) <= {self.group}:
            return False
        if place.project is not None:
            return self.is_unsealed_project(place.project)
        if place.scope == "unplaced" and (self.group.sealed or self._seals_on(place.candidates)):
            return False
        if not place.store or (place.scope == "unplaced" and not place.team):
            return True
        return place.store in self._stores and self.sees_store(self._stores[place.store])

    def sees_store(self, store: Store) -> bool:
        if self._access.reach == "all":
            return True
        if not store.team:
            users = [group for group in self._groups.configured if group.store == store.name]
            is_sealed = bool(users) and all(group.sealed for group in users)
            is_shared = not self.group.store and not self.group.sealed and not is_sealed
            return self._store_serves(store.name, self.group) or is_shared
        if self.is_joined(store, self._project):
            return True
        served = [key for key in self._registry.projects if self.is_joined(store, key)]
        is_sealed = any(self._groups.of(name).sealed for name in [*store.matches, *served])
        return not self.group.sealed and not is_sealed

    def is_joined(self, store: Store | None, project: str | None) -> bool:
        if store is None or project is None:
            return store is not None and store.matches == EVERY_PROJECT
        return self._groups.fits(project, store.matches)

    def suits_every_project(self, memory: Memory) -> bool:
        """Whether a memory for everywhere applies in every group, sealed or with its own store."""
        has_rival = memory.place.store and any(group.store for group in self._groups.configured)
        return not has_rival and not self.seals_named(memory)

    def hides_path_in(self, text: str) -> bool:
        """Whether a warning or an error names a folder out of reach, or something in one."""
        if not self.has_seals and self._access.reach != "near":
            return False
        from crossmem.projects.mentions import take_paths

        registry = self._registry
        folders = [(store.path, self.sees_store(store)) for store in self._stores.values()]
        folders += [(p, self.sees_project(s["project"])) for p, s in registry.checkouts.items()]
        folders += [(f, self.sees(place_of(p))) for f, p in registry.placements.items()]
        seals = self._groups.seals
        folders += [(path, self.sees_group(group)) for group in seals for path in group.paths]
        hidden = {path for path, is_seen in folders if not is_seen}
        text = text.replace(f"~{os.sep}", self._machine.home + os.sep)
        return not hidden.isdisjoint(take_paths(text, sorted(dict(folders), key=len, reverse=True)))

    def _is_near(self, place: Place) -> bool:
        if place.project is not None:
            return self._is_near_project(place.project)
        if place.team:
            if not self.is_joined(self._stores.get(place.store), self._project):
                return False
        elif place.store and not self._store_serves(place.store, self.group):
            return False
        projects, groups = self._pointed_at(place.candidates)
        return all(map(self._is_near_project, projects)) and all(map(self._is_near_group, groups))

    def _is_near_project(self, project: str, checkout: Checkout | None = None) -> bool:
        if self._is_near_group(self._group_of(project, checkout)):
            return True
        return self._groups.is_local(self._registry.current_key(project), checkout)

    def _is_near_group(self, group: Group) -> bool:
        return group == self.group or group.open

    def _group_of(self, project: str, checkout: Checkout | None = None) -> Group:
        return self._groups.of(self._registry.current_key(project), checkout)

    def _seals_on(self, candidates: str) -> set[Group]:
        projects, groups = self._pointed_at(candidates)
        return {group for group in (*groups, *map(self._group_of, projects)) if group.sealed}

    def _pointed_at(self, candidates: str) -> tuple[set[str], set[Group]]:
        found = [self._groups.pointed_at(name) for name in candidates.split("\n") if name]
        return {p for projects, _ in found for p in projects}, {g for _, own in found for g in own}

    def _store_serves(self, name: str, group: Group) -> bool:
        """A group has the store that it names, or else all those that no group names."""
        if group.store:
            return name == group.store
        return name == DEFAULT or all(other.store != name for other in self._groups.configured)
