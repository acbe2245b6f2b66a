"""The projects that a past conversation worked in, and the other places that it touched."""

import os
from collections.abc import Iterable
from itertools import islice

from crossmem.caller.caller import Caller
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record, Transcript
from crossmem.hosts.transcripts import READERS
from crossmem.projects.addresses import normalise_remote
from crossmem.system import files

_MOST_SHELL_FOLDERS = 2
_FEW_COMMANDS = 5
_MOST_WILDCARDS = 2
_MOST_MATCHES = 100


class Workplaces:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._folders = caller.projects.past_folders()

    def add(
        self, transcript: Transcript, records: Iterable[Record], modified_ns: int
    ) -> Transcript:
        """Add the places of these records to a transcript. `modified_ns` is its file's time."""
        trail = _Trail(self._caller, transcript)
        for record in records:
            trail.follow(record)

        def projects_at(folder: str) -> list[str]:
            return self._folders.projects_at(
                folder, modified_ns, transcript.folder, transcript.remote
            )

        projects = list(transcript.projects)
        touched = {*transcript.touched, *trail.remotes}
        for folder in trail.worked_in:
            is_brief = trail.is_brief_visit(folder)
            if self._folders.is_nested(folder, transcript.folder, only_submodules=not is_brief):
                touched.update(projects_at(folder), self._folders.names_at(folder))
            else:
                projects += projects_at(folder)

        if transcript.remote and self._caller.walls.may_be_sealed_by_path(transcript.folder):
            touched.add(transcript.folder)
        for folder in trail.edited_in:
            is_its_own = self._folders.is_nested(folder, transcript.folder, only_submodules=True)
            for project in projects_at(folder):
                if not is_its_own and self._caller.walls.edit_counts_as_work(projects, project):
                    projects.append(project)
                else:
                    touched.add(project)
        for path in trail.paths:
            touched.update(self._folders.names_at(path))

        return transcript._replace(
            projects=tuple(dict.fromkeys(projects)), touched=tuple(sorted(touched))
        )


class _Trail:
    """Follows a conversation from folder to folder, so that its relative paths can be completed."""

    def __init__(self, caller: Caller, transcript: Transcript) -> None:
        self._machine = caller.machine
        self._folders = caller.projects.past_folders()
        self._alias_of = READERS[transcript.host].alias_of
        self._start = transcript.folder
        self._profiles = HOSTS[transcript.host].homes(caller.machine)
        self._working_folder = transcript.folder
        # Where a `cd` has led. Some hosts' shells stay there, and some do not.
        self._shell_folders: list[str] = []

        # The first two keep their order.
        self.worked_in: dict[str, int] = {}  # With the number of commands run there.
        self.edited_in: dict[str, None] = {}
        self.paths: set[str] = set()
        self.remotes: set[str] = set()

    def follow(self, record: Record) -> None:
        if record.kind == "place":
            self._working_folder = record.text
            if self._counts(record.text):
                self.worked_in.setdefault(record.text, 0)
        elif record.kind == "alias":
            for folder in self._folders.all_known():
                if self._alias_of(folder) == record.text:
                    self.worked_in.setdefault(folder, 0)
        elif record.kind == "command" and self._working_folder in self.worked_in:
            self.worked_in[self._working_folder] += 1
        elif record.kind in ("remote", "clone") and (key := normalise_remote(record.text)):
            self.remotes.add(key)
        elif record.kind == "edit":
            for path in self._completed(record.text, [self._working_folder]):
                self.edited_in[os.path.dirname(path)] = None
        elif record.kind in ("path", "cd"):
            paths = self._completed(record.text, [*self._shell_folders, self._working_folder])
            paths += [match for path in paths for match in _folders_matching(path)]
            self.paths.update(paths)
            if record.kind == "cd":
                self._move_shell(paths)

    def is_brief_visit(self, folder: str) -> bool:
        return folder != self._working_folder and self.worked_in[folder] <= _FEW_COMMANDS

    def _move_shell(self, paths: list[str]) -> None:
        existing = [path for path in paths if os.path.isdir(path)]
        self._shell_folders = (existing or paths)[:_MOST_SHELL_FOLDERS]

    def _completed(self, path: str, folders: list[str]) -> list[str]:
        """Return what a path means in each of these folders."""
        if path == "~" or path.startswith(("~/", "~\\")):
            path = self._machine.home + path[1:]
        paths = dict.fromkeys(os.path.normpath(os.path.join(folder, path)) for folder in folders)
        return [path for path in paths if self._counts(path)]

    def _counts(self, path: str) -> bool:
        """A host's own folder, where it keeps its plans, does not count."""
        is_in_profile = any(files.is_inside(path, profile) for profile in self._profiles)
        return "\0" not in path and (path == self._start or not is_in_profile)


def _folders_matching(path: str) -> list[str]:
    """Return the folders that a path such as `../client*/plan.md` may be in."""
    folder = os.path.dirname(path)
    if not 0 < folder.count("*") <= _MOST_WILDCARDS:
        return []

    import glob

    return list(islice(glob.iglob(folder), _MOST_MATCHES))
