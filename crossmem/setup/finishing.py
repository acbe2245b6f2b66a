"""Doing a job in the background process that `jobs.start` has started."""

import time
from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.cards import writing as card_writing
from crossmem.history import switch_commands
from crossmem.history.conversations import History
from crossmem.jobs import Job
from crossmem.system import files

_TURN_SECONDS = 2
_PAUSE_SECONDS = 0.03


def finish(caller: Caller, job: Job, project: str | None) -> None:
    """Do a job, unless another process is at it already."""
    with suppress(files.BusyError), caller.machine.lock(f"finish-{job}", timeout=0):
        if job == "history":
            _index_history(caller)
            return

        caller.indexer.refresh()
        if job == "cards":
            card_writing.write_in_background(caller, project)
        if job != "index" and (embeddings := caller.embeddings(project)):
            embeddings.embed_all()


def _index_history(caller: Caller) -> None:
    """Work in turns, so that `history off` and `forget` need not wait for the end."""
    history = History(caller)
    while not history.run(lambda: history.refresh(_TURN_SECONDS, wait=files.LOCK_TIMEOUT)):
        time.sleep(_PAUSE_SECONDS)
    history.run(lambda: switch_commands.embed_all(caller, history))
