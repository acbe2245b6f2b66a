"""Where things are on this machine.

Paths are strings throughout the library: the hook handles many thousands of them, and `Path`
objects cost several times as much to make.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from crossmem.system import bookkeeping, files
from crossmem.system.bookkeeping import Bookkeeping
from crossmem.system.layout import StateFile


class Machine(NamedTuple):
    home: str
    cwd: str
    platform: str
    environment: Mapping[str, str]
    recorded: Mapping[str, str]  # Hosts' variables as `setup` saw them. Some hosts drop them.
    stores_only: bool = False  # A team's service reads no host, project or plug-in.

    @classmethod
    def from_environment(cls, **overrides: str) -> "Machine":
        """Describe this process, reading no file. `startup.current_machine` completes it."""
        home = os.path.realpath(os.path.expanduser("~"))
        try:
            cwd = os.getcwd()
        except FileNotFoundError:
            cwd = home
        return cls(home, cwd, sys.platform, {**os.environ, **overrides}, {})

    @classmethod
    def isolated(cls, state: str) -> "Machine":
        """Return a machine that has stores in the folder `state`, and knows nothing outside it."""
        return cls(state, state, sys.platform, {"CROSSMEM_HOME": state}, {}, stores_only=True)

    @property
    def state(self) -> str:
        chosen = self.environment.get("CROSSMEM_HOME")
        return self.expand(chosen) if chosen else self.default_state

    @property
    def default_state(self) -> str:
        return os.path.join(self.home, ".crossmem")

    @property
    def bookkeeping(self) -> Bookkeeping:
        return bookkeeping.in_folder(self.state)

    @property
    def app_settings(self) -> str:
        """The folder in which desktop programs keep their settings."""
        if self.platform == "darwin":
            return os.path.join(self.home, "Library", "Application Support")
        if self.platform == "win32":
            return self.folder("APPDATA", "AppData", "Roaming")
        return self.folder("XDG_CONFIG_HOME", ".config")

    def state_path(self, file: StateFile, name: str = "") -> str:
        return file.path(self.state, name)

    def lock(self, name: str, timeout: float = files.LOCK_TIMEOUT) -> AbstractContextManager[None]:
        return files.lock(self.state, name, timeout)

    def variable(self, name: str) -> str | None:
        return self.environment.get(name) or self.recorded.get(name)

    def folder(self, variable: str, *default: str) -> str:
        """Return the folder that `variable` names, or else `default` under the home folder."""
        if chosen := self.variable(variable):
            return os.path.realpath(self.expand(chosen))
        return os.path.join(self.home, *default)

    def expand(self, path: str) -> str:
        if path == "~" or path.startswith(("~/", "~\\")):
            path = self.home + path[1:]
        return os.path.normpath(os.path.join(self.cwd, path))

    def abbreviate(self, path: str) -> str:
        if files.is_inside(path, self.home):
            return "~" + path[len(self.home) :]
        return path
