"""The commands by which hosts start this installation of crossmem."""

import re
import sys
from typing import Any, NamedTuple

from crossmem.system.machine import Machine

HOOK_SECONDS = 10


class Launcher(NamedTuple):
    python: str
    windows: bool
    state: str | None  # a CROSSMEM_HOME other than the default

    @classmethod
    def on(cls, machine: Machine, python: str = sys.executable) -> "Launcher":
        windows = machine.platform == "win32"
        state = None if machine.state == machine.default_state else machine.state
        if windows:  # Git Bash would eat backslashes
            python, state = python.replace("\\", "/"), state and state.replace("\\", "/")
        return cls(python, windows, state)

    def argv(self, *arguments: str) -> list[str]:
        # -E and -P keep a project's PYTHONPATH and its own files from standing in for modules.
        return [self.python, "-EP", "-m", "crossmem", *arguments]

    def hook_argv(self, host: str) -> list[str]:
        return self.argv("hook", host, *(["--home", self.state] if self.state else []))

    def hook_command(self, host: str, *, any_shell: bool = False) -> str:
        """A shell command that succeeds even if crossmem is gone, so that it blocks no prompt.

        On Windows it is for PowerShell, and with `any_shell` for Git Bash too.
        """
        import shlex

        if not self.windows:
            return f"{shlex.join(self.hook_argv(host))} || true"
        argv = self.hook_argv(host)
        powershell = f"& {' '.join(map(_powershell_word, argv))}; exit 0"
        if not any_shell:
            return powershell
        if all(re.fullmatch(r"[\w:/.~-]+", word) for word in argv):
            return f"{' '.join(argv)}; exit 0"
        # No quoted path runs in both, so each shell takes the other's part for a comment.
        return f"echo `# <#` >/dev/null; {shlex.join(argv)}; exit 0 #> >$null; {powershell}"

    def handler(
        self, host: str, timeout: int = HOOK_SECONDS, *, any_shell: bool = False
    ) -> dict[str, Any]:
        command = self.hook_command(host, any_shell=any_shell)
        return {"type": "command", "command": command, "timeout": timeout}

    def server(self) -> dict[str, Any]:
        command, *arguments = self.argv("serve")
        environment = {"env": {"CROSSMEM_HOME": self.state}} if self.state else {}
        return {"command": command, "args": arguments, **environment}


def _powershell_word(word: str) -> str:
    if word.replace("-", "").isalpha():
        return word
    # PowerShell takes typographic quotes for plain ones.
    return "'" + "".join(c * 2 if c in "'‘’" else c for c in word) + "'"
