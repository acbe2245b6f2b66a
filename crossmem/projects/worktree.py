"""Questions to Git about the files of a checkout. A hook may be waiting, so they time out soon."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from crossmem.git import Git
from crossmem.system.machine import Machine

TIMEOUT_SECONDS = 2


class Blame(NamedTuple):
    name: str  # The file's path from the root, as it was then.
    time: float


def files_called(names: Sequence[str], root: str, machine: Machine) -> list[str]:
    """Return the files with one of these names in a checkout's subfolders, unless ignored."""
    patterns = [f":(icase)*/{name}" for name in names]
    listed = _git(root, machine).maybe("ls-files", "-coz", "--exclude-standard", "--", *patterns)
    return (listed or "").split("\0")[:-1]


def is_ignored(path: str, root: str, machine: Machine) -> bool:
    return bool(_git(root, machine).maybe("check-ignore", "--", path))


def may_be_tracked(name: str, root: str, machine: Machine) -> bool:
    """Return False only if the file is known not to be committed or staged."""
    if not os.path.lexists(os.path.join(root, ".git")):
        return False
    return _git(root, machine).maybe("ls-files", "--", f":(icase,literal){name}") != ""


def status(root: str, machine: Machine) -> tuple[str, list[str]] | None:
    """Return the branch and the files that are not committed, or None if Git gives no answer."""
    answer = _git(root, machine).maybe("status", "--porcelain", "--branch")
    if not answer:
        return None

    heading, *changes = answer.splitlines()
    branch = heading.removeprefix("## ").removeprefix("No commits yet on ").partition("...")[0]
    return branch, [line[3:] for line in changes]


def blame(path: str, line: int, machine: Machine) -> Blame | None:
    """Return when a line was first committed, or None if it has not been."""
    folder, name = os.path.split(path)
    lines = f"{line},{line}"
    answer = _git(folder, machine).maybe(
        "blame", "--porcelain", "-w", "-C", "-L", lines, "--", name
    )
    if not answer or answer.startswith("0" * 40):
        return None

    fields = dict(each.partition(" ")[::2] for each in answer.splitlines())
    # An amended or squashed commit keeps the author's time of an earlier one.
    return Blame(fields["filename"], float(fields["committer-time"]))


def _git(root: str, machine: Machine) -> Git:
    return Git(root, environment=machine.environment, timeout=TIMEOUT_SECONDS)
