"""`save`, `update`, `forget`, `restore` and `promote`."""

import sys

import click

from crossmem import codec, phrases
from crossmem.caller.caller import Caller
from crossmem.cli import bare_words, common, completing, options, output, terminal
from crossmem.cli.output import Styled
from crossmem.editing import forgetting, neighbours, promoting, restoring, saving
from crossmem.history import forgotten
from crossmem.history.references import UnknownConversationError, id_in
from crossmem.hosts.transcript import Transcript
from crossmem.model import Memory
from crossmem.recall.summaries import gist
from crossmem.system import files, limits
from crossmem.system.errors import CrossmemError
from crossmem.text import secrets

_MOST_PREVIEWED = 10
# Standard input may be UTF-16, which takes twice the room, after a byte order mark of two bytes.
_MOST_INPUT_BYTES = 2 * limits.SAVE_BYTES + 2

_section_option = click.option("-s", "--section", help="A heading to file it under.")


@click.command("save", cls=bare_words.Command)
@click.argument("words", metavar="TEXT...", nargs=-1, required=True)
@options.project
@options.group
@options.everywhere
@_section_option
@options.importance
@options.shared
@click.option("--about", metavar="NAME", help="The entity that it is an observation of.")
@click.option(
    "--entity-type",
    metavar="TYPE",
    help="Such as person or service. Without --about, TEXT names the entity.",
)
@options.as_json
def save(
    words: tuple[str, ...],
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
      crossmem save Migrations run with make migrate, never by hand
      crossmem save "I prefer small commits" --everywhere --importance 80
      crossmem save "Retries three times" --about Ledger --entity-type service
    """
    draft = saving.Draft(
        text=_text_or_input(" ".join(words)),
        project=options.project_or_everywhere(project, everywhere, group),
        section=section,
        importance=importance,
        shared=shared,
        about=about,
        entity_type=entity_type,
        for_group=group,
    )

    def work(caller: Caller) -> tuple[saving.Saved, list[Memory]]:
        saved = saving.save(caller, draft)
        nearest = [] if as_json else neighbours.of(caller, saved)
        return saved, nearest

    saved, nearest = common.run(work)
    _report(saved.memory, phrases.saved(saved), as_json)
    if project or section:
        _show_bare_words(words)
    if nearest:
        output.line("If it replaces one of these earlier notes, `forget` or `update` that one:")
        for memory in nearest:
            output.line(Styled(memory.id, "cyan"), "  ", gist(memory), indent=2)


@click.command("update", cls=bare_words.Command)
@click.argument("memory_id", metavar="ID", shell_complete=completing.memory_id)
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@options.project
@options.group
@options.everywhere
@_section_option
@options.importance
@options.as_json
@options.unseal
def update(
    memory_id: str,
    words: tuple[str, ...],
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
    text = _text_or_input(" ".join(words)) if words else None
    project = options.project_or_everywhere(project, everywhere, group)

    saved = common.run(saving.update, memory_id, text, section, project, importance, group)
    _report(saved.memory, phrases.saved(saved, "Updated"), as_json)
    if project or section:
        _show_bare_words(words)


@click.command("forget")
@click.argument("ids", metavar="[ID]...", nargs=-1, shell_complete=completing.memory_id)
@options.project
@click.option(
    "--min-importance", type=options.IMPORTANCE, help="The project's memories from this importance."
)
@click.option(
    "--max-importance",
    type=options.IMPORTANCE,
    help="The project's memories up to this importance.",
)
@click.option("--cascade", is_flag=True, help="Take an entity's observations and relations along.")
@click.option("--purge", is_flag=True, help="Erase crossmem's copies for good.")
@click.option("--confirm", is_flag=True, help="Do not ask. Needed without a terminal.")
@options.unseal
def forget(
    ids: tuple[str, ...],
    project: str | None,
    min_importance: int | None,
    max_importance: int | None,
    cascade: bool,
    purge: bool,
    confirm: bool,
) -> None:
    """Forget memories, or past conversations.

    A tool's own file is never edited: the memory is hidden. `restore` brings it back.

    \b
    Examples:
      crossmem forget k3v9 p0q1
      crossmem forget -p old-prototype
      crossmem forget --max-importance 10
    """
    # Every id is looked up first, so that a wrong one changes nothing.
    found = {given: _conversation(given, purge=purge) for given in ids}
    conversations = list(filter(None, found.values()))
    memory_ids = [given for given in ids if found[given] is None]

    if memory_ids or not conversations:
        importance = (min_importance, max_importance)
        memories = common.run(forgetting.choose, memory_ids, project, importance, cascade, purge)
        _forget_memories(memories, is_confirmed=confirm, purge=purge)
    for conversation in conversations:
        _forget_conversation(conversation, is_confirmed=confirm, purge=purge)


@click.command("restore")
@click.argument(
    "memory_ids", metavar="ID...", nargs=-1, required=True, shell_complete=completing.forgotten_id
)
@options.as_json
@options.unseal
def restore(memory_ids: tuple[str, ...], as_json: bool) -> None:
    """Undo a forgetting or an update.

    `list --forgotten` shows what can be restored.

    \b
    Example:
      crossmem restore k3v9x0m2ab
    """
    problems = []
    for memory_id in memory_ids:
        try:
            _restore(memory_id, as_json=as_json)
        except CrossmemError as error:
            problems.append(str(error))
    if problems:
        raise CrossmemError("\n".join(problems))


@click.command("promote")
@click.argument("memory_ids", metavar="[ID]...", nargs=-1, shell_complete=completing.memory_id)
@options.project
@click.option("--confirm", is_flag=True, help="Do not ask.")
@options.as_json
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
    if proposals and not confirm:
        _confirm_sharing(proposals, is_whole_project=bool(project))

    report = output.note if as_json else output.line
    shared = []
    for proposal in proposals:
        memory = common.run_as_is(promoting.promote, proposal.id, proposal)
        report(phrases.promoted(memory))
        shared.append(memory)

    if as_json:
        items = [codec.as_json(memory) for memory in shared]
        asked_for_one = len(memory_ids) == 1 and not project
        output.as_json(items[0] if asked_for_one else items)
    elif not shared:
        output.note("There is nothing to share.")


def _text_or_input(text: str) -> str:
    """Return `text` or, if it is `-`, what standard input holds."""
    if text != "-":
        return text

    data = sys.stdin.buffer.read(_MOST_INPUT_BYTES + 1)
    if len(data) > _MOST_INPUT_BYTES:
        # This raises the usual error. Latin-1 can decode input that was cut off anywhere.
        limits.require_within(data.decode("latin-1"), limits.SAVE_BYTES, "The text")
    return files.decode(data, "standard input")[0]


def _show_bare_words(words: tuple[str, ...]) -> None:
    """Show what was saved, since the end of `Run mkdir -p build` is taken for an option."""
    if len(words) > 1:
        output.note(f'The text is "{secrets.mask(" ".join(words))[0]}". If it is cut, quote it.')


def _forget_memories(memories: list[Memory], *, is_confirmed: bool, purge: bool) -> None:
    if not memories:
        output.note("There is nothing to forget.")
        return

    if not is_confirmed:
        _confirm_forgetting(memories, purge)
    result = common.run(forgetting.forget, memories, purge=purge)
    output.line("\n".join(phrases.forgotten(result, memories, purged=purge)))


def _conversation(reference: str, *, purge: bool) -> Transcript | None:
    """Return the conversation with this id, if there is one."""
    conversation_id = id_in(reference)
    if not conversation_id:
        return None
    try:
        return common.run_as_is(forgotten.to_forget, conversation_id)
    except UnknownConversationError:
        # One that is forgotten already can still be purged.
        whole_id = common.run_as_is(forgotten.forgotten_id, conversation_id)
        return Transcript("", whole_id) if purge and whole_id else None


def _forget_conversation(conversation: Transcript, *, is_confirmed: bool, purge: bool) -> None:
    if not is_confirmed:
        terminal.require_for("forget a conversation")
        output.line(Styled(conversation.id, "cyan"), f"  {conversation.title}", stream=sys.stderr)
        click.confirm("Forget this conversation?", abort=True, err=True)
    output.line(common.run_as_is(forgotten.forget, conversation, purge=purge))


def _restore(memory_id: str, *, as_json: bool) -> None:
    conversation_id = common.run_as_is(forgotten.forgotten_id, memory_id)
    if conversation_id is None:
        memory = common.run(restoring.restore, memory_id)
        _report(memory, f"Restored {memory.id}.{phrases.unpushed(memory)}", as_json)
        return

    message = common.run_as_is(forgotten.restore, conversation_id)
    if as_json:
        output.as_json({"id": conversation_id})
    else:
        output.line(message)


def _report(memory: Memory, message: str, as_json: bool) -> None:
    if as_json:
        output.as_json(codec.as_json(memory))
        if memory.place.is_team:
            output.note(message)
    else:
        output.line(message)


def _confirm_forgetting(memories: list[Memory], purge: bool) -> None:
    what = phrases.count(len(memories))
    if any(memory.place.is_team for memory in memories):
        what += " for everyone in the team"
    terminal.require_for(f"forget {what}")

    for memory in memories[:_MOST_PREVIEWED]:
        output.line(*common.headline(memory), stream=sys.stderr)
    question = f"Erase {what} for good?" if purge else f"Forget {what}?"
    click.confirm(question, abort=True, err=True)


def _confirm_sharing(proposals: list[promoting.Proposal], *, is_whole_project: bool) -> None:
    """Show what would be shared, and ask. A script may share by id without being asked."""
    what = phrases.count(len(proposals))
    if is_whole_project:
        terminal.require_for(f"share {what}")
    elif not terminal.is_interactive():
        return

    for proposal in proposals:
        output.line(Styled(proposal.id, "cyan"), f"  {proposal.labels}", stream=sys.stderr)
        output.line(proposal.text, "\n", indent=4, stream=sys.stderr)
    stores = ", ".join(sorted({proposal.store for proposal in proposals}))
    click.confirm(f"Share {what} with everyone in {stores}, for good?", abort=True, err=True)
