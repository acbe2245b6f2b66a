"""Turning history on and off, forgetting a conversation, and noticing a format that has changed."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from crossmem import jobs
from crossmem.caller.caller import Caller
from crossmem.history import finding, handoff, switch
from crossmem.history.conversations import History
from crossmem.hosts.transcript import Transcript
from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS, files_of
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import HISTORY_INDEX
from crossmem.system.machine import Machine

_ID = r"(?!\w{10}$)[\da-f]{8}[\da-f-]*"  # a memory's has ten characters
_WAIT_SECONDS = 3600
_RECENT_SECONDS, _TRIED_FILES, _TRIED_BYTES = 14 * 24 * 3600, 5, 5_000_000


def id_in(reference: str) -> str | None:
    """The conversation's id, if this has the form of one or of a hit in one."""
    found = re.fullmatch(rf"({_ID})(?:@\d+)?|(\S+)@\d+", reference.strip(" []"))
    return found and (found[1] or found[2])


def turn_on(caller: Caller, advance: Callable[[int, int], None] | None = None) -> int:
    """Returns the number of conversations in reach, once all are indexed."""
    history = History(caller)
    switch.turn_on(caller.machine)
    if not history.run(lambda: history.refresh(math.inf, advance, wait=_WAIT_SECONDS)):
        raise CrossmemError("Another crossmem process is still indexing. Try again.")
    return len(history.rows())


def turn_off(caller: Caller) -> None:
    history = History(caller)
    switch.turn_off(caller.machine)
    history.erase()


def set_up(caller: Caller, *, is_wanted: bool) -> str:
    """For `setup`. Returns what to tell the user."""
    if not is_wanted:
        switch.turn_off(caller.machine)
        if HISTORY_INDEX.found(caller.machine.state):
            return "History is off. `crossmem history off` also erases what was indexed."
        return "History is off: no conversation is read. `crossmem history on` turns it on."
    if not caller.config.history:
        return "History is off, as you chose; `crossmem history on` turns it on."
    switch.turn_on(caller.machine)
    if any(next(files_of(host, caller.machine), None) for host in READERS):
        jobs.start(caller.machine, "history")
    return (
        "History is on: your conversations are indexed on this machine, and an agent can search its"
        " own group's. `crossmem history off` erases that."
    )


def to_forget(caller: Caller, conversation: str) -> Transcript:
    with suppress(handoff.UnknownConversationError):
        return handoff.with_id(caller, conversation).transcript
    if not switch.is_indexing(caller.machine):
        raise handoff.UnknownConversationError(conversation)
    return finding.show(caller, f"{conversation}@0")[0].transcript  # it has no file of its own


def forget(caller: Caller, transcript: Transcript) -> str:
    history = History(caller)
    history.run(lambda: history.set_forgotten(transcript.id, is_forgotten=True))
    return f"Forgot the conversation {transcript.id}. Its host's own transcript stays."


def forgotten_id(machine: Machine, start: str) -> str | None:
    forgotten = switch.forgotten(machine)
    found = [own for own in forgotten if own.startswith(start) and start[handoff.SHORTEST_ID - 1 :]]
    return found[0] if len(found) == 1 else None


def restore(caller: Caller, conversation: str) -> str:
    history = History(caller)
    history.run(lambda: history.set_forgotten(conversation, is_forgotten=False))
    return f"Restored the conversation {conversation}."


def unreadable_hosts(machine: Machine) -> Iterator[str]:
    """Those whose latest transcripts yield no prompt, or no answer though there are several."""
    for host, reader in READERS.items():
        files = sorted(((s.st_mtime, path) for path, s in files_of(host, machine)), reverse=True)
        paths = [path for modified, path in files if modified > time.time() - _RECENT_SECONDS]
        kinds = set[str]()
        for path in paths[:_TRIED_FILES]:
            with suppress(OSError):
                kinds.update(own.kind for own in reader(path).records(Depth.WORDS, _TRIED_BYTES))
        if paths and ("user" not in kinds or (paths[2:] and "assistant" not in kinds)):
            yield host
