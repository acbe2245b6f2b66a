"""`sync`: other hosts' memories, written into the files that one host loads by itself."""

from functools import partial
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.delivery.message import deliver
from crossmem.editors import backups, changes
from crossmem.editors.changes import FileEdit
from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, MarkdownBlock
from crossmem.hosts.base import SyncedHost
from crossmem.hosts.table import HOSTS
from crossmem.model import Memory
from crossmem.recall import recalling, tiers
from crossmem.recall.audience import Audience
from crossmem.recall.digest import Digest
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text.blocks import SYNC_LEAD, find, without_entries

HOST = next(host for host in HOSTS.values() if isinstance(host, SyncedHost))
_GLOBAL_SHARE = 0.4  # The part of the budget that the block for every project may take.


class SyncResult(NamedTuple):
    changes: list[FileEdit]
    unknown: list[str]  # Projects with memories, in which the host has never been started.


class _Content(NamedTuple):
    digest: Digest
    text: str


def sync(caller: Caller, project: str | None = None) -> SyncResult:
    """Write the block for every project, and that of one project or of each."""
    machine = caller.machine
    only = caller.projects.find(project).project if project else None
    room = limits.room(caller.config.budget)

    everywhere = Audience(caller, Target(None))
    common = [memory for memory in _missing(everywhere) if caller.walls.suits_every_project(memory)]
    global_content = _content(everywhere, common, int(room * _GLOBAL_SHARE))
    contents = {HOST.global_file(machine): global_content}

    room -= limits.size(global_content.text)
    common_hashes = {memory.hash for memory in common}
    synced_projects = set()
    for folder, path in HOST.project_files(machine).items():
        key = caller.projects.record(folder)
        if key and only in (None, key):
            audience = Audience(caller, Target(key))
            memories = [memory for memory in _missing(audience) if memory.hash not in common_hashes]
            contents[path] = _content(audience, memories, room)
            synced_projects.add(key)

    with machine.lock("setup"):
        edits = _write(machine, contents)

    unknown = _projects_with_others_notes(caller) - synced_projects
    return SyncResult(edits, sorted(key for key in unknown if only in (None, key)))


def withdraw(caller: Caller) -> None:
    """Take what has been forgotten or changed out of the blocks, until the next `sync`."""
    machine = caller.machine
    for path, given in machine.bookkeeping.all("synced").items():
        gone = _gone(caller, given)
        if not gone:
            continue

        with machine.lock("setup"):
            edit = changes.rewrite(machine, path, ("sync",), partial(_without, gone), dry_run=False)
            backups.erase_synced(machine)  # That edit may have made a backup of the old block.
        if edit.problem:
            caller.warn(f"{path} may still hold what was taken out: {edit.problem}")


def blocks(machine: Machine) -> list[Entry]:
    """Return every block that `sync` may have written."""
    recorded = machine.bookkeeping.all("synced")
    paths = {*recorded, HOST.global_file(machine), *HOST.project_files(machine).values()}
    return [MarkdownBlock(path, "", "sync") for path in sorted(paths)]


def _gone(caller: Caller, given: dict[str, str]) -> set[str]:
    """Of these ids, each given with a hash, return those that no memory has any more."""
    memories = caller.unrestricted().index.with_hashes(given.values())
    present = {(memory.id, memory.hash) for memory in memories}
    return {
        memory_id for memory_id, text_hash in given.items() if (memory_id, text_hash) not in present
    }


def _without(ids: set[str], file: ConfigFile) -> str:
    """Return a file's text without these memories, and without its block if that is then empty."""
    block = MarkdownBlock(file.path, without_entries(find(file.text, "sync"), ids), "sync")
    if block.content:
        return block.add(file.text)
    return block.remove(file.text, file.backups.original())


def _missing(audience: Audience) -> list[Memory]:
    """Return the audience's notes that the host does not keep itself."""
    memories = tiers.own_memories(audience)
    kept_by_host = {memory.hash for memory in memories if memory.place.is_kept_by(HOST.name)}

    missing = []
    for memory in memories:
        if memory.place.is_doc or memory.hash in kept_by_host:
            continue
        # The block is read in its own project, whichever side of a seal this process is on.
        if not audience.caller.walls.names_another_seal(memory, audience.project):
            missing.append(memory)
    return missing


def _projects_with_others_notes(caller: Caller) -> set[str]:
    return {
        place.project
        for place in caller.index.counts()
        if place.project and not place.is_doc and not place.is_kept_by(HOST.name)
    }


def _content(audience: Audience, memories: list[Memory], room: int) -> _Content:
    """Fit as many of the memories as there is room for into a block."""
    make_digest = partial(Digest, audience, tiers.arrange(audience, memories), whole_ids=True)
    digest = recalling.fitted(make_digest, room, room, lambda tried: limits.size(_text(tried)))
    return _Content(digest, _text(digest))


def _text(digest: Digest) -> str:
    return HOST.without_imports(deliver(digest.message(SYNC_LEAD)))


def _write(machine: Machine, contents: dict[str, _Content]) -> list[FileEdit]:
    """Record which memories each file is given, and then write its block."""
    given = {}
    for path, content in contents.items():
        given[path] = {memory.id: memory.hash for memory in content.digest.shown()}

    earlier = machine.bookkeeping.all("synced")
    if any(earlier.get(path) != hashes for path, hashes in given.items()):
        machine.bookkeeping.save("synced", given)

    entries = [MarkdownBlock(path, content.text, "sync") for path, content in contents.items()]
    filled = [entry for entry in entries if entry.content]
    empty = [entry for entry in entries if not entry.content]
    return changes.edit(machine, add=filled, remove=empty)
