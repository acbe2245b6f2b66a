"""`team`."""

import os
import shlex

import click

from crossmem.cli import options, output
from crossmem.hosts.table import HOSTS
from crossmem.system.errors import CrossmemError
from crossmem.team.members import Members, NameTakenError

_PORT = 8765

_folder_argument = click.argument(
    "folder", metavar="DIR", callback=lambda _context, _parameter, path: os.path.realpath(path)
)


@click.group("team")
def group() -> None:
    """Serve a team's memory over HTTP, to agents with no clone.

    \b
    Examples:
      crossmem team invite ~/team-memory ada --admin
      crossmem team serve ~/team-memory
    """


@group.command("serve")
@_folder_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_PORT,
    show_default=True,
    help="0 takes any free one.",
)
@click.option("--behind-tls-proxy", is_flag=True, help="Allow an address beyond loopback.")
@click.option(
    "--rate",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="Requests a second for each member.",
)
def serve(folder: str, host: str, port: int, behind_tls_proxy: bool, rate: int) -> None:
    """Serve DIR: MCP tools at /mcp, and JSON at /v1.

    \b
    Example:
      crossmem team serve ~/team-memory --port 8765
    """
    from crossmem.team import serving
    from crossmem.team.service import Service

    with serving.listen(host, port, has_proxy=behind_tls_proxy) as listener:
        service = Service(folder)
        service.index()

        address = f"[{host}]" if ":" in host else host  # A URL puts IPv6 in brackets.
        bound_port = listener.getsockname()[1]
        output.note(f"Serving {folder} at http://{address}:{bound_port}")
        serving.serve(service, listener, rate, output.warn)


@group.command("invite")
@_folder_argument
@click.argument("name")
@click.option("--admin", is_flag=True, help="They may invite and remove members over HTTP.")
@click.option("--read-only", is_flag=True, help="They may not write.")
@click.option("--renew", is_flag=True, help="Replace a member's token; they keep their notes.")
@click.option("--url", default=f"http://127.0.0.1:{_PORT}", help="Where members reach the service.")
def invite(folder: str, name: str, admin: bool, read_only: bool, renew: bool, url: str) -> None:
    """Add a member, and print their token, once.

    \b
    Example:
      crossmem team invite ~/team-memory ci --read-only --url https://memory.example.com
    """
    if renew and (admin or read_only):
        raise click.UsageError("--renew keeps the member's role.")

    members = Members(folder)
    if renew:
        token = members.renew(name)
    else:
        try:
            token = members.invite(name, admin=admin, read_only=read_only)
        except NameTakenError as error:
            raise CrossmemError(f"{error} To replace their token, pass --renew.") from error

    print(token, flush=True)
    click.echo(f"That is {name}'s token; it is not shown again.", err=True)
    click.echo("With it in the variable CROSSMEM_TOKEN, this connects a host:", err=True)
    endpoint = shlex.quote(url.rstrip("/").removesuffix("/mcp") + "/mcp")
    for host in HOSTS.values():
        if host.connect_command:
            click.echo(f"  {host.connect_command.replace('URL', endpoint)}", err=True)


@group.command("members")
@_folder_argument
@options.as_json
def list_members(folder: str, as_json: bool) -> None:
    """List the members.

    \b
    Example:
      crossmem team members ~/team-memory
    """
    members = Members(folder).all()
    if as_json:
        output.as_json([member.as_json() for member in members])
    else:
        rows = [(member.name, member.role, member.invited) for member in members]
        output.table(("Name", "Role", "Invited"), rows)


@group.command("remove")
@_folder_argument
@click.argument("name")
def remove(folder: str, name: str) -> None:
    """Take a member's access away, from their next request on.

    \b
    Example:
      crossmem team remove ~/team-memory ci
    """
    members = Members(folder)
    member = members.remove(name)
    output.line(f"Removed {member.name}.")

    member_folder = members.folder_of(member)
    if os.path.isdir(member_folder):
        output.line(f"Their personal notes stay in {member_folder} until you delete it.")
