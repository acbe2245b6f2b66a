"""Indexing on request, and switching search by meaning on."""

from collections.abc import Callable

from crossmem import config, jobs
from crossmem.caller.caller import Caller
from crossmem.semantic import switch
from crossmem.system.errors import CrossmemError


def embed(caller: Caller, progress: Callable[[int, int], None]) -> None:
    """Embed every memory that is waiting. A model that does not work costs only a warning."""
    if problem := caller.indexer.write_problem():
        raise CrossmemError(problem)

    try:
        if embeddings := caller.embeddings():
            embeddings.embed_all(progress)
    except CrossmemError as error:
        caller.warn(str(error))


def set_up_meaning(
    caller: Caller, before_download: Callable[[str], None], *, is_wanted: bool | None
) -> str:
    """Set the switch for `setup`, and say how search now works. None keeps an opt-out.

    A failure is not raised, since `setup` goes on without it.
    """
    machine = caller.machine
    if is_wanted is not None:
        switch.choose(machine, is_wanted=is_wanted)

    if not config.load(machine).semantic:
        return "Search is by words, as you chose; `crossmem semantic on` adds meaning."
    if switch.was_left_out(machine):
        return "Search is by words, as before; `crossmem semantic on` adds meaning."

    try:
        switch.turn_on(caller.machine, caller.config.model, before_download)
    except CrossmemError as error:
        return f"Search is by words: {error}. `crossmem semantic on` tries again."

    jobs.start(caller.machine, "vectors", caller.project)
    return "Search is by words and meaning; memories are embedded in the background."
