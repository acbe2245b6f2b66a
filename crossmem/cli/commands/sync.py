"""`sync` and `sync-watch`."""

import sys
import time
from contextlib import suppress

import click

from crossmem.caller.caller import Caller
from crossmem.cli import common, options, output
from crossmem.cli.commands.setup import show_changes
from crossmem.recall import synced_blocks
from crossmem.recall.synced_blocks import SyncResult
from crossmem.system.errors import EXPECTED, describe

_UNWATCHED_SECONDS = 2  # The global files are not watched, so they are checked this often.


@click.command("sync")
@options.project
def sync(project: str | None) -> None:
    """Write other tools' memories into Gemini CLI's files.

    For when hooks and MCP servers are disabled by policy. To sync stores, see `crossmem store`.

    \b
    Example:
      crossmem sync
    """
    synced = common.run(synced_blocks.sync, project)
    succeeded = _show(synced)
    sys.exit(0 if succeeded else 1)


@click.command("sync-watch")
@options.project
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

    def sync_if_changed(caller: Caller) -> SyncResult:
        is_due = caller.indexer.refresh() if interval else watcher.refresh(caller)
        if not is_due:
            return SyncResult(changes=[], unknown=[])
        return synced_blocks.sync(caller, project)

    _show(common.run_as_is(sync_if_changed))
    output.note("Watching. Ctrl-C stops.")

    with suppress(KeyboardInterrupt):
        while True:
            sys.stdout.flush()
            watcher.wait(interval or _UNWATCHED_SECONDS)
            try:
                synced = common.run_as_is(sync_if_changed)
            except EXPECTED as error:
                output.warn(describe(error))
            else:
                _show_news(synced)


def _show(synced: SyncResult) -> bool:
    """Print how a sync went. Return whether every file could be edited."""
    changes = [edit for edit in synced.changes if edit.before or edit.after or edit.problem]
    succeeded = show_changes(changes)

    if synced.unknown:
        output.line(
            "Gemini CLI does not know these projects yet. Start it once in each, then sync again:"
        )
        output.line("\n".join(synced.unknown), indent=2)
    elif not any(edit.is_made for edit in synced.changes):
        output.line("Gemini CLI's files are up to date.")
    return succeeded


def _show_news(synced: SyncResult) -> None:
    """Print only the files that changed or could not be edited, under the time."""
    changes = [edit for edit in synced.changes if edit.is_made or edit.problem]
    if changes:
        output.line(time.strftime("%H:%M:%S"))
        show_changes(changes)
