"""The past conversations that a caller may see, through `history.db`."""

import math
import os
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from crossmem.access import View
from crossmem.history import switch
from crossmem.history.database import HistoryReader
from crossmem.history.indexer import HistoryIndexer, is_current
from crossmem.history.workplaces import Workplaces
from crossmem.hosts.transcript import TURN_BITS, Record, Transcript, Turn
from crossmem.resources import Resources
from crossmem.system import database, files
from crossmem.system.layout import HISTORY_INDEX

T = TypeVar("T")
_LOCK = "history"


class History:
    """Rows and scores cover all conversations. Only `at_rows`, `with_id` and `turns` give text."""

    def __init__(self, resources: Resources, view: View) -> None:
        self._resources, self._machine, self._view = resources, resources.machine, view
        self._reader = reader = HistoryReader(resources.history)
        self.matching, self.bm25, self.size = reader.matching, reader.bm25, reader.size

    def run(self, work: Callable[[], T]) -> T:
        """Damage to the database costs only a second try."""
        try:
            return work()
        except database.Error as error:
            self._resources.history.recover(error)
            return work()

    def erase(self) -> None:
        with self._machine.lock(_LOCK):
            self._resources.history.close()
            for path in HISTORY_INDEX.found(self._machine.state):
                files.remove(path)

    def refresh(
        self,
        seconds: float = math.inf,
        advance: Callable[[int, int], None] | None = None,
        *,
        wait: float = 0,
    ) -> bool:
        """Returns whether all is indexed. It is not if another process is still at it."""
        switch.require_indexing(self._machine)
        if is_current(self._resources):
            return True
        try:
            with self._machine.lock(_LOCK, wait):
                switch.require_indexing(self._machine)
                return self._indexer().refresh(seconds, advance)
        except files.BusyError:
            return False

    def set_forgotten(self, conversation: str, *, is_forgotten: bool) -> None:
        with self._machine.lock(_LOCK):
            switch.set_forgotten(self._machine, conversation, is_forgotten=is_forgotten)
            if HISTORY_INDEX.found(self._machine.state):
                self._indexer().remove(conversation)

    def placed(
        self, transcript: Transcript, records: Iterable[Record], path: str
    ) -> Transcript | None:
        """For one that is read from its file: with its projects, unless it is out of reach."""
        own = Workplaces(self._resources).add(transcript, records, os.stat(path).st_mtime_ns)
        return self._shown({0: own}).get(0)

    def rows(self, project: str | None = None) -> set[int]:
        """Of the transcripts in reach, or of those that worked in `project`."""
        current = self._resources.registry.current_key
        return {
            row
            for own, rows in self._reader.places(touched=self._view.has_seals)
            if self._view.sees_conversation(own)
            if project is None or project in map(current, own.projects)
            for row in rows
        }

    def at_rows(self, rows: Collection[int], limit: int = -1) -> dict[int, Transcript]:
        return self._shown(self._reader.at_rows(rows, limit))

    def with_id(self, start: str) -> dict[int, Transcript]:
        return self._shown(self._reader.with_id(start))

    def turns(self, row: int, first: int = 1, last: int = 2**TURN_BITS) -> list[Turn]:
        return [
            turn
            for transcript in self.at_rows([row]).values()
            for turn in self._reader.turns(row, first, last)
            if self._view.shows_text(turn.text, self._view.owner_of(transcript.projects))
        ]

    def edits_of(self, name: str, rows: Collection[int]) -> set[int]:
        """Those of these turns that say that a file of this name, or path, was edited."""
        edits, ending = self._reader.edits_among(rows), f"/{name.lower().removeprefix('./')}"
        return {
            row for row, path in edits if f"/{path.lower()}".replace("\\", "/").endswith(ending)
        }

    def _shown(self, found: dict[int, Transcript]) -> dict[int, Transcript]:
        forgotten = switch.forgotten(self._machine)
        return {
            row: self._view.without_sealed_names(own)
            for row, own in found.items()
            if self._view.sees_conversation(own)
            and own.id not in forgotten
            and own.parent not in forgotten
        }

    def _indexer(self) -> HistoryIndexer:
        return HistoryIndexer(self._resources, switch.forgotten(self._machine))
