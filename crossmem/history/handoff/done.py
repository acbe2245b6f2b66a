"""The sections of a hand-off that tell what was done, and where."""

import os
import re
from itertools import takewhile
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.delivery.budget import Budget
from crossmem.history.handoff.checkouts import Checkouts
from crossmem.history.handoff.quoting import Quoter, listed
from crossmem.history.handoff.reading import Handoff
from crossmem.history.handoff.recent import BRANCH_BYTES
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcripts import READERS
from crossmem.projects import repository, worktree
from crossmem.system import limits
from crossmem.system.files import is_inside
from crossmem.text import signatures

_PATH_BYTES = 200
_LAST_STEPS = 3
_RECENT_COMMANDS = 30  # A failure before these is not told.
_ERROR_BYTES = 500
_PROMPTS_UNTIL_ABANDONED = 5  # An agent that follows its plan updates it.
_PLAN_AGE = "\n(As of {} prompts before the end, so some may be done.)"
_PLAN_ITEM_BYTES = 150
_MAX_CHANGED_FILES = 200

_COMMANDS = ("success", "failure")
_STEPS = {
    "success": "Then it ran: {}",
    "failure": "Then this failed: {}",
    "command": "Then it began, with no result on record: {}",
    "edit": "Then it edited: {}",
}
# The group is the branch that a command makes, or goes to.
_SWITCH = r"(?:^|&& |; )git (?:checkout -[bB]|switch(?: -[cC])?) (\w[\w./-]*)"


class GitStatus(NamedTuple):
    branch: str
    shown_files: list[str]
    changed_count: int


