"""`search`."""

import os
from contextlib import suppress
from typing import Any

import click

from crossmem.cli import options, output, terminal
from crossmem.cli.output import Styled
from crossmem.system import sockets

_LEADER_SECONDS = 3
_Results = list[dict[str, Any]]


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@options.project
@options.limit(default=10)
@click.option("--source", metavar="NAME", help="Only this source: saved, claude, gemini, doc, …")
@click.option("--exact", is_flag=True, help="Only memories that hold every word.")
@options.min_importance
@options.as_json
@options.unseal
def command(
    query: tuple[str, ...],
    project: str | None,
    limit: int,
    source: str | None,
    exact: bool,
    min_importance: int,
    as_json: bool,
) -> None:
    """Search the memories of every project.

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
    }
    results = _from_leader(text, limit, filters, as_json)
    if results is None:
        results = _from_index(text, limit, filters, as_json)

    if as_json:
        output.as_json(results)
        return
    for result in results:
        output.line(*output.headline(result["headline"], result["highlight"]))
        output.line(Styled(result["excerpt"], highlight=result["highlight"]), indent=4)
    if not results:
        output.note("No memory matches.")


def _from_leader(text: str, limit: int, filters: dict[str, Any], as_json: bool) -> _Results | None:
    """The leader has the library and the model loaded. It never looks past a seal."""
    if terminal.is_past_seals():
        return None

    environment = dict(os.environ)
    with suppress(FileNotFoundError):  # The working folder may have been deleted.
        request = ("search", os.getcwd(), environment, text, limit, filters, as_json)
        if reply := sockets.ask(sockets.state_in(environment), request, _LEADER_SECONDS):
            results, warnings = reply
            output.warnings(warnings)
            return list(results)
    return None


def _from_index(text: str, limit: int, filters: dict[str, Any], as_json: bool) -> _Results:
    from crossmem import phrases
    from crossmem.cli import common
    from crossmem.search.results import Filters

    return common.run(phrases.search_results, text, limit, Filters(**filters), as_json=as_json)
