"""Searching, listing and showing past conversations."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from crossmem.caller.caller import Caller
from crossmem.history import ranking
from crossmem.history.conversations import History
from crossmem.history.handoff import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript, Turn
from crossmem.model import timestamp
from crossmem.search.excerpts import Excerpter
from crossmem.system import limits
from crossmem.system.errors import EXPECTED, CrossmemError

T = TypeVar("T")
UNFINISHED = "Some conversations are not indexed yet; that goes on in the background."
_REFRESH_SECONDS = 3
_EXCERPT_BYTES = 300
_TURNS_BEFORE, _TURNS_AFTER = 3, 5


class Found(NamedTuple):
    transcript: Transcript
    project: str | None  # None if it belongs to none
    turn: Turn | None = None  # the one that matches best
    excerpt: str = ""

    @property
    def reference(self) -> str:
        return self.transcript.id + (f"@{self.turn.number}" if self.turn else "")

    def as_json(self) -> dict[str, Any]:
        own = self.transcript
        hit = {"reference": self.reference, "excerpt": self.excerpt} if self.turn else {}
        return {
            "id": own.id,
            "host": own.host,
            "project": self.project,
            "date": timestamp(own.updated),
            "title": own.title,
            "branch": own.branch or None,
            "parent": own.parent or None,
            **hit,
        }


def search(caller: Caller, text: str, project: str | None, limit: int) -> list[Found]:
    limits.require_within(text, limits.QUERY_BYTES, "The query")

    def hits(history: "History") -> Iterator[Found]:
        query = ranking.parse(history, text)
        excerpter, seen = Excerpter(query), set[str]()
        for row, numbers in ranking.rank(history, query, _rows(caller, history, project)):
            # The title is shown anyway, so another turn makes a better excerpt.
            turns = (
                turn
                for n in sorted(numbers[:20], key=lambda n: not n)
                for turn in history.turns(row, n, n)
            )
            for own, turn in zip(history.at_rows([row]).values(), turns, strict=False):
                if own.id not in seen:
                    seen.add(own.id)
                    said = f"Edited {turn.text}" if turn.kind == "edit" else turn.text
                    excerpt = excerpter.excerpt(said, _EXCERPT_BYTES)
                    yield Found(own, caller.view.owner_of(own.projects), turn, excerpt)

    return _refreshed(caller, lambda history: list(islice(hits(history), limit)))


def listing(caller: Caller, project: str | None, limit: int) -> list[Found]:
    def work(history: "History") -> list[Found]:
        found = history.at_rows(_rows(caller, history, project), limit).values()
        return [Found(own, caller.view.owner_of(own.projects)) for own in found]

    return _refreshed(caller, work)


def show(caller: Caller, reference: str) -> tuple[Found, list[Turn]]:
    """`ID@N` gives the turns around that one, and an id alone all of them."""
    wanted, _, number = reference.strip(" []").partition("@")

    def work(history: "History") -> tuple[Found, list[Turn]]:
        row, own = _with_id(history, wanted)
        if number.isdecimal() and len(number) < 10:
            turns = history.turns(
                row, max(int(number) - _TURNS_BEFORE, 1), int(number) + _TURNS_AFTER
            )
        else:
            turns = history.turns(row)
        hit = next((turn for turn in turns if str(turn.number) == number), None)
        return Found(own, caller.view.owner_of(own.projects), hit), turns

    return _refreshed(caller, work)


def _rows(caller: Caller, history: "History", project: str | None) -> set[int]:
    return history.rows(caller.projects.find(project).project if project else None)


def _with_id(history: "History", wanted: str) -> tuple[int, Transcript]:
    found = history.with_id(wanted) if len(wanted) >= SHORTEST_ID else {}
    if len({own.id for own in found.values()}) > 1:
        raise CrossmemError(f"Several conversations have an id that starts with {wanted}.")
    if not found:
        raise UnknownConversationError(wanted)
    return found.popitem()


def _refreshed(caller: Caller, work: Callable[["History"], T]) -> T:
    history = History(caller)

    def attempt() -> T:
        if not history.refresh(_REFRESH_SECONDS, wait=_REFRESH_SECONDS):
            from crossmem import jobs

            caller.warn(UNFINISHED)
            with suppress(*EXPECTED):
                jobs.start(caller.machine, "history")
        return work(history)

    return history.run(attempt)
