"""The commands that other programs run: `serve`, `hook` and `completion`."""

import os
from contextlib import suppress

import click

from crossmem.startup import current_machine


@click.command("serve")
@click.option("--store", metavar="DIR", help="Serve only the file tools, on this store's folder.")
@click.option(
    "--workspace",
    metavar="DIR",
    help="The project's folder, for a host that starts servers elsewhere.",
)
def serve(store: str | None, workspace: str | None) -> None:
    """Run the MCP server on standard input and output.

    `crossmem-server` is the same.

    \b
    Example:
      crossmem serve --store ~/notes/memory-store
    """
    from crossmem.server import serving

    if workspace:
        # When no folder is open, Cursor passes its variable unexpanded, which is no path.
        with suppress(OSError):
            os.chdir(os.path.expanduser(workspace))
    serving.serve(current_machine(), store)


@click.command("hook")
@click.argument("host")
@click.option("--home", metavar="DIR", help="Stands for CROSSMEM_HOME, which hosts may drop.")
def hook(host: str, home: str | None) -> None:
    """Answer a host's hook event.

    It reads the event from standard input, prints the host's own shape, and always exits 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | crossmem hook claude
    """
    from crossmem.hook import main

    arguments = [host]
    if home:
        arguments += ["--home", home]
    main(arguments)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script that completes commands, projects and ids.

    \b
    Examples:
      crossmem completion bash >> ~/.bashrc
      crossmem completion fish > ~/.config/fish/completions/crossmem.fish
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "crossmem", "_CROSSMEM_COMPLETE", f"{shell}_source")
