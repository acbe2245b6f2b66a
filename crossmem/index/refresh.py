"""Bringing the index up to date. A file that has not changed is not opened."""

import math
import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crossmem.index.placing import Placer
from crossmem.index.scan import Scan, Source, all_ingesters, concerns
from crossmem.index.writer import FileUpdate, FolderState, FolderUpdate, Writer
from crossmem.ingesters.listing import Listing, list_files
from crossmem.model import Place
from crossmem.resources import Resources
from crossmem.system import database
from crossmem.system.errors import describe

Progress = Callable[[int, int], None]  # done, total

_MISNAMED = "skipped {!a}: its name is not valid UTF-8"
_BATCH_FILES = 2000
_BATCH_CHARACTERS = 8_000_000
_DEADLINE_BATCH_FILES = 200
_DEADLINE_FILE_BYTES = 300_000
_DEADLINE_LISTING_FACTOR = 1.4


class Report:
    def __init__(self) -> None:
        self.read = 0
        self.removed = 0
        self.complete = True


class _Job(NamedTuple):
    source: Source
    state: FolderState | None
    listing: Listing


class Refresh:
    def __init__(
        self,
        resources: Resources,
        project: str | None,
        seconds: float = math.inf,
        progress: Progress | None = None,
    ) -> None:
        self._resources, self._project, self._progress = resources, project, progress
        self._writer = Writer(resources.database)
        self._started = time.monotonic()
        self._deadline = self._started + seconds
        self._placer = Placer(resources)
        self._report = Report()
        self._states: dict[tuple[str, str], FolderState] = {}

    def run(self, find: Callable[[], Iterable[Source]]) -> Report:
        """Repeat while new projects or overrides are found, which may concern what was read."""
        for _ in range(5):
            stamp = self._stamp()
            try:
                self._states = self._writer.folders()  # before listing, to notice a write between
                self._pass(find())
            except database.Error as error:
                if database.is_busy(error) and self._deadline < math.inf:
                    self._report.complete = False
                    break
                self._resources.database.recover(error)
            else:
                if self._stamp() == stamp or not self._report.complete:
                    break
        return self._report

    def all_sources(self) -> Iterable[Source]:
        """List every source, and drop those that are gone from the index."""
        resources = self._resources
        # Looking for plug-ins is too slow for a hook.
        scan = Scan(resources, all_ingesters(resources, discover=self._deadline == math.inf))
        if lost := list(filter(scan.has_lost, self._states.values())):
            self._report.removed += sum(len(self._writer.stamps(state)) for state in lost)
            self._writer.drop(lost)
        return scan.sources.values()

    def _stamp(self) -> tuple[int, int]:
        return self._current_placer().stamp, self._writer.invalidated

    def _pass(self, sources: Iterable[Source]) -> None:
        is_urgent = concerns(self._resources.registry, self._project)
        # Stores go first, as they say what is purged; then what this conversation is waiting for.
        stages: tuple[list[Source], ...] = ([], [], [])
        for source in sources:
            stages[0 if source.store else 1 if is_urgent(source) else 2].append(source)
        read_before = self._report.read
        for stage in stages:
            self._work_through(deque(self._jobs(stage)))
        self._compact_after(self._report.read - read_before)

    def _compact_after(self, read: int) -> None:
        """Compact the index if most of it is new, and there is no deadline."""
        is_bulk = self._deadline == math.inf and read > _DEADLINE_BATCH_FILES
        if is_bulk and read > self._resources.index.size() / 2:
            self._writer.compact()

    def _jobs(self, sources: Iterable[Source]) -> Iterable[_Job]:
        overdue = self._started + (self._deadline - self._started) * _DEADLINE_LISTING_FACTOR
        for source in sources:
            state = self._states.get(source.key)
            if time.monotonic() > overdue or (state is None and self._is_late()):
                self._report.complete = False
                return
            if job := self._job(source, state):
                yield job

    def _job(self, source: Source, state: FolderState | None) -> _Job | None:
        try:
            listing = self._listing(source, state.imports.splitlines() if state else [])
        except OSError as error:
            self._resources.warnings[f"cannot read {describe(error)}"] = ""
            is_placed = source.folder.path in self._resources.registry.placements
            if source.folder.locate and not is_placed:
                self._settle([_Job(source, state, {})])  # its project decides who may be told
            return None
        if state is None:
            # An empty folder is worth a record only for the project that it reveals.
            return _Job(source, state, listing) if listing or source.folder.locate else None
        is_current = state.signature == self._signature(source, listing)
        return None if is_current else _Job(source, state, listing)

    def _listing(self, source: Source, imports: list[str]) -> Listing:
        shared, path = self._resources.team_listings, source.folder.path
        if shared is None or imports or not (source.store and source.store.team):
            return list_files(source.folder, imports)
        if path not in shared:
            shared[path] = list_files(source.folder)
        return shared[path]

    def _signature(self, source: Source, listing: Listing) -> int:
        names = zlib.crc32("\0".join(listing).encode(errors="replace"))
        return hash((names, self._placer.context(source), *listing.values()))

    def _work_through(self, jobs: deque[_Job]) -> None:
        total = self._report.read + sum(len(job.listing) for job in jobs)
        attempts: dict[tuple[str, str], int] = {}
        while jobs:
            if self._is_late():
                self._report.complete = False
                return
            batch = [jobs.popleft()]
            room = self._batch_size(batch[0]) - len(batch[0].listing)
            while jobs and (room := room - len(jobs[0].listing) - 1) > 0:
                batch.append(jobs.popleft())
            for job, progressed in self._ingest(batch):
                key = job.source.key
                attempts[key] = attempts.get(key, 0) + (not progressed)
                again = self._job(job.source, self._writer.folder(*key))
                if again and attempts[key] < 100:
                    jobs.append(again)
            if self._progress:
                self._progress(min(self._report.read, total), total)

    def _batch_size(self, job: _Job) -> int:
        if self._deadline < math.inf:
            return _DEADLINE_BATCH_FILES
        return max(_BATCH_FILES, len(job.listing) // 20)

    def _ingest(self, batch: list[_Job]) -> list[tuple[_Job, bool]]:
        """Index a batch; return the folders to look at again, and whether each got any further."""
        from crossmem.index.reading import FileReader

        self._settle(batch)
        reader = FileReader(self._resources, self._current_placer())
        updates, unfinished, characters = [], [], 0
        for job in batch:
            source = job.source
            changed, vanished = self._differences(job)
            files: list[FileUpdate] = []
            has_more = False
            for name, stamp, place in changed:
                has_more = (
                    len(files) >= self._batch_size(job)
                    or characters > _BATCH_CHARACTERS
                    or self._is_late()
                )
                if has_more:
                    break
                if self._has_time_for(os.path.join(source.folder.path, name)):
                    files.append(reader.read(source, name, stamp, place))
                    characters += sum(len(s.memory.text) for s in files[-1].memories or ())
            is_whole = len(files) == len(changed) and all(f.stamp is not None for f in files)
            signature = self._signature(source, job.listing) if is_whole else None
            updates.append(
                FolderUpdate(*source.key, source.root, job.state, signature, files, vanished)
            )
            self._report.read += len(files)
            self._report.removed += len(vanished)
            has_imports = any(kind == "import" for file in files for kind, _ in file.annotations)
            had_imports = job.state and job.state.imports and (files or vanished)
            unfinished.append(has_more or has_imports or bool(had_imports))
        written = self._writer.apply(updates, reader.vocabulary())
        outcomes = zip(batch, updates, written, unfinished, strict=True)
        return [(job, ok and bool(u.files)) for job, u, ok, more in outcomes if more or not ok]

    def _settle(self, batch: list[_Job]) -> None:
        registry, placer = self._resources.registry, self._placer
        for job in batch:
            if job.source.is_docs:
                # The path may have passed to another project.
                self._resources.tracker.project_at(job.source.root)
        if placed := [job for job in batch if placer.needs_settling(job.source)]:
            with registry.editing():
                for job in placed:
                    placer.settle(job.source, job.listing)

    def _differences(self, job: _Job) -> tuple[list[tuple[str, int, Place]], list[str]]:
        """The files to read, each with its stamp and place, and those to take out of the index."""
        stored = self._writer.stamps(job.state) if job.state else {}
        context = self._placer.record_context(job.source)
        unreadable = tuple(name for name in job.listing if name.endswith("/"))
        is_one_place, is_folder_text = bool(job.source.store), _is_text(job.source.folder.path)
        changed, place, where = [], None, 0
        for name, file_stamp in job.listing.items():
            if name in unreadable or not (is_folder_text and _is_text(name)):
                path = os.path.join(job.source.folder.path, name)
                is_misnamed = name not in unreadable
                warning = _MISNAMED.format(path) if is_misnamed else f"cannot read {path}"
                self._resources.warnings[warning] = path
                continue
            if place is None or not is_one_place:
                place = self._placer.of_file(job.source, name)
                where = zlib.crc32(f"{place.scope} {place.project} {place.candidates}".encode())
            if stored.get(name) != (stamp := hash((file_stamp, where, context))):
                changed.append((name, stamp, place))
        vanished = [n for n in stored if n not in job.listing and not n.startswith(unreadable)]
        # A copy's name is mostly the longer, and of two files with one id the first keeps it.
        return sorted(changed, key=lambda file: len(file[0])), vanished

    def _has_time_for(self, path: str) -> bool:
        try:
            is_large = self._deadline < math.inf and os.path.getsize(path) > _DEADLINE_FILE_BYTES
        except OSError:
            return True
        self._report.complete &= not is_large
        return not is_large

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _current_placer(self) -> Placer:
        if self._resources.registry.stamp() != self._placer.stamp:
            self._placer = Placer(self._resources)
        return self._placer


def _is_text(name: str) -> bool:
    return name.isascii() or name.encode(errors="replace").decode() == name
