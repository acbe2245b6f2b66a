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
        common.look_past_seals("--off")
        found, members, is_own = common.run(sealing.unseal, group)
        common.run(sealing.release_saves, members)
        output.line(f"Took the seal off {found.name}. Its saved memories sync again.")
        if not is_own:
            output.line("Another machine set it, and puts it back until you take it off there.")
        return
    found, members = common.run(sealing.seal, group)
    common.run(sealing.resync)
    if members:
        count = phrases.count(len(members), "project", "projects")
        output.line(f"Sealed {found.name}, with {count}. Nothing in it is visible from outside.")
    else:
        output.line(f"Sealed {found.name}, but no project in sight is in it. Check the spelling.")
    if not found.store:
        output.line("What is saved in it from now on stays on this machine.")
