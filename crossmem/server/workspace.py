"""Where the user works, for a host that starts its servers in the home folder.

The answer comes from the host and never from its model, so it may decide the side of a seal.
"""

import os
from contextlib import suppress
from typing import Any

import anyio
from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult

from crossmem.hosts.vscode import path_from_uri
from crossmem.projects import repository
from crossmem.system.machine import Machine

_VARIABLES = (
    "CLAUDE_PROJECT_DIR",
    "CURSOR_PROJECT_DIR",
    "DEVIN_PROJECT_DIR",
    "WORKSPACE_FOLDER_PATHS",
)
_ASKS_BY_REPLY = "2026-07-28"  # from this protocol on, a server sends no request of its own
_ANSWER_SECONDS = 3


async def folders(machine: Machine, context: Any) -> list[str] | InputRequiredResult | None:
    """Empty if the server's own folder stands, and None if the host gave no usable answer.

    A question is to be sent as the call's reply.
    """
    if (checkout := repository.find(machine.cwd, machine.home)) and checkout.is_git:
        return []
    roots = await _roots(context)
    if not isinstance(roots, list):
        return roots
    named = (machine.environment.get(name, "") for name in _VARIABLES if checkout is None)
    found = roots or [path for value in named for path in _listed(value)]
    return [path for path in found if os.path.isabs(path) and os.path.isdir(path)]


async def _roots(context: Any) -> list[str] | InputRequiredResult | None:
    capabilities = context and context.client_capabilities
    if not capabilities or capabilities.roots is None:
        return []
    answer = (context.input_responses or {}).get("roots")
    if context.protocol_version < _ASKS_BY_REPLY:
        with suppress(MCPError, ValueError), anyio.move_on_after(_ANSWER_SECONDS):
            answer = await context.session.send_request(ListRootsRequest(), ListRootsResult)
    elif context.input_responses is None:
        return InputRequiredResult(input_requests={"roots": ListRootsRequest()})
    if not isinstance(answer, ListRootsResult):
        return None
    return [path_from_uri(str(root.uri)) for root in answer.roots]


def _listed(value: str) -> list[str]:
    return [value] if os.path.isdir(value) else value.split(",")
