"""A checkout's latest conversations, found without the index and by reading little of each."""

import heapq
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record, Transcript, seconds
from crossmem.hosts.transcript_reader import Depth, Reader, last_time
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.projects import repository
from crossmem.projects.addresses import normalise_remote
from crossmem.projects.repository import Checkout
from crossmem.system import limits
from crossmem.system.machine import Machine

DAY = 24 * 3600
BRANCH_BYTES = 80

_UNITS = (("days", DAY), ("hours", 3600), ("minutes", 60))
# So much is read of the start and of the end of a transcript.
_START_BYTES = 2_000_000
_END_BYTES = 64_000
_MAX_FILES_AT_START = 20


class Recent(NamedTuple):
    host: str
    id: str
    path: str
    updated: float
    branch: str
    remote: str  # Of the checkout at the time, if the host records it.


class _File(NamedTuple):
    modified: float
    size: int
    host: str
    path: str


def latest(
    machine: Machine,
    checkout: Checkout,
    hosts: Iterable[str],
    since: float = 0,
    max_files: int | None = None,
) -> Iterator[Recent]:
    """Yield a checkout's conversations, latest first."""
    files = []
    for host in hosts:
        for path, status in files_of(host, machine, checkout.root):
            if status.st_mtime > since:
                files.append(_File(status.st_mtime, status.st_size, host, path))
    files.sort(reverse=True)
    forgotten = switch.forgotten(machine)

    # A file may be newer than its last message, because copying it changes its time too.
    # So a conversation waits in this heap until no unread file can hold a later one.
    waiting: list[tuple[float, Recent]] = []
    for file in files[:max_files]:
        while waiting and waiting[0][1].updated >= file.modified:
            yield heapq.heappop(waiting)[1]
        with suppress(OSError):
            conversation = _glance(file, since, checkout, machine)
            if conversation and conversation.id not in forgotten:
                heapq.heappush(waiting, (-conversation.updated, conversation))

    for _, conversation in sorted(waiting):
        yield conversation


def elsewhere(caller: Caller) -> str:
    """Return a line on another host's work here in the last day. It quotes nothing said there."""
    machine = caller.machine
    if not (caller.host and caller.checkout and switch.is_enabled(machine)):
        return ""

    other_hosts = [name for name in READERS if name != caller.host.name]
    found = latest(machine, caller.checkout, other_hosts, time.time() - DAY, _MAX_FILES_AT_START)
    conversation = next((each for each in found if _was_for(caller, each)), None)
    if conversation is None:
        return ""

    line = f"{HOSTS[conversation.host].title} worked in this checkout {ago(conversation.updated)}"
    branch = masked(Record("name", conversation.branch)).text
    branch = limits.clip(" ".join(branch.split()), BRANCH_BYTES)
    if branch and caller.view.shows_text(branch, caller.project):
        line += f", on branch {branch}"
    return f"{line}. If the user wants that carried on, mem_history tells where it stopped.\n"


def _was_for(caller: Caller, conversation: Recent) -> bool:
    """Return False if the folder held another owner's project at the time."""
    key = normalise_remote(conversation.remote)
    if key is None or caller.project is None:
        return True
    known = (caller.project, caller.projects.upstream(caller.project))
    return key in known or caller.view.sees_conversation((key,), ())


def ago(when: float) -> str:
    """Return how long ago a time was, in the largest unit of which at least two have passed."""
    passed = time.time() - when
    for unit, length in _UNITS:
        if passed >= 2 * length:
            return f"{passed // length:.0f} {unit} ago"
    return "just now"


def _glance(file: _File, since: float, checkout: Checkout, machine: Machine) -> Recent | None:
    """Read the two ends of a transcript.

    Return None if it is too old, is a subagent's, began elsewhere, or has no prompt.
    """
    last_message = seconds(last_time(file.path)) or file.modified
    updated = min(last_message, file.modified)
    if updated <= since:
        return None

    reader = READERS[file.host](file.path)
    if reader.parent:
        return None
    start = _start(reader, file.size, checkout, machine)
    if start is None:
        return None

    branch = start.branch

    reader.offset = max(reader.offset, file.size - _END_BYTES)
    for record in reader.records(Depth.PROMPTS):
        if record.kind == "place" and record.detail and _is_in(record.text, checkout, machine):
            branch = record.detail
    return Recent(reader.host, reader.id, reader.path, updated, branch, start.remote)


def _start(reader: Reader, size: int, checkout: Checkout, machine: Machine) -> Transcript | None:
    """Return what is known at the first prompt, or None if there is none in the checkout."""
    transcript = reader.opening()
    has_prompt = size > _START_BYTES  # In a long file it may come after the part that is read.
    for record in reader.records(Depth.PROMPTS, _START_BYTES):
        if record.kind == "user":
            has_prompt = True
            break
        if record.kind == "place" and not _is_in(record.text, checkout, machine):
            return None
        if record.kind in ("place", "remote"):
            transcript = transcript.after(record)
    return transcript if transcript.folder and has_prompt else None


def _is_in(folder: str, checkout: Checkout, machine: Machine) -> bool:
    """Return whether a folder is in a checkout, and not in a worktree or repository below it."""
    if not os.path.isabs(folder) or "\0" in folder:
        return False
    found = repository.find(folder, machine.home)
    return found is not None and found.root == checkout.root
