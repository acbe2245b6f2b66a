"""`graph`."""

import click


@click.command("graph")
def command() -> None:
    """Draw a map of what your tools know."""
