"""Keeping a long-running process's index current, without looking at every file each time."""

import os
import threading
import time
from contextlib import suppress
from typing import Any

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from crossmem.caller.caller import Caller
from crossmem.ingesters.protocol import MARKDOWN

# Reading a file is an event too, and would make every refresh cause the next.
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
_SUFFIXES = (*MARKDOWN, ".txt", ".json")  # transcripts, which change all the time, have none
_SETTLING_SECONDS = 0.2
_SWEEP_SECONDS = 30  # for what sends no event: other projects' docs, symlinks, network drives
_SWEEP_SHARE = 0.01  # of a processor, so very many notes are swept less often


class Watcher(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[str, tuple[int, ObservedWatch]] = {}  # with each folder's inode
        self._changed = threading.Event()
        self._changes = 0
        self._refreshed: object = None  # what the last full refresh saw
        self._unwatched: list[Any] = []  # only the indexer reads it
        self._next_sweep = 0.0
        self._lock = threading.Lock()

    def refresh(self, caller: Caller) -> bool:
        """Look at the current project and at what is not watched.

        After a change, or when a sweep is due, look at everything and return True.
        """
        indexer = caller.indexer
        with self._lock:
            stamps = [self._watch(f) for f in sorted({*indexer.folders_to_watch(), *self._watches})]

            def state() -> object:
                return self._changes, stamps, indexer.revision()

            if time.monotonic() < self._next_sweep and self._refreshed == state():
                indexer.refresh_only(self._unwatched)
                if self._refreshed == state():
                    return False
            changes, started = self._changes, time.thread_time()
            cost = 0 if indexer.refresh().read else time.thread_time() - started
            self._next_sweep = time.monotonic() + max(_SWEEP_SECONDS, cost / _SWEEP_SHARE)
            self._unwatched = indexer.unwatched(self._watches)
            self._refreshed = changes, stamps, indexer.revision()
            return True

    def wait(self, timeout: float | None = None) -> None:
        """Until a burst of changes is over, or by default until the next sweep."""
        if self._changed.wait(timeout or max(self._next_sweep - time.monotonic(), 1)):
            time.sleep(_SETTLING_SECONDS)
            self._changed.clear()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = (os.fsdecode(path).lower() for path in (event.src_path, event.dest_path))
        is_note = any(path.endswith(_SUFFIXES) for path in paths)
        if is_note or event.is_directory or isinstance(event, events.EventsLostEvent):
            self._changes += 1
            self._changed.set()

    def _watch(self, folder: str) -> int | None:
        """Returns the folder's time, which shows a new project before any event does."""
        status = os.stat(folder) if os.path.isdir(folder) else None
        if folder in self._watches:
            inode, watch = self._watches[folder]
            is_alive = any(e.watch == watch and e.is_alive() for e in self._observer.emitters)
            if not (status and status.st_ino == inode and is_alive):  # it was moved or replaced
                self._observer.unschedule(self._watches.pop(folder)[1])
                self._refreshed = None
        if status and folder not in self._watches:
            with suppress(OSError):  # past the system's limit, it is looked at on each refresh
                real = os.path.realpath(folder)
                watch = self._observer.schedule(self, real, recursive=True, event_filter=_EVENTS)
                self._watches[folder], self._refreshed = (status.st_ino, watch), None
        return status and status.st_mtime_ns
