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

_TIMEOUT_SECONDS = 20


def run_hook(handler: Mapping[str, Any], machine: Machine, *, prefers_bash: bool) -> float:
    """Run a hook, and return the seconds that it took."""
    argv = _hook_argv(handler, machine, prefers_bash=prefers_bash)
    event = {"hook_event_name": "SessionStart", "cwd": machine.cwd, "source": "startup"}

    started = time.monotonic()
    try:
        run = subprocess.run(
            argv,
            input=json.dumps(event).encode(),
            capture_output=True,
            env={**machine.environment, PROBE: "1"},
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CrossmemError(describe(error)) from error

    # A hook always exits with 0, so success is read from its standard error.
    last_line = _last_line(run.stderr.decode(errors="replace"))
    if not last_line.endswith(PROBE_ANSWER):
        raise CrossmemError(last_line or "it gave no answer")
    return time.monotonic() - started


def _hook_argv(handler: Mapping[str, Any], machine: Machine, *, prefers_bash: bool) -> list[str]:
    command = str(handler.get("command") or handler.get("powershell") or handler.get("bash"))
    if "args" in handler:
        return [command, *map(str, handler["args"])]
    if machine.platform != "win32":
        return ["/bin/sh", "-c", command]
    if prefers_bash and (bash := _git_bash(machine)):
        return [bash, "-c", command]
    return ["powershell", "-NoProfile", "-Command", command]


def _git_bash(machine: Machine) -> str | None:
    """Find Git Bash through git, as a `bash` on the PATH may be WSL's."""
    git = shutil.which("git", path=machine.environment.get("PATH"))
    if git is None:
        return None

    installation = os.path.dirname(os.path.dirname(git))
    return shutil.which("bash", path=os.path.join(installation, "bin"))


def run_server(entry: Mapping[str, Any], machine: Machine) -> float:
    """Start a server, and return the seconds until it listed its tools."""
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    command = entry.get("command")
    argv = command if isinstance(command, list) else [command, *entry.get("args", ())]
    program, *arguments = map(str, argv)
    variables = entry.get("env", entry.get("environment", {}))
    environment = {**machine.environment, **variables}

    async def list_tools(errors: TextIO) -> float:
        server = StdioServerParameters(command=program, args=arguments, env=environment)
        started = time.monotonic()
        with anyio.fail_after(_TIMEOUT_SECONDS):
            async with Client(stdio_client(server, errlog=errors)) as client:
                await client.list_tools()
                return time.monotonic() - started

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(list_tools, errors)
        except OSError as error:
            raise CrossmemError(describe(error) or f"no answer in {_TIMEOUT_SECONDS} s") from error
        except Exception as error:  # The SDK reports a server that died in nested exception groups.
            errors.seek(0)
            last_line = _last_line(errors.read())
            raise CrossmemError(last_line or "it stopped without listing its tools") from error


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
