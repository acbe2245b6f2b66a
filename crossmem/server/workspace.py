"""Where the user works, if the host started the server elsewhere or the user has moved since.

The answer comes from the host and never from its model, so it may decide the side of a seal.
"""

import os
from contextlib import suppress
from typing import Any

import anyio
from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult

from crossmem.hosts.base import Host, path_from_uri
from crossmem.hosts.table import HOSTS
from crossmem.projects import repository
from crossmem.system.machine import Machine

_VARIABLES = [name for host in HOSTS.values() for name in host.workspace_variables]
# From this version of the protocol on, a server sends no requests. It asks in a call's reply.
_ASKS_BY_REPLY = "2026-07-28"
_ANSWER_SECONDS = 3


async def folders(
    machine: Machine, host: Host | None, context: Any
) -> list[str] | InputRequiredResult | None:
    """Return the folders that the host has open, or none if the server's folder is the one.

    None means that the host gave no usable answer. An `InputRequiredResult` is a question for the
    host, which must be sent as the call's reply.
    """
    checkout = repository.find(machine.cwd, machine.home)
    is_in_repository = checkout is not None and checkout.is_git
    may_have_moved = host is not None and host.keeps_servers
    if is_in_repository and not may_have_moved:
        return []

    paths = await _roots(context)
    if not isinstance(paths, list):
        return paths
    if may_have_moved and paths and not _was_started_in(paths[0], machine):
        return paths[:1]
    if is_in_repository:
        return []

    if not paths and checkout is None:
        paths = _from_environment(machine)
    return [path for path in paths if os.path.isabs(path) and os.path.isdir(path)]


def _was_started_in(folder: str, machine: Machine) -> bool:
    started_in = (machine.cwd, *_from_environment(machine))
    return os.path.realpath(folder) in [os.path.realpath(path) for path in started_in if path]


async def _roots(context: Any) -> list[str] | InputRequiredResult | None:
    """Ask the host for its MCP roots, if it offers them."""
    capabilities = context.client_capabilities if context else None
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


def _from_environment(machine: Machine) -> list[str]:
    """Return the paths in the hosts' variables. Each holds one, or several between commas."""
    paths = []
    for name in _VARIABLES:
        value = machine.environment.get(name, "")
        if os.path.isdir(value):
            paths.append(value)
        else:
            paths += value.split(",")
    return paths
