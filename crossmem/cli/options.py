"""The options that several commands take. `search` needs them before it needs the library."""

from collections.abc import Callable
from contextlib import suppress

import click

from crossmem.cli import terminal
from crossmem.model import EVERYWHERE
from crossmem.system.errors import EXPECTED

IMPORTANCE = click.IntRange(0, 100)


def _complete_project(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from crossmem.access import PERSON
    from crossmem.caller.opening import opened
    from crossmem.startup import current_machine

    with suppress(*EXPECTED), opened(current_machine(), None, PERSON, look="nowhere") as caller:
        names = sorted({EVERYWHERE, *caller.projects.names()})
        return [name for name in names if name.startswith(start.lower())]
    return []


def _on_unseal(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        terminal.look_past_seals("--unseal")


project = click.option(
    "-p",
    "--project",
    metavar="PROJECT",
    shell_complete=_complete_project,
    help="A folder name, owner/name, remote URL or path.",
)
everywhere = click.option("--everywhere", is_flag=True, help="For all projects.")
shared = click.option("--shared", is_flag=True, help="Save to the team store.")
group = click.option("--group", is_flag=True, help="For all of the owner's projects.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
importance = click.option("--importance", type=IMPORTANCE, help="Orders recall; 50 is usual.")
min_importance = click.option(
    "--min-importance", type=IMPORTANCE, default=0, help="Leave out less important memories."
)
unseal = click.option(
    "--unseal",
    is_flag=True,
    expose_value=False,
    callback=_on_unseal,
    help="Look past seals. Needs a terminal.",
)


def limit(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "-n",
        "--limit",
        type=click.IntRange(1),
        default=default,
        show_default=True,
        help="The most results.",
    )


def project_or_everywhere(project: str | None, everywhere: bool, group: bool = False) -> str | None:
    """Combine -p and --everywhere into the `project` that an operation takes."""
    if everywhere and (project or group):
        raise click.UsageError("--everywhere goes with neither -p nor --group.")
    return EVERYWHERE if everywhere else project
