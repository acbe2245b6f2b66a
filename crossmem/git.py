"""Running the `git` program. Nothing else in crossmem starts it."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from crossmem.system.errors import CrossmemError

_TIMEOUT_SECONDS = 300
_LONGEST_REASON = 400
_SETTINGS = (
    "core.fsmonitor=false",  # That setting can name a program.
    "core.quotePath=false",
)
# A host that was started by a Git hook hands these down, and they would point at its repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}

_running: set[subprocess.Popen[bytes]] = set()


class GitError(CrossmemError):
    pass


class Git:
    def __init__(
        self,
        folder: str,
        *,
        options: Sequence[str] = (),
        environment: Mapping[str, str] = os.environ,
        timeout: float = _TIMEOUT_SECONDS,
        interactive: bool = False,
    ) -> None:
        """`options` stand before the command. An `interactive` git may ask for a password."""
        self.folder = folder
        self._options = options
        self._environment = environment
        self._timeout = None if interactive else timeout
        self._interactive = interactive

    def run(
        self, *arguments: str, stdin: bytes = b"", environment: Mapping[str, str] | None = None
    ) -> bytes:
        """Return the command's output. `environment` holds further variables for it."""
        process = self._start(arguments, environment or {})
        _running.add(process)
        try:
            output, errors = process.communicate(stdin, self._timeout)
        except subprocess.TimeoutExpired as error:
            _stop(process)
            raise GitError(f"git {arguments[0]} took over {self._timeout} s") from error
        finally:
            _running.discard(process)

        if process.returncode:
            raise GitError(f"git {arguments[0]} failed: {_reason(errors or output)}")
        return output

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def maybe(self, *arguments: str) -> str | None:
        """Return None if the command fails, which is how many of them say no."""
        with suppress(GitError):
            return self.text(*arguments)
        return None

    def _start(
        self, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        environment = {k: v for k, v in self._environment.items() if k not in _INHERITED}
        environment |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **variables}
        flags = 0
        if not self._interactive:
            environment |= _NO_PROMPTS
            flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)

        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *as_options(_SETTINGS), *self._options, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                # With no terminal of its own, ssh cannot ask for a password either.
                start_new_session=not self._interactive,
                creationflags=flags,
            )
        except FileNotFoundError as error:
            raise GitError("That needs `git`, which is not installed.") from error
        except OSError as error:
            raise GitError(f"git cannot be started: {error.strerror}") from error


def as_options(settings: Sequence[str]) -> list[str]:
    """Turn settings such as `core.autocrlf=false` into git's options."""
    return [word for setting in settings for word in ("-c", setting)]


def stop_all() -> None:
    """End the commands under way, so that a server leaves no child behind."""
    for process in list(_running):
        _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGTERM)
        else:
            process.terminate()


def _reason(output: bytes) -> str:
    """Put git's complaint on one line. It may quote a URL that holds a password."""
    from crossmem.text import secrets

    lines = output.decode(errors="replace").splitlines()
    reason = " ".join(line.strip() for line in lines if not line.startswith("hint:"))
    return secrets.mask(reason)[0][:_LONGEST_REASON]
