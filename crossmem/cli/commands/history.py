"""`handoff` and `history`."""

from typing import TYPE_CHECKING, Any

import click

from crossmem.cli import leader, options, output, terminal
from crossmem.cli.output import Styled
from crossmem.system.errors import CrossmemError

# Each command imports the library itself, since the leader may answer a search without it.
if TYPE_CHECKING:
    from crossmem.caller.caller import Caller


@click.command("handoff")
@click.argument("conversation", metavar="[ID]", required=False)
@options.unseal
def handoff(conversation: str | None) -> None:
    """Brief a model on this project's latest work.

    In another tool, "carry on" does the same through mem_history.

    \b
    Examples:
      crossmem handoff
      crossmem handoff 1c9bcda9
    """
    from crossmem.cli import common
    from crossmem.delivery.message import deliver
    from crossmem.history.handoff import choosing
    from crossmem.history.handoff.briefing import Briefing

    wanted_id = (conversation or "").partition("@")[0]  # A hit of a search has the form ID@N.

    def work(caller: "Caller") -> str:
        found = choosing.with_id(caller, wanted_id) if wanted_id else choosing.latest(caller)
        if found is None:
            raise CrossmemError("No conversation was found in this project. Give one's id.")
        return deliver(Briefing(caller, found).message())

    output.line(common.run_as_is(work).rstrip())


@click.group("history")
def history() -> None:
    """Search past conversations, from every tool.

    \b
    Example:
      crossmem history search why we dropped redis
    """


@history.command("search")
@click.argument("query", nargs=-1, required=True)
@options.project
@options.host
@options.since
@options.limit(default=10)
@options.as_json
@options.unseal
def search(
    query: tuple[str, ...],
    project: str | None,
    host: str | None,
    since: float,
    limit: int,
    as_json: bool,
) -> None:
    """Find conversations by what was said or run, or by a file or a line that they wrote.

    \b
    Examples:
      crossmem history search telemetry consent
      crossmem history search payout.py -p ledger
      crossmem history search src/payout.py:42
    """
    text = " ".join(query).strip()
    scope = {"project": project, "host": host, "since": since}
    hits = leader.ask("history", text, limit, scope, as_json)
    if hits is None:
        hits = _search_here(text, limit, scope, as_json)

    if as_json:
        output.as_json(hits)
        return
    for hit in hits:
        output.conversation(hit)
    if not hits:
        output.note("No conversation matches.")


def _search_here(
    text: str, limit: int, scope: dict[str, Any], as_json: bool
) -> list[dict[str, Any]]:
    from crossmem.cli import common
    from crossmem.history import searching

    return common.run_as_is(
        searching.results, text, searching.Scope(**scope), limit, as_json=as_json
    )


@history.command("list")
@options.project
@options.host
@options.since
@options.limit(default=50)
@options.as_json
@options.unseal
def listing(project: str | None, host: str | None, since: float, limit: int, as_json: bool) -> None:
    """List conversations, the latest first.

    \b
    Example:
      crossmem history list -p ledger
    """
    from crossmem.cli import common
    from crossmem.history import searching

    conversations = common.run_as_is(
        searching.listing, searching.Scope(project, host, since), limit
    )
    if as_json:
        output.as_json([conversation.as_json() for conversation in conversations])
        return

    for conversation in conversations:
        output.conversation(conversation.as_shown())
    if not conversations:
        output.note("No conversations.")


@history.command("show")
@click.argument("reference", metavar="ID")
@options.as_json
@options.unseal
def show(reference: str, as_json: bool) -> None:
    """Show a conversation, or with ID@N the turns around a hit.

    \b
    Example:
      crossmem history show 1c9bcda9@12
    """
    print_conversation(reference, as_json=as_json)


def print_conversation(reference: str, *, as_json: bool) -> None:
    from crossmem.cli import common
    from crossmem.history import searching

    found, turns = common.run_as_is(searching.show, reference)
    if as_json:
        conversation = found._replace(turn=None).as_json()
        conversation["turns"] = [turn._asdict() for turn in turns]
        output.as_json(conversation)
        return

    output.conversation(found.as_shown())
    for turn in turns:
        output.line("\n", Styled(searching.label(turn), "bold"))
        output.line(turn.text, indent=2)


@history.command("on")
def on() -> None:
    """Index conversations. It returns when all are indexed.

    \b
    Example:
      crossmem history on
    """
    from crossmem import phrases
    from crossmem.cli import common
    from crossmem.history import switch_commands

    with output.progress("Indexing") as advance:
        count = common.run_as_is(switch_commands.turn_on, advance)
    output.line(f"History is on, with {phrases.count(count, 'conversation', 'conversations')}.")


@history.command("off")
@click.option("--confirm", is_flag=True, help="Do not ask before erasing kept conversations.")
def off(confirm: bool) -> None:
    """Erase what is indexed and kept of conversations, and tell no model of them.

    \b
    Example:
      crossmem history off
    """
    from crossmem import phrases
    from crossmem.cli import common
    from crossmem.history import switch_commands

    if not confirm and (count := common.run_as_is(switch_commands.count_only_copies)):
        kept = phrases.count(count, "conversation", "conversations")
        terminal.require_for(f"erase {kept} that your tools no longer have")
        click.confirm(f"Erase {kept} that your tools no longer have?", abort=True, err=True)

    common.run_as_is(switch_commands.turn_off)
    output.line("History is off, and all of it is erased. Your tools' own transcripts stay.")
