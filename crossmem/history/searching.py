"""Searching, listing and showing past conversations."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from crossmem.caller.caller import Caller
from crossmem.history import authorship, ranking, references, switch
from crossmem.history.conversations import History
from crossmem.history.indexing.database import TITLE_TURN, turn_row
from crossmem.history.ranking import GOOD_SHARE, Ranked
from crossmem.history.references import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript, Turn
from crossmem.hosts.transcripts import READERS
from crossmem.model import timestamp
from crossmem.projects.addresses import short_name
from crossmem.search.excerpts import Excerpter
from crossmem.search.query import Query
from crossmem.system import limits
from crossmem.system.errors import EXPECTED, CrossmemError

T = TypeVar("T")

UNFINISHED = "Some conversations are not indexed yet; that goes on in the background."

_REFRESH_SECONDS = 3
_EXCERPT_BYTES = 300
_TRIED_TURNS = 20
_TURNS_BEFORE = 3
_TURNS_AFTER = 5
_TURNS_LOOKED_AT = 300
_COMMAND_KINDS = ("command", "error")
_MAX_TURN_DIGITS = 9
_SPEAKERS = {
    "user": "User",
    "assistant": "Assistant",
    "summary": "Summary",
    "edit": "Edited",
    "command": "Ran",
    "error": "It failed",
}
_BEFORE_AN_EXCERPT = {"edit": "Edited ", "command": "Ran: ", "error": "A command failed: "}
_WROTE = "It wrote this line of {}."
_GUESS = "This is a guess: it edited {}, but no edit on record is sure to have written this line."
_GOING_ON_SECONDS = 30  # A conversation's first prompt may come this long before its server starts.
_BESIDE_NOTES = 3
_BESIDE_NOTES_SECONDS = 0.3


class Scope(NamedTuple):
    """Which conversations are wanted."""

    project: str | None = None
    host: str | None = None
    since: float = 0
    serving_since: float | None = None  # For a server, by which its own conversation is known.


class Found(NamedTuple):
    transcript: Transcript
    project: str | None  # None if it belongs to no one project.
    turn: Turn | None = None  # The turn that matches best.
    excerpt: str = ""
    remark: str = ""  # For a query `FILE:LINE`, what it has to do with that line.
    is_guess: bool = False

    @property
    def reference(self) -> str:
        if self.turn:
            return f"{self.transcript.id}@{self.turn.number}"
        return self.transcript.id

    @property
    def explanation(self) -> str:
        return f"{self.remark} {self.excerpt}".strip()

    def as_shown(self) -> dict[str, Any]:
        """Return what a terminal shows, as plain values that the leader can send."""
        return {
            "reference": self.reference,
            "title": self.transcript.title,
            "origin": origin(self),
            "explanation": self.explanation,
        }

    def as_json(self) -> dict[str, Any]:
        transcript = self.transcript
        fields: dict[str, Any] = {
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
        if self.remark:
            fields |= {"remark": self.remark, "guess": self.is_guess}
        return fields


def search(caller: Caller, text: str, scope: Scope, limit: int) -> list[Found]:
    """Return the conversations that match `text`, or wrote the line `FILE:LINE`, best first."""
    limits.require_within(text, limits.QUERY_BYTES, "The query")

    def work(history: History) -> list[Found]:
        within = _searched(caller, history, scope)
        if wrote := authorship.of(caller, history, text, within):
            return list(islice(_authors(caller, history, wrote), limit))

        query = ranking.parse(history, text)
        ranked = _with_meaning(caller, history, query, ranking.rank(history, query, within), within)
        return list(islice(_hits(caller, history, query, ranked), limit))

    return _after_refresh(caller, work)


def results(
    caller: Caller, text: str, scope: Scope, limit: int, *, as_json: bool
) -> list[dict[str, Any]]:
    hits = search(caller, text, scope, limit)
    return [hit.as_json() if as_json else hit.as_shown() for hit in hits]


def beside_notes(caller: Caller, text: str, scope: Scope) -> list[Found]:
    """Return the few that match well. Nothing that goes wrong here costs a search its notes."""
    if not switch.is_indexing(caller.machine):
        return []

    history = History(caller)

    def work() -> list[Found]:
        _refresh(caller, history, _BESIDE_NOTES_SECONDS, wait=0)
        within = _searched(caller, history, scope)
        query = ranking.parse(history, text)
        if query.only_stop_words or not within:
            return []

        good = []
        for ranked in ranking.rank(history, query, within):
            rows = {number: turn_row(ranked.row, number) for number in ranked.turns}
            if turns := [n for n, row in rows.items() if query.share_of(row) >= GOOD_SHARE]:
                good.append(ranked._replace(turns=turns))
        return list(islice(_hits(caller, history, query, good), _BESIDE_NOTES))

    with suppress(*EXPECTED):
        return history.run(work)
    return []


def listing(caller: Caller, scope: Scope, limit: int) -> list[Found]:
    """Return the conversations in reach, latest first."""

    def work(history: History) -> list[Found]:
        transcripts = history.at_rows(_rows(caller, history, scope), limit)
        return [_found(caller, transcript) for transcript in transcripts.values()]

    return _after_refresh(caller, work)


def show(caller: Caller, reference: str) -> tuple[Found, list[Turn]]:
    """Return a conversation with all its turns, or for `ID@N` with those around turn N."""
    wanted, _, number = references.bare(reference).partition("@")

    def work(history: History) -> tuple[Found, list[Turn]]:
        row, transcript = _with_id(history, wanted)
        if number.isdecimal() and len(number) <= _MAX_TURN_DIGITS:
            turns = _around(history, row, int(number))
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


def _around(history: History, row: int, number: int) -> list[Turn]:
    """Return a turn and a few around it. Only the commands right beside it are among them."""
    turns = history.turns(row, max(number - _TURNS_LOOKED_AT, 1), number + _TURNS_LOOKED_AT)
    turns = [t for t in turns if t.kind not in _COMMAND_KINDS or abs(t.number - number) <= 1]
    before = [turn for turn in turns if turn.number < number]
    rest = [turn for turn in turns if turn.number >= number]
    return before[-_TURNS_BEFORE:] + rest[: _TURNS_AFTER + 1]


def _searched(caller: Caller, history: History, scope: Scope) -> set[int]:
    """Return the rows of the transcripts to search, and leave out the asker's own question."""
    environment = caller.machine.environment
    own_ids = {environment.get(reader.session_variable, "") for reader in READERS.values()} - {""}
    own = {row for own_id in own_ids for row in history.with_id(own_id)}

    if scope.serving_since and caller.project:
        # No host tells a server its conversation, but that is the one that was last spoken in.
        host = caller.host.name if caller.host else None
        going_on = history.rows(caller.project, host, scope.serving_since - _GOING_ON_SECONDS)
        for row, latest in history.at_rows(going_on, limit=1).items():
            own |= {row, *(history.with_id(latest.parent) if latest.parent else ())}

    history.leave_out_last_prompts(own)
    return _rows(caller, history, scope)


