"""`seal`."""

import click

from crossmem import phrases
from crossmem.cli import common, output, terminal
from crossmem.cli.output import Styled
from crossmem.setup import sealing


@click.command("seal")
@click.argument("group", required=False)
@click.option("--off", is_flag=True, help="Take the seal off. Needs a terminal.")
def command(group: str | None, off: bool) -> None:
    """Wall a group of projects off from all others.

    GROUP is an owner, a group in config.toml, or one of its projects. Without one, the seals are
    listed, which needs a terminal.

    \b
    Examples:
      crossmem seal github.com/acme
      crossmem seal acme --off
    """
    if group is None and off:
        raise click.UsageError("Name the group. `crossmem seal` lists the seals.")
    if group is None:
        _list()
    elif off:
        _unseal(group)
    else:
        _seal(group)


def _list() -> None:
    terminal.look_past_seals("Listing the seals")
    seals = common.run(sealing.listing)
    if not seals:
        output.line("Nothing is sealed. `crossmem seal OWNER` seals an owner's projects.")

    for seal in seals:
        origin = "" if seal.is_set_here else ", set on another machine"
        count = phrases.count(len(seal.projects), "project", "projects")
        output.line(Styled(seal.name, "bold"), f" ({count}{origin})")
        for name in dict.fromkeys([*seal.patterns, *seal.projects]):
            output.line(name, indent=2)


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
    output.line("Your other machines learn of the seal when a personal store next syncs.")


def _unseal(name: str) -> None:
    terminal.look_past_seals("--off")
    group, projects, was_set_here = common.run(sealing.unseal, name)
    common.run(sealing.release_saves, projects)

    output.line(f"Took the seal off {group.name}. Its saved memories sync again.")
    if not was_set_here:
        output.line("Another machine set it, and puts it back until you take it off there.")
