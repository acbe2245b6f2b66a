"""The options that several commands take. `search` needs them before it needs the library."""

import re
import time
from collections.abc import Callable

import click

from crossmem.cli import completing, terminal
from crossmem.model import EVERYWHERE

IMPORTANCE = click.IntRange(0, 100)
_SECONDS_BY_UNIT = {"h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


def _on_unseal(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        terminal.look_past_seals("--unseal")


def _as_time(_context: click.Context, _option: click.Parameter, given: str | None) -> float:
    if given is None:
        return 0
    if span := re.fullmatch(r"(\d{1,5})([hdw])", given):
        return max(time.time() - int(span[1]) * _SECONDS_BY_UNIT[span[2]], 0)

    from datetime import datetime

    try:
        return max(datetime.fromisoformat(given).timestamp(), 0)
    except (ValueError, OverflowError, OSError) as error:
        raise click.BadParameter("give a date such as 2026-12-01, or 12h, 30d or 2w.") from error


def _as_host(_context: click.Context, _option: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None

    from crossmem.hosts.table import HOSTS

    if given.lower() not in HOSTS:
        raise click.BadParameter(f"choose from {', '.join(HOSTS)}.")
    return given.lower()


host = click.option("--host", metavar="NAME", callback=_as_host, help="Only this tool's.")
since = click.option(
    "--since",
    metavar="WHEN",
    callback=_as_time,
    help="Only from a date on, or of the last 12h, 30d, 2w.",
)
project = click.option(
    "-p",
    "--project",
    metavar="PROJECT",
    shell_complete=completing.project,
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
