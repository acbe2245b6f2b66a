"""`stats` and `log`."""

from datetime import datetime
from typing import Any

import click

from crossmem import phrases
from crossmem.browse import lookup, usage
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled
from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.recall.summaries import gist

_USUAL_CONVERSATIONS = 5


@click.command("stats")
@options.as_json
@options.unseal
def stats(as_json: bool) -> None:
    """Count memories, and what models were sent.

    \b
    Example:
      crossmem stats --json
    """
    counts = common.run(lambda caller: lookup.stats(caller) | usage.summary(caller))
    if as_json:
        output.as_json(counts)
        return

    output.line(Styled(phrases.overview(counts), "bold"))
    if counts["sources"]:
        output.line(f"Sources: {phrases.tally(counts['sources'])}")
    if counts["scopes"]:
        output.line(f"Scopes: {phrases.tally(counts['scopes'])}")

    conversations = phrases.count(counts["conversations"], "conversation", "conversations")
    output.line(f"Sent in the last 30 days: {counts['tokens_sent']:,} tokens, to {conversations}")
    _show_notes("Most fetched", counts["most_fetched"])
    _show_notes("Offered, never fetched", counts["never_fetched"])


@click.command("log")
@options.project
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    help=f"The most conversations.  [default: {_USUAL_CONVERSATIONS}; with --json, all]",
)
@options.as_json
@options.unseal
def log(project: str | None, limit: int | None, as_json: bool) -> None:
    """Show what each conversation was given, the latest first.

    It covers 30 days, and includes what the agent searched for or fetched. No host tells a
    server its conversation, so those calls go with the likeliest one.

    \b
    Examples:
      crossmem log
      crossmem log -n 1 -p billing
    """
    if not as_json:
        limit = limit or _USUAL_CONVERSATIONS
    conversations = common.run(usage.log, project, limit, _title)
    if as_json:
        output.as_json(conversations)
        return

    for conversation in conversations:
        _show_conversation(conversation)
    if not conversations:
        output.note("No conversation has been given anything in the last 30 days.")


def _title(memory: Memory) -> str:
    """A bullet's own title is only that of its file or its heading."""
    return memory.title if memory.is_whole_file else gist(memory)


def _show_notes(heading: str, notes: list[dict[str, Any]]) -> None:
    if notes:
        output.line(f"{heading}:")
    for note in notes:
        output.line(Styled(note["id"], "cyan"), f"  {note['times']}×  {note['title']}", indent=2)


def _show_conversation(conversation: dict[str, Any]) -> None:
    when = datetime.fromisoformat(conversation["time"]).astimezone().strftime("%Y-%m-%d %H:%M")
    project = short_name(conversation["project"] or "no project")
    host = conversation["host"] or "an agent"
    title = f"{when}  {host}  {project}  {conversation['tokens']:,} tokens"
    output.line(Styled(title, "bold"), Styled(f"  {conversation['conversation']}", "dim"))

    for event in conversation["events"]:
        _show_event(event)


def _show_event(event: dict[str, Any]) -> None:
    """Print what was sent at one moment. The memories that were only named are counted."""
    output.line(f"{event['moment']}: {event['tokens']:,} tokens", indent=2)

    given = [entry for entry in event["memories"] if not usage.is_only_named(entry)]
    for entry in given:
        how = entry["form"] if event["moment"] == "start" else f"{entry['form']}, {entry['why']}"
        title = entry["title"] or "(forgotten or deleted since)"
        output.line(Styled(entry["id"], "cyan"), f"  {title}", Styled(f"  {how}", "dim"), indent=4)
    if named := len(event["memories"]) - len(given):
        output.line(Styled(f"{named:,} only named", "dim"), indent=4)
