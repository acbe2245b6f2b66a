"""Running a host once with no tools, hooks, servers or saved conversation, to write cards."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

_TIMEOUT_SECONDS = 600


class Request(NamedTuple):
    instruction: str
    text: str
    model: str  # If empty, the host's own choice.
    folder: str  # An empty one, to run in.


class Reply(NamedTuple):
    text: str
    tokens: int  # Sent and received, as the host reports them.


class RefusedError(CrossmemError):
    """The host says that a request failed, as for a rate limit or a missing login."""

    def __init__(self, message: str, tokens: int = 0) -> None:
        super().__init__(message)
        self.tokens = tokens


def run(
    argv: Sequence[str],
    machine: Machine,
    request: Request,
    variables: Mapping[str, str] | None = None,
) -> "subprocess.CompletedProcess[str]":
    """Run a host's program, with the request's text on its standard input."""
    program = shutil.which(argv[0], path=machine.environment.get("PATH"))
    if program is None:
        raise RefusedError(f"`{argv[0]}` is not on the PATH")

    try:
        return subprocess.run(
            [program, *argv[1:]],
            input=request.text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=request.folder,
            env={**machine.environment, **(variables or {})},
            timeout=_TIMEOUT_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired as error:
        raise CrossmemError(f"`{argv[0]}` gave no answer in {_TIMEOUT_SECONDS} s") from error


def failure(finished: "subprocess.CompletedProcess[str]") -> RefusedError:
    """Describe a run whose output says nothing of use."""
    last_line = (finished.stderr or finished.stdout).strip().rpartition("\n")[2]
    return RefusedError(last_line or f"it ended with status {finished.returncode}")
