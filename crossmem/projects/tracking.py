"""Tracking which project a checkout belongs to, through moves, new remotes and reused paths."""

import os

from crossmem.projects import repository
from crossmem.projects.addresses import canonical, is_path, is_remote, owner_of
from crossmem.projects.registry import Registry, Sighting, as_stored, nested_in, remotes_in
from crossmem.projects.repository import Checkout, Remotes
from crossmem.system.machine import Machine

# Checkouts are saved in batches, so that a hook that runs out of time keeps its progress.
_BATCH_SIZE = 50
# git is asked about so many of a folder's repositories at once, and about the rest next time.
_MOST_QUESTIONS = 50


class Tracker:
    def __init__(self, registry: Registry, machine: Machine) -> None:
        self._registry = registry
        self._machine = machine

    def find(self, folder: str) -> Checkout | None:
        """Return the checkout that contains `folder`, with its remotes.

        git runs only if a file that the remotes were read from has changed.
        """
        checkout = repository.find(folder, self._machine.home)
        if checkout is None:
            return None
        if not checkout.is_git:
            return checkout._replace(nested=tuple(self._nested_in(checkout.root).items()))

        known = self._known_remotes(checkout.root)
        if self._are_current(known):
            return checkout._replace(remotes=known)

        from crossmem.projects import remotes

        # Claude Code files a submodule's notes under its git folder, not under its worktree.
        if checkout.root == checkout.git_folder:
            worktree = remotes.worktree_of(checkout.root, self._machine)
            if worktree and os.path.exists(os.path.join(worktree, ".git")):
                return self.find(worktree)

        return checkout._replace(remotes=self._ask(checkout, known))

    def key_of(self, checkout: Checkout) -> str:
        """Return the key that a checkout's memories have so far, without recording anything."""
        earlier = self._predecessor(checkout)
        if earlier:
            return earlier["project"]
        return self._new_key(checkout)

    def project_at(self, folder: str, *, visit: bool = False) -> str | None:
        """Return the project that is at `folder`, or that was there if the folder is gone."""
        checkout = self.find(folder)
        if checkout:
            return self.observe(checkout, visit=visit)
        return self.last_seen_at(folder)

    def last_seen_at(self, folder: str) -> str | None:
        """Return the project of the nearest checkout at or above `folder` that is gone."""
        while folder != os.path.dirname(folder):
            sighting = self._registry.checkouts.get(folder)
            if sighting and not os.path.exists(folder):
                return sighting["project"]
            folder = os.path.dirname(folder)
        return None

    def follow_remotes(self) -> bool:
        """Look again at each checkout whose remotes may have changed. Return whether any have."""
        generation = self._registry.generation
        paths = self._paths_with_changed_config()
        for start in range(0, len(paths), _BATCH_SIZE):
            self._observe_batch(paths[start : start + _BATCH_SIZE])
        return self._registry.generation != generation

    def observe(self, checkout: Checkout, *, visit: bool = False) -> str:
        """Return the key of a checkout's project. Record any move, new remote or reused path."""
        if self._is_recorded(checkout, visit=visit):
            return self._registry.checkouts[checkout.root]["project"]

        with self._registry.editing():
            earlier = self._earlier_sighting(checkout)
            here = self._registry.checkouts.get(checkout.root)
            was_visited = here is not None and here["visited"]
            is_repointed = earlier is not None and self._predecessor(checkout) is None

            key = self._settle_key(checkout)
            sighting = _sighting(checkout, key, visit or was_visited)
            if earlier:
                previous = earlier["project"] if is_repointed else earlier.get("previous")
                if previous:
                    sighting["previous"] = previous

            self._record(checkout, sighting)
            return key

    def _known_remotes(self, root: str) -> Remotes:
        sighting = self._registry.checkouts.get(root)
        return remotes_in(sighting) if sighting else Remotes()

    def _are_current(self, known: Remotes) -> bool:
        return known.stamp == repository.stamp(known.inputs, self._machine.home)

    def _ask(self, checkout: Checkout, known: Remotes) -> Remotes:
        from crossmem.projects import remotes

        return remotes.ask(checkout, self._machine) or known._replace(unknown=not known.origin)

    def _nested_in(self, folder: str) -> dict[str, Remotes]:
        """Return the repositories that a plain folder holds. One that has gone still counts."""
        sighting = self._registry.checkouts.get(folder)
        nested = nested_in(sighting) if sighting else {}

        questions = 0
        for checkout in repository.nested_in(folder):
            root = checkout.root
            known = self._known_remotes(root)
            if not self._are_current(known):
                known = nested.get(root, known)

            if not checkout.is_git or self._are_current(known):
                nested[root] = known
            elif questions < _MOST_QUESTIONS:
                nested[root] = self._ask(checkout, known)
                questions += 1
            else:
                nested[root] = known._replace(unknown=not known.origin)
        return nested

    def _paths_with_changed_config(self) -> list[str]:
        """Return the checkouts that still exist, and whose git or ssh config has changed."""
        stamp = repository.stamper(self._machine.home)
        changed = []
        for path, sighting in self._registry.checkouts.items():
            known = sighting.get("remotes", {})
            inputs = known.get("inputs") or [os.path.join(path, ".git")]
            if stamp(inputs) != known.get("stamp") and os.path.exists(inputs[0]):
                changed.append(path)
        return changed

    def _observe_batch(self, paths: list[str]) -> None:
        """Record the checkouts at these paths with one write of the registry."""
        unrecorded = []
        for path in paths:
            checkout = self.find(path)
            if checkout and not self._is_recorded(checkout, visit=False):
                unrecorded.append(checkout)
        if not unrecorded:
            return

        with self._registry.editing():
            for checkout in unrecorded:
                self.observe(checkout)

            outdated_keys = [key for key in self._registry.projects if canonical(key) != key]
            for key in outdated_keys:
                self._registry.rename(key, canonical(key))

    def _record(self, checkout: Checkout, sighting: Sighting) -> None:
        """Record a checkout, and take over what was saved under another name for its project."""
        registry = self._registry
        key = sighting["project"]
        root = checkout.root

        registry.checkouts[root] = sighting
        is_first_checkout = not registry.has_checkout(key)
        project = registry.projects.setdefault(key, {"paths": [], "former": []})
        if root not in project["paths"]:
            project["paths"].append(root)

        if is_first_checkout:
            for name in registry.stand_ins(key) & registry.projects.keys():
                registry.adopt(name)
        if root in registry.projects and not registry.has_checkout(root):
            registry.rename(root, key)
        # Stores and patterns may spell the remote with an alias.
        for spelling in checkout.remotes.spellings:
            if spelling != key and not registry.is_former(spelling):
                registry.rename(spelling, key)

    def _is_recorded(self, checkout: Checkout, *, visit: bool) -> bool:
        """Return whether the registry already has all that observing the checkout would record."""
        known = self._registry.checkouts.get(checkout.root)
        if not known:
            return False

        current = _sighting(checkout, known["project"], known["visited"] or visit)
        updated = known | current
        return updated == known

    def _predecessor(self, checkout: Checkout) -> Sighting | None:
        """Return the repository's last sighting, unless it now points at another project."""
        earlier = self._earlier_sighting(checkout)
        if earlier is None or earlier["remote"] == checkout.remotes.origin:
            return earlier
        if self._may_have_changed_owner(earlier, checkout.remotes) or self._has_diverged(earlier):
            return None
        return earlier

    def _may_have_changed_owner(self, earlier: Sighting, remotes: Remotes) -> bool:
        """Return whether the origin is a new address that is not known to have the same owner."""
        old_key = earlier["project"]
        if not remotes.origin or not is_remote(old_key):
            return False
        if canonical(earlier["remote"] or old_key) in remotes.spellings:
            return False

        forges = self._registry.forges().union(remotes.forges)
        old_owner = owner_of(self._registry.upstream_of(old_key) or old_key, forges)
        new_owner = owner_of(remotes.upstream or remotes.origin, forges)
        return old_owner is None or old_owner != new_owner

    def _has_diverged(self, earlier: Sighting) -> bool:
        """Return whether another clone still has the remote that this one has given up."""
        project = self._registry.projects.get(earlier["project"])
        if not earlier["remote"] or project is None:
            return False

        for path in project["paths"]:
            other = self.find(path)
            if other and other.remotes.origin == earlier["remote"]:
                return True
        return False

    def _earlier_sighting(self, checkout: Checkout) -> Sighting | None:
        """Return this repository's last sighting: here, before a move, or as another worktree."""
        here = self._registry.checkouts.get(checkout.root)
        if here and not here["marks"]:
            return here

        candidates = list(self._registry.checkouts.items())
        if here:
            candidates.insert(0, (checkout.root, here))

        marks = set(checkout.marks)
        for path, sighting in candidates:
            if not marks.isdisjoint(sighting["marks"]):
                return sighting
            if _is_replacing_copy(checkout, sighting, path):
                return sighting
        return None

    def _settle_key(self, checkout: Checkout) -> str:
        """Return the key that the checkout has from now on. Rename its project if that differs."""
        remote = checkout.remotes.origin
        earlier = self._predecessor(checkout)
        if earlier is None:
            if remote and is_remote(remote) and self._registry.is_former(remote):
                # The old address is in use again, so it was a template rather than a rename.
                self._registry.undo_rename(remote)
            return self._new_key(checkout)

        old_key = earlier["project"]
        new_key = self._next_key(checkout, earlier)
        if new_key != old_key:
            self._registry.rename(old_key, new_key)
        return new_key

    def _next_key(self, checkout: Checkout, earlier: Sighting) -> str:
        """Return the key for a repository that has been seen before."""
        remote = checkout.remotes.origin
        if remote and remote != earlier["remote"]:
            return self._registry.current_key(remote) if is_path(remote) else remote

        # A project that never had a remote is known by its path, so a move changes its key.
        if not earlier["remote"] and earlier["main"] != checkout.main:
            return self._unused_key(checkout.main)
        return earlier["project"]

    def _new_key(self, checkout: Checkout) -> str:
        """Return the key for a repository that has no predecessor."""
        origin = checkout.remotes.origin
        if origin:
            return self._registry.current_key(origin)
        return self._unused_key(checkout.main)

    def _unused_key(self, path: str) -> str:
        """Return the path as a key, with a number added if an earlier project had that key."""
        key = path
        number = 1
        while self._registry.is_former(key) or self._was_seen_at(key, path):
            number += 1
            key = f"{path}~{number}"
        return key

    def _was_seen_at(self, key: str, path: str) -> bool:
        return key in self._registry.projects and path in self._registry.projects[key]["paths"]


def _is_replacing_copy(checkout: Checkout, sighting: Sighting, path: str) -> bool:
    """Return whether a checkout is a copy that replaces the local repository seen at `path`."""
    if not checkout.history or checkout.history != sighting["history"]:
        return False
    if checkout.remotes.origin or sighting["remote"]:
        return False
    return path == checkout.root or not os.path.exists(path)


def _sighting(checkout: Checkout, project: str, visited: bool) -> Sighting:
    sighting: Sighting = {
        "project": project,
        "main": checkout.main,
        "remote": checkout.remotes.origin,
        "marks": list(checkout.marks),
        "history": checkout.history,
        "visited": visited,
        "remotes": as_stored(checkout.remotes),
    }
    if checkout.nested:
        sighting["nested"] = {root: as_stored(remotes) for root, remotes in checkout.nested}
    return sighting
