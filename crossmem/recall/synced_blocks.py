"""`sync`: other hosts' memories, written into the files that Gemini CLI loads by itself."""

from functools import partial
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.caller.projects import Target
from crossmem.delivery.message import deliver
from crossmem.editors import backups, changes
from crossmem.editors.changes import FileEdit
from crossmem.editors.config_file import ConfigFile
from crossmem.editors.entries import Entry, MarkdownBlock
from crossmem.hosts.gemini.host import Gemini, GeminiMemory
from crossmem.model import Memory
from crossmem.recall import recalling, tiers
from crossmem.recall.audience import Audience
from crossmem.recall.digest import Digest
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text.blocks import SYNC_LEAD, find, without_entries

HOST = Gemini()
_GLOBAL_SHARE = 0.4


class GeminiSync(NamedTuple):
    changes: list[FileEdit]
    unknown: list[str]  # projects with memories, in which Gemini CLI has never been started


def sync(caller: Caller, project: str | None = None) -> GeminiSync:
    machine = caller.machine
    only = caller.projects.find(project).project if project else None
    room = limits.room(caller.config.budget)
    everywhere = Audience(caller, Target(None))
    common = [m for m in _foreign(everywhere) if caller.walls.suits_every_project(m)]
    contents = {HOST.global_file(machine): _content(everywhere, common, int(room * _GLOBAL_SHARE))}
    room -= limits.size(contents[HOST.global_file(machine)][1])
    known, sent = set(), {memory.hash for memory in common}
    for folder, path in HOST.project_files(machine).items():
        key = caller.projects.record(folder)
        if key and only in (None, key):
            known.add(key)
            audience = Audience(caller, Target(key))
            contents[path] = _content(
                audience, [m for m in _foreign(audience) if m.hash not in sent], room
            )
    with machine.lock("setup"):
        made = _write(machine, contents)
    with_memories = {
        place.project
        for place in caller.index.counts()
        if place.project and not place.is_doc and not place.is_kept_by(GeminiMemory.name)
    }
    return GeminiSync(made, sorted(key for key in with_memories - known if only in (None, key)))


def withdraw(caller: Caller) -> None:
    """Take what has been forgotten or changed out of the blocks, until the next `sync`."""
    machine = caller.machine
    for path, given in machine.bookkeeping.all("synced").items():
        if gone := _gone(caller, given):
            with machine.lock("setup"):
                edit = changes.rewrite(machine, path, ("sync",), partial(_without, gone), False)
                backups.erase_synced(machine)  # that change may have taken one
            if edit.problem:
                caller.warn(f"{path} may still hold what was taken out: {edit.problem}")


def _gone(caller: Caller, given: dict[str, str]) -> set[str]:
    """Of these ids, each given with a hash, return those that no memory has any more."""
    memories = caller.unrestricted().index.with_hashes(given.values())
    present = {(memory.id, memory.hash) for memory in memories}
    return {
        memory_id for memory_id, text_hash in given.items() if (memory_id, text_hash) not in present
    }


def _without(ids: set[str], file: ConfigFile) -> str:
    block = MarkdownBlock(file.path, without_entries(find(file.text, "sync"), ids), "sync")
    return (
        block.add(file.text) if block.content else block.remove(file.text, file.backups.original())
    )


def blocks(machine: Machine) -> list[Entry]:
    """Every block that `sync` may have written."""
    recorded = machine.bookkeeping.all("synced")
    paths = {*recorded, HOST.global_file(machine), *HOST.project_files(machine).values()}
    return [MarkdownBlock(path, "", "sync") for path in sorted(paths)]


def _foreign(audience: Audience) -> list[Memory]:
    own = tiers.own_memories(audience)
    has = {memory.hash for memory in own if memory.place.is_kept_by(GeminiMemory.name)}
    caller, others = audience.caller, (m for m in own if not m.place.is_doc and m.hash not in has)
    # The block is read in its own project, whichever side of a seal this process is on.

    return [
        memory for memory in others if not caller.walls.names_another_seal(memory, audience.project)
    ]


def _content(audience: Audience, memories: list[Memory], room: int) -> tuple[Digest, str]:
    def written(filled: Digest) -> str:
        return HOST.without_imports(deliver(filled.message(SYNC_LEAD)))

    make = partial(Digest, audience, tiers.arrange(audience, memories))
    filled = recalling.fitted(make, room, room, lambda own: limits.size(written(own)))
    return filled, written(filled)


def _write(machine: Machine, contents: dict[str, tuple[Digest, str]]) -> list[FileEdit]:

    earlier = machine.bookkeeping.all("synced")
    given = {file: {m.id: m.hash for m in filled.shown()} for file, (filled, _) in contents.items()}
    if earlier != earlier | given:
        machine.bookkeeping.save("synced", given)
    entries = [MarkdownBlock(file, text, "sync") for file, (_, text) in contents.items()]
    return changes.edit(
        machine, [e for e in entries if e.content], [e for e in entries if not e.content]
    )
