"""Bringing the index up to date, in one pass. A file that has not changed is not opened.

1. List the folders, and find the projects of those that have changed.
2. Read the stores, since their edits apply to everything else.
3. Read the other folders. By now every project is known, so a text that names one is placed right.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable

from crossmem.index import folders
from crossmem.index.folders import FolderKey, FolderState
from crossmem.index.reader import Reader
from crossmem.index.run import HURRIED_BATCH_FILES, Listed, Report, Run
from crossmem.index.scan import Scan, Source, all_ingesters, concerns
from crossmem.ingesters.listing import Listing, list_files
from crossmem.resources import Resources
from crossmem.system import database
from crossmem.system.errors import describe

Progress = Callable[[int, int], None]  # Is given how many files are done, and of how many.

_HURRIED_SETTLED_FOLDERS = 20  # Between two looks at the clock. Each may start git.
# With a deadline, listing pauses at the first share of the time, so that what is urgent gets
# read. It may then run over, so that a large home that is up to date does not pass for unfinished.
_LISTING_SHARES = (0.5, 1.4)
_STORE, _URGENT, _OTHER = range(3)  # The order in which folders are taken.
_MOST_ATTEMPTS = 100  # At a folder that other processes keep writing.


class Refresh:
    def __init__(
        self,
        resources: Resources,
        project: str | None,
        seconds: float = math.inf,
        progress: Progress | None = None,
    ) -> None:
        """With a limit of `seconds`, the folders of `project` come first."""
        self._run = Run(resources, seconds)
        self._resources = resources
        self._database = self._run.database
        self._placer = self._run.placer
        self._report = self._run.report
        self._is_urgent = concerns(resources.registry, project)
        self._progress = progress
        self._states: dict[FolderKey, FolderState] = {}

    def run(self, find: Callable[[], Iterable[Source]]) -> Report:
        try:
            self._pass(find)
        except database.Error as error:
            if not (database.is_busy(error) and self._run.is_hurried):
                self._database.recover(error)
                self._pass(find)
            elif self._database.continue_in_memory():
                # The other writer may be stopped for good, and a hook must still give new notes.
                self._run.restart_clock()
                self._pass(find)
            else:
                self._report.complete = False
        return self._report

    def run_share(self, keys: Collection[FolderKey]) -> Report:
        """Index some folders for a process that has found their projects already."""
        sources = [source for source in self.all_sources(discover=False) if source.key in keys]
        self._read(self._list_until(1, deque(sources)))
        return self._report

    def all_sources(self, *, discover: bool) -> Iterable[Source]:
        """List every source, and drop those that are gone from the index."""
        self._states = folders.states(self._database)
        scan = Scan(self._resources, all_ingesters(self._resources, discover=discover))
        if lost := [state for state in self._states.values() if scan.has_lost(state)]:
            from crossmem.index.writer import Writer

            self._report.removed += sum(
                len(folders.stamps(self._database, state)) for state in lost
            )
            Writer(self._database).drop(lost)
            self._states = folders.states(self._database)
        return scan.sources.values()

    def _pass(self, find: Callable[[], Iterable[Source]]) -> None:
        self._states = {}
        sources = {source.key: source for source in find()}
        waiting = deque(sorted(sources.values(), key=self._priority))

        projects_when_read = None
        for share in _LISTING_SHARES:
            listed = self._list_until(share, waiting)
            due = [folder for folder in listed if self._is_due(folder)]
            if not due:
                continue

            checkouts = len(self._resources.registry.checkouts)
            self._find_projects(due, share)
            if len(self._resources.registry.checkouts) != checkouts:
                # A checkout's own settings may name a further folder of notes.
                further = deque(source for source in find() if source.key not in sources)
                listed += self._list_until(share, further)

            self._read([folder for folder in listed if folder.source.store])
            projects_when_read = projects_when_read or self._placer.stamp
            # The stores come again, as an edit in one may apply to another's hand-written file.
            self._read_with_workers(listed)
            self._read(listed)

        has_late_projects = projects_when_read not in (None, self._placer.stamp)
        if waiting or (self._run.is_hurried and has_late_projects):
            self._report.complete = False
        self._compact_if_mostly_new()

    def _priority(self, source: Source) -> int:
        if source.store:
            return _STORE
        return _URGENT if self._is_urgent(source) else _OTHER

    def _list_until(self, share: float, waiting: deque[Source]) -> list[Listed]:
        listed = []
        while waiting and not self._must_pause(waiting[0], share):
            source = waiting.popleft()
            if folder := self._list(source, self._state_of(source)):
                listed.append(folder)
        return listed

    def _state_of(self, source: Source) -> FolderState | None:
        if self._states:  # `all_sources` has read them all.
            return self._states.get(source.key)
        return folders.state_of(self._database, source.key)

    def _must_pause(self, source: Source, share: float) -> bool:
        if not self._run.is_past(share):
            return False
        return self._priority(source) == _OTHER or self._run.is_past(_LISTING_SHARES[-1])

    def _list(self, source: Source, state: FolderState | None) -> Listed | None:
        imports = state.imports.splitlines() if state else []
        try:
            return Listed(source, state, self._listing(source, imports))
        except OSError as error:
            self._resources.warnings[f"cannot read {describe(error)}"] = ""
            is_placed = source.folder.path in self._resources.registry.placements
            if source.folder.locate and not is_placed:
                self._placer.settle([(source, ())])  # Its project decides who may be warned.
            return None

    def _listing(self, source: Source, imports: list[str]) -> Listing:
        shared = self._resources.team_listings
        if shared is None or imports or not (source.store and source.store.team):
            return list_files(source.folder, imports)
        if source.folder.path not in shared:
            shared[source.folder.path] = list_files(source.folder)
        return shared[source.folder.path]

    def _is_due(self, folder: Listed) -> bool:
        if folder.state is None:
            # An empty folder is worth a record only for the project that it reveals.
            return bool(folder.listing or folder.source.folder.locate)
        return folder.state.signature != self._run.signature(folder)

    def _find_projects(self, due: list[Listed], share: float) -> None:
        from crossmem.index.reading import FileReader

        step = _HURRIED_SETTLED_FOLDERS if self._run.is_hurried else len(due)
        for start in range(0, len(due), step):
            if self._must_pause(due[start].source, share):
                break
            self._placer.settle([(each.source, each.listing) for each in due[start : start + step]])

        reader = FileReader(self._resources, self._placer)
        for source, _, listing in due:
            if source.is_for_many_projects:
                for name in listing:
                    self._placer.settle_blocks(source, reader.working_folders(source, name))

    def _read_with_workers(self, listed: list[Listed]) -> None:
        """Use several cores if there is much to read, and someone is waiting for it."""
        if self._progress is None or self._database.in_memory:
            return

        from crossmem.index import workers

        own, *others = workers.divided(list(filter(self._is_due, listed)))
        if others:
            with workers.working_on(others, self._run):
                self._read(own)

    def _read(self, listed: list[Listed]) -> None:
        """Index those of these folders that are out of date."""
        from crossmem.index.batch import Batch

        states = folders.states(self._database)
        current = (self._relisted(folder, states.get(folder.source.key)) for folder in listed)
        waiting = deque(folder for folder in current if folder and self._is_due(folder))

        total = self._report.read + sum(len(folder.listing) for folder in waiting)
        failures: dict[FolderKey, int] = {}
        while waiting:
            if self._run.is_past():
                self._report.complete = False
                return

            for source, has_progressed in Batch(self._run, self._next_batch(waiting)).index():
                if not has_progressed:
                    failures[source.key] = failures.get(source.key, 0) + 1
                again = self._list(source, folders.state_of(self._database, source.key))
                if again and self._is_due(again) and failures.get(source.key, 0) < _MOST_ATTEMPTS:
                    waiting.append(again)
            if self._progress:
                self._progress(min(self._report.read, total), total)

    def _relisted(self, folder: Listed, state: FolderState | None) -> Listed | None:
        """List a folder again if it has been written since, unless that left it up to date."""
        if state == folder.state:
            return folder
        if not self._is_due(folder._replace(state=state)):
            return None
        return self._list(folder.source, state)

    def _next_batch(self, waiting: deque[Listed]) -> list[Listed]:
        batch = [waiting.popleft()]
        room = self._run.batch_size(batch[0]) - len(batch[0].listing)
        while waiting and room > len(waiting[0].listing) + 1:
            batch.append(waiting.popleft())
            room -= len(batch[-1].listing) + 1
        return batch

    def _compact_if_mostly_new(self) -> None:
        if self._run.is_hurried or self._report.read <= HURRIED_BATCH_FILES:
            return

        from crossmem.index.writer import Writer

        if self._report.read > Reader(self._database).size() / 2:
            Writer(self._database).compact()
