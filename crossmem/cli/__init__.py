"""The command line. A command's module is imported only when it is run."""

import importlib
import io
import sys
from typing import Any, NoReturn

import click

from crossmem import __version__
from crossmem.cli import output
from crossmem.system.errors import EXPECTED, explain
from crossmem.system.machine import Machine

# For each heading of the help, its commands and their modules.
SECTIONS = {
    "Set up": {
        "setup": "setup",
        "doctor": "doctor",
        "seal": "seal",
        "semantic": "indexing",
        "completion": "plumbing",
    },
    "Find": {
        "search": "search",
        "recall": "recall",
        "history": "history",
        "handoff": "history",
        "list": "reading",
        "get": "reading",
        "about": "entities",
    },
    "Change": {
        "save": "editing",
        "update": "editing",
        "forget": "editing",
        "restore": "editing",
        "link": "entities",
    },
    "Look over": {
        "review": "review",
        "graph": "graph",
        "projects": "projects",
        "stats": "usage",
        "log": "usage",
    },
    "Share": {
        "store": "stores",
        "promote": "editing",
        "team": "team",
        "export": "transfer",
        "import": "transfer",
    },
    "Seldom needed": {
        "ingest": "indexing",
        "init": "projects",
        "install-hook": "setup",
        "install-instructions": "setup",
        "sync": "sync",
        "sync-watch": "sync",
    },
    "Run by hosts": {"serve": "plumbing", "hook": "plumbing"},
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
_HIDDEN = {"finish": "indexing"}

_FAILED, _BUG = 1, 70


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := (_MODULES | _HIDDEN).get(cmd_name):
            found = vars(importlib.import_module(f"{__name__}.commands.{module}")).values()
            return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        return None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            # In a hook that names an unknown command, the usual 2 would block the user's prompt.
            raise click.ClickException(f"{error.message} See `crossmem --help`.") from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(heading):
                formatter.write_dl([(f"{c.name:<20}", c.get_short_help_str(70)) for c in commands])


@click.group(
    "crossmem",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def root() -> None:
    """One local memory for Claude Code, Copilot, Gemini CLI and Codex, across your projects.

    Run `crossmem setup` once. From then on, each tool is given what the others have learned.
    """


def main(arguments: list[str]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        root.main(list(map(_as_text, arguments)), prog_name="crossmem")
    except Exception as error:
        output.error(explain(error, Machine.from_environment().state))
        sys.exit(_FAILED if isinstance(error, EXPECTED) else _BUG)


def _as_text(argument: str) -> str:
    """Keep click from taking a text such as `- a bullet` for an option."""
    return (
        " " + argument
        if argument.startswith("-") and " " in argument.partition("=")[0]
        else argument
    )
