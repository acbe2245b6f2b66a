"""The steps that many commands share, above all running an operation."""

import sys
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import click

from crossmem.access import PERSON, UNSEALED, Access
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.cli import output
from crossmem.cli.output import Piece, Styled
from crossmem.model import Memory
from crossmem.recall.entries import origin, prefix
from crossmem.startup import current_machine
from crossmem.system.errors import CrossmemError

P = ParamSpec("P")
T = TypeVar("T")

_MOST_WARNINGS = 10


def is_interactive() -> bool:
    """Whether standard input is a terminal."""
    is_terminal = bool(sys.stdin and sys.stdin.isatty())
    if sys.platform == "win32" and is_terminal:
        # On Windows, isatty() is true of NUL too. Only a real console has a mode.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        mode = ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return is_terminal


def look_past_seals(option: str) -> None:
    """Let the rest of this command see sealed memories, as `option` has asked."""
    if not is_interactive():
        raise CrossmemError(
            f"{option} needs a terminal, so that no agent or script can pass a seal."
        )
    click.get_current_context().meta["unsealed"] = True


def access() -> Access:
    return UNSEALED if click.get_current_context().meta.get("unsealed") else PERSON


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
            _print_warnings(caller.warnings())


def headline(memory: Memory, highlight: str = "", here: str | None = None) -> list[Piece]:
    """Return the line that introduces a memory: its id, title, origin and date."""
    return [
        Styled(memory.id, "cyan"),
        "  ",
        prefix(memory, here),
        Styled(" ".join(memory.title.split()), "bold", highlight),
        Styled(f"  ({origin(memory, None)}, {memory.date})", "dim"),
    ]


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings[:_MOST_WARNINGS]:
        output.warn(warning)
    if len(warnings) > _MOST_WARNINGS:
        output.warn(f"and {len(warnings) - _MOST_WARNINGS} more: see `crossmem doctor`")
