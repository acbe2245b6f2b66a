"""`projects` and `init`."""

import click

from crossmem import phrases
from crossmem.browse import projects
from crossmem.cli import common, options, output
from crossmem.cli.output import Styled


@click.group("projects", invoke_without_command=True)
@options.as_json
@options.unseal
def group(as_json: bool) -> None:
    """List projects, their groups, and unplaced notes.

    \b
    Example:
      crossmem projects
    """
    if click.get_current_context().invoked_subcommand:
        return

    rows = common.run(projects.overview)
    if as_json:
        output.as_json([row._asdict() for row in rows])
        return
    if not rows:
        output.note("No project is known yet. Run `crossmem init` inside one.")
        return

    cells = [(row.name, _group_cell(row), str(row.memories)) for row in rows]
    output.table(("Project", "Group", "Memories"), cells)
    if any(row.project is None for row in rows):
        output.note("`crossmem projects link` attaches unplaced notes to a project.")


@group.command("link", context_settings={"ignore_unknown_options": True})
@click.argument("folder")
@click.argument("target", metavar="[PROJECT]", required=False)
@options.project
@options.unseal
def link(folder: str, target: str | None, project: str | None) -> None:
    """Attach unplaced notes to a project.

    FOLDER is the end of a name that `crossmem projects` lists as unplaced, a project that this one
    replaces, or the project's path in a container. The conversations held there follow too.
    PROJECT is the current one by default.

    \b
    Example:
      crossmem projects link old-billing billing
    """
    key, gained = common.run(projects.link, folder, target or project)
    output.line(f"Attached {phrases.count(gained)} to {key}.")


@click.command("init")
@options.project
@click.option("--path", metavar="DIR", help="The project's folder, if not this one.")
def init(project: str | None, path: str | None) -> None:
    """Index a project's docs now, or give it a name.

    A project is indexed by itself when a tool first starts in it.

    \b
    Example:
      crossmem init --path ~/code/billing
    """
    key, sections = common.run(projects.init, project, path)
    output.line(phrases.initialised(key, sections))


def _group_cell(row: projects.Row) -> Styled:
    if row.group is None:
        return Styled("unplaced", "yellow")
    name = "its own" if row.group == row.project else row.group
    return Styled(f"{name} (sealed)", "red") if row.sealed else Styled(name)
