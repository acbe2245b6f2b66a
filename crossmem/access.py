"""Every decision on who may see a memory, and on where it may go.

`Walls` holds what is the same for all callers: the groups, the seals, and what may leave this
machine. A `View` is one caller's side of them. `docs/projects.md` gives the rules.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from crossmem.config import Group
from crossmem.hosts.table import HOST_SOURCES
from crossmem.model import Everywhere, Memory, Origin, Place, Scope, Unplaced
from crossmem.projects import hashed_patterns
from crossmem.projects.addresses import is_path, is_remote, owner_of, short_name
from crossmem.projects.groups import Groups, claims, has_wildcard, matches, normalised
from crossmem.projects.mentions import Mentions, take_paths
from crossmem.projects.registry import Registry, scope_of
from crossmem.projects.repository import Checkout
from crossmem.stores.seals import hashed_name
from crossmem.stores.store import DEFAULT, EVERY_PROJECT, LOCAL, Store
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

_NO_GROUP = Group("")  # That of a caller, or a memory, that is in no project.


class Access(NamedTuple):
    reach: Literal["near", "unsealed", "all"] = "near"
    is_person: bool = False
    adopted: str | None = None  # The project that things are near to, for a caller in none.
    member: str = ""  # Of a team's service. They are the author of what they share.


AGENT = Access("near")
APPROVED = Access("unsealed")  # An agent, with the user's approval.
PERSON = Access("unsealed", is_person=True)
UNSEALED = Access("all", is_person=True)  # `--unseal`, and the upkeep of the stores.


class FarProjectError(CrossmemError):
    def __init__(self, left_out: int) -> None:
        super().__init__(
            f"That project is outside this conversation's group, so its memories ({left_out}) are"
            " left out. mem_search_all covers it, with the user's approval."
        )


class Walls:
    def __init__(
        self,
        machine: Machine,
        registry: Registry,
        groups: Iterable[Group],
        stores: Mapping[str, Store],
    ) -> None:
        self.machine = machine
        self.registry = registry
        self.stores = stores
        seals_first = sorted(groups, key=lambda group: not group.sealed)
        self.groups = Groups(seals_first, registry, machine, self._seal_over)
        self.seals = [group for group in self.groups.configured if group.sealed]
        self.has_seals = bool(self.seals)
        self._hashed_seals = [seal for seal in self.seals if seal.hashes]

        self._generation = -1
        self._mentions: Mentions
        self._sealed_spellings: dict[Group | None, list[str]] = {}

    # Which side of a seal something is on

    def group_of(self, project: str | None, checkout: Checkout | None = None) -> Group:
        if project is None:
            return _NO_GROUP
        return self.groups.of(self.registry.current_key(project), checkout)

    def is_sealed(self, memory: Memory) -> bool:
        return self.group_of(memory.place.project).sealed or bool(self._seals_named_by(memory))

    def names_another_seal(self, memory: Memory, project: str | None) -> bool:
        """Whether a memory names a sealed project that is not in the group of `project`."""
        return not self._seals_named_by(memory) <= {self.group_of(project)}

    def seals_named(self, text: str, project: str | None, but: Group | None = None) -> set[Group]:
        """Return the seals over the projects and owners that a text of `project` names."""
        if not self.has_seals:
            return set()

        mentions = self.mentions()
        if but not in self._sealed_spellings:
            sealed = [key for key in self.registry.projects if self._is_sealed_but(key, but)]
            self._sealed_spellings[but] = list(mentions.spellings(sealed))

        named: set[str] = set()
        # Most texts name none, and a hook asks this of each one that it reads.
        if mentions.has_any(text, self._sealed_spellings[but]):
            named |= mentions.projects_in(text, project)
        seals = {self.groups.of(key) for key in named if self._is_sealed_but(key, but)}
        return seals | self._hashed_seals_named(text, project, but)

    def seals_at(self, candidates: Iterable[str]) -> set[Group]:
        """Return the seals that some projects, paths or folder names may be behind."""
        if not self.has_seals:
            return set()

        candidates = list(candidates)
        projects, groups = self.groups.pointed_at(candidates)
        for project in projects:
            group = self.group_of(project)
            # A one-way seal covers its folder's own notes, and not all that lies below it.
            if project in candidates or not group.is_one_way:
                groups.add(group)

        seals = {group for group in groups if group.sealed}
        if not seals and (hashed := self._hashed_seal_over(candidates)):
            return {hashed}
        return seals

    def mentions(self) -> Mentions:
        """Seals' patterns and sealed owners count as projects, though they have no clone."""
        if self._generation != self.registry.generation:
            patterns = [pattern for seal in self.seals for pattern in (*seal.remotes, *seal.paths)]
            patterns += self._sealed_owners()
            self._generation = self.registry.generation
            self._mentions = Mentions(self.registry, patterns, self.machine)
            self._sealed_spellings = {}
        return self._mentions

    def _sealed_owners(self) -> set[str]:
        """Return the owners of known projects that are sealed as a whole."""
        if not self.has_seals:
            return set()

        keys = [key for key in self.registry.projects if self.groups.of(key).sealed]
        keys += filter(None, map(self.registry.upstream_of, list(keys)))
        owners = {"/".join(key.split("/")[:2]) for key in keys if owner_of(key)}
        return {owner for owner in owners if self.groups.of(owner) in self.seals}

    def _hashed_seal_over(self, names: Iterable[str]) -> Group | None:
        """Return the seal of another machine whose hashed patterns fit one of these names."""
        if not self._hashed_seals:
            return None

        hashes: set[str] = set()
        for name in names:
            hashes |= hashed_patterns.hashes_fitting(name, self.machine)
        return next((s for s in self._hashed_seals if not hashes.isdisjoint(s.hashes)), None)

    def _hashed_seals_named(self, text: str, project: str | None, but: Group | None) -> set[Group]:
        """Find what a text names behind a hashed seal, of which this machine may have no clone."""
        seals = [seal for seal in self._hashed_seals if seal != but]
        if not seals:
            return set()

        hashes = hashed_patterns.hashes_named_in(text, self.machine)
        if project:  # A name that its own project has too means that one.
            hashes.discard(hashed_patterns.hash_of_name(short_name(project)))
        return {seal for seal in seals if not hashes.isdisjoint(seal.hashes)}

    def _seal_over(
        self, project: str, upstream: str | None, checkout: Checkout | None
    ) -> Group | None:
        """A seal takes a project by any of its paths and remotes, before any other group can."""
        if not self.has_seals:
            return None

        names = set(self.registry.addresses_of(project))
        remotes = self.registry.remotes_of(project)
        if upstream:
            names.add(upstream)
        if checkout:
            names.add(checkout.root)
            remotes.append(checkout.remotes)
        for remote in remotes:
            names.update(remote.addresses, remote.spellings)

        for seal in self.seals:
            if claims(seal, names):
                return seal
        if found := self._hashed_seal_over(names) or self._seal_around(project, checkout):
            return found

        # These may belong behind a seal, so they are hidden from both sides until that is known.
        if any(remote.unknown for remote in remotes) and any(seal.remotes for seal in self.seals):
            return Group(project, sealed=True)
        successor = self.groups.successor_of(project)
        if successor and self.groups.of(successor).sealed:
            return Group(project, sealed=True)
        return None

    def _seal_around(self, project: str, checkout: Checkout | None) -> Group | None:
        """Return the seal over a folder that holds something sealed, which its notes may quote."""
        if not is_path(project):
            return None

        common = self.groups.common_group(project, checkout)
        if common in self.seals:
            return common

        holds_project = any(held.group.sealed for held in self.groups.held_by(project, checkout))
        holds_path = any(matches(path, [project]) for seal in self.seals for path in seal.paths)
        if holds_project or holds_path:
            return Group(project, sealed=True, is_one_way=True)
        return None

    def _is_sealed_but(self, project: str, but: Group | None) -> bool:
        group = self.groups.of(project)
        return group.sealed and not group.is_one_way and group != but

    def _seals_named_by(self, memory: Memory) -> set[Group]:
        return self.seals_named(memory.all_text, memory.place.project)

    # Where something belongs when it may have come from behind a seal

    def scope_of_import(self, path: str, project: str, checkout: Checkout) -> Scope:
        """Return the scope of a project's file that a global instruction file imports."""
        return Unplaced((path,)) if self.groups.of(project, checkout).sealed else Everywhere()

    def scope_of_summary(self, label: str, summarised: Iterable[str]) -> Scope:
        """What sums up many projects may say in other words what a sealed one holds."""
        sealed = sorted(name for name in summarised if self.seals_at([name]))
        return Unplaced.among(label, *sealed) if sealed else Everywhere()

    def owners_of_past_work(self, project: str, previous: str | None) -> list[str]:
        """Work in a checkout that used to be a sealed project may have been for that one."""
        if previous and self.groups.of(previous).sealed:
            return [project, previous]
        return [project]

    def may_be_sealed_by_path(self, folder: str) -> bool:
        """Whether a folder still counts for a conversation that recorded which remote it had."""
        _, groups = self.groups.pointed_at([folder])
        return bool(groups) or not os.path.isdir(folder)

    def edit_counts_as_work(self, worked_in: list[str], edited: str) -> bool:
        """Whether a conversation that edited a project's file has worked for that project too.

        Between two owners it has, and then belongs to neither. But no edit hands over one that
        began without an owner, and a scratch file takes none away.
        """
        if not worked_in or self.groups.is_local(self.registry.current_key(worked_in[0])):
            return False
        return not self.groups.is_local(self.registry.current_key(edited))

    # Which store holds what

    def is_joined(self, store: Store | None, project: str | None) -> bool:
        """Whether a team store was joined for a project."""
        if store is None:
            return False
        if project is None:
            return store.matches == EVERY_PROJECT
        return self.groups.fits(project, store.matches)

    def team_store(self, project: str | None) -> Store | None:
        """Of the team stores that were joined for a project, return the most narrowly joined."""
        joined = [s for s in self.stores.values() if s.team and self.is_joined(s, project)]
        return max(joined, key=lambda store: max(map(len, store.matches)), default=None)

    def serves(self, store_name: str, group: Group) -> bool:
        """A group has the personal store that it names, or else those that no group names."""
        if group.store:
            return store_name == group.store
        return store_name == DEFAULT or not self.groups_naming(store_name)

    def groups_naming(self, store_name: str) -> list[Group]:
        return [group for group in self.groups.configured if group.store == store_name]

    def suits_every_project(self, memory: Memory) -> bool:
        """Whether a memory for everywhere applies in every group, sealed or with its own store."""
        if memory.place.is_saved and any(group.store for group in self.groups.configured):
            return False
        return not self._seals_named_by(memory)

    def may_quote(self, memory: Memory, store: Store, project: str | None) -> bool:
        """Whether a new memory may quote another, and travel no further than that one does."""
        if store.team and memory.place.store != store.name:
            return False
        return project is not None or not self.group_of(memory.place.project).sealed

    # What may leave this machine

    def portable(self, place: Place) -> Place:
        """Add what another machine needs to know to put a place behind the same walls."""

        def with_projects(names: tuple[str, ...]) -> tuple[str, ...]:
            projects, _ = self.groups.pointed_at(names)
            return tuple(dict.fromkeys([*names, *sorted(projects)]))

        if place.is_unplaced:
            place = replace(place, scope=Unplaced(with_projects(place.candidates)))
        moved_from = (*with_projects(place.moved_from), *self._further_names(place))
        upstream = self.registry.upstream_of(place.project) if place.project else None
        return replace(place, moved_from=tuple(dict.fromkeys(moved_from)), upstream=upstream or "")

    def exported(self, memory: Memory) -> Memory:
        """A text may name a sealed project that the importing machine has never seen."""
        place = self.portable(memory.place)
        seals = self._seals_named_by(memory) - {self.group_of(place.project)}
        patterns = sorted(pattern for seal in seals for pattern in (*seal.remotes, *seal.paths))
        moved_from = tuple(dict.fromkeys([*place.moved_from, *patterns]))
        return replace(memory, place=replace(place, moved_from=moved_from))

    def seals_to_export(self, place: Place) -> list[Group]:
        """Return the seals over an exported place, with patterns that fit on another machine."""
        names = [name for name in (place.project, *place.candidates, *place.moved_from) if name]
        found = []
        for seal in self.seals:
            if behind := [name for name in names if seal in self.seals_at([name])]:
                # A seal may know a project only by its path here, or by a hash.
                remotes = [name for name in behind if is_remote(name) and not claims(seal, [name])]
                paths = seal.paths or [name for name in behind if seal.hashes and is_path(name)]
                shortened = tuple(map(self.machine.abbreviate, paths))
                found.append(Group(seal.name, (*seal.remotes, *remotes), shortened, sealed=True))
        return found

    def has_seal(self, seal: Group) -> bool:
        """Whether all that an imported seal covers is sealed here already."""
        seal = normalised(seal, self.machine)
        return all(self.seals_at([pattern]) for pattern in (*seal.remotes, *seal.paths))

    def _further_names(self, place: Place) -> list[str]:
        """Return what else a seal may know a place by, which its project's key does not tell."""
        project = place.project
        if project is None:
            groups = self.groups_naming(place.store) if place.is_saved else []
            return [name for group in groups for name in (*group.remotes, *group.paths)]

        names = [held.project for held in self.groups.held_by(project)]
        for remotes in self.registry.remotes_of(project):
            names += remotes.addresses
        if self.group_of(project).paths:
            names += self.registry.projects.get(project, {"paths": []})["paths"]
        return [name for name in names if name not in (project, self.registry.upstream_of(project))]

    def imported(self, place: Place) -> Place:
        """Keep a memory that was for one group's store from applying everywhere without it."""
        has_lost_store = place.is_saved and place.store not in self.stores
        if has_lost_store and place.scope == Everywhere() and place.moved_from:
            return replace(place, scope=Unplaced(place.moved_from), moved_from=())
        return place

    def may_copy(self, memory: Memory, store: Store) -> bool:
        """Whether a host's note may travel to the user's other machines in a personal store."""
        place = memory.place
        group = self.group_of(place.project)
        if group.sealed or self.seals_at(place.candidates + place.moved_from):
            return False
        if self.seals_named(f"{memory.base_name}\n{memory.all_text}", place.project):
            return False
        if group.store:
            return group.store == store.name
        return not self.groups_naming(store.name)

    def may_send_for_card(self, memory: Memory, used_in: Collection[str], is_its_own: bool) -> bool:
        """Whether a note suits the tool and account that write cards.

        They must have written it, or been used in its project.
        """
        place = memory.place
        if is_its_own or place.project in used_in:
            return True
        # What is saved for all projects reaches the tool anyway.
        is_general = place.origin.kind == "personal" and not self.groups_naming(place.store)
        return bool(used_in) and is_general and place.scope == Everywhere()

    def is_consented(self, memory: Memory, seals: Collection[str], covers_unsealed: bool) -> bool:
        """Whether a consent to cards covers a memory. Each seal over it needs one, by its name."""
        place = memory.place
        groups = {self.group_of(place.project), *self._seals_named_by(memory)}
        groups |= self.seals_at(place.candidates + place.moved_from)
        if place.is_saved and place.project is None:
            groups.update(self.groups_naming(place.store))
        needed = {group.name for group in groups if group.sealed}
        return needed.issubset(seals) if needed else covers_unsealed

    def seals_over_file(self, text: str, project: str | None) -> set[Group]:
        """Return the seals that a store's file belongs behind, or that it names."""
        group = self.group_of(project)
        named = self.seals_named(text, project)
        return named | {group} if group.sealed else named

    def refuge(self, store: Store, text: str, project: str | None) -> Store | None:
        """Return the store that a file must move to before `store` syncs, if it must move."""
        if all(seal.store == store.name for seal in self.seals_over_file(text, project)):
            return None

        named = self.stores.get(self.group_of(project).store or "")
        if named and not named.team and named != store and os.path.isdir(named.path):
            return named
        return self.stores[LOCAL]

    def seals_to_publish(
        self,
        store: Store,
        held: Iterable[str],
        configured: Iterable[Group],
        published: Iterable[Group],
    ) -> list[Group]:
        """Return this machine's seals as a store may hold them, saying no more than is needed.

        `held` are the projects of the store's memories, and `published` what it was told so far.
        """
        names = {group.name for group in configured if group.sealed}
        # Another machine takes its copies back when it learns of a seal, and must not resend them.
        earlier = {group.name: group.remotes for group in published}

        found = []
        for seal in self.seals:
            if seal.name in names and not seal.hashes:
                names.remove(seal.name)  # Another machine's seal may have the same name.
                keys = sorted(key for key in held if self.groups.of(key) == seal)
                found.append(self._published(seal, store, keys, earlier.get(seal.name, ())))
        return found

    def _published(
        self, seal: Group, store: Store, held: list[str], earlier: tuple[str, ...]
    ) -> Group:
        """Hash a seal's patterns and its name, unless the store shows whose they are anyway."""
        paths = [key for key in held if is_path(key)]
        remotes = {key for key in held if not is_path(key)}.union(earlier)
        remotes.update(p for p in seal.remotes if any(matches(key, [p]) for key in held))
        if seal.store == store.name:
            remotes.update(seal.remotes)
            paths += map(self.machine.abbreviate, seal.paths)
        name = seal.name if remotes or paths else hashed_name(seal.name)

        # A pattern with a wildcard cannot be matched by its hash.
        remotes.update(filter(has_wildcard, seal.remotes))
        paths += map(self.machine.abbreviate, filter(has_wildcard, seal.paths))

        # Another machine may keep a clone under another path.
        members = [key for key in self.registry.projects if self.groups.of(key) == seal]
        patterns = [key for key in members if not claims(seal, [key]) and not is_path(key)]
        patterns += [p for p in (*seal.remotes, *seal.paths) if not has_wildcard(p)]
        hashes = {each for p in patterns for each in hashed_patterns.hashes_of(p, self.machine)}
        for spelling, keys in self.mentions().spellings(members).items():
            if "/" not in spelling and seal in map(self.groups.of, keys):
                hashes.add(hashed_patterns.hash_of_name(spelling))
        return seal._replace(
            name=name,
            remotes=tuple(sorted(remotes)),
            paths=tuple(dict.fromkeys(paths)),
            hashes=tuple(sorted(hashes)),
        )


