"""Reading where a conversation stopped, from its transcript alone."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history import recent, switch
from crossmem.history.conversations import History
from crossmem.hosts.transcript import SPOKEN, Record, Transcript, seconds
from crossmem.hosts.transcript_reader import Depth, Reader
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.system.errors import CrossmemError
from crossmem.text import typed, words

SHORTEST_ID = 8
_RECENT_BYTES = 12_000_000  # before these, only the user's words and summaries are read
_MOST_TRIED = _MOST_FORKS = 10
_TERSE_CHARACTERS = 80
_CARRY_ON = (
    r"(?i)\b(?:carry on|continue|go on|keep going|resume|pick up|take over|left off|finish)\b"
)
_STARTING_SECONDS = 30  # by which a first prompt may come before its server


class UnknownConversationError(CrossmemError):
    def __init__(self, wanted: str) -> None:
        super().__init__(f"No conversation in reach has the id {wanted[:60]!r}.")


class Handoff(NamedTuple):
    transcript: Transcript
    records: list[Record]  # not masked yet, as few of them will be shown
    plan: str
    is_past_another: bool = False  # a later conversation is out of reach
    carried_on: tuple["Handoff", ...] = ()  # the conversations whose task it took up, latest first


def latest(caller: Caller, serving_since: float | None = None) -> Handoff | None:
    """This checkout's latest, other than the caller's own. A server gives the time of its start."""
    if caller.checkout is None:
        return None
    environment, is_past_another = caller.machine.environment, False
    host = caller.host.name if caller.host and serving_since else None
    found = recent.latest(caller.machine, caller.checkout, READERS)
    for own in islice(found, _MOST_TRIED):
        if not serving_since and environment.get(READERS[own.host].session_variable) == own.id:
            continue
        handoff = _read(caller, READERS[own.host](own.path))
        if own.host == host and serving_since:
            host = None  # only its latest can be the caller's own
            if _is_going_on(own, handoff, serving_since):
                continue
        if handoff:
            return _with_its_task(caller, handoff, found)._replace(is_past_another=is_past_another)
        is_past_another = True
    return None


def with_id(caller: Caller, wanted: str) -> Handoff:
    """The start of an id is enough, if no other has it."""
    found = (
        _read(caller, reader)
        for reader in _readers(caller, [wanted])
        if reader.id.startswith(wanted)
    )
    shown = sorted(filter(None, found), key=lambda own: own.transcript.updated)
    if len({own.transcript.id for own in shown}) > 1:
        raise CrossmemError(f"Several conversations have an id that starts with {wanted}.")
    if not shown:
        if any(next(own.records(Depth.ALL), None) is None for own in _readers(caller, [wanted])):
            raise CrossmemError(f"The transcript of {wanted} is empty, or in an unknown format.")
        raise UnknownConversationError(wanted)
    here = recent.latest(caller.machine, caller.checkout, READERS) if caller.checkout else iter(())
    earlier = dropwhile(lambda own: own.id != shown[-1].transcript.id, here)
    return _with_its_task(caller, shown[-1], islice(earlier, 1, None))


def _with_its_task(caller: Caller, handoff: Handoff, earlier: Iterator[recent.Recent]) -> Handoff:
    """One that began with "carry on" does not say what the task is, so those before it must."""
    chain = [handoff]
    while len(chain) <= _MOST_TRIED and _carries_on(chain[-1]) and (own := next(earlier, None)):
        is_soon_after = chain[-1].transcript.started - own.updated < recent.DAY
        before = is_soon_after and _read(caller, READERS[own.host](own.path))
        if not before:
            break
        chain.append(before)
    return handoff._replace(carried_on=tuple(chain[1:]))


def _carries_on(handoff: Handoff) -> bool:
    first = next((record.text for record in handoff.records if record.kind == "user"), "")
    return len(first) < _TERSE_CHARACTERS and (
        bool(re.search(_CARRY_ON, first)) or all(map(typed.is_filler, words.split(first.lower())))
    )


def _is_going_on(own: recent.Recent, handoff: Handoff | None, serving_since: float) -> bool:
    """No host tells a server its conversation, and some write a tool call only once it is over."""
    spoken = [r.kind for r in handoff.records if r.kind in SPOKEN] if handoff else []
    lead = _STARTING_SECONDS if spoken[-1:] == ["user"] else 0
    return os.stat(own.path).st_mtime >= serving_since - lead


def _readers(
    caller: Caller, ids: Collection[str], hosts: Iterable[str] = READERS
) -> Iterator[Reader]:
    """Those whose id, or whose parent's, starts with one of these and shows in its path."""
    wanted = tuple(own for own in ids if len(own) >= SHORTEST_ID)
    for host in hosts if wanted else ():
        for path, _ in files_of(host, caller.machine):
            if any(own[:SHORTEST_ID] in path for own in wanted):
                reader = READERS[host](path)
                if reader.id.startswith(wanted) or reader.parent.startswith(wanted):
                    yield reader


