"""The commands by which hosts start this installation of crossmem."""

import os
import re
import shlex
import sys
from typing import Any, NamedTuple

from crossmem.system.machine import Machine

HOOK_SECONDS = 10

_CLIENT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "client.py")

_VERSIONED_FOLDER = r"(?<=/lib/python3)\.\d+t?(?=/site-packages/)"
_NEEDS_NO_QUOTES = r"[\w:/.~-]+"  # In Git Bash and in PowerShell alike.
_POWERSHELL_QUOTES = "'‘’"  # It takes typographic quotes for plain ones.


class Launcher(NamedTuple):
    python: str
    windows: bool
    state: str | None  # A CROSSMEM_HOME other than the default.
    homes: tuple[str, ...]  # The home folder, with and without its links resolved.

    @classmethod
    def on(cls, machine: Machine, python: str = sys.executable) -> "Launcher":
        windows = machine.platform == "win32"
        state = None if machine.state == machine.default_state else machine.state
        if windows:
            # Git Bash would take backslashes for escapes.
            python = python.replace("\\", "/")
            if state:
                state = state.replace("\\", "/")
        homes = (machine.home, machine.environment.get("HOME") or machine.home)
        return cls(python, windows, state, homes)

    def argv(self, *arguments: str) -> list[str]:
        # -E and -P keep a project's PYTHONPATH and its own files from standing in for modules.
        return [self.python, "-EP", "-m", "crossmem", *arguments]

    def hook_argv(self, host: str) -> list[str]:
        """Return the hook for a program that starts it without a shell."""
        if self.windows:
            return self.argv("hook", *self._hook_arguments(host))
        return ["/bin/sh", "-c", self.hook_command(host)]

    def hook_command(self, host: str, *, any_shell: bool = False) -> str:
        """Return a shell command that succeeds even if crossmem is gone, and so blocks no prompt.

        On Windows it is for PowerShell, and with `any_shell` for Git Bash too.
        """
        argv = self.argv("hook", *self._hook_arguments(host))
        if not self.windows:
            python = self._portable([self.python, "-I", "-S"])
            arguments = self._portable(self._hook_arguments(host))
            # The second command stands in if the client is not found.
            return f"{python} {self._client()} {arguments} || {self._portable(argv)} || true"

        powershell = f"& {' '.join(map(_powershell_word, argv))}; exit 0"
        if not any_shell:
            return powershell
        if all(re.fullmatch(_NEEDS_NO_QUOTES, word) for word in argv):
            return f"{' '.join(argv)}; exit 0"
        # No quoted path runs in both, so each shell takes the other's part for a comment.
        return f"echo `# <#` >/dev/null; {shlex.join(argv)}; exit 0 #> >$null; {powershell}"

    def handler(
        self, host: str, timeout: int = HOOK_SECONDS, *, any_shell: bool = False
    ) -> dict[str, Any]:
        """Return a hook's entry, in the form that most hosts take."""
        command = self.hook_command(host, any_shell=any_shell)
        return {"type": "command", "command": command, "timeout": timeout}

    def server(self) -> dict[str, Any]:
        """Return the MCP server's entry, in the form that most hosts take."""
        command, *arguments = self.argv("serve")
        server: dict[str, Any] = {"command": command, "args": arguments}
        if self.state:
            server["env"] = {"CROSSMEM_HOME": self.state}
        return server

    def _hook_arguments(self, host: str) -> list[str]:
        return [host, "--home", self.state] if self.state else [host]

    def _client(self) -> str:
        """Return the client's path for a shell. It stays the same with another Python 3."""
        before, *after = re.split(_VERSIONED_FOLDER, _CLIENT, maxsplit=1)
        return "*".join([self._shell_word(before), *map(shlex.quote, after)])

    def _portable(self, argv: list[str]) -> str:
        """Return a shell command that also works in a settings file synced to another home."""
        return " ".join(map(self._shell_word, argv))

    def _shell_word(self, word: str) -> str:
        for home in self.homes:
            if word.startswith(home + "/"):
                return "~/" + shlex.quote(word.removeprefix(home + "/"))
        return shlex.quote(word)


def _powershell_word(word: str) -> str:
    if word.replace("-", "").isalpha():
        return word

    for quote in _POWERSHELL_QUOTES:
        word = word.replace(quote, quote + quote)
    return f"'{word}'"
