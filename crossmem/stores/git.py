"""The `git` program, run on a store."""

import os
import signal
import subprocess
from contextlib import suppress

from crossmem.projects.repository import GIT_VARIABLES
from crossmem.system.errors import CrossmemError
from crossmem.text import secrets

_NETWORK_SECONDS = 300
_SETTINGS = (
    "core.autocrlf=false",
    "core.excludesFile=",  # a global ignore rule is not meant for memories
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.symlinks=false",  # another person's link is checked out as a plain file
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "protocol.ext.allow=never",
)

_running: set[subprocess.Popen[bytes]] = set()


class GitError(CrossmemError):
    pass


class Git:
    def __init__(self, folder: str, *, interactive: bool = False) -> None:
        self.folder = folder
        self._interactive = interactive

    def run(
        self, *arguments: str, stdin: bytes = b"", environment: dict[str, str] | None = None
    ) -> bytes:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            process = subprocess.Popen(
                ["git", "-C", self.folder, *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._environment() | (environment or {}),
                # With no terminal of its own, ssh cannot ask for a password either.
                start_new_session=not self._interactive,
                creationflags=0
                if self._interactive
                else getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except FileNotFoundError as error:
            raise GitError("Stores travel by `git`, which is not installed.") from error
        _running.add(process)
        try:
            output, errors = process.communicate(
                stdin, None if self._interactive else _NETWORK_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            _stop(process)
            raise GitError(f"git {arguments[0]} took over {_NETWORK_SECONDS} s") from error
        finally:
            _running.discard(process)
        if process.returncode:
            lines = (errors or output).decode(errors="replace").splitlines()
            reason = " ".join(line.strip() for line in lines if not line.startswith("hint:"))
            raise GitError(secrets.mask(f"git {arguments[0]} failed: {reason[:400]}")[0])
        return output

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def maybe(self, *arguments: str) -> str | None:
        """None for a command that answers no by failing."""
        with suppress(GitError):
            return self.text(*arguments)
        return None

    def author(self) -> str:
        if name := self.maybe("config", "user.name") or os.environ.get("GIT_AUTHOR_NAME"):
            return name
        raise GitError(
            'A shared memory needs an author: run `git config --global user.name "NAME"`.'
        )

    def has_history(self, paths: list[str]) -> bool:
        return bool(self.maybe("log", "--all", "-1", "--format=%H", "--", *paths))

    def _environment(self) -> dict[str, str]:
        environment = {k: v for k, v in os.environ.items() if k not in GIT_VARIABLES}
        environment |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        if not self._interactive:
            silent = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS": ""}
            environment |= silent | {"SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
        return environment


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
