"""Choosing the conversation to hand off, and the earlier ones whose task it carried on."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile, tee
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history import references
from crossmem.history.handoff import intent, reading, recent
from crossmem.history.handoff.checkouts import Checkouts
from crossmem.history.handoff.intent import Weight
from crossmem.history.handoff.reading import Handoff
from crossmem.history.handoff.recent import DAY, WEEK, Recent
from crossmem.history.references import UnknownConversationError
from crossmem.hosts.transcript import SPOKEN
from crossmem.hosts.transcript_reader import Depth, Reader
from crossmem.hosts.transcripts import READERS
from crossmem.system.errors import CrossmemError

_MAX_TRIED = 50  # A Git hook may start a headless run for each commit.
_MAX_CARRIED_ON = 10
_MAX_OTHERS = 4
_STARTING_SECONDS = 30  # A conversation's first prompt may come this long before its server starts.


class _Candidate(NamedTuple):
    recent: Recent
    handoff: Handoff | None  # None if it is out of reach.
    weight: Weight


def latest(caller: Caller, serving_since: float | None = None) -> Handoff | None:
    """Return the project's latest real work, other than the conversation that the caller is in.

    A server gives the time at which it started, which is how its conversation is recognised.
    """
    for_lead, for_later, for_task, for_others = tee(_candidates(caller, serving_since), 4)
    lead = _weightiest(for_lead)
    if lead is None or lead.handoff is None:
        return None

    later = takewhile(lambda each: each is not lead, for_later)
    is_past_another = any(each.handoff is None and each.recent.is_here for each in later)
    handoff = _with_its_task(lead.handoff, for_task)
    return handoff._replace(is_past_another=is_past_another, others=_others(handoff, for_others))


def with_id(caller: Caller, wanted: str) -> Handoff:
    """Return the conversation with an id. The start of the id is enough, if no other has it."""
    found = _read_all(caller, reading.readers_of(caller, [wanted]), wanted)
    found = found or _read_all(caller, reading.kept_readers(caller), wanted)
    found = found or _read_all(caller, reading.renamed_readers(caller, wanted), wanted)
    if not found:
        raise _not_found(caller, wanted)
    references.require_unambiguous(wanted, [handoff.transcript for handoff in found])

    handoff = max(found, key=lambda handoff: handoff.transcript.updated)
    if caller.view.owner_of(handoff.transcript.projects) != caller.project:
        return handoff
    return _with_its_task(handoff, _candidates(caller, None, handoff.transcript.updated))


def _read_all(caller: Caller, readers: Iterable[Reader], wanted: str) -> list[Handoff]:
    handoffs = (reading.read(caller, reader) for reader in readers if reader.id.startswith(wanted))
    return list(filter(None, handoffs))


def _not_found(caller: Caller, wanted: str) -> CrossmemError:
    for reader in reading.readers_of(caller, [wanted]):
        if next(reader.records(Depth.ALL), None) is None:
            return CrossmemError(f"The transcript of {wanted} is empty, or in an unknown format.")
    return UnknownConversationError(wanted)


def _candidates(
    caller: Caller, serving_since: float | None, before: float = float("inf")
) -> Iterator[_Candidate]:
    """Yield the project's conversations, except the caller's own. Each is read when it is due."""
    if caller.checkout is None:
        return

    serving_host = caller.host.name if caller.host and serving_since else None
    conversations = recent.latest(caller, Checkouts(caller, caller.checkout))
    earlier = (each for each in conversations if each.updated <= before)
    for conversation in islice(earlier, _MAX_TRIED):
        if not serving_since and _is_running_this_command(caller, conversation):
            continue

        handoff = reading.read(caller, READERS[conversation.host](conversation.path))
        if serving_since and conversation.host == serving_host and conversation.is_here:
            serving_host = None  # Only that host's latest conversation can be the server's.
            if _is_going_on(conversation, handoff, serving_since):
                continue
        yield _Candidate(conversation, handoff, intent.weight(handoff) if handoff else Weight.COPY)


def _weightiest(candidates: Iterable[_Candidate]) -> _Candidate | None:
    """Return the latest, unless something weightier came shortly before it."""
    best = None
    for candidate in candidates:
        if candidate.handoff is None:
            continue
        if best and best.weight > Weight.COPY:
            patience = DAY if best.weight >= Weight.SCRIPTED_WORK else WEEK
            if best.recent.rank - candidate.recent.rank > patience:
                break

        # Talk yields only to work that was really done.
        if best and (best.weight, candidate.weight) == (Weight.TALK, Weight.REQUEST):
            break
        if best is None or candidate.weight > best.weight:
            best = candidate
        if best.weight >= Weight.REQUEST:
            break
    return best


def _with_its_task(handoff: Handoff, candidates: Iterable[_Candidate]) -> Handoff:
    """Add the earlier conversations that tell the task, if this one began with "carry on"."""
    carried_on: list[Handoff] = []
    oldest = handoff
    while len(carried_on) < _MAX_CARRIED_ON and intent.carries_on(oldest):
        candidates, searched = tee(candidates)
        previous = _weightiest(_before(oldest, searched, taken=[handoff, *carried_on]))
        if previous is None or previous.handoff is None:
            break
        carried_on.append(previous.handoff)
        oldest = previous.handoff
    return handoff._replace(carried_on=tuple(carried_on))


def _before(
    handoff: Handoff, candidates: Iterable[_Candidate], taken: list[Handoff]
) -> Iterator[_Candidate]:
    """Yield those of the week before a conversation, up to one that is out of reach."""
    started = handoff.transcript.started
    ids = {each.transcript.id for each in taken}
    for candidate in candidates:
        if candidate.handoff is None:
            if candidate.recent.updated <= started:
                return  # It may be the one that was carried on.
        elif started - candidate.recent.updated >= WEEK:
            return
        elif candidate.recent.id not in ids and candidate.handoff.transcript.started <= started:
            yield candidate


def _others(handoff: Handoff, candidates: Iterable[_Candidate]) -> tuple[Handoff, ...]:
    """Return the other recent conversations. Of the headless runs, the latest is enough."""
    ids = {each.transcript.id for each in (handoff, *handoff.carried_on)}
    others = []
    has_script = False
    for conversation, other, weight in candidates:
        if handoff.transcript.updated - conversation.updated > WEEK:
            break
        is_repeat = conversation.id in ids or (weight == Weight.SCRIPT and has_script)
        if other and weight != Weight.COPY and not is_repeat:
            others.append(other)
            has_script = has_script or weight == Weight.SCRIPT
        if len(others) == _MAX_OTHERS:
            break
    return tuple(others)


def _is_running_this_command(caller: Caller, conversation: Recent) -> bool:
    variable = READERS[conversation.host].session_variable
    return caller.machine.environment.get(variable) == conversation.id


def _is_going_on(conversation: Recent, handoff: Handoff | None, serving_since: float) -> bool:
    """Guess whether this is the server's conversation, from when its file was last written.

    No host tells a server its conversation, and some write a tool call only once it is over.
    """
    since = serving_since
    if handoff:
        speakers = [record.kind for record in handoff.records if record.kind in SPOKEN]
        if speakers and speakers[-1] == "user":
            since -= _STARTING_SECONDS
    return conversation.modified_ns / 1e9 >= since
