"""The steps that many commands share, above all running an operation."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import click

from crossmem.access import PERSON, UNSEALED, Access
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.cli import output, terminal
from crossmem.cli.output import Piece
from crossmem.model import Memory
from crossmem.startup import current_machine

P = ParamSpec("P")
T = TypeVar("T")


def access() -> Access:
    return UNSEALED if terminal.is_past_seals() else PERSON


def run(work: Callable[Concatenate[Caller, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Bring the index up to date, and then run an operation."""

    def refreshed(caller: Caller) -> T:
        with output.progress("Indexing") as advance:
            caller.indexer.refresh(advance)
        return work(caller, *args, **kwargs)

    return run_as_is(refreshed)


def run_as_is(work: Callable[Concatenate[Caller, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run an operation on the index as it is, and print its warnings."""
    host = click.get_current_context().meta.get("host")
    with opened(current_machine(), host, access()) as caller:
        try:
            return caller.run(lambda _: work(caller, *args, **kwargs))
        finally:
            output.warnings(caller.warnings())


def headline(memory: Memory) -> list[Piece]:
    """Return the line that introduces a memory: its id, title, origin and date."""
    from crossmem import phrases

    return output.headline(phrases.headline(memory))
