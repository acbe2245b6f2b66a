"""What `history on`, `history off` and `setup` do: set the switch, and build or erase the index."""

import math
from collections.abc import Callable

from crossmem import jobs
from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.conversations import History
from crossmem.history.kept.keeper import Keeper
from crossmem.hosts.transcripts import READERS, all_files, files_of
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import HISTORY_INDEX

_WAIT_SECONDS = 3600


def turn_on(caller: Caller, advance: Callable[[int, int], None] | None = None) -> int:
    """Index all conversations, and return the number of those in reach."""
    history = History(caller)
    switch.turn_on(caller.machine)
    is_complete = history.run(lambda: history.refresh(math.inf, advance, wait=_WAIT_SECONDS))
    if not is_complete:
        raise CrossmemError("Another crossmem process is still indexing. Try again.")
    history.run(lambda: embed_all(caller, history))
    return len(history.rows())


def embed_all(caller: Caller, history: History) -> None:
    """Embed what a search by meaning needs, if that is on."""
    try:
        if embeddings := caller.embeddings():
            from crossmem.history import meaning

            meaning.embed_all(caller, history, embeddings)
    except CrossmemError as error:
        caller.warn(str(error))


def count_only_copies(caller: Caller) -> int:
    """Return how many kept conversations no host has a transcript of."""
    return len(list(Keeper(caller.machine).lasting(all_files(caller.machine))))


def turn_off(caller: Caller) -> None:
    history = History(caller)
    switch.turn_off(caller.machine)
    history.erase()


def set_up(caller: Caller, *, is_wanted: bool | None) -> str:
    """Set the switch for `setup`, and return what to tell the user. None keeps an opt-out."""
    machine = caller.machine
    if is_wanted is False:
        switch.turn_off(machine)
        if HISTORY_INDEX.found(machine.state):
            return "History is off. `crossmem history off` also erases what was indexed."
        return "History is off: no conversation is read. `crossmem history on` turns it on."

    if is_wanted is None and not switch.is_enabled(machine):
        return "History is off, as you chose; `crossmem history on` turns it on."

    switch.turn_on(machine)
    has_transcripts = any(next(files_of(host, machine), None) for host in READERS)
    if has_transcripts:
        jobs.start(machine, "history")
    return (
        "History is on: your conversations are indexed on this machine, and kept when a tool ages"
        " them out. An agent can search its own group's. `crossmem history off` erases that."
    )
