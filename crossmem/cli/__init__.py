"""The command line. A command's module is imported only when it is run."""

import importlib
import io
import sys
from typing import Any, NoReturn

import click

from crossmem import __version__
from crossmem.cli import output
from crossmem.system.errors import EXPECTED, explain

# For each heading of the help, its commands and their modules.
SECTIONS = {
    "Set up": {
        "setup": "setup",
        "doctor": "doctor",
        "seal": "seal",
        "cards": "cards",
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
        "edit": "editor",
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
_LISTED = {name: module for section in SECTIONS.values() for name, module in section.items()}
_HIDDEN = {"finish": "indexing"}
# What `--help` lists, by heading.
_EVERYDAY = {
    "Set up": ("setup", "doctor", "seal", "store"),
    "Find": ("search", "list", "get"),
    "Change": ("save", "edit", "forget", "restore"),
    "See what your tools are given": ("recall", "log", "handoff"),
}
_PAGED = ("search", "list", "get", "about", "recall", "log", "handoff", "history")

_NAME_WIDTH = 20
_SUMMARY_WIDTH = 70

_EXIT_FAILED = 1
_EXIT_BUG = 70


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_LISTED)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module_name = (_LISTED | _HIDDEN).get(cmd_name)
        if module_name is None:
            return None

        module = importlib.import_module(f"{__name__}.commands.{module_name}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            # A usage error exits with 2, which would block the user's prompt if a host's hook
            # named the unknown command.
            raise click.ClickException(f"{error.message} See `crossmem --help`.") from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        wants_all = ctx.meta.get("all commands")
        for heading, names in (SECTIONS if wants_all else _EVERYDAY).items():
            rows = []
            for name in names:
                if command := self.get_command(ctx, name):
                    summary = command.get_short_help_str(_SUMMARY_WIDTH)
                    rows.append((name.ljust(_NAME_WIDTH), summary))
            with formatter.section(heading):
                formatter.write_dl(rows)

        if not wants_all:
            formatter.write_paragraph()
            formatter.write_text("`crossmem --help-all` lists the other commands too.")


def _show_all(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        context.meta["all commands"] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    "crossmem",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all,
    help="List every command.",
)
@click.pass_context
def root(context: click.Context) -> None:
    """One local memory for all your coding tools, across your projects.

    Run `crossmem setup` once. From then on, each tool is given what the others have learned.
    """
    if context.invoked_subcommand in _PAGED:
        context.with_resource(output.paged())


def main(arguments: list[str]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    try:
        root.main([_as_text(argument) for argument in arguments], prog_name="crossmem")
    except Exception as error:
        from crossmem.system.machine import Machine

        output.error(explain(error, Machine.from_environment().state))
        sys.exit(_EXIT_FAILED if isinstance(error, EXPECTED) else _EXIT_BUG)


def _as_text(argument: str) -> str:
    """Keep click from taking a text such as `- a bullet` for an option."""
    name = argument.partition("=")[0]
    if name.startswith("-") and " " in name:
        return " " + argument
    return argument
