"""Learning from the system that a source has changed, so that not every file need be looked at."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer

from crossmem.core import files
from crossmem.operations.ingest.sources import Scan, Source, all_ingesters
from crossmem.operations.library import Library

# Reading a file is an event too, and would make every refresh cause the next.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirAttribEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_SETTINGS = ("settings.json", "projects.json", "config.toml", "stores.json", "semantic.json")
_TICK_SECONDS = 0.05

if sys.platform == "linux":
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    # Or else a rename can hold up all events for half a second, while its other half is awaited.
    InotifyMoveEventGrouper.delay = 0

Watch = tuple[str, bool]  # a folder, and whether its subfolders too


class Watcher(events.FileSystemEventHandler):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self._endings: tuple[str, ...] = _SETTINGS
        self._inodes: dict[Watch, int | None] = {}  # of the folders when their watches began
        self._tick_path = ""
        self._ticked = threading.Event()
        self._is_outdated = True  # a change may have brought a folder that is not watched yet
        self.is_complete = False

    def follow(self, library: Library) -> None:
        """Watch what is a source just now. Call it again after each change."""
        self.is_complete, self._is_outdated = False, False
        ingesters = all_ingesters(library, discover=False)
        sources = Scan(library, ingesters).sources.values()
        self._tick_path = os.path.join(library.machine.state, "tick")
        names = {n.lower() for s in sources for n in (*s.folder.suffixes, *(s.folder.only or ()))}
        self._endings = (*_SETTINGS, *names)
        wanted = {
            (library.machine.state, False),
            *(w for source in sources for w in _watches(source)),
        }
        for ingester in ingesters:
            for root in filter(os.path.isabs, ingester.roots(library.machine)):
                growing = getattr(ingester, "grows_in", ())
                wanted |= {(root, False), *((os.path.join(root, name), True) for name in growing)}
        self._schedule(set(map(_existing, wanted)))

    def vouches(self) -> bool:
        """Whether nothing has changed since `follow`. It causes an event, to await earlier ones."""
        self._ticked.clear()
        if any(
            _identity(path) != inode for (path, is_tree), inode in self._inodes.items() if is_tree
        ):
            self._note_change()  # a watch moves away with its folder, and says nothing
        if self._is_outdated or not self.is_complete:
            return False
        try:
            os.close(os.open(self._tick_path, os.O_CREAT | os.O_WRONLY, 0o600))
            os.utime(self._tick_path)
        except OSError:
            return False
        return self._ticked.wait(_TICK_SECONDS) and self.is_complete and not self._is_outdated

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.DirMovedEvent | events.DirDeletedEvent):
            self._inodes = {}  # its watch may be lost on the way, so all are to begin again
        if paths == [self._tick_path]:
            self._ticked.set()
        elif (
            event.is_directory
            or isinstance(event, events.EventsLostEvent)
            or any(map(self._is_read, paths))
        ):
            self._note_change()

    def _note_change(self) -> None:
        self._is_outdated = True
        self._on_change()

    def _is_read(self, path: str) -> bool:
        return path.lower().endswith(self._endings) and not os.path.basename(path).startswith(".")

    def _schedule(self, wanted: set[Watch]) -> None:
        trees = [path for path, is_recursive in wanted if is_recursive]
        wanted = {
            watch
            for watch in wanted
            if not any(files.is_inside(watch[0], tree) and watch != (tree, True) for tree in trees)
        }
        inodes = {watch: _identity(watch[0]) for watch in wanted}
        earlier, self._inodes = self._inodes, inodes
        for emitter in list(self._observer.emitters):
            watch = (os.fsdecode(emitter.watch.path), emitter.watch.is_recursive)
            if watch in wanted and emitter.is_alive() and earlier.get(watch) == inodes[watch]:
                wanted.remove(watch)
            else:
                with suppress(KeyError):
                    self._observer.unschedule(emitter.watch)
        is_complete = True
        for path, is_recursive in wanted:
            try:
                self._observer.schedule(self, path, recursive=is_recursive, event_filter=_EVENTS)
            except OSError:  # such as the system's limit on watches
                is_complete = False
        self.is_complete = is_complete


def _watches(source: Source) -> Iterator[Watch]:
    folder = source.folder
    if folder.only is None:
        growing = [
            os.path.join(source.root, name) for name in getattr(source.ingester, "grows_in", ())
        ]
        is_covered = any(files.is_inside(folder.path, tree) for tree in growing)
        if not is_covered or os.path.islink(folder.path):
            yield folder.path, True
    else:
        yield folder.path, False
        for name in folder.only:
            yield os.path.join(folder.path, os.path.dirname(name)), name.endswith("/")


def _identity(folder: str) -> int | None:
    with suppress(OSError):
        return os.stat(folder).st_ino
    return None


def _existing(watch: Watch) -> Watch:
    """For a folder that is not there yet, the nearest that is."""
    path = os.path.realpath(watch[0])
    return (path, watch[1]) if os.path.isdir(path) else _existing((os.path.dirname(path), False))
