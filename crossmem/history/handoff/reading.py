"""Reading where a conversation stopped, from its transcript alone."""

import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.conversations import History
from crossmem.history.kept.keeper import Keeper
from crossmem.history.references import SHORTEST_ID
from crossmem.hosts.transcript import SPOKEN, UNKNOWN_PARENT, Record, Transcript
from crossmem.hosts.transcript_reader import Depth, Reader
from crossmem.hosts.transcripts import READERS, all_files, files_of, masked, without_answer
from crossmem.text import secrets
from crossmem.text.quotations import Eraser

_RECENT_BYTES = 12_000_000  # Of what comes before these, only prompts and summaries are needed.
_LOOK_BACK_BYTES = (100_000, sys.maxsize)


class Handoff(NamedTuple):
    transcript: Transcript
    records: list[Record]  # These are not masked yet, because few of them will be shown.
    plan: str
    eraser: Eraser  # For what the user has purged, which the records still hold.
    resume_command: str = ""
    is_kept: bool = False  # Its host has no transcript of it any more.
    is_past_another: bool = False  # A later conversation was skipped, as it is out of reach.
    carried_on: tuple["Handoff", ...] = ()  # The conversations whose task it took up, latest first.
    others: tuple["Handoff", ...] = ()  # The project's other recent conversations.

    def of_kind(self, *kinds: str) -> list[Record]:
        return [record for record in self.records if record.kind in kinds]

    def has_event(self, event: str) -> bool:
        return any(record.text == event for record in self.of_kind("event"))


def readers_of(
    caller: Caller, ids: Collection[str], hosts: Iterable[str] = READERS
) -> Iterator[Reader]:
    """Yield a reader for each transcript whose id, or whose parent's, starts with one of `ids`.

    Only files that have the start of the id in their path are opened.
    """
    starts = tuple(start for start in ids if len(start) >= SHORTEST_ID)
    if not starts:
        return

    for host in hosts:
        for path, _ in files_of(host, caller.machine):
            if any(start[:SHORTEST_ID] in path for start in starts):
                reader = READERS[host](path)
                if reader.id.startswith(starts) or reader.parent.startswith(starts):
                    yield reader


def all_readers(caller: Caller) -> Iterator[Reader]:
    for host in READERS:
        for path, _ in files_of(host, caller.machine):
            yield READERS[host](path)


def renamed_readers(caller: Caller, wanted: str) -> Iterator[Reader]:
    """Yield the readers whose id starts so, whatever their files are called. This opens all."""
    if len(wanted) >= SHORTEST_ID:
        yield from (reader for reader in all_readers(caller) if reader.id.startswith(wanted))


def kept_readers(caller: Caller) -> Iterator[Reader]:
    return Keeper(caller.machine).lasting(all_files(caller.machine))


def read(caller: Caller, reader: Reader) -> Handoff | None:
    """Return a conversation, or None if it is out of reach, empty or cannot be read."""
    try:
        return _read(caller, reader)
    except OSError:
        return None


def if_in_reach(caller: Caller, reader: Reader) -> Transcript | None:
    """Describe a conversation if the caller may know of it, even one that was forgotten."""
    history = History(caller)
    try:
        records = [*_records(caller, reader), Record("name", reader.title())]
        transcript = _placed(history, caller, reader, _without_answers(records), records)
    except OSError:
        return None
    return history.if_in_reach(transcript)


def _read(caller: Caller, reader: Reader) -> Handoff | None:
    history = History(caller)
    everything = [*_records(caller, reader), Record("name", reader.title())]
    forgotten_keys = _forgotten_keys(caller, reader)
    records = [record for record in everything if _belongs_in_handoff(record, forgotten_keys)]

    records = _without_answers(records)

    transcript = history.if_shown(_placed(history, caller, reader, records, everything))
    if transcript is None or not any(record.kind in SPOKEN for record in records):
        return None

    if not transcript.updated:
        transcript = transcript._replace(updated=reader.status().st_mtime)
    return Handoff(
        transcript,
        _final_versions(reader, records),
        _plan(reader, records),
        history.eraser,
        reader.resume_command,
        reader.is_kept,
    )


def _placed(
    history: History, caller: Caller, reader: Reader, shown: list[Record], everything: list[Record]
) -> Transcript:
    if reader.is_kept:
        return history.placed(_describe(reader, shown, history.eraser), (), reader)

    # What a subagent saw reaches its parent, and the other way round.
    relatives = _records_of_relatives(caller, reader, everything)
    transcript = _describe(reader, shown, history.eraser)
    return history.placed(transcript, everything + relatives, reader)


