"""Reading where a conversation stopped, from its transcript alone."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from crossmem.context.caller import Caller
from crossmem.core.errors import CrossmemError
from crossmem.core.transcript import SPOKEN, Record, Transcript, seconds
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.hosts.transcripts.reader import Depth, Reader
from crossmem.operations.history import recent

SHORTEST_ID = 8
_RECENT_BYTES = 12_000_000  # before these, only the user's words and summaries are read
_MOST_TRIED = 10
_STARTING_SECONDS = 30  # by which a first prompt may come before its server


class UnknownConversationError(CrossmemError):
    def __init__(self, wanted: str) -> None:
        super().__init__(f"No conversation in reach has the id {wanted[:60]!r}.")


class Handoff(NamedTuple):
    transcript: Transcript
    records: list[Record]  # not masked yet, as few of them will be shown
    plan: str
    is_past_another: bool = False  # a later conversation is out of reach
    earlier: recent.Recent | None = None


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
            return handoff._replace(is_past_another=is_past_another, earlier=next(found, None))
        is_past_another = True
    return None


def with_id(caller: Caller, wanted: str) -> Handoff:
    """The start of an id is enough, if no other has it."""
    found = (_read(caller, reader) for reader in _readers(caller, wanted))
    shown = sorted(filter(None, found), key=lambda own: own.transcript.updated)
    if len({own.transcript.id for own in shown}) > 1:
        raise CrossmemError(f"Several conversations have an id that starts with {wanted}.")
    if not shown:
        raise UnknownConversationError(wanted)
    return shown[-1]


def _is_going_on(own: recent.Recent, handoff: Handoff | None, serving_since: float) -> bool:
    """No host tells a server its conversation, and some write a tool call only once it is over."""
    spoken = [r.kind for r in handoff.records if r.kind in SPOKEN] if handoff else []
    lead = _STARTING_SECONDS if spoken[-1:] == ["user"] else 0
    return os.stat(own.path).st_mtime >= serving_since - lead


def _readers(caller: Caller, wanted: str) -> Iterator[Reader]:
    for host, reader in READERS.items() if len(wanted) >= SHORTEST_ID else ():
        paths = (path for path, _ in files_of(host, caller.machine) if wanted[:SHORTEST_ID] in path)
        yield from (own for own in map(reader, paths) if own.id.startswith(wanted))


def _read(caller: Caller, reader: Reader) -> Handoff | None:
    """None if it is out of reach."""
    with suppress(OSError):
        transcript, records, folders = reader.opening(), list[Record](), dict[str, None]()
        for record in chain(_records(caller, reader), [Record("name", reader.title())]):
            folders[transcript.folder_of(record)] = None
            if not record.subagent or record.kind == "edit":
                is_for_title = record.kind in ("title", "name") or not transcript.title
                transcript = transcript.after(masked(record) if is_for_title else record)
                records += [record] if record.text or record.kind == "plan" else []
        if placed := caller.history().placed(transcript, folders, reader.path):
            plans = [record.text for record in records if record.kind == "plan"]
            plan = reader.plan()
            updated = placed.updated or os.stat(reader.path).st_mtime
            return Handoff(
                placed._replace(updated=updated),
                _settled(records, reader),
                "".join(plans[-1:]) if plan is None else plan,
            )
    return None


def _records(caller: Caller, reader: Reader) -> Iterator[Record]:
    if reader.continues:
        forked = seconds(reader.header().get("timestamp", ""))
        forgotten = caller.history().settings().get("forgotten", ())
        for original in islice(_readers(caller, reader.continues), 1):
            for record in () if original.id in forgotten else _own_records(original):
                if seconds(record.time) > forked:
                    break
                yield record
    yield from _own_records(reader)


def _own_records(reader: Reader) -> Iterator[Record]:
    yield from reader.records(Depth.PROMPTS, os.stat(reader.path).st_size - _RECENT_BYTES)
    yield from reader.records(Depth.ALL)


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
