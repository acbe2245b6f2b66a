"""`graph`."""

import shlex
import webbrowser
from pathlib import Path

import click

from crossmem.cli import common, options, output, terminal
from crossmem.graph import page
from crossmem.graph.building import build
from crossmem.startup import current_machine
from crossmem.system.layout import GRAPH


@click.command("graph")
@options.project
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False),
    help="Where to write it.  [default: graph.html in crossmem's folder]",
)
@click.option("--no-open", is_flag=True, help="Write the page, and do not open it.")
@options.unseal
def command(project: str | None, path: str | None, no_open: bool) -> None:
    """Draw a map of what your tools know.

    The map is one HTML file, which works offline. It holds the full text of every memory that
    it shows, so only you can read it. With -p it holds one project's.

    \b
    Examples:
      crossmem graph
      crossmem graph -p billing -o billing.html --no-open
    """
    machine = current_machine()
    again = ["crossmem", "graph"]
    if project:
        # A relative path would mean another project in another folder.
        again += ["-p", machine.expand(project) if project.startswith(".") else project]
    if path:
        again += ["-o", machine.expand(path)]
    if terminal.is_past_seals():
        again.append("--unseal")

    path = machine.expand(path) if path else machine.state_path(GRAPH)
    graph = common.run(build, project)
    page.write(path, graph.as_json(machine, shlex.join(again)))
    output.line(f"Wrote {path}")

    if no_open:
        return
    if not webbrowser.open(Path(path).as_uri()):
        output.note("Found no browser to open it with.")
