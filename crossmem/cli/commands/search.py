"""`search`."""

import click

from crossmem.cli import common, output
from crossmem.cli.output import Styled
from crossmem.search.results import Filters, search

_EXCERPT_BYTES = 240


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@common.project_option
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=10, show_default=True, help="The most results."
)
@click.option("--source", metavar="NAME", help="Only this source: saved, claude, gemini, doc, …")
@click.option("--exact", is_flag=True, help="Only memories that hold every word.")
@common.min_importance_option
@common.json_option
@common.unseal_option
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
    filters = Filters(project, source and source.lower(), min_importance, exact)
    text = " ".join(query).strip()
    here, hits = common.run(lambda caller: (caller.project, search(caller, text, limit, filters)))
    if as_json:
        output.as_json([hit.as_json() for hit in hits])
        return
    for memory, _, excerpter in hits:
        excerpt = excerpter.excerpt(memory.text, _EXCERPT_BYTES)
        output.line(*common.headline(memory, excerpter.pattern, here))
        output.line(Styled(excerpt, "", excerpter.pattern), indent=4)
    if not hits:
        output.note("No memory matches.")
