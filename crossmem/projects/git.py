"""Asking git about a checkout's files."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from crossmem.projects import repository
from crossmem.system.machine import Machine

_TIMEOUT_SECONDS = 2


def run(command: list[str], machine: Machine) -> subprocess.CompletedProcess[bytes]:
    environment = {
        k: v for k, v in machine.environment.items() if k not in repository.GIT_VARIABLES
    }
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        env=environment,
        cwd=os.path.abspath(os.sep),
        timeout=_TIMEOUT_SECONDS,
    )


def files_called(names: Sequence[str], root: str, machine: Machine) -> list[str]:
    """The files with one of these names in a checkout's subfolders, unless they are ignored."""
    command = [*_in_checkout(root), "ls-files", "-coz", "--exclude-standard"]
    with suppress(OSError, subprocess.SubprocessError):
        listed = run([*command, "--", *(f":(icase)*/{name}" for name in names)], machine).stdout
        return os.fsdecode(listed).split("\0")[:-1]
    return []


def is_ignored(path: str, root: str, machine: Machine) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        return bool(run([*_in_checkout(root), "check-ignore", "--", path], machine).stdout)
    return False


def status(root: str, machine: Machine) -> tuple[str, list[str]] | None:
    """The branch, and the files that are not committed."""
    command = [*_in_checkout(root), "--no-optional-locks", "-c", "core.quotePath=false", "status"]
    with suppress(OSError, subprocess.SubprocessError):
        said = run([*command, "--porcelain", "--branch"], machine).stdout.decode(errors="replace")
        first, *changed = said.splitlines()
        branch = first.removeprefix("## ").removeprefix("No commits yet on ").partition("...")[0]
        return branch, [line[3:] for line in changed]
    return None


def _in_checkout(root: str) -> list[str]:
    return ["git", "-C", root, "-c", "core.fsmonitor=false"]  # that setting can name a program
