"""Keeping a long-running process's index current, without looking at every file each time."""

import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from crossmem.caller.caller import Caller
from crossmem.index.unchanged import Unchanged
from crossmem.ingesters.protocol import MARKDOWN

# The events for reading a file are left out, or every refresh would cause the next.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
# Transcripts change all the time, and have none of these suffixes.
_NOTE_SUFFIXES = (*MARKDOWN, ".txt", ".json")
_SETTLING_SECONDS = 0.2
_LEAST_WAIT_SECONDS = 1

# A sweep looks at every file. It finds the changes that send no event: those to other projects'
# docs, behind symlinks and on network drives.
_SWEEP_SECONDS = 30
# Sweeps may take this share of a processor, so very many notes are swept less often.
_SWEEP_SHARE = 0.01


class _Watch(NamedTuple):
    inode: int  # Of the folder when the watch began.
    handle: ObservedWatch


class _State(NamedTuple):
    """While this stays the same, nothing that is watched has changed."""

    event_count: int
    folder_times: list[int | None]  # These show a new project before any event does.
    index_revision: object


class Watcher(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[str, _Watch] = {}
        self._unchanged: Unchanged | None = None
        self._changed = threading.Event()
        self._event_count = 0
        self._swept_state: _State | None = None
        self._next_sweep = 0.0
        self._lock = threading.Lock()

    def refresh(self, caller: Caller) -> bool:
        """Look at the current project and at what is not watched.

        After a change, or when a sweep is due, look at everything and return True.
        """
        with self._lock:
            folder_times = self._watch_all(caller)
            if time.monotonic() < self._next_sweep and self._is_unchanged(caller, folder_times):
                caller.indexer.refresh(unchanged=self._unchanged)
                if self._is_unchanged(caller, folder_times):
                    return False

            self._sweep(caller, folder_times)
            return True

    def unchanged(self, caller: Caller) -> Unchanged | None:
        """Return what a hook may skip. A hook neither waits for a sweep nor makes one."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            return self._unchanged if self._is_unchanged(caller, self._watch_all(caller)) else None
        finally:
            self._lock.release()

    def wait(self, timeout: float | None = None) -> None:
        """Wait until a burst of changes is over. The timeout defaults to the next sweep."""
        if not timeout:
            timeout = max(self._next_sweep - time.monotonic(), _LEAST_WAIT_SECONDS)
        if self._changed.wait(timeout):
            time.sleep(_SETTLING_SECONDS)
            self._changed.clear()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = (os.fsdecode(path).lower() for path in (event.src_path, event.dest_path))
        is_note = any(path.endswith(_NOTE_SUFFIXES) for path in paths)
        if is_note or event.is_directory or isinstance(event, events.EventsLostEvent):
            self._event_count += 1
            self._changed.set()

    def _is_unchanged(self, caller: Caller, folder_times: list[int | None]) -> bool:
        state = _State(self._event_count, folder_times, caller.indexer.revision())
        return state == self._swept_state

    def _sweep(self, caller: Caller, folder_times: list[int | None]) -> None:
        # The count is taken first, so that an event during this sweep causes another.
        event_count = self._event_count
        started = time.thread_time()
        report = caller.indexer.refresh()

        # A sweep that had files to read does not show what an idle one costs.
        cost = 0 if report.read else time.thread_time() - started
        self._next_sweep = time.monotonic() + max(_SWEEP_SECONDS, cost / _SWEEP_SHARE)

        # Another caller may have added the trees of another profile, which were not swept.
        self._unchanged = Unchanged(caller.indexer.folders_to_watch() & self._watches.keys())
        self._swept_state = _State(event_count, folder_times, caller.indexer.revision())

    def _watch_all(self, caller: Caller) -> list[int | None]:
        folders = sorted({*caller.indexer.folders_to_watch(), *self._watches})
        return [self._watch(folder) for folder in folders]

    def _watch(self, folder: str) -> int | None:
        """Keep a folder watched. Return its modification time, or None if it is gone."""
        if not os.path.isdir(folder):
            self._stop_watching(folder)
            return None

        status = os.stat(folder)
        if not self._is_watching(folder, status.st_ino):
            self._stop_watching(folder)
            self._start_watching(folder, status.st_ino)
        return status.st_mtime_ns

    def _is_watching(self, folder: str, inode: int) -> bool:
        """Whether a folder has a watch that works. Moving or replacing a folder breaks it."""
        watch = self._watches.get(folder)
        if watch is None or watch.inode != inode:
            return False
        emitters = self._observer.emitters
        return any(emitter.watch == watch.handle and emitter.is_alive() for emitter in emitters)

    def _start_watching(self, folder: str, inode: int) -> None:
        # Past the system's limit on watches this fails, and each refresh looks at the folder.
        with suppress(OSError):
            path = os.path.realpath(folder)
            handle = self._observer.schedule(self, path, recursive=True, event_filter=_EVENTS)
            self._watches[folder] = _Watch(inode, handle)
            self._swept_state = None

    def _stop_watching(self, folder: str) -> None:
        if watch := self._watches.pop(folder, None):
            self._observer.unschedule(watch.handle)
            self._swept_state = None
