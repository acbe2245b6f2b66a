"""The past conversations that a caller may see, through `history.db`."""

import math
import os
from collections.abc import Callable, Collection, Iterable

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.database import SCHEMA, HistoryReader
from crossmem.history.indexer import HistoryIndexer, is_current
from crossmem.history.workplaces import Workplaces
from crossmem.hosts.transcript import TURN_BITS, Record, Transcript, Turn
from crossmem.system import files
from crossmem.system.layout import HISTORY_INDEX

_LOCK = "history"


class History:
    """Rows and scores cover all conversations. Only `at_rows`, `with_id` and `turns` give text."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._machine = caller.machine
        self._view = caller.view
        self._database = caller.cache(SCHEMA)
        self._reader = HistoryReader(self._database)
        self.matching = self._reader.matching
        self.bm25 = self._reader.bm25
        self.size = self._reader.size
        self.run = self._database.run

    def erase(self) -> None:
        with self._machine.lock(_LOCK):
            self._database.close()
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
        if is_current(self._caller):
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
        own = Workplaces(self._caller).add(transcript, records, os.stat(path).st_mtime_ns)
        return self._shown({0: own}).get(0)

    def rows(self, project: str | None = None) -> set[int]:
        """Of the transcripts in reach, or of those that worked in `project`."""
        current = self._caller.projects.current_key
        return {
            row
            for own, rows in self._reader.places(touched=self._caller.walls.has_seals)
            if self._view.sees_conversation(own.projects, own.touched)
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
            row: self._without_hidden_names(own)
            for row, own in found.items()
            if self._view.sees_conversation(own.projects, own.touched)
            and own.id not in forgotten
            and own.parent not in forgotten
        }

    def _without_hidden_names(self, transcript: Transcript) -> Transcript:
        owner = self._view.owner_of(transcript.projects)
        if not self._view.shows_text(transcript.title, owner):
            transcript = transcript._replace(title="")
        if not self._view.shows_text(transcript.branch, owner):
            transcript = transcript._replace(branch="")
        return transcript

    def _indexer(self) -> HistoryIndexer:
        return HistoryIndexer(self._caller, switch.forgotten(self._machine))
