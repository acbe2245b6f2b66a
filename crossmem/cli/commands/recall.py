"""`recall`."""

import click

from crossmem.cli import common, options, output
from crossmem.cli.output import Styled
from crossmem.config import MINIMUM_BUDGET
from crossmem.delivery.message import deliver
from crossmem.hosts.table import HOSTS
from crossmem.recall.digest import Digest
from crossmem.recall.recalling import recall
from crossmem.system import limits

_COLOURS = {"in full": "green", "shortened": "yellow", "left out": "dim"}


@click.command("recall")
@options.project
@click.option("-n", "--limit", type=click.IntRange(1), help="The most memories.")
@click.option(
    "--budget",
    type=click.IntRange(MINIMUM_BUDGET),
    metavar="TOKENS",
    help="2,000 unless configured.",
)
@click.option("-q", "--query", help="Put the memories that match this first, in full.")
@click.option(
    "--host",
    type=click.Choice(list(HOSTS)),
    metavar="NAME",
    help="Exactly what this tool is given.",
)
@click.option("--explain", is_flag=True, help="Say what became of each memory, and why.")
@options.as_json
@options.unseal
def command(
    project: str | None,
    limit: int | None,
    budget: int | None,
    query: str | None,
    host: str | None,
    explain: bool,
    as_json: bool,
) -> None:
    """Show what a tool is given when a conversation starts.

    \b
    Examples:
      crossmem recall
      crossmem recall -q "database migrations" --budget 800
      crossmem recall --host codex --explain
    """
    if host:
        click.get_current_context().meta["host"] = HOSTS[host]
    digest = common.run(
        recall, project, query=query, budget=budget, limit=limit, as_hook=bool(host)
    )
    text = deliver(digest.message())
    tokens = limits.tokens(limits.size(text))

    if as_json:
        memories = [
            decision.as_json()
            for decision in digest.decisions()
            if explain or decision.outcome != "left out"
        ]
        output.as_json(
            {"project": digest.project, "text": text, "tokens": tokens, "memories": memories}
        )
    elif not text:
        output.note('Nothing to recall here yet. Save something with `crossmem save "TEXT"`.')
    elif explain:
        _explain(digest, tokens)
    else:
        for line in text.rstrip("\n").split("\n"):
            style = "bold" if line.startswith("## ") else ""
            output.line(Styled(line, style))


def _explain(digest: Digest, tokens: int) -> None:
    decisions = list(digest.decisions())
    rows = [
        (
            Styled(decision.memory.id, "cyan"),
            decision.part,
            Styled(decision.outcome, _COLOURS[decision.outcome]),
            decision.reason,
            str(decision.tokens),
            decision.memory.title,
        )
        for decision in decisions
    ]
    output.table(("Id", "Part", "Outcome", "Why", "Tokens", "Title"), rows, cut="Title")

    framing = max(tokens - sum(decision.tokens for decision in decisions), 0)
    output.line(f"About {tokens} tokens in all, {framing} of them for the frame and headings.")
