"""`ingest` and `semantic`, and the hidden command that finishes their work in the background."""

from contextlib import suppress

import click

from crossmem.core import files
from crossmem.core.config import DEFAULT_MODEL
from crossmem.core.errors import CrossmemError
from crossmem.core.machine import Machine
from crossmem.fronts import phrases
from crossmem.fronts.cli import common, output
from crossmem.indexing import embedding
from crossmem.indexing.driver import refresh
from crossmem.indexing.library import Library
from crossmem.operations.browsing import lookup
from crossmem.semantic import switch


@click.command("ingest")
@click.option("--rebuild", is_flag=True, help="Read every file again. Nothing is lost.")
def ingest(rebuild: bool) -> None:
    """Bring the index up to date.

    Hooks, the server and other commands do this by themselves.

    \b
    Example:
      crossmem ingest --rebuild
    """

    def work(library: Library) -> None:
        if rebuild:
            library.database.start_afresh()
        output.line(phrases.ingested(common.refresh_with_bar(library), lookup.stats(library)))
        if library.database.in_memory:
            raise CrossmemError(
                f"{library.database.path} cannot be written. Is the disk full or read-only?"
            )
        try:
            if model := switch.active(library.machine, library.config.model):
                _embed(library, model)
        except CrossmemError as error:
            library.warnings.append(str(error))

    common.run(work, lambda _: None)


@click.command("semantic")
@click.argument("state", type=click.Choice(["on", "off"]))
def semantic(state: str) -> None:
    """Turn search by meaning on or off.

    `on` downloads a model once, and returns when every memory is embedded.

    \b
    Example:
      crossmem semantic on
    """
    if state == "off":
        switch.turn_off(Machine.current())
        output.line("Search is by words.")
        return
    try:
        common.run(lambda library: _embed(library, fetch_model(library)))
    except CrossmemError as error:
        raise CrossmemError(f"Search by meaning is not on: {error}") from error
    output.line("Search is by words and meaning.")


@click.command("finish", hidden=True)
@click.argument("job", type=click.Choice(["index", "vectors"]))
def finish(job: str) -> None:
    def work(library: Library) -> None:
        if job == "vectors" and (model := switch.active(library.machine, library.config.model)):
            embedding.embed_all(library, model)

    with suppress(files.BusyError), files.lock(Machine.current().state, f"finish-{job}", 0):
        common.run(work, refresh)


def fetch_model(library: Library) -> switch.Model:
    """Switch search by meaning on, saying so before anything is downloaded."""

    def announce(name: str) -> None:
        size = "23 MB, " if name == DEFAULT_MODEL else ""
        output.line(f"Downloading {name} from Hugging Face ({size}once).")

    return switch.turn_on(library.machine, library.config.model, announce)


def _embed(library: Library, model: switch.Model) -> None:
    with output.progress("Embedding", least=20) as advance:
        embedding.embed_all(library, model, advance)
