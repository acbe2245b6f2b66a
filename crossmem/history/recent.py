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
from crossmem.hosts.transcript import Record, seconds
from crossmem.hosts.transcript_reader import Depth, Reader, last_time
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.projects import repository
from crossmem.projects.repository import Checkout
from crossmem.system import limits
from crossmem.system.machine import Machine

DAY = 24 * 3600
_START_BYTES, _END_BYTES = 2_000_000, 64_000
_MOST_OPENED_AT_START = 20


class Recent(NamedTuple):
    host: str
    id: str
    path: str
    updated: float
    branch: str


def latest(
    machine: Machine,
    checkout: Checkout,
    hosts: Iterable[str],
    since: float = 0,
    most: int | None = None,
) -> Iterator[Recent]:
    """The latest first. A file's time is only a bound, as copying or renaming changes it too."""
    files = [
        (status.st_mtime, status.st_size, host, path)
        for host in hosts
        for path, status in files_of(host, machine, checkout.root)
        if status.st_mtime > since
    ]
    forgotten, found = (
        switch.forgotten(machine),
        list[tuple[float, Recent]](),
    )
    for modified, size, host, path in sorted(files, reverse=True)[:most]:
        while found and found[0][1].updated >= modified:
            yield heapq.heappop(found)[1]
        with suppress(OSError):
            updated = min(seconds(last_time(path)) or modified, modified)
            own = updated > since and _glance(READERS[host](path), updated, size, checkout, machine)
            if own and own.id not in forgotten:
                heapq.heappush(found, (-own.updated, own))
    yield from (own for _, own in sorted(found))


def elsewhere(caller: Caller) -> str:
    """A line on another host's work in the last day. It has no word of that conversation."""
    if not (caller.host and caller.checkout and caller.config.history):
        return ""
    others, since = (name for name in READERS if name != caller.host.name), time.time() - DAY
    for own in latest(caller.machine, caller.checkout, others, since, _MOST_OPENED_AT_START):
        branch = limits.clip(" ".join(masked(Record("name", own.branch)).text.split()), 80)
        on = f", on branch {branch}" * bool(
            branch and caller.view.shows_text(branch, caller.project)
        )
        return (
            f"{HOSTS[own.host].title} worked in this checkout {ago(own.updated)}{on}."
            " If the user wants that carried on, mem_history tells where it stopped.\n"
        )
    return ""


def ago(when: float) -> str:
    passed = time.time() - when
    for unit, length, least in (("day", DAY, 2), ("hour", 3600, 2), ("minute", 60, 2)):
        if passed >= least * length:
            return f"{passed // length:.0f} {unit}s ago"
    return "just now"


def _glance(
    reader: Reader, updated: float, size: int, checkout: Checkout, machine: Machine
) -> Recent | None:
    """None for a subagent's, one begun elsewhere, and one in which nothing was asked."""
    if reader.parent:
        return None
    folder, branch, is_asked = "", "", False
    for record in reader.records(Depth.PROMPTS, _START_BYTES):
        if record.kind == "place":
            folder, branch = record.text, record.detail or branch
            if not _is_in(folder, checkout, machine):
                return None
        if is_asked := record.kind == "user":
            break
    if not folder or not (is_asked or size > _START_BYTES):
        return None
    reader.offset = max(reader.offset, size - _END_BYTES)
    for record in reader.records(Depth.PROMPTS):
        if record.kind == "place" and record.detail and _is_in(record.text, checkout, machine):
            branch = record.detail
    return Recent(reader.host, reader.id, reader.path, updated, branch)


def _is_in(folder: str, checkout: Checkout, machine: Machine) -> bool:
    """Not in a worktree or another repository below it."""
    found = os.path.isabs(folder) and "\0" not in folder and repository.find(folder, machine.home)
    return bool(found and found.root == checkout.root)
