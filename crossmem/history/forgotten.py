"""Forgetting a conversation, and restoring it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from crossmem.caller.caller import Caller
from crossmem.history import searching, switch
from crossmem.history.conversations import History
from crossmem.history.handoff import choosing, reading
from crossmem.history.kept.keeper import Keeper
from crossmem.history.references import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript
from crossmem.hosts.transcript_reader import Reader
from crossmem.system.errors import CrossmemError


def to_forget(caller: Caller, conversation: str) -> Transcript:
    """Return the conversation with this id, so that the user can confirm it."""
    with suppress(UnknownConversationError):
        return choosing.with_id(caller, conversation).transcript

    # Only the index knows a conversation that has no file to itself.
    if not switch.is_indexing(caller.machine):
        raise UnknownConversationError(conversation)
    found, _ = searching.show(caller, f"{conversation}@0")
    return found.transcript


def forget(caller: Caller, transcript: Transcript, *, purge: bool = False) -> str:
    """Forget a conversation, and return what to tell the user."""
    history = History(caller)
    history.run(lambda: history.set_forgotten(transcript.id, is_forgotten=True, purge=purge))

    said = f"Forgot the conversation {transcript.id}."
    if any(not copy.is_blank for copy in Keeper(caller.machine).copies_of(transcript.id)):
        return f"{said} Its kept copy stays for `restore`; `forget --purge` deletes that."
    return f"{said} It can be restored for as long as its tool has the transcript."


def restorable(caller: Caller, project: str | None = None) -> list[searching.Found]:
    """Return the forgotten conversations in reach, or those of one project, the latest first."""
    wanted = caller.projects.find(project).project if project else None
    found = []
    for transcript in filter(None, _described(caller, switch.forgotten(caller.machine)).values()):
        if wanted is None or wanted in map(caller.projects.key_of_past_work, transcript.projects):
            found.append(searching.Found(transcript, caller.view.owner_of(transcript.projects)))
    return sorted(found, key=lambda each: -each.transcript.updated)


def forgotten_id(caller: Caller, start: str) -> str | None:
    """Return the id of the forgotten conversation that starts so, if there is exactly one."""
    if len(start) < SHORTEST_ID:
        return None

    ids = {known for known in switch.forgotten(caller.machine) if known.startswith(start)}
    ids -= {known for known, transcript in _described(caller, ids).items() if transcript is None}
    return ids.pop() if len(ids) == 1 else None


def _described(caller: Caller, ids: set[str]) -> dict[str, Transcript | None]:
    """Describe those of these conversations that have a file. None means out of reach."""
    described: dict[str, Transcript | None] = {}
    readers = chain(reading.readers_of(caller, ids), _other_readers(caller))
    while len(described) < len(ids) and (reader := next(readers, None)):
        if reader.id in ids and reader.id not in described:
            described[reader.id] = reading.if_in_reach(caller, reader)
    return described


def _other_readers(caller: Caller) -> Iterator[Reader]:
    """Yield the kept copies, and then every transcript, since one may have been renamed."""
    yield from reading.kept_readers(caller)
    yield from reading.all_readers(caller)


def restore(caller: Caller, conversation: str) -> str:
    """Restore a forgotten conversation, and return what to tell the user."""
    copies = Keeper(caller.machine).copies_of(conversation)
    if copies and all(copy.is_blank and not copy.has_source() for copy in copies):
        raise CrossmemError(f"Nothing is left of {conversation}: its tool has deleted it too.")

    history = History(caller)
    history.run(lambda: history.set_forgotten(conversation, is_forgotten=False))
    return f"Restored the conversation {conversation}."
