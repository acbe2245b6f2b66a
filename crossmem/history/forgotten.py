"""Forgetting a conversation, and restoring it."""

from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.history import searching, switch
from crossmem.history.conversations import History
from crossmem.history.handoff import choosing
from crossmem.history.kept.files import KeptReader
from crossmem.history.kept.keeper import Keeper
from crossmem.history.references import SHORTEST_ID, UnknownConversationError
from crossmem.hosts.transcript import Transcript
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
    if any(KeptReader(path).id == transcript.id for path in Keeper(caller.machine).all_files()):
        return f"{said} Its kept copy stays for `restore`; `forget --purge` deletes that."
    return f"{said} Any transcript that its host still has stays."


def forgotten_id(machine: Machine, start: str) -> str | None:
    """Return the id of the forgotten conversation that starts so, if there is exactly one."""
    ids = [known for known in switch.forgotten(machine) if known.startswith(start)]
    if len(start) < SHORTEST_ID or len(ids) != 1:
        return None
    return ids[0]


def restore(caller: Caller, conversation: str) -> str:
    """Restore a forgotten conversation, and return what to tell the user."""
    history = History(caller)
    history.run(lambda: history.set_forgotten(conversation, is_forgotten=False))
    return f"Restored the conversation {conversation}."
