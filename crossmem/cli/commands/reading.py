"""`list` and `get`."""

import click

from crossmem import codec, phrases
from crossmem.browse import lookup, usage
from crossmem.caller.caller import Caller
from crossmem.cli import common, completing, options, output
from crossmem.cli.output import Piece, Styled
from crossmem.model import Memory
from crossmem.recall.entries import origin
from crossmem.recall.summaries import gist
from crossmem.startup import current_machine

_HEADINGS = ("Id", "Date", "Origin", "Memory")


@click.command("list")
@options.project
@click.option("--all", "everything", is_flag=True, help="Every project's.")
@click.option("--forgotten", is_flag=True, help="What `restore` can bring back, in any project.")
@click.option("--unused", is_flag=True, help="Those whose text no model got in the last 30 days.")
@options.min_importance
@click.option("--entity-type", metavar="TYPE", help="Only entities of this type.")
@options.as_json
@options.unseal
def list_memories(
    project: str | None,
    everything: bool,
    forgotten: bool,
    unused: bool,
    min_importance: int,
    entity_type: str | None,
    as_json: bool,
) -> None:
    """List this project's memories.

    \b
    Examples:
      crossmem list
      crossmem list -p everywhere
      crossmem list --all --unused
    """
    if forgotten and (unused or min_importance or entity_type):
        raise click.UsageError("--forgotten takes no filter but -p.")
    if forgotten:
        _list_forgotten(project, as_json=as_json)
        return

    def work(caller: Caller) -> list[Memory]:
        memories = lookup.listing(
            caller,
            project,
            everything=everything,
            min_importance=min_importance,
            entity_type=entity_type,
        )
        uses = usage.Uses(caller) if unused else None
        return [memory for memory in memories if not (uses and uses.of(memory))]

    memories = common.run(work)
    if as_json:
        output.as_json([codec.as_json(memory) for memory in memories])
    elif memories:
        output.table(_HEADINGS, map(_row, memories), cut="Memory")
    elif unused:
        output.note("No memory went unused.")
    elif everything:
        output.note("No memories.")
    else:
        output.note("No memories. `crossmem list --all` lists every project's.")


@click.command("get")
@click.argument("memory_id", metavar="ID", shell_complete=completing.memory_id)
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


def _list_forgotten(project: str | None, *, as_json: bool) -> None:
    from crossmem.editing import forgetting
    from crossmem.history import forgotten

    memories = common.run(forgetting.restorable, project)
    if as_json:
        output.as_json([codec.as_json(memory) for memory in memories])
        return

    conversations = common.run_as_is(forgotten.restorable, project)
    if memories:
        output.table(_HEADINGS, map(_row, memories), cut="Memory")
    for conversation in conversations:
        output.conversation(conversation.as_shown())
    if not (memories or conversations):
        output.note("Nothing is forgotten.")


def _row(memory: Memory) -> list[Piece]:
    return [
        Styled(memory.id, "cyan"),
        memory.date,
        Styled(origin(memory, None), "dim"),
        gist(memory),
    ]
