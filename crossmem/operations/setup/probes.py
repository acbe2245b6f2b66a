"""Running a hook or a server exactly as a host's file says to."""

import json
import subprocess
import time
from collections.abc import Mapping
from typing import Any

from crossmem.core.errors import CrossmemError, describe
from crossmem.core.machine import Machine
from crossmem.operations.hooks.events import PROBE, PROBE_ANSWER

_SECONDS = 20


def run_hook(handler: Mapping[str, Any], machine: Machine) -> float:
    """Returns the seconds taken. A hook always exits 0, so success is read from stderr."""
    command = str(handler.get("command") or handler.get("powershell") or handler.get("bash"))
    if "args" in handler:
        argv = [command, *map(str, handler["args"])]
    elif machine.platform == "win32":
        argv = ["powershell", "-NoProfile", "-Command", command]
    else:
        argv = ["/bin/sh", "-c", command]
    event = {"hook_event_name": "SessionStart", "cwd": machine.cwd, "source": "startup"}
    started = time.monotonic()
    try:
        run = subprocess.run(
            argv,
            input=json.dumps(event).encode(),
            capture_output=True,
            env={**machine.environment, PROBE: "1"},
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CrossmemError(describe(error)) from error
    said = run.stderr.decode(errors="replace").strip()
    if not said.endswith(PROBE_ANSWER):
        raise CrossmemError(said.rpartition("\n")[2] or "it gave no answer")
    return time.monotonic() - started


def run_server(entry: Mapping[str, Any], machine: Machine) -> float:
    """The seconds until it listed its tools."""
    import anyio
    from mcp import Client, StdioServerParameters

    command = entry.get("command")
    argv = command if isinstance(command, list) else [command, *entry.get("args", ())]
    program, *arguments = map(str, argv)
    environment = {**machine.environment, **entry.get("env", entry.get("environment", {}))}

    async def list_tools() -> float:
        server = StdioServerParameters(command=program, args=arguments, env=environment)
        started = time.monotonic()
        with anyio.fail_after(_SECONDS):
            async with Client(server) as client:
                await client.list_tools()
                return time.monotonic() - started

    try:
        return anyio.run(list_tools)
    except OSError as error:
        raise CrossmemError(describe(error) or f"no answer in {_SECONDS} s") from error
    except Exception as error:  # the SDK reports a server that died in nested exception groups
        raise CrossmemError("it stopped without listing its tools") from error
