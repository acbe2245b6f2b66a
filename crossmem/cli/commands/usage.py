"""`stats` and `log`."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import click

from crossmem import phrases
from crossmem.browse import lookup, usage
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled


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
@options.as_json
@options.unseal
def log(as_json: bool) -> None:
    """Show what each conversation was given.

    It covers 30 days, and holds ids, never a prompt or a text. A server's calls count as a
    conversation of their own.

    \b
    Example:
      crossmem log
    """
    conversations = common.run_as_is(usage.conversations)
    if as_json:
        output.as_json(conversations)
        return

    for conversation in conversations:
        _show_conversation(conversation)
    if not conversations:
        output.note("No conversation has been given anything in the last 30 days.")


def _show_notes(heading: str, notes: list[dict[str, Any]]) -> None:
    if notes:
        output.line(f"{heading}:")
    for note in notes:
        output.line(Styled(note["id"], "cyan"), f"  {note['times']}×  {note['title']}", indent=2)


def _show_conversation(conversation: dict[str, Any]) -> None:
    when = datetime.fromisoformat(conversation["time"]).astimezone().strftime("%Y-%m-%d %H:%M")
    project = conversation["project"] or "no project"
    title = f"{when}  {conversation['host']}  {project}  {conversation['tokens']:,} tokens"
    output.line(Styled(title, "bold"), Styled(f"  {conversation['conversation']}", "dim"))

    for event in conversation["events"]:
        _show_event(event)


def _show_event(event: dict[str, Any]) -> None:
    """Print the ids that were sent at one moment, grouped by their form and reason."""
    output.line(f"{event['moment']}: {event['tokens']:,} tokens", indent=2)

    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in event["memories"]:
        ids[entry["form"], entry["why"]].append(entry["id"])
    for form, why in sorted(ids):
        listed = " ".join(sorted(ids[form, why]))
        output.line(f"{form}, {why}: ", Styled(listed, "cyan"), indent=4)
