"""Choosing the conversation to hand off, and the earlier ones whose task it carried on."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from crossmem.caller.caller import Caller
from crossmem.history import references
from crossmem.history.handoff import reading, recent
from crossmem.history.handoff.reading import Handoff
from crossmem.history.handoff.recent import Recent
from crossmem.history.references import UnknownConversationError
from crossmem.hosts.transcript import SPOKEN
from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS
from crossmem.system.errors import CrossmemError
from crossmem.text import typed

_MAX_TRIED = 10
_MAX_CARRIED_ON = 10
_TERSE_CHARACTERS = 80
_STARTING_SECONDS = 30  # A conversation's first prompt may come this long before its server starts.
_CARRY_ON = (
    r"(?i)\b(?:carry on|continue|go on|keep going|resume|pick up|take over|left off|finish)\b"
)


def latest(caller: Caller, serving_since: float | None = None) -> Handoff | None:
    """Return this checkout's latest conversation, other than the one that the caller is in.

    A server gives the time at which it started, which is how its conversation is recognised.
    """
    if caller.checkout is None:
        return None

    serving_host = caller.host.name if caller.host else None
    is_past_another = False
    conversations = recent.latest(caller.machine, caller.checkout, READERS)
    for conversation in islice(conversations, _MAX_TRIED):
        if not serving_since and _is_running_this_command(caller, conversation):
            continue

        handoff = _read(caller, conversation)
        if serving_since and conversation.host == serving_host:
            serving_host = None  # Only that host's latest conversation can be the server's.
            if _is_going_on(conversation, handoff, serving_since):
                continue

        if handoff:
            handoff = _with_its_task(caller, handoff, conversations)
            return handoff._replace(is_past_another=is_past_another)
        is_past_another = True
    return None


def with_id(caller: Caller, wanted: str) -> Handoff:
    """Return the conversation with an id. The start of the id is enough, if no other has it."""
    found = []
    for reader in reading.readers_of(caller, [wanted]):
        if reader.id.startswith(wanted) and (handoff := reading.read(caller, reader)):
            found.append(handoff)
    if not found:
        raise _not_found(caller, wanted)
    references.require_unambiguous(wanted, [handoff.transcript for handoff in found])

    found.sort(key=lambda handoff: handoff.transcript.updated)
    handoff = found[-1]
    return _with_its_task(caller, handoff, _before(caller, handoff.transcript.id))


def _not_found(caller: Caller, wanted: str) -> CrossmemError:
    for reader in reading.readers_of(caller, [wanted]):
        if next(reader.records(Depth.ALL), None) is None:
            return CrossmemError(f"The transcript of {wanted} is empty, or in an unknown format.")
    return UnknownConversationError(wanted)


def _read(caller: Caller, conversation: Recent) -> Handoff | None:
    return reading.read(caller, READERS[conversation.host](conversation.path))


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
    return os.stat(conversation.path).st_mtime >= since


def _before(caller: Caller, conversation_id: str) -> Iterator[Recent]:
    """Yield this checkout's conversations that came before one of them, latest first."""
    if caller.checkout is None:
        return
    conversations = recent.latest(caller.machine, caller.checkout, READERS)
    for conversation in conversations:
        if conversation.id == conversation_id:
            break
    yield from conversations


def _with_its_task(caller: Caller, handoff: Handoff, earlier: Iterator[Recent]) -> Handoff:
    """Add the earlier conversations that tell the task, if this one began with "carry on"."""
    carried_on: list[Handoff] = []
    oldest = handoff
    while len(carried_on) < _MAX_CARRIED_ON and _carries_on(oldest):
        conversation = next(earlier, None)
        if conversation is None or oldest.transcript.started - conversation.updated >= recent.DAY:
            break
        previous = _read(caller, conversation)
        if previous is None:
            break
        carried_on.append(previous)
        oldest = previous
    return handoff._replace(carried_on=tuple(carried_on))


def _carries_on(handoff: Handoff) -> bool:
    """Return whether the first prompt sets no task, as "carry on" and "ok" do not."""
    prompt = next((record.text for record in handoff.records if record.kind == "user"), "")
    if len(prompt) >= _TERSE_CHARACTERS:
        return False
    if re.search(_CARRY_ON, prompt):
        return True
    return typed.is_filler(prompt)
