"""The projects that a past conversation worked in, from the folders that it names."""

import os
from collections.abc import Iterable

from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record, Transcript
from crossmem.projects import repository
from crossmem.projects.addresses import normalise_remote
from crossmem.projects.repository import Checkout
from crossmem.resources import Resources
from crossmem.system import files

_KINDS = ("place", "edit", "path")


class Workplaces:
    def __init__(self, resources: Resources) -> None:
        self._resources, self._registry = resources, resources.registry
        self._found: dict[str, tuple[str | None, Checkout | None]] = {}
        self._roots: dict[str, str] = {}

    def add(
        self, transcript: Transcript, records: Iterable[Record], modified_ns: int
    ) -> Transcript:
        """`modified_ns` is its file's time. A host's own folder, with its plans, does not count."""
        machine = self._resources.machine._replace(cwd=transcript.folder)
        profiles = HOSTS[transcript.host].homes(machine)
        projects, touched = list(transcript.projects), list(transcript.touched)
        for kind, text in dict.fromkeys((r.kind, r.text) for r in records if r.kind in _KINDS):
            path = text if kind == "place" else machine.expand(text)
            is_hosts = any(files.is_inside(path, profile) for profile in profiles)
            if "\0" in path or (is_hosts and path != transcript.folder):
                continue
            if kind == "path":
                touched.append(self._root_of(path))
            else:
                folder = os.path.dirname(path) if kind == "edit" else path
                projects += self._at(folder, transcript, modified_ns)
        return transcript._replace(
            projects=tuple(dict.fromkeys(projects)), touched=tuple(sorted(set(touched) - {""}))
        )

    def _root_of(self, path: str) -> str:
        """The checkout or the folder that holds it, if there is one."""
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in self._roots:
            found = os.path.isabs(folder) and repository.find(folder, self._resources.machine.home)
            self._roots[folder] = found.root if found else ""
        return self._roots[folder]

    def _at(self, folder: str, transcript: Transcript, modified_ns: int) -> list[str]:
        if folder not in self._found:
            self._found[folder] = self._look(folder)
        project, checkout = self._found[folder]
        if project is None:
            # A worktree may be gone, and some hosts record its remote.
            is_own = transcript.folder and files.is_inside(folder, transcript.folder)
            remote = normalise_remote(transcript.remote) if is_own and transcript.remote else None
            return [self._registry.introduce(remote) if remote else folder]
        if checkout is None:
            return [project] if project else []
        if checkout.born_ns > modified_ns and (earlier := self._earlier_at(checkout.root, project)):
            return earlier
        previous = self._registry.checkouts[checkout.root].get("previous")
        is_in_doubt = previous and self._resources.groups.of(previous).sealed
        return [project, previous] if previous and is_in_doubt else [project]

    def _look(self, folder: str) -> tuple[str | None, Checkout | None]:
        """The project is empty for a folder that can be none, and None for one that is gone."""
        tracker = self._resources.tracker
        if not os.path.isabs(folder):
            return None, None
        if not os.path.isdir(folder) and (former := tracker.last_seen_at(folder)):
            return former, None
        checkout = repository.find(folder, self._resources.machine.home)
        if checkout and checkout.is_git and (checkout := tracker.find(checkout.root)):
            return tracker.observe(checkout), checkout
        return checkout.root if checkout else "" if os.path.isdir(folder) else None, None

    def _earlier_at(self, path: str, project: str) -> list[str]:
        known = self._registry.projects.items()
        return [key for key, own in known if key != project and path in own["paths"]]
