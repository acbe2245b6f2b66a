"""A real MCP client, talking to a server in a process of its own."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import ErrorData, Implementation, ListRootsResult, Root

from tests.support.home import write


class Session:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def call(self, tool, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return result.content[0].text

    def reply(self, tool, **arguments):
        """What the model is told, whether or not it is an error."""
        return self._portal.call(self.client.call_tool, tool, arguments).content[0].text

    def refusal(self, tool, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


def patched(home, code):
    """The environment of a server in which `code` has changed the upkeep's timing."""
    code = f"from crossmem.server import upkeep, watching\n{code}\n"
    return {"PYTHONPATH": str(write(home / "site/sitecustomize.py", code).parent)}


@contextmanager
def serving(home, cwd=None, *options, client_name="test", env=None, roots=None, mode="auto"):
    """`roots` is a list of folders, which may be changed later. A None makes the host fail."""

    async def list_roots(_context):
        if None in roots:
            return ErrorData(code=-32603, message="The host has no answer.")
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in roots])

    server = StdioServerParameters(
        command=home.command[0],
        args=[*home.command[1:], "serve", *map(str, options)],
        env=home.env | (env or {}),
        cwd=cwd or home.path,
    )
    client = Client(
        server,
        client_info=Implementation(name=client_name, version="1"),
        mode=mode,
        list_roots_callback=None if roots is None else list_roots,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(portal, client)