def _with_meaning(
    caller: Caller, history: History, query: Query, ranked: list[Ranked], within: set[int]
) -> list[Ranked]:
    try:
        embeddings = caller.embeddings() if within and not query.only_stop_words else None
        if embeddings is None:
            return ranked

        from crossmem.history import meaning

        return meaning.reordered(history, embeddings, query, ranked, within)
    except CrossmemError as error:
        caller.warn(str(error))
        return ranked


def _authors(caller: Caller, history: History, wrote: authorship.Authorship) -> Iterator[Found]:
    """The excerpt is the prompt that led to the edit, which tells why it was made."""
    for row, number, is_guess in wrote.authors:
        transcript = history.at_rows([row])[row]
        turns = history.turns(row, max(number - _TURNS_LOOKED_AT, 1), number)
        if not turns or turns[-1].number != number:
            continue

        prompts = [turn.text for turn in turns if turn.kind == "user"]
        excerpt = limits.clip(" ".join(prompts[-1].split()), _EXCERPT_BYTES) if prompts else ""
        remark = _GUESS if is_guess else _WROTE
        found = _found(caller, transcript, turns[-1], excerpt and f"The user had said: {excerpt}")
        yield found._replace(remark=remark.format(wrote.name), is_guess=is_guess)


def _hits(caller: Caller, history: History, query: Query, ranked: list[Ranked]) -> Iterator[Found]:
    excerpter = Excerpter(query)
    seen = set()
    for row, numbers, *_ in ranked:
        transcript = history.at_rows([row]).get(row)
        if transcript is None or transcript.id in seen:
            continue
        turn = _best_shown_turn(history, row, numbers)
        if turn is None:
            continue

        seen.add(transcript.id)
        said = _BEFORE_AN_EXCERPT.get(turn.kind, "") + turn.text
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


def _rows(caller: Caller, history: History, scope: Scope) -> set[int]:
    key = caller.projects.find(scope.project).project if scope.project else None
    return history.rows(key, scope.host, scope.since)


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
        if not _refresh(caller, history, _REFRESH_SECONDS, wait=_REFRESH_SECONDS):
            caller.warn(UNFINISHED)
        return work(history)

    return history.run(attempt)


def _refresh(caller: Caller, history: History, seconds: float, wait: float) -> bool:
    if history.refresh(seconds, wait=wait):
        return True

    from crossmem import jobs

    with suppress(*EXPECTED):
        jobs.start(caller.machine, "history")
    return False
