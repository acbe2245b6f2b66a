"""`setup`, `install-hook` and `install-instructions`."""

import json
import os
import sys
from collections.abc import Collection

import click

from crossmem import phrases
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.cli import common, output, terminal
from crossmem.cli.commands import cards, indexing, transfer
from crossmem.cli.output import Styled
from crossmem.editors.changes import FileEdit
from crossmem.history import switch_commands
from crossmem.hosts.table import HOSTS
from crossmem.setup import installation, namesake, sealing, wiring
from crossmem.setup.meaning import set_up_meaning
from crossmem.startup import current_machine
from crossmem.system.layout import CONFIG, HISTORY_INDEX
from crossmem.system.machine import Machine

_MOST_OWNERS = 12

_host_option = click.option(
    "--host",
    "names",
    multiple=True,
    type=click.Choice(list(HOSTS)),
    metavar="NAME",
    help=f"Only this tool, even if it is not found; may be repeated. One of: {', '.join(HOSTS)}.",
)
_uninstall_option = click.option(
    "--uninstall", is_flag=True, help="Take it out again. Memories are kept."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
_prompt_recall_option = click.option(
    "--prompt-recall/--no-prompt-recall",
    default=None,
    help="Whether to add memories on each prompt. The choice is kept.",
)
_tool_recall_option = click.option(
    "--tool-recall/--no-tool-recall",
    default=None,
    help="Whether to add them for a failed command, a file or a subagent. The choice is kept.",
)


@click.command("setup")
@_host_option
@_dry_run_option
@_uninstall_option
@_prompt_recall_option
@_tool_recall_option
@click.option(
    "--history/--no-history",
    default=None,
    help="Whether to read past conversations. The choice is kept.",
)
@click.option(
    "--semantic/--no-semantic",
    default=None,
    help="Whether to download a model, and search by meaning. The choice is kept.",
)
@click.option(
    "--cards/--no-cards",
    "write_cards",
    default=None,
    help="Whether your own Claude Code or Codex writes index cards. A terminal asks.",
)
@click.option(
    "--remove-old-hooks", is_flag=True, help="Remove the hooks of the PyPI package of this name."
)
def setup(
    names: tuple[str, ...],
    dry_run: bool,
    uninstall: bool,
    prompt_recall: bool | None,
    tool_recall: bool | None,
    history: bool | None,
    semantic: bool | None,
    write_cards: bool | None,
    remove_old_hooks: bool,
) -> None:
    """Connect every coding tool on this machine.

    Run it once, and again when you install another tool. Each file is backed up before a
    change, and only crossmem's own entries are touched.

    \b
    Examples:
      crossmem setup --dry-run
      crossmem setup
      crossmem setup --uninstall
    """
    machine = current_machine()
    succeeded = _wire(names, wiring.ALL_PARTS, uninstall, dry_run, prompt_recall, tool_recall)

    if uninstall:
        _say_what_stays(machine)
    else:
        offer_to_remove_old_hooks(machine, is_agreed=remove_old_hooks, dry_run=dry_run)
        if not dry_run:
            _offer_import(machine)
            common.run(_finish_setup, history, semantic, write_cards)
    sys.exit(0 if succeeded else 1)


@click.command("install-hook")
@_host_option
@_dry_run_option
@_uninstall_option
@_prompt_recall_option
@_tool_recall_option
def install_hook(
    names: tuple[str, ...],
    dry_run: bool,
    uninstall: bool,
    prompt_recall: bool | None,
    tool_recall: bool | None,
) -> None:
    """Install only the hooks.

    \b
    Example:
      crossmem install-hook --host claude
    """
    succeeded = _wire(names, wiring.HOOKS, uninstall, dry_run, prompt_recall, tool_recall)
    sys.exit(0 if succeeded else 1)


@click.command("install-instructions")
@_host_option
@click.option("--repo", is_flag=True, help="In this repository's .github/copilot-instructions.md.")
@_dry_run_option
@_uninstall_option
def install_instructions(
    names: tuple[str, ...], repo: bool, dry_run: bool, uninstall: bool
) -> None:
    """Install only the instructions for the model.

    \b
    Example:
      crossmem install-instructions --repo
    """
    if repo:
        changes = wiring.instruct_repository(current_machine(), remove=uninstall, dry_run=dry_run)
        succeeded = show_changes(changes, removing=uninstall, dry_run=dry_run)
    else:
        succeeded = _wire(names, ["instructions"], uninstall, dry_run)
    sys.exit(0 if succeeded else 1)


def offer_to_remove_old_hooks(
    machine: Machine, *, is_agreed: bool = False, dry_run: bool = False
) -> None:
    paths = ", ".join(map(machine.abbreviate, namesake.hook_files(machine)))
    if not paths:
        return

    output.line(
        f"Hooks of the PyPI package also called crossmem would now start this program: {paths}"
    )
    if is_agreed or (not dry_run and _agrees("Remove them?")):
        changes = namesake.remove_hooks(machine, dry_run=dry_run)
        show_changes(changes, removing=True, dry_run=dry_run)
    else:
        output.line("`crossmem setup --remove-old-hooks` removes them.")


def show_changes(changes: list[FileEdit], *, removing: bool = False, dry_run: bool = False) -> bool:
    """Print what became of each file. Return whether all of them could be edited."""
    machine = current_machine()
    if removing:
        verb = "would remove" if dry_run else "removed"
    else:
        verb = "would write" if dry_run else "wrote"

    for change in changes:
        path = machine.abbreviate(change.path)
        if change.problem:
            output.line(Styled("left alone ", "red"), f"{path}: {change.problem}", indent=2)
        else:
            status = Styled(f"{verb} ", "green") if change.is_made else Styled("unchanged ", "dim")
            output.line(status, ", ".join(change.parts), Styled(f"  {path}", "dim"), indent=2)
        if dry_run and change.is_made:
            output.diff(change.diff())
    return not any(change.problem for change in changes)


def _wire(
    names: tuple[str, ...],
    parts: Collection[str],
    uninstall: bool,
    dry_run: bool,
    prompt_recall: bool | None = None,
    tool_recall: bool | None = None,
) -> bool:
    """Install or remove some parts in the hosts. Return whether every file could be edited."""
    machine = current_machine()
    if uninstall:
        outcomes = wiring.uninstall(machine, names, parts, dry_run=dry_run)
    else:
        given = {"prompt hook": prompt_recall, "tool hook": tool_recall}
        choices = {part: is_wanted for part, is_wanted in given.items() if is_wanted is not None}
        outcomes = wiring.install(machine, names, parts, choices, dry_run=dry_run)

    succeeded = True
    for host, changes in outcomes:
        output.line(Styled(host.title, "bold"))
        if not show_changes(changes, removing=uninstall, dry_run=dry_run):
            succeeded = False
        if host.after_setup and not uninstall and "start hook" in parts:
            output.line(Styled(host.after_setup, "yellow"), indent=2)

    if outcomes and not uninstall and (warning := installation.warning(machine)):
        problem, remedy = warning
        output.line(Styled(f"Warning: {problem}. To install it for good:", "yellow"))
        output.line(remedy, indent=2)

    if not outcomes and uninstall:
        output.line("There is nothing to remove.")
    elif not outcomes:
        output.line(
            "No coding tool that takes this was found. Install one, or name it with --host."
        )
    if not succeeded:
        output.error("Some files were left alone. Mend them, then run this command again.")
    return succeeded


def _agrees(question: str) -> bool:
    return terminal.is_interactive() and click.confirm(question, default=True)


def _say_what_stays(machine: Machine) -> None:
    output.line(f"Your memories stay in {machine.abbreviate(machine.state)}, with the backups.")
    if os.path.exists(machine.state_path(HISTORY_INDEX)):
        output.line("So does your history of conversations: `crossmem history off` erases it.")


def _offer_import(machine: Machine) -> None:
    path = namesake.database(machine)
    if not path:
        return

    shown = machine.abbreviate(path)
    output.line(f"{shown} is from the PyPI package also called crossmem.")
    if _agrees("Import its saved memories? That file is only read."):
        transfer.import_from(path)
    else:
        output.line(f"`crossmem import {shown}` brings its saved memories over.")


def _finish_setup(
    caller: Caller, history: bool | None, semantic: bool | None, write_cards: bool | None
) -> None:
    """Say what was found, start history and search by meaning, and say what to do next."""
    _show_memories_found(caller)
    _show_owners(caller)
    _show_ownerless(caller)

    output.line(switch_commands.set_up(caller, is_wanted=history))
    output.line(set_up_meaning(caller, indexing.announce_download, is_wanted=semantic))
    output.line(cards.set_up(caller, is_wanted=write_cards))

    if wiring.installed(caller.machine):
        output.line("Restart your tools. `crossmem recall` in a project shows what they are given;")
        output.line("`crossmem doctor` checks that it reaches them.")


def _show_memories_found(caller: Caller) -> None:
    counts = lookup.stats(caller)
    if counts["memories"]:
        sources = phrases.tally(counts["sources"])
        output.line(Styled(f"\nFound {phrases.overview(counts)}", "bold"), f" ({sources}).")
    else:
        output.line("\nNo memories yet. They are picked up as your tools write them, or save one")
        output.line('yourself: crossmem save "I prefer small commits" --everywhere')


def _show_owners(caller: Caller) -> None:
    owners = sealing.owners(caller)
    if not owners:
        return

    output.line("Owners, with their projects:")
    for name, count in owners.most_common(_MOST_OWNERS):
        output.line(f"{name} ({count})", indent=2)
    if len(owners) > _MOST_OWNERS:
        output.line(f"and {len(owners) - _MOST_OWNERS} more", indent=2)
    output.line("Only notes for everywhere cross between owners.")
    output.line("A wider search needs your approval; `crossmem seal OWNER` forbids even that.")


def _show_ownerless(caller: Caller) -> None:
    paths = sealing.ownerless(caller)
    if len(paths) < 2:
        return

    output.line(f"{len(paths)} projects have no remote, so each keeps its notes to itself.")
    config = caller.machine.abbreviate(caller.machine.state_path(CONFIG))
    output.line(f"To group those that are your own, put these lines in {config}:")
    output.line("[groups.mine]", indent=2)
    output.line("paths = [", indent=2)
    for path in paths[:_MOST_OWNERS]:
        output.line(f"{json.dumps(path, ensure_ascii=False)},", indent=4)
    if len(paths) > _MOST_OWNERS:
        output.line(f"# and {len(paths) - _MOST_OWNERS} more; see `crossmem projects`", indent=4)
    output.line("]", indent=2)