class View:
    def __init__(
        self, walls: Walls, project: str | None, checkout: Checkout | None, access: Access
    ) -> None:
        self._walls = walls
        self._registry = walls.registry
        self._access = access
        self._own_project = project
        self._project = project or access.adopted
        self._decided: dict[Place, bool] = {}
        self._seals_by_folder: dict[str, set[Group]] = {}
        self.group = walls.groups.of(self._project, checkout) if self._project else _NO_GROUP
        self._is_inside_seal = self.group.sealed and not self.group.is_one_way

    # Which side the caller is on

    @property
    def precedence(self) -> tuple[bool, bool]:
        """Of a workspace's folders, a sealed one decides the side, or else the first project."""
        return self._is_inside_seal, bool(self._own_project)

    @property
    def own_seal(self) -> str | None:
        """The name of the caller's group, if that is sealed."""
        return self.group.name if self.group.sealed else None

    def require_known_side(self, *, is_folder_known: bool) -> None:
        if self._walls.has_seals and not is_folder_known:
            raise CrossmemError(
                "The host did not say which folders are open, and one may be sealed. Try again."
            )

    # Memories

    def sees(self, place: Place) -> bool:
        """Whether a search or a request by id may show the memories of a place."""
        if (decision := self._decided.get(place)) is None:
            is_in_reach = self._access.reach != "near" or self._is_near(place)
            decision = self._decided[place] = is_in_reach and self.is_unsealed(place)
        return decision

    def shows(self, memory: Memory) -> bool:
        """Wherever a text is kept, it is sealed if it names a sealed project."""
        return not self._walls.has_seals or self.shows_text(memory.all_text, memory.place.project)

    def shows_text(self, text: str, project: str | None) -> bool:
        if self._access.reach == "all":
            return True
        return not self._walls.seals_named(text, project, but=self.group)

    def applies(self, place: Place, project: str | None) -> bool:
        """Whether a memory holds in `project`, so that a recall with a query may give it."""
        walls = self._walls
        if place.is_unplaced or not self.sees(place):
            return False
        if place.is_team and not walls.is_joined(walls.stores.get(place.store), project):
            return False

        if place.project is None:
            is_personal = place.origin.kind == "personal"
            return not is_personal or walls.serves(place.store, walls.group_of(project))
        if place.project == project:
            return True
        return not place.is_doc and walls.group_of(place.project) == walls.group_of(project)

    def may_arrive_unasked(self, place: Place, project: str | None) -> bool:
        """Of another project's memories, only its lessons and those for the group may."""
        # Another machine's global instructions may allow what only that machine can afford.
        if place.is_copy and place.project is None and not place.is_moved:
            return False
        may_cross = place.project in (None, project) or place.is_for_group or place.is_lesson
        return may_cross and self.applies(place, project)

    def is_unsealed(self, place: Place) -> bool:
        """Whether it is on this side of every seal, and so in reach with the user's approval."""
        walls = self._walls
        if self._access.reach == "all" or not walls.groups.configured:
            return True
        if not walls.seals_at(place.moved_from) <= {self.group, *self._groups_held_by(place)}:
            return False
        if place.project is not None:
            return self.is_unsealed_project(place.project)

        if place.is_unplaced:
            if self._is_inside_seal or walls.seals_at(place.candidates):
                return False
            if not place.is_team:
                return True
        if not place.is_saved:
            return True
        return place.store in walls.stores and self.sees_store(walls.stores[place.store])

    def _groups_held_by(self, place: Place) -> list[Group]:
        """An imported note of the caller's folder names what the folder holds, as its wall."""
        if not self.group.is_one_way or place.project != self.group.name:
            return []
        return [held.group for held in self._walls.groups.held_by(self.group.name)]

    def _is_near(self, place: Place) -> bool:
        walls = self._walls
        if place.project is not None:
            return self._is_near_project(place.project)
        if place.is_team and not walls.is_joined(walls.stores.get(place.store), self._project):
            return False
        if place.origin.kind == "personal" and not walls.serves(place.store, self.group):
            return False

        return not place.is_unplaced or self._is_near_unplaced(place)

    def _is_near_unplaced(self, place: Place) -> bool:
        """It must point to some projects, or be from a source that the user has configured."""
        groups = self._walls.groups
        projects, pointed = groups.pointed_at(place.candidates)
        pointed.update(map(self._walls.group_of, projects))
        if not all(map(self._is_near_group, pointed)):
            return False

        if place.origin.kind == "source" and place.source not in HOST_SOURCES:
            return True
        return bool(pointed) and not any(map(groups.is_unknown_folder, place.candidates))

    # Projects and groups

    def sees_project(self, project: str | None, checkout: Checkout | None = None) -> bool:
        """None stands for what was done in no project."""
        if project is None:
            return self.sees_group(_NO_GROUP)
        is_in_reach = self._access.reach != "near" or self._is_near_project(project, checkout)
        return is_in_reach and self.is_unsealed_project(project, checkout)

    def require_unsealed_project(self, project: str, checkout: Checkout | None) -> None:
        if not self.is_unsealed_project(project, checkout):
            raise CrossmemError("That is on the other side of a seal. Work from there.")

    def is_unsealed_project(self, project: str, checkout: Checkout | None = None) -> bool:
        return not self._walls.has_seals or self.sees_group(self._walls.group_of(project, checkout))

    def sees_group(self, group: Group) -> bool:
        if self._access.reach == "all" or group == self.group:
            return True
        return not group.sealed and not self._is_inside_seal

    def idle_seals(self) -> list[Group]:
        """Return the seals that match no project. They hide nothing, so they may be named."""
        if self._is_inside_seal:
            return []
        in_use = set(map(self._walls.groups.of, self._registry.projects))
        return [seal for seal in self._walls.seals if seal not in in_use]

    def sees_folder_of(self, scope: Scope) -> bool:
        """Whether the caller may know of a host's folder whose notes have this scope."""
        return self.sees(Place(scope, Origin("copy", "")))

    def hides_path_in(self, text: str) -> bool:
        """Whether a warning or an error names a folder out of reach, or something in one."""
        walls = self._walls
        if not walls.has_seals and self._access.reach != "near":
            return False

        folders = [(store.path, self.sees_store(store)) for store in walls.stores.values()]
        for path, sighting in self._registry.checkouts.items():
            folders.append((path, self.sees_project(sighting["project"])))
        for path, placement in self._registry.placements.items():
            folders.append((path, self.sees_folder_of(scope_of(placement))))
        for seal in walls.seals:
            folders += [(path, self.sees_group(seal)) for path in seal.paths]

        hidden = {path for path, is_seen in folders if not is_seen}
        longest_first = sorted({path for path, _ in folders}, key=len, reverse=True)
        text = text.replace(f"~{os.sep}", walls.machine.home + os.sep)
        return not hidden.isdisjoint(take_paths(text, longest_first))

    def _is_near_project(self, project: str, checkout: Checkout | None = None) -> bool:
        return self._is_near_group(self._walls.group_of(project, checkout))

    def _is_near_group(self, group: Group) -> bool:
        return group == self.group or group.open

    # Stores, and writing to them

    def stores(self) -> list[Store]:
        found = []
        for store in self._walls.stores.values():
            is_in_use = store.name != LOCAL or os.path.isdir(store.path)
            if is_in_use and (not self._walls.has_seals or self.sees_store(store)):
                found.append(store)
        return found

    def sees_store(self, store: Store) -> bool:
        if self._access.reach == "all":
            return True
        return self._sees_team_store(store) if store.team else self._sees_personal_store(store)

    def personal_store(self, project: str | None) -> Store:
        """Return where saves for `project` go; for no project, where those made here go."""
        group = self._walls.group_of(project or self._own_project)
        default = LOCAL if project and group.sealed else DEFAULT
        store = self._walls.stores.get(group.store or default)
        if store is None or store.team:
            raise CrossmemError(
                f"The group {group.name} saves to `{group.store}`, which is not a personal store."
                f" Run `crossmem store add {group.store} DIR`."
            )
        return store

    def may_write(self, project: str | None) -> bool:
        """From inside a seal, an agent writes only to the group. None stands for everywhere."""
        if self._access.is_person or not self._is_inside_seal:
            return True
        return self._walls.group_of(project) == self.group

    def require_writable(self, project: str | None) -> None:
        if not self.may_write(project):
            raise CrossmemError(
                "This project is sealed, so only its own group's memories can be written."
            )

    def may_import(self, place: Place, store: Store) -> bool:
        """For a memory of no project, only its store says which side of a seal it is on."""
        return self.sees_project(place.project) if place.project else self.sees_store(store)

    def require_servable(self, folder: str, stores: Iterable[Store], *, is_whole: bool) -> None:
        """The file tools show whole files, so they cannot leave a sealed memory out.

        `stores` are those that the folder overlaps. `is_whole` says that all they hold is visible.
        """
        if self._is_inside_seal and not any(store.name == self.group.store for store in stores):
            raise CrossmemError("Inside a seal, only the store that its group names is served.")
        if not is_whole:
            raise CrossmemError(f"{folder} holds memories on the other side of a seal.")

    def _sees_personal_store(self, store: Store) -> bool:
        if self._walls.serves(store.name, self.group):
            return True
        users = self._walls.groups_naming(store.name)
        is_sealed = bool(users) and all(group.sealed for group in users)
        return not (is_sealed or self._is_inside_seal or self.group.store)

    def _sees_team_store(self, store: Store) -> bool:
        walls = self._walls
        if walls.is_joined(store, self._project):
            return True
        if self._is_inside_seal:
            return False
        served = [key for key in self._registry.projects if walls.is_joined(store, key)]
        return not any(walls.groups.of(name).sealed for name in [*store.matches, *served])

    # Past conversations

    def sees_conversation(self, projects: tuple[str, ...], touched: tuple[str, ...]) -> bool:
        """Whether the caller may see a conversation that worked in `projects`.

        If it worked for two owners, it belongs to neither, and is sealed if either is.
        `touched` are the other places that its tools were pointed at.
        """
        if self._access.reach == "all":
            return True

        groups = set(map(self._walls.group_of, self._owned(projects)))
        for folder in (*projects, *touched):
            if folder not in self._seals_by_folder:
                seals = self._walls.seals_at([folder])
                self._seals_by_folder[folder] = {seal for seal in seals if not seal.is_one_way}
            groups |= self._seals_by_folder[folder]

        if self._project is not None and groups == {self.group}:
            return True
        is_sealed = self._is_inside_seal or any(group.sealed for group in groups)
        return self._access.is_person and not is_sealed

    def owner_of(self, projects: tuple[str, ...]) -> str | None:
        """Return the project that a conversation belongs to, if it belongs to one."""
        owned = self._owned(projects)
        groups = set(map(self._walls.group_of, owned))
        return owned[0] if len(groups) == 1 else None

    def _owned(self, projects: tuple[str, ...]) -> list[str]:
        """Return the project that a conversation began in, and the others that it has a share in.

        A scratch folder has none, and neither has what lies inside the folder where it began.
        """
        groups = self._walls.groups
        keys = [self._registry.key_of_past_work(project) for project in projects]
        if len(keys) < 2:
            return keys

        first, *others = keys
        inside = {held.project for held in groups.held_by(first)}
        known = [k for k in others if k in self._registry.projects or not groups.is_local(k)]
        return [first, *(key for key in known if key not in inside)]
