"""A project's latest conversations, found without the index and by reading little of each."""

import heapq
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.handoff.checkouts import Checkouts
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import HEADLESS, Record, Transcript, seconds
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.system import limits

DAY = 24 * 3600
WEEK = 7 * DAY
BRANCH_BYTES = 80

_UNITS = (("days", DAY), ("hours", 3600), ("minutes", 60))
_MAX_FILES_AT_START = 40  # Of each host.
_MAX_FOUND_AT_START = 3
_GOING_ON_SECONDS = 120


class Recent(NamedTuple):
    host: str
    id: str
    path: str
    updated: float
    modified_ns: int
    branch: str
    is_here: bool  # Otherwise it was in another checkout of the project.
    is_headless: bool
    places: list[Record]  # The folders and remotes at its two ends.

    @property
    def rank(self) -> float:
        """Work in another checkout comes first only if it is more than a day later."""
        return self.updated if self.is_here else self.updated - DAY


class _File(NamedTuple):
    modified: float
    host: str
    path: str


def latest(
    caller: Caller, checkouts: Checkouts, since: float = 0, max_files: int | None = None
) -> Iterator[Recent]:
    """Yield a project's conversations by their rank, looking at `max_files` of each host."""
    files = []
    for host in READERS:
        found = files_of(host, caller.machine, checkouts.folders)
        of_host = [_File(status.st_mtime, host, path) for path, status in found]
        files += sorted((file for file in of_host if file.modified > since), reverse=True)[
            :max_files
        ]
    files.sort(reverse=True)
    unwanted = set(switch.forgotten(caller.machine))

    # A file may be newer than its last message, because copying it changes its time too.
    # So a conversation waits in this heap until no unread file can hold a later one.
    waiting: list[tuple[float, Recent]] = []
    for file in files:
        while waiting and waiting[0][1].rank >= file.modified:
            yield heapq.heappop(waiting)[1]
        with suppress(OSError):
            conversation = _glance(file, since, checkouts)
            if conversation and conversation.id not in unwanted:
                unwanted.add(conversation.id)  # A host may have set an earlier file of it aside.
                heapq.heappush(waiting, (-conversation.rank, conversation))

    for _, conversation in sorted(waiting):
        yield conversation


def line_at_start(caller: Caller, own_id: str | None) -> str:
    """Return a line on the project's latest work in the last week. It quotes nothing said there.

    `own_id` is the conversation that asks, or None if its host has not told which that is.
    """
    if not (caller.host and caller.checkout and switch.is_enabled(caller.machine)):
        return ""

    conversation = _worth_a_line(caller, Checkouts(caller, caller.checkout), own_id)
    if conversation is None:
        return ""

    where = "this checkout" if conversation.is_here else "another checkout of this project"
    line = f"{HOSTS[conversation.host].title} worked in {where} {ago(conversation.updated)}"
    branch = masked(Record("name", conversation.branch)).text
    if branch and caller.view.shows_text(branch, caller.project):
        line += on_branch(conversation.host, branch)
    return f"{line}. If the user wants that carried on, mem_history tells where it stopped.\n"


def _worth_a_line(caller: Caller, checkouts: Checkouts, own_id: str | None) -> Recent | None:
    headless: list[Recent] = []
    for conversation in latest(caller, checkouts, time.time() - WEEK, _MAX_FILES_AT_START):
        if _may_be_own(caller, conversation, own_id):
            continue
        if not _seems_in_reach(caller, conversation):
            continue
        if not conversation.is_headless:
            return conversation
        headless.append(conversation)
        if len(headless) == _MAX_FOUND_AT_START:
            break
    return headless[0] if headless else None


def _seems_in_reach(caller: Caller, conversation: Recent) -> bool:
    """The folder may have been another owner's at the time. A hook has no time to read more."""
    from crossmem.history.workplaces import Workplaces

    start = Transcript(conversation.host, conversation.id)
    transcript = reduce(Transcript.after, conversation.places, start)
    placed = Workplaces(caller).add(transcript, conversation.places, conversation.modified_ns)
    if caller.view.owner_of(placed.projects) is None:
        return False
    return caller.view.sees_conversation(placed.projects, placed.touched)


def _may_be_own(caller: Caller, conversation: Recent, own_id: str | None) -> bool:
    if own_id is not None:
        return conversation.id == own_id
    is_same_host = caller.host is not None and conversation.host == caller.host.name
    return is_same_host and time.time() - conversation.updated < _GOING_ON_SECONDS


def on_branch(host: str, branch: str) -> str:
    name = limits.clip(" ".join(branch.split()), BRANCH_BYTES)
    return f", on branch {name}" if READERS[host].follows_branch else f", begun on branch {name}"


def ago(when: float) -> str:
    """Return how long ago a time was, in the largest unit of which at least two have passed."""
    passed = time.time() - when
    for unit, length in _UNITS:
        if passed >= 2 * length:
            return f"{passed // length:.0f} {unit} ago"
    return "just now"


def _glance(file: _File, since: float, checkouts: Checkouts) -> Recent | None:
    """Read the two ends of a transcript.

    Return None if it is too old, is a subagent's, is another project's, or has no prompt.
    """
    reader = READERS[file.host](file.path)
    last_message = seconds(reader.last_time()) or file.modified
    updated = min(last_message, file.modified)
    if updated <= since:
        return None

    records = [] if reader.parent else reader.first_records()
    if not _began_in_project(records, checkouts):
        return None
    records += reader.last_records()

    places = [record for record in records if record.kind == "place"]
    roots = {folder: checkouts.root_of(folder) for folder in {place.text for place in places}}
    branches = [place.detail for place in places if place.detail and roots[place.text]]
    return Recent(
        host=reader.host,
        id=reader.id,
        path=reader.path,
        updated=updated,
        modified_ns=int(file.modified * 1e9),
        branch=branches[-1] if branches else places[0].detail,
        is_here=checkouts.here in roots.values(),
        is_headless=any(each.kind == "event" and each.text == HEADLESS for each in records),
        places=[record for record in records if record.kind in ("place", "alias", "remote")],
    )


def _began_in_project(records: list[Record], checkouts: Checkouts) -> bool:
    folders = [record.text for record in records if record.kind == "place"]
    remotes = [record.text for record in records if record.kind == "remote"]
    if not folders:
        return False
    return any(map(checkouts.root_of, folders)) or any(map(checkouts.has_remote, remotes))
