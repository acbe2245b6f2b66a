"""The past conversations that a caller may see, through `history.db`."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TypeVar

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.indexing.database import (
    LAST_TURN,
    SCHEMA,
    TITLE_TURN,
    HistoryReader,
    TurnVocabulary,
    turn_row,
)
from crossmem.history.indexing.indexer import HistoryIndexer, is_current
from crossmem.history.indexing.vectors import TurnVectors
from crossmem.history.kept.keeper import Keeper
from crossmem.history.workplaces import Workplaces
from crossmem.hosts.transcript import Record, Transcript, Turn
from crossmem.hosts.transcript_reader import Reader
from crossmem.system import database, files
from crossmem.system.layout import CONVERSATIONS, HISTORY_INDEX
from crossmem.text.quotations import Eraser

T = TypeVar("T")

_LOCK = "history"
# SQLite does not notice every damaged byte. It then gives a value that is of no use.
_SIGNS_OF_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class History:
    """Whatever gives text here leaves out what the caller may not see.

    Whatever gives only numbers, such as `matching` and `bm25`, covers all conversations.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._machine = caller.machine
        self._view = caller.view
        self._database = caller.cache(SCHEMA)
        self._reader = HistoryReader(self._database)
        self._unasked: Collection[int] = ()
        self.vocabulary = TurnVocabulary(self._database)
        self.bm25 = self._reader.bm25
        self.size = self._reader.size
        self.commands_among = self._reader.commands_among
        self.written_by = self._reader.written_by
        self.vectors = TurnVectors(self._database)

    def run(self, work: Callable[[], T]) -> T:
        """Run `work`. Damage to the index costs a rebuild and a second try."""
        try:
            return self._database.run(work)
        except (*_SIGNS_OF_DAMAGE, database.Error) as error:
            if database.is_busy(error) or database.is_unwritable(error):
                raise
            self._discard_index()
            return work()
        finally:
            # It would hold the words of conversations that are deleted later.
            files.remove(f"{self._database.path}.damaged")

    def repair(self) -> bool:
        """Check the whole index, and return whether it was damaged and had to be discarded."""
        try:
            if not HISTORY_INDEX.found(self._machine.state) or self._reader.is_sound():
                return False
        except (*_SIGNS_OF_DAMAGE, database.Error) as error:
            if database.is_busy(error) or database.is_unwritable(error):
                return False
        self._discard_index()
        return True

    def matching(self, expression: str) -> list[int]:
        rows = self._reader.matching(expression)
        return [row for row in rows if row not in self._unasked] if self._unasked else rows

    def leave_out_last_prompts(self, transcripts: Iterable[int]) -> None:
        """Have a search miss these transcripts' titles, and all from their last prompt on."""
        rows: set[int] = set()
        for row in transcripts:
            first = self._reader.last_prompt(row) - turn_row(row, 0)
            turns = self._reader.turns(row, first, LAST_TURN)
            rows.update(turn_row(row, turn.number) for turn in turns)
            rows.add(turn_row(row, TITLE_TURN))
        self._unasked = rows

    def is_left_out(self, turn: int) -> bool:
        return turn in self._unasked

    @cached_property
    def eraser(self) -> Eraser:
        """It takes out of a text whatever the user has purged."""
        self._caller.indexer.refresh_stores()
        of_versions = self._machine.bookkeeping.get("purges", "quotations", ())
        return Eraser([*self._caller.index.purged_quotations(), *of_versions])

    def follow_purges(self) -> list[str]:
        """Take new purges out of the index, and return the transcripts that held them."""
        state = self._machine.state
        if not (HISTORY_INDEX.found(state) or CONVERSATIONS.found(state)):
            return []
        with self._machine.lock(_LOCK):
            return self._indexer().follow_purges()

    def erase(self) -> None:
        """Delete the index, and every kept conversation."""
        with self._machine.lock(_LOCK):
            Keeper(self._machine).delete_all()
        self._discard_index()

    def refresh(
        self,
        seconds: float = math.inf,
        advance: Callable[[int, int], None] | None = None,
        *,
        wait: float = 0,
    ) -> bool:
        """Index what is new, and return whether all is indexed.

        It works for at most `seconds`, after waiting at most `wait` for another process.
        """
        switch.require_indexing(self._machine)
        if is_current(self._caller, self.eraser):
            return True

        try:
            with self._machine.lock(_LOCK, wait):
                switch.require_indexing(self._machine)  # It may have been turned off meanwhile.
                return self._indexer().refresh(seconds, advance)
        except files.BusyError:
            return False

    def set_forgotten(self, conversation: str, *, is_forgotten: bool, purge: bool = False) -> None:
        """Without `purge`, the only copy of a conversation stays, so that it can be restored."""
        with self._machine.lock(_LOCK):
            switch.set_forgotten(self._machine, conversation, is_forgotten=is_forgotten)
            if is_forgotten:
                Keeper(self._machine).forget(conversation, kept_too=purge)
            if HISTORY_INDEX.found(self._machine.state):
                self._indexer().remove(conversation)

    def placed(
        self, transcript: Transcript, records: Iterable[Record], reader: Reader
    ) -> Transcript:
        """Add its projects to a transcript that was read from a file."""
        if self._caller.walls.has_seals and HISTORY_INDEX.found(self._machine.state):
            # The index knows whose a folder was, even if that has been deleted since.
            indexed = self.run(lambda: self._reader.family(transcript.id)).values()
            touched = {name for member in indexed for name in member.touched}
            transcript = transcript._replace(touched=tuple(touched.union(transcript.touched)))
        return Workplaces(self._caller).add(transcript, records, reader.status().st_mtime_ns)

    def if_shown(self, transcript: Transcript) -> Transcript | None:
        if not self._is_shown(transcript, switch.forgotten(self._machine)):
            return None
        return self._without_hidden_names(transcript)

    def if_in_reach(self, transcript: Transcript) -> Transcript | None:
        """Unlike `if_shown`, this passes a conversation that was forgotten."""
        if not self._is_shown(transcript, forgotten=set()):
            return None
        return self._without_hidden_names(transcript)

    def rows(
        self, project: str | None = None, host: str | None = None, since: float = 0
    ) -> set[int]:
        """Return the rows of the transcripts in reach that pass these filters."""
        key_of = self._caller.projects.key_of_past_work
        rows = set()
        for place in self._reader.places(host, since, with_touched=self._caller.walls.has_seals):
            if not self._view.sees_conversation(place.projects, place.touched):
                continue
            if project is None or project in map(key_of, place.projects):
                rows.update(place.rows)
        return rows

    def at_rows(self, rows: Collection[int], limit: int = -1) -> dict[int, Transcript]:
        return self._shown(self._reader.at_rows(rows, limit))

    def with_id(self, start: str) -> dict[int, Transcript]:
        return self._shown(self._reader.with_id(start))

    def turns(self, row: int, first: int = 1, last: int = LAST_TURN) -> list[Turn]:
        transcript = self.at_rows([row]).get(row)
        if transcript is None:
            return []

        owner = self._view.owner_of(transcript.projects)
        turns = self._reader.turns(row, first, last)
        shown = [turn for turn in turns if self._view.shows_text(turn.text, owner)]
        # Another process may hold the index, so that a purge has not reached it yet.
        return [turn._replace(text=self.eraser.erase(turn.text)) for turn in shown]

    def edits_of(self, name: str, rows: Collection[int]) -> dict[int, str]:
        """Return those of these turns that edit a file with this name or path, with its path."""
        ending = "/" + name.lower().removeprefix("./")
        return {
            row: path
            for row, path in self._reader.edits_among(rows)
            if f"/{path.lower()}".replace("\\", "/").endswith(ending)
        }

    def _discard_index(self) -> None:
        with self._machine.lock(_LOCK):
            self._database.close()
            for path in HISTORY_INDEX.found(self._machine.state):
                files.remove(path)

    def _shown(self, found: dict[int, Transcript]) -> dict[int, Transcript]:
        forgotten = switch.forgotten(self._machine)
        return {
            row: self._without_hidden_names(transcript)
            for row, transcript in found.items()
            if self._is_shown(transcript, forgotten)
        }

    def _is_shown(self, transcript: Transcript, forgotten: set[str]) -> bool:
        if transcript.id in forgotten or transcript.parent in forgotten:
            return False
        return self._view.sees_conversation(transcript.projects, transcript.touched)

    def _without_hidden_names(self, transcript: Transcript) -> Transcript:
        owner = self._view.owner_of(transcript.projects)
        if not self._view.shows_text(transcript.title, owner):
            transcript = transcript._replace(title="")
        if not self._view.shows_text(transcript.branch, owner):
            transcript = transcript._replace(branch="")
        return transcript

    def _indexer(self) -> HistoryIndexer:
        return HistoryIndexer(self._caller, switch.forgotten(self._machine), self.eraser)
