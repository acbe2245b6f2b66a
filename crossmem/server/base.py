"""What all sets of tools share: lean definitions, hints, and errors that say what to do."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec

from anyio import to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations

from crossmem import __version__
from crossmem.delivery.conversation import Conversation
from crossmem.delivery.message import Message, deliver

P = ParamSpec("P")
Reply = str | Message

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Some hosts skip approval for a tool that is read-only, or harmless and closed.
NEEDS_APPROVAL = ToolAnnotations(destructive_hint=False, open_world_hint=True)
INDEXES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
# A team store may be written to, and other people read it.
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


class Server(MCPServer):
    def __init__(self, instructions: str, explain: Callable[[Exception], str]) -> None:
        super().__init__(
            "crossmem",
            instructions=instructions,
            version=__version__,
            log_level="CRITICAL",
            subscriptions=False,  # nothing is ever announced, so no request need stay open
        )
        self._explain = explain
        self._conditions: dict[str, Callable[[], bool]] = {}  # on which each tool is listed
        self._optional: dict[str, set[str]] = {}  # each tool's arguments that have a default
        self.conversation: Conversation | None = None  # known from the first call on

    def offer(
        self, hints: ToolAnnotations, *, when: Callable[[], bool] = lambda: True
    ) -> Callable[[Callable[P, Reply]], None]:
        def register(function: Callable[P, Reply]) -> None:
            @wraps(function)
            async def guarded(*args: P.args, **kwargs: P.kwargs) -> str:
                try:
                    # Abandoned, so that a long first ingest does not outlast the host.
                    call = partial(function, *args, **kwargs)
                    reply = await to_thread.run_sync(call, abandon_on_cancel=True)
                except Exception as error:
                    raise ToolError(deliver(Message(self._explain(error)))) from error
                message = Message(reply) if isinstance(reply, str) else reply
                return deliver(message, self.conversation, function.__name__)

            self._conditions[function.__name__] = when
            parameters = inspect.signature(function).parameters.values()
            self._optional[function.__name__] = {
                p.name for p in parameters if p.default is not p.empty
            }
            description = " ".join((inspect.getdoc(function) or "").split())
            # With structured output too, some hosts send the model every result twice.
            self.add_tool(
                guarded, description=description, annotations=hints, structured_output=False
            )

        return register

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # Models fill the arguments that they do not use with null or an empty text.
        unused = {key for key in self._optional.get(name, ()) if arguments.get(key) in (None, "")}
        given = {key: value for key, value in arguments.items() if key not in unused}
        return await super().call_tool(name, given, context)

    async def list_tools(self) -> list[Tool]:
        tools = [tool for tool in await super().list_tools() if self._conditions[tool.name]()]
        return [
            tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools
        ]


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Definitions cost tokens in every conversation; titles and `or null` tell a model nothing."""
    lean = {
        key: value
        for key, value in schema.items()
        if key not in ("title", "anyOf") and value is not None
    }
    if "anyOf" in schema:
        lean |= schema["anyOf"][0]
    if "properties" in schema:
        lean["properties"] = {name: _lean(value) for name, value in schema["properties"].items()}
    return lean
