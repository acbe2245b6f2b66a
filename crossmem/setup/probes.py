"""Running a hook or a server exactly as a host's file says to."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from typing import Any, TextIO

from crossmem.recall.events import PROBE, PROBE_ANSWER
from crossmem.system.errors import CrossmemError, describe
from crossmem.system.machine import Machine

_SECONDS = 20


def run_hook(handler: Mapping[str, Any], machine: Machine, *, prefers_bash: bool) -> float:
    """Returns the seconds taken. A hook always exits 0, so success is read from stderr."""
    command = str(handler.get("command") or handler.get("powershell") or handler.get("bash"))
    if "args" in handler:
        return _run([command, *map(str, handler["args"])], machine)
    if machine.platform != "win32":
        return _run(["/bin/sh", "-c", command], machine)
    if prefers_bash and (bash := _git_bash(machine)):
        return _run([bash, "-c", command], machine)
    return _run(["powershell", "-NoProfile", "-Command", command], machine)


def _git_bash(machine: Machine) -> str | None:
    """It is found through git, as a `bash` on the PATH may be WSL's."""
    git = shutil.which("git", path=machine.environment.get("PATH"))
    return git and shutil.which(
        "bash", path=os.path.join(os.path.dirname(os.path.dirname(git)), "bin")
    )


def _run(argv: list[str], machine: Machine) -> float:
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
    from mcp import Client, StdioServerParameters, stdio_client

    command = entry.get("command")
    argv = command if isinstance(command, list) else [command, *entry.get("args", ())]
    program, *arguments = map(str, argv)
    environment = {**machine.environment, **entry.get("env", entry.get("environment", {}))}

    async def list_tools(errors: TextIO) -> float:
        server = StdioServerParameters(command=program, args=arguments, env=environment)
        started = time.monotonic()
        with anyio.fail_after(_SECONDS):
            async with Client(stdio_client(server, errlog=errors)) as client:
                await client.list_tools()
                return time.monotonic() - started

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(list_tools, errors)
        except OSError as error:
            raise CrossmemError(describe(error) or f"no answer in {_SECONDS} s") from error
        except Exception as error:  # the SDK reports a server that died in nested exception groups
            errors.seek(0)
            said = errors.read().strip().rpartition("\n")[2]
            raise CrossmemError(said or "it stopped without listing its tools") from error
