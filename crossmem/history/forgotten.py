"""Forgetting a conversation, and restoring it."""

from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.history import searching, switch
from crossmem.history.conversations import History
from crossmem.history.handoff import choosing
from crossmem.history.kept.keeper import Keeper
from crossmem.history.references import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine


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


def forgotten_id(machine: Machine, start: str) -> str | None:
    """Return the id of the forgotten conversation that starts so, if there is exactly one."""
    ids = [known for known in switch.forgotten(machine) if known.startswith(start)]
    if len(start) < SHORTEST_ID or len(ids) != 1:
        return None
    return ids[0]


def restore(caller: Caller, conversation: str) -> str:
    """Restore a forgotten conversation, and return what to tell the user."""
    copies = Keeper(caller.machine).copies_of(conversation)
    if copies and all(copy.is_blank and not copy.has_source() for copy in copies):
        raise CrossmemError(f"Nothing is left of {conversation}: its tool has deleted it too.")

    history = History(caller)
    history.run(lambda: history.set_forgotten(conversation, is_forgotten=False))
    return f"Restored the conversation {conversation}."
