"""`seal`."""

import click

from crossmem import phrases
from crossmem.cli import common, output
from crossmem.setup import sealing


@click.command("seal")
@click.argument("group")
@click.option("--off", is_flag=True, help="Take the seal off. Needs a terminal.")
def command(group: str, off: bool) -> None:
    """Wall a group of projects off from all others.

    GROUP is an owner, a group in config.toml, or one of its projects.

    \b
    Examples:
      crossmem seal github.com/acme
      crossmem seal acme --off
    """
    if off:
        _unseal(group)
    else:
        _seal(group)


def _seal(name: str) -> None:
    group, projects = common.run(sealing.seal, name)
    common.run(sealing.resync)

    if projects:
        count = phrases.count(len(projects), "project", "projects")
        output.line(f"Sealed {group.name}, with {count}. Nothing in it is visible from outside.")
    else:
        output.line(f"Sealed {group.name}, but no project in sight is in it. Check the spelling.")
    if not group.store:
        output.line("What is saved in it from now on stays on this machine.")


def _unseal(name: str) -> None:
    common.look_past_seals("--off")
    group, projects, was_set_here = common.run(sealing.unseal, name)
    common.run(sealing.release_saves, projects)

    output.line(f"Took the seal off {group.name}. Its saved memories sync again.")
    if not was_set_here:
        output.line("Another machine set it, and puts it back until you take it off there.")
