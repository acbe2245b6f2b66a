"""Which project a checkout is, through moves, new remotes and reused paths."""

import os
from functools import cache

from crossmem.projects import repository
from crossmem.projects.addresses import canonical, is_path, is_remote, owner_of
from crossmem.projects.registry import Registry, Sighting, remotes_in
from crossmem.projects.repository import Checkout, Remotes
from crossmem.system.machine import Machine

_SAVED_TOGETHER = 50  # checkouts, so that a hook that runs out of time keeps its progress


class Tracker:
    def __init__(self, registry: Registry, machine: Machine) -> None:
        self._registry = registry
        self._machine = machine

    def find(self, folder: str) -> Checkout | None:
        """The checkout around `folder`, with its remotes. git is asked only after a change."""
        checkout = repository.find(folder, self._machine.home)
        if checkout is None or not checkout.is_git:
            return checkout
        sighting = self._registry.checkouts.get(checkout.root)
        known = remotes_in(sighting) if sighting else Remotes()
        if known.stamp == repository.stamp(known.inputs, self._machine.home):
            return checkout._replace(remotes=known)
        from crossmem.projects import remotes

        if checkout.root == checkout.git_folder:  # Claude Code files a submodule's notes here
            worktree = remotes.worktree_of(checkout.root, self._machine)
            if worktree and os.path.exists(os.path.join(worktree, ".git")):
                return self.find(worktree)
        answer = remotes.ask(checkout, self._machine)
        return checkout._replace(remotes=answer or known._replace(unknown=not known.origin))

    def key_of(self, checkout: Checkout) -> str:
        """The key that a checkout's memories have so far. Unlike `observe`, it records nothing."""
        earlier = self._predecessor(checkout)
        return earlier["project"] if earlier else self._new_key(checkout)

    def project_at(self, folder: str, *, visit: bool = False) -> str | None:
        """The project that is at `folder`, or that was there if the folder is gone."""
        checkout = self.find(folder)
        return self.observe(checkout, visit=visit) if checkout else self.last_seen_at(folder)

    def last_seen_at(self, folder: str) -> str | None:
        while folder != os.path.dirname(folder):
            sighting = self._registry.checkouts.get(folder)
            if sighting and not os.path.exists(folder):
                return sighting["project"]
            folder = os.path.dirname(folder)
        return None

    def follow_remotes(self) -> None:
        """Look again at each checkout whose remotes may have changed since it was last seen."""
        stamp_of, changed = cache(repository.file_stamp), []
        for path, sighting in self._registry.checkouts.items():
            known = sighting.get("remotes", {})
            inputs = known.get("inputs") or [os.path.join(path, ".git")]
            stamp = repository.stamp(inputs, self._machine.home, stamp_of)
            if stamp != known.get("stamp") and stamp_of(inputs[0]):
                changed.append(path)
        for start in range(0, len(changed), _SAVED_TOGETHER):
            found = filter(None, map(self.find, changed[start : start + _SAVED_TOGETHER]))
            if news := [checkout for checkout in found if not self._is_recorded(checkout, False)]:
                with self._registry.editing():
                    for checkout in news:
                        self.observe(checkout)
                    for key in [key for key in self._registry.projects if canonical(key) != key]:
                        self._registry.rename(key, canonical(key))

    def observe(self, checkout: Checkout, *, visit: bool = False) -> str:
        """The key of a checkout's project, noting a move, a new remote or a reused path."""
        if self._is_recorded(checkout, visit):
            return self._registry.checkouts[checkout.root]["project"]
        with self._registry.editing():
            earlier = self._earlier_sighting(checkout)
            here = self._registry.checkouts.get(checkout.root)
            is_repointed = earlier and not self._predecessor(checkout)
            key = self._settle(checkout)
            sighting = _sighting(checkout, key, visit or bool(here and here["visited"]))
            previous = earlier and (earlier["project"] if is_repointed else earlier.get("previous"))
            if previous:
                sighting["previous"] = previous
            self._add(checkout, sighting)
            return key

    def _add(self, checkout: Checkout, sighting: Sighting) -> None:
        """Record a checkout, and take over what was saved under another name for its project."""
        registry, key, root = self._registry, sighting["project"], checkout.root
        registry.checkouts[root] = sighting
        is_first = not registry.has_checkout(key)
        project = registry.projects.setdefault(key, {"paths": [], "former": []})
        if root not in project["paths"]:
            project["paths"].append(root)
        for name in registry.stand_ins(key) & registry.projects.keys() if is_first else ():
            registry.adopt(name)
        if root in registry.projects and not registry.has_checkout(root):
            registry.rename(root, key)
        for spelling in checkout.remotes.spellings:  # stores and patterns may use an alias
            if spelling != key and not registry.is_former(spelling):
                registry.rename(spelling, key)

    def _is_recorded(self, checkout: Checkout, visit: bool) -> bool:
        known = self._registry.checkouts.get(checkout.root)
        now = known and _sighting(checkout, known["project"], known["visited"] or visit)
        return bool(known and now and known == known | now)

    def _predecessor(self, checkout: Checkout) -> Sighting | None:
        """Its last sighting, unless the repository has since been pointed at another project."""
        earlier, now = self._earlier_sighting(checkout), checkout.remotes
        if earlier is None or earlier["remote"] == now.origin:
            return earlier
        old = earlier["project"]
        if (
            now.origin
            and is_remote(old)
            and canonical(earlier["remote"] or old) not in now.spellings
        ):
            forges = self._registry.forges().union(now.forges)
            owner = owner_of(self._registry.upstream_of(old) or old, forges)
            if owner is None or owner != owner_of(now.upstream or now.origin, forges):
                return None
        return None if self._has_diverged(earlier) else earlier

    def _new_key(self, checkout: Checkout) -> str:
        origin = checkout.remotes.origin
        return self._registry.current_key(origin) if origin else self._unused_key(checkout.main)

    def _earlier_sighting(self, checkout: Checkout) -> Sighting | None:
        """The same repository as last seen: here, before a move, or as another worktree."""
        here = self._registry.checkouts.get(checkout.root)
        if here and not here["marks"]:
            return here
        marks = set(checkout.marks)
        for path, sighting in [
            *([(checkout.root, here)] if here else []),
            *self._registry.checkouts.items(),
        ]:
            if not marks.isdisjoint(sighting["marks"]):
                return sighting
            is_copy = checkout.history and checkout.history == sighting["history"]
            is_local = not checkout.remotes.origin and not sighting["remote"]
            if is_copy and is_local and (path == checkout.root or not os.path.exists(path)):
                return sighting
        return None

    def _settle(self, checkout: Checkout) -> str:
        remote, earlier = checkout.remotes.origin, self._predecessor(checkout)
        if earlier is None:
            if remote and is_remote(remote) and self._registry.is_former(remote):
                # The old address is in use again, so it was a template rather than a rename.
                self._registry.undo_rename(remote)
            return self._new_key(checkout)
        old = earlier["project"]
        stays = earlier["remote"] or earlier["main"] == checkout.main
        if remote == earlier["remote"] and stays:
            return old
        new = self._registry.current_key(remote) if remote and is_path(remote) else remote
        new = new or (old if stays else self._unused_key(checkout.main))
        if new != old:
            self._registry.rename(old, new)
        return new

    def _has_diverged(self, earlier: Sighting) -> bool:
        """Whether another clone keeps the remote that this one has given up."""
        if not earlier["remote"]:
            return False
        paths = self._registry.projects.get(earlier["project"], {"paths": []})["paths"]
        others = filter(None, map(self.find, paths))
        return any(other.remotes.origin == earlier["remote"] for other in others)

    def _unused_key(self, path: str) -> str:
        """The path, with a number if an earlier project had it as its key."""
        key, number = path, 1
        while self._registry.is_former(key) or self._was_seen_at(key, path):
            number += 1
            key = f"{path}~{number}"
        return key

    def _was_seen_at(self, key: str, path: str) -> bool:
        return key in self._registry.projects and path in self._registry.projects[key]["paths"]


def _sighting(checkout: Checkout, project: str, visited: bool) -> Sighting:
    return {
        "project": project,
        "main": checkout.main,
        "remote": checkout.remotes.origin,
        "marks": list(checkout.marks),
        "history": checkout.history,
        "visited": visited,
        "remotes": {key: value for key, value in checkout.remotes._asdict().items() if value},
    }
