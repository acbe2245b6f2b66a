"""Searching, listing and showing past conversations."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from crossmem.caller.caller import Caller
from crossmem.history import ranking, references
from crossmem.history.conversations import History
from crossmem.history.indexing.database import TITLE_TURN
from crossmem.history.references import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript, Turn
from crossmem.model import timestamp
from crossmem.projects.addresses import short_name
from crossmem.search.excerpts import Excerpter
from crossmem.system import limits
from crossmem.system.errors import EXPECTED

T = TypeVar("T")

UNFINISHED = "Some conversations are not indexed yet; that goes on in the background."

_REFRESH_SECONDS = 3
_EXCERPT_BYTES = 300
_TRIED_TURNS = 20
_TURNS_BEFORE = 3
_TURNS_AFTER = 5
_MAX_TURN_DIGITS = 9
_SPEAKERS = {"user": "User", "assistant": "Assistant", "summary": "Summary", "edit": "Edited"}


class Found(NamedTuple):
    transcript: Transcript
    project: str | None  # None if it belongs to no one project.
    turn: Turn | None = None  # The turn that matches best.
    excerpt: str = ""

    @property
    def reference(self) -> str:
        if self.turn:
            return f"{self.transcript.id}@{self.turn.number}"
        return self.transcript.id

    def as_json(self) -> dict[str, Any]:
        transcript = self.transcript
        fields = {
            "id": transcript.id,
            "host": transcript.host,
            "project": self.project,
            "date": timestamp(transcript.updated),
            "title": transcript.title,
            "branch": transcript.branch or None,
            "parent": transcript.parent or None,
        }
        if self.turn:
            fields["reference"] = self.reference
            fields["excerpt"] = self.excerpt
        return fields


def search(caller: Caller, text: str, project: str | None, limit: int) -> list[Found]:
    """Return the conversations that match `text`, best first."""
    limits.require_within(text, limits.QUERY_BYTES, "The query")

    def work(history: History) -> list[Found]:
        return list(islice(_hits(caller, history, text, project), limit))

    return _after_refresh(caller, work)


def listing(caller: Caller, project: str | None, limit: int) -> list[Found]:
    """Return the conversations in reach, latest first."""

    def work(history: History) -> list[Found]:
        transcripts = history.at_rows(_rows(caller, history, project), limit)
        return [_found(caller, transcript) for transcript in transcripts.values()]

    return _after_refresh(caller, work)


def show(caller: Caller, reference: str) -> tuple[Found, list[Turn]]:
    """Return a conversation with all its turns, or for `ID@N` with those around turn N."""
    wanted, _, number = references.bare(reference).partition("@")

    def work(history: History) -> tuple[Found, list[Turn]]:
        row, transcript = _with_id(history, wanted)
        if number.isdecimal() and len(number) <= _MAX_TURN_DIGITS:
            first = max(int(number) - _TURNS_BEFORE, 1)
            turns = history.turns(row, first, int(number) + _TURNS_AFTER)
        else:
            turns = history.turns(row)
        hit = next((turn for turn in turns if str(turn.number) == number), None)
        return _found(caller, transcript, hit), turns

    return _after_refresh(caller, work)


def origin(found: Found) -> str:
    """Return the host, the project and the date of a conversation, for a person or a model."""
    transcript = found.transcript
    project = short_name(found.project) if found.project else "no one project"
    date = time.strftime("%Y-%m-%d", time.localtime(transcript.updated))
    parts = [transcript.host, project, date]
    if transcript.parent:
        parts.append(f"a subagent of {transcript.parent}")
    return ", ".join(parts)


def label(turn: Turn) -> str:
    """Return what stands before a turn's text, such as `@12 User:`."""
    return f"@{turn.number} {_SPEAKERS[turn.kind]}:"


def _hits(caller: Caller, history: History, text: str, project: str | None) -> Iterator[Found]:
    query = ranking.parse(history, text)
    excerpter = Excerpter(query)
    seen = set()
    for row, numbers in ranking.rank(history, query, _rows(caller, history, project)):
        transcript = history.at_rows([row]).get(row)
        if transcript is None or transcript.id in seen:
            continue
        turn = _best_shown_turn(history, row, numbers)
        if turn is None:
            continue

        seen.add(transcript.id)
        said = f"Edited {turn.text}" if turn.kind == "edit" else turn.text
        yield _found(caller, transcript, turn, excerpter.excerpt(said, _EXCERPT_BYTES))


def _best_shown_turn(history: History, row: int, numbers: list[int]) -> Turn | None:
    """Return the first of these turns that the caller may see."""
    # The title is shown anyway, so any other turn makes a better excerpt.
    for number in sorted(numbers[:_TRIED_TURNS], key=lambda number: number == TITLE_TURN):
        if turns := history.turns(row, number, number):
            return turns[0]
    return None


def _found(
    caller: Caller, transcript: Transcript, turn: Turn | None = None, excerpt: str = ""
) -> Found:
    return Found(transcript, caller.view.owner_of(transcript.projects), turn, excerpt)


def _rows(caller: Caller, history: History, project: str | None) -> set[int]:
    key = caller.projects.find(project).project if project else None
    return history.rows(key)


def _with_id(history: History, wanted: str) -> tuple[int, Transcript]:
    """Return the row and the transcript of a conversation. If it has several, take the latest."""
    found = history.with_id(wanted) if len(wanted) >= SHORTEST_ID else {}
    if not found:
        raise UnknownConversationError(wanted)
    references.require_unambiguous(wanted, found.values())
    return found.popitem()


def _after_refresh(caller: Caller, work: Callable[[History], T]) -> T:
    """Index for a few seconds, leave the rest to the background, and then do `work`."""
    history = History(caller)

    def attempt() -> T:
        if not history.refresh(_REFRESH_SECONDS, wait=_REFRESH_SECONDS):
            from crossmem import jobs

            caller.warn(UNFINISHED)
            with suppress(*EXPECTED):
                jobs.start(caller.machine, "history")
        return work(history)

    return history.run(attempt)
