"""`search`."""

import click

from crossmem.caller.caller import Caller
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled
from crossmem.search.results import Filters, Hit, search

_EXCERPT_BYTES = 240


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
    if source:
        source = source.lower()
    filters = Filters(project, source, min_importance, exact)
    text = " ".join(query).strip()

    def work(caller: Caller) -> tuple[str | None, list[Hit]]:
        return caller.project, search(caller, text, limit, filters)

    current_project, hits = common.run(work)
    if as_json:
        output.as_json([hit.as_json() for hit in hits])
        return

    for hit in hits:
        excerpt = hit.excerpter.excerpt(hit.memory.text, _EXCERPT_BYTES)
        output.line(*common.headline(hit.memory, hit.excerpter.pattern, current_project))
        output.line(Styled(excerpt, highlight=hit.excerpter.pattern), indent=4)
    if not hits:
        output.note("No memory matches.")
