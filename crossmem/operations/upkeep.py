"""What a process that stays running does by itself: it follows changes, embeds and syncs."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from crossmem.core import config
from crossmem.core.errors import CrossmemError, log_bug
from crossmem.core.machine import Machine
from crossmem.operations import session
from crossmem.operations.ingest import Report, refresh, refresh_project
from crossmem.operations.library import Library

if TYPE_CHECKING:
    from crossmem.operations.watching import Watcher

T = TypeVar("T")

_START_DELAY_SECONDS = 0.5  # so that the host has its list of tools first
_SETTLING_SECONDS = 0.2
_SWEEP_SECONDS = 30  # a change behind a symlink, or on a network drive, sends no event
_SWEEP_SHARE = 0.01  # of a processor, so very many notes are swept less often


class Freshness:
    """Skips a refresh when the system has reported no change since the last."""

    def __init__(self) -> None:
        self.changed = threading.Event()
        self.sweep_seconds: float = _SWEEP_SECONDS
        self._watcher: Watcher | None = None
        self._counter = itertools.count(1)
        self._changes = 0
        self._refreshed: tuple[float, object] = (0, None)

    def follow(self, library: Library) -> Report:
        """Watch the sources as they now are, then read what changed before the watch began."""
        from crossmem.operations.watching import Watcher

        self._watcher = self._watcher or Watcher(self._note_change)
        self._watcher.follow(library)
        self._changes = next(self._counter)
        return self.refresh(library)

    def refresh(self, library: Library) -> Report:
        started, spent, changes = time.monotonic(), time.thread_time(), self._changes
        report = refresh(library)
        self._refreshed = started, self._state(library, changes)
        if not report.read:
            self.sweep_seconds = max(_SWEEP_SECONDS, (time.thread_time() - spent) / _SWEEP_SHARE)
        return report

    def refresh_near(self, library: Library) -> None:
        """Look at the stores and the current project's files; trust the watcher for the rest."""
        self.afresh(library, lambda _: refresh_project(library, library.project))

    def afresh(self, library: Library, work: Callable[[Library], T]) -> T:
        """Do harmless work on a current index, and again if a change is reported late."""
        changes = self._changes
        if self._watcher and self._watcher.vouches() and self._is_current(library):
            with suppress(CrossmemError):  # such as for a project that is not indexed yet
                result = work(library)
                if self._changes == changes:
                    return result
        self.refresh(library)
        return work(library)

    def wait(self, seconds: float | None) -> bool:
        """Until a change has settled, or for `seconds`. Returns whether to `follow` again."""
        is_watched = self._watcher is None or self._watcher.is_complete
        self.changed.wait(seconds if is_watched else seconds or self.sweep_seconds)
        time.sleep(_SETTLING_SECONDS)
        has_changed = self.changed.is_set()
        if has_changed:
            self.changed.clear()
        return has_changed or not is_watched or self._watcher is None

    def _is_current(self, library: Library) -> bool:
        when, state = self._refreshed
        is_recent = time.monotonic() - when < 2 * self.sweep_seconds  # or the sweeps are failing
        return is_recent and state == self._state(library, self._changes)

    def _note_change(self) -> None:
        self._changes = next(self._counter)
        self.changed.set()

    def _state(self, library: Library, changes: int) -> object:
        return changes, library.index.revision(), library.config, library.stores


class Upkeep:
    """A server's work in the background."""

    def __init__(self, open_library: Callable[[], Library], machine: Machine) -> None:
        self.freshness = Freshness()
        self._open_library, self._machine = open_library, machine
        self._to_sync, self._to_embed = threading.Event(), threading.Event()

    def start(self) -> None:
        self.after_write()
        self.freshness.changed.set()
        for step in (self._follow, self._sync, self._embed):
            threading.Thread(target=self._repeat, args=(step,), daemon=True).start()

    def after_write(self) -> None:
        self._to_sync.set()

    def _repeat(self, step: Callable[[], None]) -> None:
        """Each step begins by waiting for its cause."""
        time.sleep(_START_DELAY_SECONDS)
        while True:
            with self._quietly():
                step()

    def _follow(self) -> None:
        has_changed = self.freshness.wait(self.freshness.sweep_seconds)
        catch_up = self.freshness.follow if has_changed else self.freshness.refresh

        def work(library: Library) -> None:
            is_news = catch_up(library).read or has_changed
            if is_news and _has_to_embed(library):  # asked here, to hold one library and not two
                self._to_embed.set()

        session.run(self._open_library(), lambda _: None, work)

    def _sync(self) -> None:
        _consume(self._to_sync)
        from crossmem.operations.sharing import syncing

        if config.load(self._machine).background_sync:
            syncing.sync_joined(self._machine)

    def _embed(self) -> None:
        _consume(self._to_embed)
        from crossmem.operations.semantic import embedding, switch

        if model := switch.active(self._machine, config.load(self._machine).model):
            session.run(
                self._open_library(),
                lambda _: None,
                lambda opened: embedding.embed_all(opened, model),
            )

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """The next tool call meets the same trouble, and has someone to tell."""
        try:
            yield
        except (CrossmemError, OSError):
            pass
        except Exception as error:
            log_bug(self._machine.state, error)


def _has_to_embed(library: Library) -> bool:
    from crossmem.operations.semantic import embedding, switch

    model = switch.active(library.machine, library.config.model)
    return bool(model and embedding.waiting(library.index, library.vectors(model.key)))


def _consume(event: threading.Event) -> None:
    event.wait()
    event.clear()
