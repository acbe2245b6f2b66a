"""`list` and `get`."""

import click

from crossmem import codec, phrases
from crossmem.browse import lookup
from crossmem.cli import common, options, output
from crossmem.cli.output import Piece, Styled
from crossmem.model import Memory
from crossmem.recall.entries import origin
from crossmem.recall.summaries import gist
from crossmem.startup import current_machine


@click.command("list")
@options.project
@click.option("--all", "everything", is_flag=True, help="Every project's.")
@options.min_importance
@click.option("--entity-type", metavar="TYPE", help="Only entities of this type.")
@options.as_json
@options.unseal
def list_memories(
    project: str | None,
    everything: bool,
    min_importance: int,
    entity_type: str | None,
    as_json: bool,
) -> None:
    """List this project's memories.

    \b
    Examples:
      crossmem list
      crossmem list -p everywhere
      crossmem list --all --entity-type service
    """
    memories = common.run(
        lookup.listing,
        project,
        everything=everything,
        min_importance=min_importance,
        entity_type=entity_type,
    )
    if as_json:
        output.as_json([codec.as_json(memory) for memory in memories])
    elif memories:
        rows = [_row(memory) for memory in memories]
        output.table(("Id", "Date", "Origin", "Memory"), rows, cut="Memory")
    elif everything:
        output.note("No memories.")
    else:
        output.note("No memories. `crossmem list --all` lists every project's.")


@click.command("get")
@click.argument("memory_id", metavar="ID")
@options.as_json
@options.unseal
def get(memory_id: str, as_json: bool) -> None:
    """Show one memory in full, or a past conversation.

    \b
    Example:
      crossmem get k3v9x0m2ab
    """
    try:
        found = common.run(lookup.get, memory_id)
    except lookup.UnknownIdError:
        from crossmem.cli.commands.history import print_conversation
        from crossmem.history.references import id_in

        if not id_in(memory_id):
            raise
        print_conversation(memory_id, as_json=as_json)
        return

    if as_json:
        output.as_json(found.as_json())
        return

    output.line(*common.headline(found.memory))
    for copy in (found.memory, *found.memory.copies):
        output.line(Styled(copy.path, "dim"))
    output.line("\n", found.memory.text)
    for line in phrases.correction(found.memory, found.original, current_machine()):
        output.line(line)


def _row(memory: Memory) -> list[Piece]:
    return [
        Styled(memory.id, "cyan"),
        memory.date,
        Styled(origin(memory, None), "dim"),
        gist(memory),
    ]