def _without_answers(records: list[Record]) -> list[Record]:
    """Mask each bare answer to a question for a secret, while the two still stand together."""
    kept = []
    last_message = ""
    for record in records:
        kept.append(without_answer(record, last_message))
        if record.kind in ("user", "assistant"):
            last_message = record.text
    return kept


def _records(caller: Caller, reader: Reader) -> Iterator[Record]:
    """Yield a transcript's records. For a fork, first yield those that it has from its original."""
    forgotten = switch.forgotten(caller.machine)
    originals = list(takewhile(lambda each: each.id not in forgotten, reader.originals()))
    for part in (*reversed(originals), reader):
        yield from _records_of_file(caller, part)


def _records_of_file(caller: Caller, reader: Reader) -> Iterator[Record]:
    reader.skip(reader.taken_back())

    # Any path that a tool was given may put the conversation behind a seal.
    early_depth = Depth.WORDS if caller.walls.has_seals else Depth.PROMPTS
    early_end = reader.status().st_size - _RECENT_BYTES
    for record in reader.records(early_depth, early_end):
        lacks_question = early_depth is Depth.PROMPTS and record.kind == "user"
        if lacks_question and secrets.may_be_answer(record.text):
            yield without_answer(record, _message_before(reader))
        else:
            yield record
    yield from reader.records(Depth.ALL)


def _message_before(reader: Reader) -> str:
    """Return the agent's last message so far. Only that tells whether a bare word is a password."""
    again = type(reader)(reader.path)
    for size in _LOOK_BACK_BYTES:
        again.offset = max(reader.offset - size, 0)
        is_from_the_start = again.offset == 0
        records = again.records(Depth.WORDS, max(reader.offset, 1))
        messages = [record.text for record in records if record.kind == "assistant"]
        if messages or is_from_the_start:
            return "".join(messages[-1:])
    return ""


def _forgotten_keys(caller: Caller, reader: Reader) -> set[str]:
    """Return the keys of forgotten conversations' messages, of which a fork may hold copies."""
    keys: set[str] = set()
    for forgotten in readers_of(caller, switch.forgotten(caller.machine), [reader.host]):
        keys.update(record.key for record in forgotten.records(Depth.ALL) if record.key)
    return keys


def _belongs_in_handoff(record: Record, forgotten_keys: set[str]) -> bool:
    """Leave out a subagent's records other than edits, and messages that were forgotten."""
    if record.subagent and record.kind != "edit":
        return False
    return record.kind == "place" or record.key not in forgotten_keys


def _records_of_relatives(caller: Caller, reader: Reader, records: list[Record]) -> list[Record]:
    """Return the records that tell where the agents above and under a conversation worked."""
    found: list[Record] = []
    paths = {reader.path}
    sought = {"", UNKNOWN_PARENT}
    ids = _relatives(reader, records)
    while ids := ids - sought:
        sought |= ids
        for relative in readers_of(caller, list(ids), [reader.host]):
            if relative.path not in paths:
                paths.add(relative.path)
                theirs = [each for each in relative.records(Depth.WORDS) if each.kind not in SPOKEN]
                found += theirs
                ids |= _relatives(relative, theirs)
    return found


def _relatives(reader: Reader, records: list[Record]) -> set[str]:
    started = {record.text for record in records if record.kind == "subagent"}
    return {reader.id, reader.parent, *started}


def _describe(reader: Reader, records: list[Record], eraser: Eraser) -> Transcript:
    """Return the title, the times, the folder and the branch that the records give."""
    transcript = reader.opening()
    for record in records:
        # Masking is slow, so it is done only for a text that may become the title or the branch.
        is_first_message = record.kind in SPOKEN and transcript.title_source in ("", "assistant")
        may_be_title = is_first_message or record.kind in ("title", "name")
        if may_be_title or record.kind == "place":
            record = masked(record)
        if may_be_title:
            record = record._replace(text=eraser.erase(record.text))
        transcript = transcript.after(record)
    return transcript


def _final_versions(reader: Reader, records: list[Record]) -> list[Record]:
    """Return each message once, as it was last written."""
    kept: dict[object, Record] = {}
    for position, record in enumerate(records):
        if reader.has_message_ids and record.key:
            kept[record.kind, record.key] = record
        else:
            kept[position] = record
    return list(kept.values())


def _plan(reader: Reader, records: list[Record]) -> str:
    """Return the open items, from where the host keeps them or else from the last plan."""
    plan = reader.plan()
    if plan is not None:
        return plan
    return next((record.text for record in reversed(records) if record.kind == "plan"), "")