class Done:
    """Each method that takes `room` returns one section within so many bytes, or ""."""

    def __init__(self, caller: Caller, handoff: Handoff, quoter: Quoter) -> None:
        self._caller = caller
        self._handoff = handoff
        self._quoter = quoter
        self.folder = _work_folder(caller, handoff)

    def plan(self, room: int) -> str:
        items = self._quoter.clean_all(self._handoff.plan.split("\n"))
        lines = [f"- {limits.clip(item, _PLAN_ITEM_BYTES)}" for item in items]

        kinds = [record.kind for record in reversed(self._handoff.of_kind("user", "plan"))]
        prompts_since = kinds.index("plan") if "plan" in kinds else 0
        if prompts_since > _PROMPTS_UNTIL_ABANDONED:
            return ""
        age = _PLAN_AGE.format(prompts_since) if prompts_since > 1 else ""

        shown = listed(lines, "\n", room - len(age))
        return shown + age if shown else ""

    def edits(self, room: int) -> str:
        profiles = HOSTS[self._handoff.transcript.host].homes(self._caller.machine)
        paths = [self._relative(record.text) for record in reversed(self._handoff.of_kind("edit"))]
        # A host keeps its own notes and plans there.
        paths = [path for path in paths if not any(is_inside(path, each) for each in profiles)]
        return listed(self._quoter.clean_all(dict.fromkeys(paths)), ", ", room)

    def failure(self, room: int) -> str:
        """Return the last command that failed, with its error and what came of it."""
        commands = self._handoff.of_kind(*_COMMANDS)[-_RECENT_COMMANDS:]
        failures = [number for number, record in enumerate(commands) if record.kind == "failure"]
        if not failures:
            return ""

        failed, *later = commands[failures[-1] :]
        command = self._quoter.command(failed, room // 3)
        if not command:
            return ""

        outcome = _outcome(failed, later)
        error_room = Budget(room).free_after(f"$ {command}\n\n{outcome}")
        error = "\n".join(signatures.error_lines(self._quoter.clean(failed.detail)))
        error = limits.clip(error, min(error_room, _ERROR_BYTES))
        return "\n".join(line for line in (f"$ {command}", error, outcome) if line)

    def git_status(self) -> GitStatus | None:
        """Ask Git about the conversation's checkout, if that still holds the same project."""
        machine = self._caller.machine
        checkout = repository.find(self.folder, machine.home) if self._folder_exists() else None
        checkout = checkout or self._caller.checkout
        if checkout is None or not checkout.is_git:
            return None

        status = worktree.status(checkout.root, machine)
        if status is None or self._caller.projects.record(checkout.root) != self._quoter.owner:
            return None

        branch, changed = status
        branch = limits.clip(self._quoter.clean(branch), BRANCH_BYTES)
        return GitStatus(branch, self._quoter.clean_all(changed[:_MAX_CHANGED_FILES]), len(changed))

    def whereabouts(self) -> str:
        """Return a line on where the work is, unless that is the caller's checkout."""
        here = self._caller.checkout
        folder = limits.clip(self._quoter.clean(self.folder), _PATH_BYTES)
        if not folder or (here and self.folder == here.root):
            return ""
        if self._folder_exists():
            return f"The work is in {folder}, not here. Its files are named from there.\n"
        return f"It worked in {folder}, which has moved, is gone, or is on another machine.\n"

    def later_branch(self) -> str:
        """Return the branch that its commands last went to, if the host has recorded another."""
        last = self._handoff.of_kind("success", "place")
        if READERS[self._handoff.transcript.host].follows_branch:
            last = list(takewhile(lambda record: record.kind != "place", reversed(last)))[::-1]
        commands = "\n; ".join(record.text for record in last if record.kind == "success")
        branch = "".join(re.findall(_SWITCH, commands)[-1:])
        return "" if branch == self._handoff.transcript.branch else self._quoter.clean(branch)

    def checkout(self, status: GitStatus | None, room: int) -> str:
        if status is None:
            return ""
        if not status.changed_count:
            return f"On branch {status.branch}; nothing is uncommitted."

        start = f"On branch {status.branch}; uncommitted: "
        list_room = Budget(room).free_after(start)
        return start + listed(status.shown_files, ", ", list_room, total=status.changed_count)

    def last_steps(self, room: int) -> str:
        """Return the last few things that it did after the last message."""
        backwards = reversed(
            self._handoff.of_kind("user", "assistant", "edit", "command", *_COMMANDS)
        )
        steps = list(takewhile(lambda record: record.kind in _STEPS, backwards))

        lines = []
        ended = set()
        for step in steps:
            if step.kind in _COMMANDS:
                ended.add(step.text)
            elif step.text in ended:
                continue
            if text := self._quoter.command(
                step._replace(text=self._relative(step.text)), room // 4
            ):
                lines.append(_STEPS[step.kind].format(text))
            if len(lines) == _LAST_STEPS:
                break
        return "\n".join(dict.fromkeys(reversed(lines)))

    def _relative(self, path: str) -> str:
        return path.removeprefix(self.folder + os.sep) if self.folder else path

    def _folder_exists(self) -> bool:
        return os.path.isabs(self.folder) and os.path.isdir(self.folder)


def _work_folder(caller: Caller, handoff: Handoff) -> str:
    """Return the checkout that a conversation last edited a file in, or else was last in."""
    start = handoff.transcript.folder
    is_here = caller.view.owner_of(handoff.transcript.projects) == caller.project
    checkout = caller.checkout if is_here else None
    if checkout is None and os.path.isabs(start) and "\0" not in start:
        checkout = repository.find(start, caller.machine.home)
    if checkout is None:
        return start

    checkouts = Checkouts(caller, checkout)
    edited = [os.path.dirname(record.text) for record in handoff.of_kind("edit")]
    visited = [record.text for record in handoff.of_kind("place")]
    latest_first = dict.fromkeys(reversed(visited + edited))
    return next(filter(None, map(checkouts.root_of, latest_first)), start)


def _outcome(failed: Record, later: list[Record]) -> str:
    if any(record.text == failed.text for record in later):
        return "It succeeded later."
    if later:
        return f"Other commands that succeeded since, which may have mended it: {len(later)}."
    return ""
