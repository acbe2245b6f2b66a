"""`link` and `about`."""

import click

from crossmem import codec, phrases
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled
from crossmem.editing import linking
from crossmem.search import connections


@click.command("link")
@click.argument("start", metavar="FROM")
@click.argument("relation")
@click.argument("end", metavar="TO")
@click.option(
    "--property", "properties", metavar="KEY=VALUE", multiple=True, help="May be repeated."
)
@options.project
@options.everywhere
@options.importance
@options.shared
@options.as_json
def link(
    start: str,
    relation: str,
    end: str,
    properties: tuple[str, ...],
    project: str | None,
    everywhere: bool,
    importance: int | None,
    shared: bool,
    as_json: bool,
) -> None:
    """Relate two entities.

    FROM and TO are names, which are made entities if need be, or ids of memories.

    \b
    Example:
      crossmem link Checkout "depends on" Ledger --property via=grpc
    """
    if not all("=" in pair for pair in properties):
        raise click.UsageError("A property is written KEY=VALUE.")
    pairs = dict(pair.split("=", 1) for pair in properties)
    project = options.project_or_everywhere(project, everywhere)

    new_link = linking.Link(start, relation, end, pairs, project, importance)
    memory = common.run(linking.link, new_link, shared=shared)
    if as_json:
        output.as_json(codec.as_json(memory))
    else:
        output.line(phrases.linked(memory))


@click.command("about")
@click.argument("name")
@options.as_json
@options.unseal
def about(name: str, as_json: bool) -> None:
    """Show all that is known of an entity.

    \b
    Example:
      crossmem about Ledger
    """
    summaries = common.run(connections.about, name)
    if as_json:
        first, *others = (summary.as_json() for summary in summaries)
        output.as_json(first | {"namesakes": others})
        return

    for summary in summaries:
        output.line(*common.headline(summary.subject))
        output.line(summary.subject.text)
        for heading, lines in phrases.connections(summary).items():
            output.line(Styled(f"\n{heading}", "bold"))
            output.line("\n".join(lines), indent=2)
