"""What `history on`, `history off` and `setup` do: set the switch, and build or erase the index."""

import math
from collections.abc import Callable

from crossmem import jobs
from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.conversations import History
from crossmem.hosts.transcripts import READERS, files_of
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
    return len(history.rows())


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
        "History is on: your conversations are indexed on this machine, and an agent can search its"
        " own group's. `crossmem history off` erases that."
    )
