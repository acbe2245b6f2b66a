"""`ingest` and `semantic`, and the hidden command that finishes their work in the background."""

import click

from crossmem import config, jobs, phrases
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.cli import common, output
from crossmem.semantic import switch
from crossmem.setup import finishing, meaning
from crossmem.startup import current_machine
from crossmem.system.errors import CrossmemError

_LONG_EMBEDDING_ITEMS = 20  # Embedding is slow, so even a short job gets a progress bar.


@click.command("ingest")
@click.option("--rebuild", is_flag=True, help="Read every file again. Nothing is lost.")
def ingest(rebuild: bool) -> None:
    """Bring the index up to date.

    Hooks, the server and other commands do this by themselves.

    \b
    Example:
      crossmem ingest --rebuild
    """

    def work(caller: Caller) -> None:
        if rebuild:
            caller.indexer.clear()
        with output.progress("Indexing") as advance:
            report = caller.indexer.refresh(advance)
        output.line(phrases.ingested(report.read, report.removed, lookup.stats(caller)))
        _embed(caller)

    common.run_as_is(work)


@click.command("semantic")
@click.argument("state", type=click.Choice(["on", "off"]))
def semantic(state: str) -> None:
    """Turn search by meaning on or off.

    `on` downloads a model once, and returns when every memory is embedded.

    \b
    Example:
      crossmem semantic on
    """
    machine = current_machine()
    if state == "off":
        switch.turn_off(machine)
        output.line("Search is by words.")
        return

    try:
        switch.turn_on(machine, config.load(machine).model, announce_download)
        common.run(_embed)
    except CrossmemError as error:
        raise CrossmemError(f"Search by meaning is not on: {error}") from error
    output.line("Search is by words and meaning.")


@click.command("finish", hidden=True)
@click.argument("job", type=click.Choice(["index", "vectors", "history", "cards"]))
@click.argument("project", required=False)
def finish(job: jobs.Job, project: str | None) -> None:
    common.run_as_is(finishing.finish, job, project)


def announce_download(name: str) -> None:
    size = "23 MB, " if name == config.DEFAULT_MODEL else ""
    output.line(f"Downloading {name} from Hugging Face ({size}once).")


def _embed(caller: Caller) -> None:
    with output.progress("Embedding", least=_LONG_EMBEDDING_ITEMS) as advance:
        meaning.embed(caller, advance)
