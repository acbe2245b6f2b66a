"""`store`."""

import sys

import click

from crossmem import phrases
from crossmem.cli import common, options, output, terminal
from crossmem.cli.output import Styled
from crossmem.sharing import joining, managing
from crossmem.sharing.syncing import StoreSync
from crossmem.startup import current_machine

_WITH_HOSTS = "Let your tools' own notes travel too? Secrets are masked; sealed groups stay out"
_COLOURS = {"missing": "red", "local": "", "not synced": "yellow", "synced": "green"}


@click.group("store")
def group() -> None:
    """Share memories with your other machines, or a team.

    A store is a folder of Markdown files, which travels by Git.

    \b
    Examples:
      crossmem store join git@github.com:me/memory.git --personal
      crossmem store join git@github.com:acme/memory.git
      crossmem store sync
    """


@group.command("add")
@click.argument("name")
@click.argument("folder", metavar="DIR")
def add(name: str, folder: str) -> None:
    """Register a folder as another personal store.

    \b
    Example:
      crossmem store add work ~/work/memory
    """
    store = common.run_as_is(joining.add, name, folder)
    output.line(f"Added the store {store.name} at {store.path}.")
    output.line(f'A group in config.toml saves to it with: store = "{store.name}"')


@group.command("join")
@click.argument("url")
@click.option("--personal", is_flag=True, help="It is your own: merge it with this machine's.")
@click.option(
    "--with-hosts/--without-hosts",
    default=None,
    help="With --personal: whether your tools' own notes travel too.",
)
@click.option("--name", help="What to call the store here.")
@click.option(
    "--match",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="The remotes or paths that a team store applies to; by default, this project's group.",
)
def join(
    url: str, personal: bool, with_hosts: bool | None, name: str | None, patterns: tuple[str, ...]
) -> None:
    """Join a team's store, or your own from another machine.

    \b
    Example:
      crossmem store join git@github.com:acme/memory.git --match github.com/acme
    """
    if personal and patterns:
        raise click.UsageError(
            "--match is for team stores; a personal one applies to every project."
        )
    if with_hosts and not personal:
        raise click.UsageError("--with-hosts is for --personal. `crossmem promote` shares a note.")

    if personal:
        _join_personal(url, name, with_hosts)
    else:
        _join_team(url, name, patterns)


@group.command("sync")
@click.argument("name", required=False)
def sync(name: str | None) -> None:
    """Commit, merge and push every store, or one.

    \b
    Example:
      crossmem store sync
    """
    outcomes = common.run_as_is(managing.sync, name, interactive=terminal.is_interactive())
    if not outcomes:
        output.line("No store in sight has a remote. `crossmem store join URL` joins one.")
    _report_syncs(outcomes)


@group.command("list")
@options.as_json
@options.unseal
def list_stores(as_json: bool) -> None:
    """Show each store and its state.

    \b
    Example:
      crossmem store list
    """
    stores = common.run_as_is(managing.states)
    if as_json:
        output.as_json([store._asdict() for store in stores])
        return

    machine = current_machine()
    rows = [
        (
            store.name,
            store.kind,
            str(store.memories),
            Styled(store.state, _COLOURS[store.state]),
            store.url or machine.abbreviate(store.path),
            ", ".join(store.matches) or "-",
        )
        for store in stores
    ]
    output.table(("Store", "Kind", "Memories", "State", "Where", "Joined for"), rows)

    for store in stores:
        if store.error:
            output.warn(f"the last sync of {store.name} failed: {store.error}")


@group.command("remove")
@click.argument("name")
@click.option("--keep", is_flag=True, help="Leave its folder in place.")
def remove(name: str, keep: bool) -> None:
    """Stop using a store. Work that is not pushed is never deleted.

    \b
    Example:
      crossmem store remove memory
    """
    kept_folder = common.run_as_is(managing.remove, name, keep=keep)
    if kept_folder:
        output.line(f"Removed {name}. Its files stay in {kept_folder}.")
    else:
        output.line(f"Removed {name}. Its remote has everything.")


def _join_personal(url: str, name: str | None, with_hosts: bool | None) -> None:
    interactive = terminal.is_interactive()
    if with_hosts is None and interactive:
        with_hosts = click.confirm(_WITH_HOSTS, err=True)

    outcome = common.run_as_is(
        joining.join_personal, url, name, with_hosts=with_hosts, interactive=interactive
    )
    _report_syncs([outcome])


def _join_team(url: str, name: str | None, patterns: tuple[str, ...]) -> None:
    interactive = terminal.is_interactive()
    store = common.run_as_is(joining.join_team, url, name, patterns, interactive=interactive)

    counts = {state.name: state.memories for state in common.run_as_is(managing.states)}
    memories = phrases.count(counts.get(store.name, 0))
    output.line(f"Joined {store.name} ({memories}) for {', '.join(store.matches)}.")


def _report_syncs(outcomes: list[StoreSync]) -> None:
    """Print how each sync went, and exit with 1 if any failed."""
    for synced in outcomes:
        if synced.error:
            output.error(f"{synced.store} is not synced, and nothing is lost: {synced.error}")
        else:
            changes = phrases.count(synced.received, "change", "changes")
            output.line(f"{synced.store}: received {changes}, sent {synced.sent:,}.")
        for original, copy in synced.conflicts:
            output.line(
                Styled("Conflict: ", "yellow"),
                f"{original} was edited in two places. Both texts are kept:"
                f" theirs as {original}, yours as {copy}.",
            )

    if any(synced.error for synced in outcomes):
        sys.exit(1)
