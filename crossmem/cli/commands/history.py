"""`handoff` and `history`."""

import click

from crossmem.caller.caller import Caller
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled
from crossmem.history import searching
from crossmem.history.searching import Found
from crossmem.system.errors import CrossmemError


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
    from crossmem.delivery.message import deliver
    from crossmem.history.handoff import choosing
    from crossmem.history.handoff.briefing import Briefing

    wanted_id = (conversation or "").partition("@")[0]  # A hit of a search has the form ID@N.

    def work(caller: Caller) -> str:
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
@options.limit(default=10)
@options.as_json
@options.unseal
def search(query: tuple[str, ...], project: str | None, limit: int, as_json: bool) -> None:
    """Find conversations by what was said, or by a file that they edited.

    \b
    Examples:
      crossmem history search telemetry consent
      crossmem history search payout.py -p ledger
    """
    hits = common.run_as_is(searching.search, " ".join(query).strip(), project, limit)
    if as_json:
        output.as_json([hit.as_json() for hit in hits])
        return

    for hit in hits:
        _headline(hit)
        output.line(hit.excerpt, indent=4)
    if not hits:
        output.note("No conversation matches.")


@history.command("list")
@options.project
@options.limit(default=50)
@options.as_json
@options.unseal
def listing(project: str | None, limit: int, as_json: bool) -> None:
    """List conversations, the latest first.

    \b
    Example:
      crossmem history list -p ledger
    """
    conversations = common.run_as_is(searching.listing, project, limit)
    if as_json:
        output.as_json([conversation.as_json() for conversation in conversations])
        return

    for conversation in conversations:
        _headline(conversation)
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
    found, turns = common.run_as_is(searching.show, reference)
    if as_json:
        conversation = found._replace(turn=None).as_json()
        conversation["turns"] = [turn._asdict() for turn in turns]
        output.as_json(conversation)
        return

    _headline(found)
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
    from crossmem.history import switch_commands

    with output.progress("Indexing") as advance:
        count = common.run_as_is(switch_commands.turn_on, advance)
    output.line(f"History is on, with {phrases.count(count, 'conversation', 'conversations')}.")


@history.command("off")
def off() -> None:
    """Erase the index of conversations, and tell no model of them.

    \b
    Example:
      crossmem history off
    """
    from crossmem.history import switch_commands

    common.run_as_is(switch_commands.turn_off)
    output.line("History is off, and its index is erased. Your tools' own transcripts stay.")


def _headline(found: Found) -> None:
    output.line(
        Styled(found.reference, "cyan"),
        "  ",
        Styled(found.transcript.title, "bold"),
        Styled(f"  ({searching.origin(found)})", "dim"),
    )
