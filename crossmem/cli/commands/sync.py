"""`sync` and `sync-watch`."""

import sys
import time
from contextlib import suppress

import click

from crossmem.caller.caller import Caller
from crossmem.cli import common, output
from crossmem.cli.commands.setup import show_changes
from crossmem.recall import synced_blocks
from crossmem.recall.synced_blocks import GeminiSync
from crossmem.system.errors import EXPECTED, describe

_UNWATCHED_SECONDS = 2  # how soon a change to a global file is seen


@click.command("sync")
@common.project_option
def sync(project: str | None) -> None:
    """Write other tools' memories into Gemini CLI's files.

    For when hooks and MCP servers are disabled by policy. To sync stores, see `crossmem store`.

    \b
    Example:
      crossmem sync
    """
    sys.exit(0 if _show(common.run(synced_blocks.sync, project)) else 1)


@click.command("sync-watch")
@common.project_option
@click.option(
    "--interval",
    type=click.FloatRange(0.1),
    metavar="SECONDS",
    help="Poll, rather than wait for events.",
)
def sync_watch(project: str | None, interval: float | None) -> None:
    """Keep the index and `sync` current until Ctrl-C.

    \b
    Example:
      crossmem sync-watch --interval 30
    """
    from crossmem.server.watching import Watcher

    watcher = Watcher()

    def if_changed(caller: Caller) -> GeminiSync:
        is_due = caller.indexer.refresh() if interval else watcher.refresh(caller)
        return synced_blocks.sync(caller, project) if is_due else GeminiSync([], [])

    _show(common.run_as_is(if_changed))
    output.note("Watching. Ctrl-C stops.")
    with suppress(KeyboardInterrupt):
        while True:
            sys.stdout.flush()
            watcher.wait(interval or _UNWATCHED_SECONDS)
            try:
                made = [c for c in common.run_as_is(if_changed).changes if c.is_made or c.problem]
            except EXPECTED as error:
                output.warn(describe(error))
                continue
            if made:
                output.line(time.strftime("%H:%M:%S"))
                show_changes(made)


def _show(synced: GeminiSync) -> bool:
    succeeded = show_changes(
        [change for change in synced.changes if change.after or change.before or change.problem]
    )
    if synced.unknown:
        output.line(
            "Gemini CLI does not know these projects yet. Start it once in each, then sync again:"
        )
        output.line("\n".join(synced.unknown), indent=2)
    elif not any(change.is_made for change in synced.changes):
        output.line("Gemini CLI's files are up to date.")
    return succeeded
