"""The base of every MCP server: short tool definitions, hints, and errors that say what to do."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, ParamSpec

from anyio import to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool, ToolAnnotations
from pydantic import ValidationError

from crossmem import __version__
from crossmem.delivery.conversation import Conversation
from crossmem.delivery.message import Message, deliver

P = ParamSpec("P")
Reply = str | Message

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# Some hosts do not ask before a tool that is read-only, or both harmless and closed-world.
NEEDS_APPROVAL = ToolAnnotations(destructive_hint=False, open_world_hint=True)
INDEXES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
# These two are open-world because they may write to a team store, which other people read.
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)


class Server(MCPServer):
    def __init__(self, instructions: str, explain: Callable[[Exception], str]) -> None:
        super().__init__(
            "crossmem",
            instructions=instructions,
            version=__version__,
            log_level="CRITICAL",
            subscriptions=False,  # Nothing is ever announced, so no request needs to stay open.
        )
        self._explain = explain
        self._is_listed: dict[str, Callable[[], bool]] = {}
        self._optional_arguments: dict[str, set[str]] = {}
        self.conversation: Conversation | None = None  # It is known from the first call on.

    def offer(
        self, hints: ToolAnnotations, *, when: Callable[[], bool] = lambda: True
    ) -> Callable[[Callable[P, Reply]], None]:
        """Return a decorator that makes a function a tool. It is listed while `when` is true."""

        def register(function: Callable[P, Reply]) -> None:
            self._is_listed[function.__name__] = when
            self._optional_arguments[function.__name__] = _optional_arguments(function)

            docstring = inspect.getdoc(function) or ""
            self.add_tool(
                self._as_tool(function),
                description=" ".join(docstring.split()),
                annotations=hints,
                structured_output=False,  # With it, some hosts send the model every result twice.
            )

        return register

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # Models fill the arguments that they do not use with null or an empty text.
        given = dict(arguments)
        for key in self._optional_arguments.get(name, ()):
            if given.get(key) in (None, ""):
                given.pop(key, None)
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            if isinstance(error.__cause__, ValidationError):
                raise ToolError(_wrong_arguments(name, error.__cause__)) from error
            raise

    async def list_tools(self) -> list[Tool]:
        return [
            tool.model_copy(update={"input_schema": _shortened(tool.input_schema)})
            for tool in await super().list_tools()
            if self._is_listed[tool.name]()
        ]

    def _as_tool(self, function: Callable[P, Reply]) -> Callable[P, Awaitable[str]]:
        """Wrap a function so that it runs in a thread, and its reply or error is delivered."""

        @wraps(function)
        async def tool(*args: P.args, **kwargs: P.kwargs) -> str:
            call = partial(function, *args, **kwargs)
            try:
                # A cancelled call is abandoned, so that a long first ingest ends with the host.
                reply = await to_thread.run_sync(call, abandon_on_cancel=True)
            except Exception as error:
                raise ToolError(deliver(Message(self._explain(error)))) from error

            message = Message(reply) if isinstance(reply, str) else reply
            return deliver(message, self.conversation, function.__name__)

        return tool


def _wrong_arguments(tool: str, error: ValidationError) -> str:
    """Return a sentence for each wrong argument. It never repeats what was given."""
    sentences: dict[object, str] = {}
    for problem in error.errors():
        name = problem["loc"][0] if problem["loc"] else "the input"
        rule = problem["msg"].removeprefix("Input ")
        if problem["type"] == "missing":
            sentences.setdefault(name, f"{tool} needs `{name}`.")
        elif rule.startswith("should "):
            sentences.setdefault(name, f"In {tool}, `{name}` {rule.partition(', unable')[0]}.")
        else:
            sentences.setdefault(name, f"In {tool}, `{name}` is wrong: {rule}.")
    return " ".join(sentences.values())


def _optional_arguments(function: Callable[..., Reply]) -> set[str]:
    parameters = inspect.signature(function).parameters
    return {name for name, each in parameters.items() if each.default is not each.empty}


def _shortened(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a JSON schema without its titles and nulls.

    They tell a model nothing, and a definition costs tokens in every conversation.
    """
    short = {
        key: value
        for key, value in schema.items()
        if key not in ("title", "anyOf") and value is not None
    }
    if "anyOf" in schema:
        short |= schema["anyOf"][0]  # The other alternative is null.
    if "properties" in schema:
        properties = schema["properties"]
        short["properties"] = {name: _shortened(value) for name, value in properties.items()}
    return short