def _read(caller: Caller, reader: Reader) -> Handoff | None:
    """None if it is out of reach."""
    with suppress(OSError):
        everything = [*_records(caller, reader), Record("name", reader.title())]
        hidden, transcript, records = _forgotten_keys(caller, reader), reader.opening(), []
        for record in everything:
            is_own = not record.subagent or record.kind == "edit"
            if is_own and (record.kind == "place" or record.key not in hidden):
                is_shown = record.kind in ("title", "name", "place") or not transcript.title
                transcript = transcript.after(masked(record) if is_shown else record)
                records.append(record)
        # What a subagent saw reaches its parent, and the other way round.
        family = {reader.parent or reader.id, *(r.text for r in records if r.kind == "subagent")}
        for other in _readers(caller, family, [reader.host]):
            if other.path != reader.path:
                everything += (r for r in other.records(Depth.WORDS) if r.kind not in SPOKEN)
        placed = History(caller).placed(transcript, everything, reader.path)
        if placed and any(record.kind in SPOKEN for record in records):
            plans, plan = (
                [record.text for record in records if record.kind == "plan"],
                reader.plan(),
            )
            return Handoff(
                placed._replace(updated=placed.updated or os.stat(reader.path).st_mtime),
                _settled(records, reader),
                "".join(plans[-1:]) if plan is None else plan,
            )
    return None


def _records(caller: Caller, reader: Reader, depth: int = 0) -> Iterator[Record]:
    forgotten = switch.forgotten(caller.machine)
    if reader.continues and reader.continues not in forgotten and depth < _MOST_FORKS:
        forked = seconds(str(reader.header().get("timestamp")))
        originals = _readers(caller, [reader.continues], [reader.host])
        for original in islice((own for own in originals if own.id == reader.continues), 1):
            earlier = _records(caller, original, depth + 1)
            yield from takewhile(lambda record: seconds(record.time) <= forked, earlier)
    # Behind a seal is also what any of its tools was pointed at.
    early = Depth.WORDS if caller.walls.has_seals else Depth.PROMPTS
    yield from reader.records(early, os.stat(reader.path).st_size - _RECENT_BYTES)
    yield from reader.records(Depth.ALL)


def _forgotten_keys(caller: Caller, reader: Reader) -> set[str]:
    """A fork may hold copies of a forgotten conversation's messages."""
    forgotten = _readers(caller, switch.forgotten(caller.machine), [reader.host])
    return {record.key for own in forgotten for record in own.records(Depth.ALL)} - {""}


def _settled(records: list[Record], reader: Reader) -> list[Record]:
    """Each message once, as it was last written, and none that was taken back."""
    kept: dict[object, Record] = {}
    for number, record in enumerate(records):
        if record.kind == "rewind":
            keys = list(kept)
            start = next((n for n, key in enumerate(keys) if kept[key].key == record.text), None)
            kept = {key: kept[key] for key in keys[:start]}
        else:
            has_id = reader.has_message_ids and record.key
            kept[(record.kind, record.key) if has_id else number] = record
    return list(kept.values())
