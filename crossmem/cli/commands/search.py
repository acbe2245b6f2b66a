"""`search`."""

from typing import Any

import click

from crossmem.cli import leader, options, output
from crossmem.cli.output import Styled

_Results = tuple[list[dict[str, Any]], list[dict[str, Any]]]


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@options.project
@options.limit(default=10)
@click.option("--source", metavar="NAME", help="Only this source: saved, claude, gemini, doc, …")
@click.option("--exact", is_flag=True, help="Only memories that hold every word.")
@options.host
@options.since
@options.min_importance
@options.as_json
@options.unseal
def command(
    query: tuple[str, ...],
    project: str | None,
    limit: int,
    source: str | None,
    exact: bool,
    host: str | None,
    since: float,
    min_importance: int,
    as_json: bool,
) -> None:
    """Search the memories of every project, and past conversations.

    Words in double quotes must appear exactly as written.

    \b
    Examples:
      crossmem search flaky timezone test
      crossmem search '"connection reset"' -p billing
      crossmem search -- --no-verify
    """
    text = " ".join(query).strip()
    filters = {
        "project": project,
        "source": source.lower() if source else None,
        "min_importance": min_importance,
        "exact": exact,
        "host": host,
        "since": since,
    }
    reply = leader.ask("search", text, limit, filters, as_json)
    results, conversations = reply or _from_index(text, limit, filters, as_json)

    if as_json:
        output.as_json(results)
        return
    for result in results:
        output.line(*output.headline(result["headline"], result["highlight"]))
        output.line(Styled(result["excerpt"], highlight=result["highlight"]), indent=4)
    if not results:
        output.note("No memory matches.")
    if conversations:
        output.line("\n" if results else "", Styled("Past conversations", "bold"))
    for conversation in conversations:
        output.conversation(conversation)


def _from_index(text: str, limit: int, filters: dict[str, Any], as_json: bool) -> _Results:
    from crossmem import phrases
    from crossmem.cli import common
    from crossmem.search.results import Filters

    return common.run(phrases.search_reply, text, limit, Filters(**filters), as_json=as_json)
