"""The projects that a past conversation worked in, from the folders that it names."""

import os
from collections.abc import Iterable

from crossmem.caller.caller import Caller
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record, Transcript
from crossmem.projects import repository
from crossmem.system import files

_KINDS = ("place", "edit", "path")


class Workplaces:
    def __init__(self, caller: Caller) -> None:
        self._machine = caller.machine
        self._folders = caller.projects.past_folders()
        self._roots: dict[str, str] = {}

    def add(
        self, transcript: Transcript, records: Iterable[Record], modified_ns: int
    ) -> Transcript:
        """Add the places of these records to a transcript. `modified_ns` is its file's time."""
        machine = self._machine._replace(cwd=transcript.folder)
        profiles = HOSTS[transcript.host].homes(machine)
        projects = list(transcript.projects)
        touched = set(transcript.touched)

        named = ((record.kind, record.text) for record in records if record.kind in _KINDS)
        for kind, text in dict.fromkeys(named):
            path = text if kind == "place" else machine.expand(text)
            # A host's own folder, where it keeps its plans, does not count.
            is_in_profile = any(files.is_inside(path, profile) for profile in profiles)
            if "\0" in path or (is_in_profile and path != transcript.folder):
                continue

            if kind == "path":
                touched.add(self._root_of(path))
            else:
                folder = os.path.dirname(path) if kind == "edit" else path
                projects += self._projects_at(folder, transcript, modified_ns)

        return transcript._replace(
            projects=tuple(dict.fromkeys(projects)), touched=tuple(sorted(touched - {""}))
        )

    def _projects_at(self, folder: str, transcript: Transcript, modified_ns: int) -> list[str]:
        # A worktree may be gone, and some hosts record the remote of the folder they began in.
        remote = ""
        if transcript.folder and files.is_inside(folder, transcript.folder):
            remote = transcript.remote
        return self._folders.projects_at(folder, modified_ns, remote)

    def _root_of(self, path: str) -> str:
        """Return the checkout or the folder that holds a path, or "" if there is none."""
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in self._roots:
            found = repository.find(folder, self._machine.home) if os.path.isabs(folder) else None
            self._roots[folder] = found.root if found else ""
        return self._roots[folder]
