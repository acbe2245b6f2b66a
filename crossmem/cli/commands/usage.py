"""`stats` and `log`."""

from datetime import datetime
from itertools import groupby

import click

from crossmem import phrases
from crossmem.browse import lookup, usage
from crossmem.cli import common, output
from crossmem.cli.output import Styled


@click.command("stats")
@common.json_option
@common.unseal_option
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
    for heading in ("sources", "scopes"):
        if listed := ", ".join(f"{name} {number:,}" for name, number in counts[heading].items()):
            output.line(f"{heading.capitalize()}: {listed}")
    conversations = phrases.count(counts["conversations"], "conversation", "conversations")
    output.line(f"Sent in the last 30 days: {counts['tokens_sent']:,} tokens, to {conversations}")
    for key, heading in (
        ("most_fetched", "Most fetched"),
        ("never_fetched", "Offered, never fetched"),
    ):
        if counts[key]:
            output.line(f"{heading}:")
        for note in counts[key]:
            output.line(
                Styled(note["id"], "cyan"), f"  {note['times']}×  {note['title']}", indent=2
            )


@click.command("log")
@common.json_option
@common.unseal_option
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
    for own in conversations:
        when = datetime.fromisoformat(own["time"]).astimezone().strftime("%Y-%m-%d %H:%M")
        title = f"{when}  {own['host']}  {own['project'] or 'no project'}  {own['tokens']:,} tokens"
        output.line(Styled(title, "bold"), Styled(f"  {own['conversation']}", "dim"))
        for event in own["events"]:
            output.line(f"{event['moment']}: {event['tokens']:,} tokens", indent=2)
            entries = sorted(
                (entry["form"], entry["why"], entry["id"]) for entry in event["memories"]
            )
            for (form, why), same in groupby(entries, key=lambda entry: entry[:2]):
                ids = " ".join(memory_id for *_, memory_id in same)
                output.line(f"{form}, {why}: ", Styled(ids, "cyan"), indent=4)
    if not conversations:
        output.note("No conversation has been given anything in the last 30 days.")
