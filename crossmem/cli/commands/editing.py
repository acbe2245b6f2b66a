"""`save`, `update`, `forget`, `restore` and `promote`."""

import sys

import click

from crossmem import codec, phrases
from crossmem.caller.caller import Caller
from crossmem.cli import common, output
from crossmem.cli.output import Styled
from crossmem.editing import forgetting, neighbours, promoting, restoring, saving
from crossmem.history import forgotten
from crossmem.history.references import UnknownConversationError, id_in
from crossmem.model import Memory
from crossmem.recall.entries import gist
from crossmem.startup import current_machine
from crossmem.system.errors import CrossmemError

_PREVIEWED = 10

_section_option = click.option("-s", "--section", help="A heading to file it under.")


@click.command("save")
@click.argument("text")
@common.project_option
@common.group_option
@common.everywhere_option
@_section_option
@common.importance_option
@common.shared_option
@click.option("--about", metavar="NAME", help="The entity that it is an observation of.")
@click.option(
    "--entity-type",
    metavar="TYPE",
    help="Such as person or service. Without --about, TEXT names the entity.",
)
@common.json_option
def save(
    text: str,
    project: str | None,
    group: bool,
    everywhere: bool,
    section: str | None,
    importance: int | None,
    shared: bool,
    about: str | None,
    entity_type: str | None,
    as_json: bool,
) -> None:
    """Save a memory for this project.

    TEXT may be - to read standard input.

    \b
    Examples:
      crossmem save "Migrations run with make migrate, never by hand"
      crossmem save "I prefer small commits" --everywhere --importance 80
      crossmem save "Retries three times" --about Ledger --entity-type service
    """
    text, project = (
        common.text_or_input(text),
        common.project_or_everywhere(project, everywhere, group),
    )
    draft = saving.Draft(
        text, project, None, section, importance, shared, about, entity_type, group
    )

    def work(caller: Caller) -> tuple[saving.Saved, list[Memory]]:
        saved = saving.save(caller, draft)
        return saved, [] if as_json else neighbours.of(caller, saved)

    saved, nearest = common.run(work)
    _report(saved.memory, phrases.saved(saved), as_json)
    if nearest:
        output.line("If it replaces one of these earlier notes, `forget` or `update` that one:")
    for memory in nearest:
        output.line(Styled(memory.id, "cyan"), "  ", gist(memory), indent=2)


@click.command("update")
@click.argument("memory_id", metavar="ID")
@click.argument("text", required=False)
@common.project_option
@common.group_option
@common.everywhere_option
@_section_option
@common.importance_option
@common.json_option
@common.unseal_option
def update(
    memory_id: str,
    text: str | None,
    project: str | None,
    group: bool,
    everywhere: bool,
    section: str | None,
    importance: int | None,
    as_json: bool,
) -> None:
    """Change or move a memory.

    A tool's own note is never edited: a new text stands in for it.

    \b
    Examples:
      crossmem update k3v9x0m2ab "Staging is on port 8443 now"
      crossmem update k3v9x0m2ab --group
    """
    new_text = text and common.text_or_input(text)
    project = common.project_or_everywhere(project, everywhere, group)
    saved = common.run(saving.update, memory_id, new_text, section, project, importance, group)
    _report(saved.memory, phrases.saved(saved, "Updated"), as_json)


@click.command("forget")
@click.argument("memory_id", metavar="[ID]", required=False)
@common.project_option
@click.option(
    "--min-importance", type=common.IMPORTANCE, help="The project's memories from this importance."
)
@click.option(
    "--max-importance", type=common.IMPORTANCE, help="The project's memories up to this importance."
)
@click.option("--cascade", is_flag=True, help="Take an entity's observations and relations along.")
@click.option("--purge", is_flag=True, help="Erase crossmem's copies for good.")
@click.option("--confirm", is_flag=True, help="Do not ask. Needed without a terminal.")
@common.unseal_option
def forget(
    memory_id: str | None,
    project: str | None,
    min_importance: int | None,
    max_importance: int | None,
    cascade: bool,
    purge: bool,
    confirm: bool,
) -> None:
    """Forget a memory, a project's, or a conversation.

    A tool's own file is never edited: the memory is hidden.

    \b
    Examples:
      crossmem forget k3v9x0m2ab
      crossmem forget -p old-prototype
      crossmem forget --max-importance 10
    """
    if memory_id and _forget_conversation(memory_id, confirm):
        return
    memories = common.run(
        forgetting.choose, memory_id, project, (min_importance, max_importance), cascade, purge
    )
    if not memories:
        output.note("There is nothing to forget.")
        return
    if not confirm:
        _ask(memories, purge)
    result = common.run(forgetting.forget, memories, purge=purge)
    output.line("\n".join(phrases.forgotten(result, memories, purged=purge)))


