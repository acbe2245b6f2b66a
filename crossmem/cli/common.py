"""What many commands share: their options, and running an operation."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec, TypeVar

import click

from crossmem.access import PERSON, UNSEALED, Access
from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.cli import output
from crossmem.cli.output import Piece, Styled
from crossmem.model import EVERYWHERE, Memory
from crossmem.recall.entries import origin, prefix
from crossmem.startup import current_machine
from crossmem.system import files, limits
from crossmem.system.errors import EXPECTED, CrossmemError

P = ParamSpec("P")
T = TypeVar("T")

IMPORTANCE = click.IntRange(0, 100)
_MOST_WARNINGS = 10


def _project_names(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    with suppress(*EXPECTED), opened(current_machine(), None, PERSON, visit=False) as caller:
        names = sorted({EVERYWHERE, *caller.projects.names()})
        return [name for name in names if name.startswith(start.lower())]
    return []


def look_past_seals(option: str) -> None:
    if not is_interactive():
        raise CrossmemError(
            f"{option} needs a terminal, so that no agent or script can pass a seal."
        )
    click.get_current_context().meta["unsealed"] = True


project_option = click.option(
    "-p",
    "--project",
    metavar="PROJECT",
    shell_complete=_project_names,
    help="A folder name, owner/name, remote URL or path.",
)
everywhere_option = click.option("--everywhere", is_flag=True, help="For all projects.")
shared_option = click.option("--shared", is_flag=True, help="Save to the team store.")
group_option = click.option("--group", is_flag=True, help="For all of the owner's projects.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
importance_option = click.option(
    "--importance", type=IMPORTANCE, help="Orders recall; 50 is usual."
)
min_importance_option = click.option(
    "--min-importance", type=IMPORTANCE, default=0, help="Leave out less important memories."
)
unseal_option = click.option(
    "--unseal",
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, is_given: look_past_seals("--unseal") if is_given else None,
    help="Look past seals. Needs a terminal.",
)


def is_interactive() -> bool:
    is_device = bool(sys.stdin and sys.stdin.isatty())
    if sys.platform == "win32" and is_device:  # there, NUL passes for a terminal too
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return is_device


def access() -> Access:
    return UNSEALED if click.get_current_context().meta.get("unsealed") else PERSON


def run(work: Callable[Concatenate[Caller, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run an operation on a fresh index."""

    def refreshed(caller: Caller) -> T:
        with output.progress("Indexing") as advance:
            caller.indexer.refresh(advance)
        return work(caller, *args, **kwargs)

    return run_as_is(refreshed)


def run_as_is(work: Callable[Concatenate[Caller, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    host = click.get_current_context().meta.get("host")
    with opened(current_machine(), host, access()) as caller:
        try:
            return caller.run(lambda _: work(caller, *args, **kwargs))
        finally:
            warnings = caller.warnings()
            for warning in warnings[:_MOST_WARNINGS]:
                output.warn(warning)
            if warnings[_MOST_WARNINGS:]:
                output.warn(f"and {len(warnings) - _MOST_WARNINGS} more: see `crossmem doctor`")


def project_or_everywhere(project: str | None, everywhere: bool, group: bool = False) -> str | None:
    if everywhere and (project or group):
        raise click.UsageError("--everywhere goes with neither -p nor --group.")
    return EVERYWHERE if everywhere else project


def text_or_input(text: str) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(2 * limits.SAVE_BYTES + 3)  # UTF-16 takes twice the room
    if len(data) > 2 * limits.SAVE_BYTES + 2:
        limits.require_within(data.decode("latin-1"), limits.SAVE_BYTES, "The text")
    return files.decode(data, "standard input")[0]


def headline(memory: Memory, highlight: str = "", here: str | None = None) -> list[Piece]:
    return [
        Styled(memory.id, "cyan"),
        "  ",
        prefix(memory, here),
        Styled(" ".join(memory.title.split()), "bold", highlight),
        Styled(f"  ({origin(memory, None)}, {memory.date})", "dim"),
    ]