@click.command("restore")
@click.argument("memory_ids", metavar="ID...", nargs=-1, required=True)
@common.json_option
@common.unseal_option
def restore(memory_ids: tuple[str, ...], as_json: bool) -> None:
    """Undo a forgetting, or an update of a tool's own note.

    \b
    Example:
      crossmem restore k3v9x0m2ab
    """
    for memory_id in memory_ids:
        if conversation := forgotten.forgotten_id(current_machine(), memory_id):
            said = common.run_as_is(forgotten.restore, conversation)
            output.as_json({"id": conversation}) if as_json else output.line(said)
            continue
        memory = common.run(restoring.restore, memory_id)
        _report(memory, f"Restored {memory.id}.{phrases.unpushed(memory)}", as_json)


@click.command("promote")
@click.argument("memory_ids", metavar="[ID]...", nargs=-1)
@common.project_option
@click.option("--confirm", is_flag=True, help="Do not ask.")
@common.json_option
def promote(memory_ids: tuple[str, ...], project: str | None, confirm: bool, as_json: bool) -> None:
    """Move memories, or all of a project's, to the team store.

    In a terminal it shows their exact text, and asks first.

    \b
    Examples:
      crossmem promote k3v9x0m2ab
      crossmem promote -p billing
    """
    if not (memory_ids or project):
        raise click.UsageError("Say what to share: ids, or -p PROJECT.")
    proposals = common.run(promoting.propose, memory_ids, project)
    what = phrases.count(len(proposals))
    if proposals and not confirm and common.is_interactive():
        for own in proposals:
            output.line(Styled(own.id, "cyan"), f"  {own.labels}", stream=sys.stderr)
            output.line(own.text, "\n", indent=4, stream=sys.stderr)
        stores = ", ".join(sorted({own.store for own in proposals}))
        click.confirm(f"Share {what} with everyone in {stores}, for good?", abort=True, err=True)
    elif proposals and project and not confirm:
        raise CrossmemError(f"This would share {what}. With no terminal to ask in, pass --confirm.")
    shared = []
    for own in proposals:
        shared.append(common.run_as_is(promoting.promote, own.id, own))
        (output.note if as_json else output.line)(phrases.promoted(shared[-1]))
    if as_json:
        found = [codec.as_json(memory) for memory in shared]
        output.as_json(found if project or memory_ids[1:] else found[0])
    elif not shared:
        output.note("There is nothing to share.")


def _forget_conversation(reference: str, confirm: bool) -> bool:
    """False if no conversation has that id."""
    if not (conversation := id_in(reference)):
        return False
    try:
        found = common.run_as_is(forgotten.to_forget, conversation)
    except UnknownConversationError:
        return False
    if not confirm:
        _require_terminal("a conversation")
        output.line(Styled(found.id, "cyan"), f"  {found.title}", stream=sys.stderr)
        click.confirm("Forget this conversation?", abort=True, err=True)
    output.line(common.run_as_is(forgotten.forget, found))
    return True


def _require_terminal(what: str) -> None:
    if not common.is_interactive():
        raise CrossmemError(
            f"This would forget {what}. With no terminal to ask in, pass --confirm."
        )


def _report(memory: Memory, said: str, as_json: bool) -> None:
    if as_json:
        output.as_json(codec.as_json(memory))
        if memory.place.is_team:
            output.note(said)
    else:
        output.line(said)


def _ask(memories: list[Memory], purge: bool) -> None:
    what = phrases.count(len(memories))
    if any(memory.place.is_team for memory in memories):
        what += " for everyone in the team"
    _require_terminal(what)
    for memory in memories[:_PREVIEWED]:
        output.line(*common.headline(memory), stream=sys.stderr)
    click.confirm(f"Erase {what} for good?" if purge else f"Forget {what}?", abort=True, err=True)
