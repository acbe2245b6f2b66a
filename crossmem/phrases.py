"""What the command line and the server both say, so that they say it alike."""

from collections.abc import Iterator, Mapping
from typing import Any

from crossmem.editing.forgetting import Forgotten
from crossmem.editing.saving import Saved
from crossmem.model import Memory
from crossmem.projects.addresses import is_path, is_remote
from crossmem.recall.entries import gist
from crossmem.search.connections import Connection, Summary
from crossmem.system import limits
from crossmem.system.machine import Machine

_LISTED = 20


def count(number: int, one: str = "memory", many: str = "memories") -> str:
    return f"{number:,} {one if number == 1 else many}"


def overview(stats: Mapping[str, Any]) -> str:
    return f"{count(stats['memories'])} in {count(stats['projects'], 'project', 'projects')}"


def ingested(read: int, removed: int, stats: Mapping[str, Any]) -> str:
    changed = count(read, "changed file", "changed files")
    dropped = f", dropped {removed:,}" if removed else ""
    return f"Read {changed}{dropped}. The index has {overview(stats)}."


def initialised(project: str, sections: int) -> str:
    return f"Indexed {count(sections, 'section', 'sections')} of the docs of {project}."


def where(memory: Memory) -> str:
    place = memory.place
    project = place.project or {"everywhere": "all projects", "unplaced": "no project"}[place.owner]
    if place.is_for_group:
        project = f"every project in the group of {project}"
    if memory.section:
        project += f", under “{memory.section}”"
    if not place.store:
        return project
    return f"{project}, in the {'team ' if place.is_team else ''}store {place.store}"


def saved(result: Saved, verb: str = "Saved") -> str:
    memory = result.memory
    if memory.corrects:
        said = f"Corrected {memory.id} for {where(memory)}. "
        said += f"{result.original} still holds the original." if result.original else ""
        said = said.rstrip()
    else:
        verb = verb if result.is_new or verb != "Saved" else "Already saved as"
        said = f"{verb} {memory.id} for {where(memory)}."
    if not memory.managed:
        said += " Its text still follows its own file."
    project = memory.place.project
    if project and not is_path(project) and not is_remote(project):
        said += f" No repository called {project} has been seen yet."
    if result.is_hidden:
        said += " It names a sealed project, so it is not shown here."
    if result.masked:
        said += f" Masked: {', '.join(result.masked)}."
    return said + unpushed(memory)


def correction(memory: Memory, original: Memory | None, machine: Machine) -> list[str]:
    """What to add when a memory is shown in full."""
    if original is None:
        return (
            ["\nThis is a correction of a note that is gone, or on another machine."]
            if memory.corrects
            else []
        )
    said = f"\nThis is a correction. It stands in for a note in {machine.abbreviate(original.path)}"
    if memory.original_changed:
        return [
            f"{said}, which has since changed to:",
            limits.clip(original.text, limits.SAVE_BYTES),
        ]
    return [f"{said}."]


def promoted(memory: Memory) -> str:
    return f"Shared {memory.id} for {where(memory)}.{unpushed(memory)}"


def linked(memory: Memory) -> str:
    return f"Saved {memory.id} for {where(memory)}: {memory.text}.{unpushed(memory)}"


def unpushed(memory: Memory) -> str:
    return (
        " It is not pushed yet: `crossmem store sync` sends it now." if memory.place.is_team else ""
    )


def forgotten(result: Forgotten, memories: list[Memory], *, purged: bool = False) -> Iterator[str]:
    what = memories[0].id if len(memories) == 1 else count(len(memories))
    if purged:
        yield f"Erased crossmem's copies of {what}."
    else:
        undo = " ".join(memory.id for memory in memories[:_LISTED]) + " …" * (
            len(memories) > _LISTED
        )
        yield f"Forgot {what}. `crossmem restore {undo}` undoes it."
    for team in result.teams:
        yield f"This affects everyone who uses the team store {team}, once it is synced."
    if result.quoting:
        yield f"Its title is still in {', '.join(result.quoting)}, which you can purge too."
    for path in result.source_files[:_LISTED]:
        yield f"The text is still in {path}, which is not crossmem's."
    if purged:
        yield from (f"The backup {path} is now blank." for path in result.backups)
        yield from (f"The Git history of {path} keeps a copy." for path in result.histories)


def relation(subject: Memory, related: Connection) -> str:
    if related.memory:
        return f"[{related.memory.id}] {related.memory.text}"
    start, end = (subject, related.other) if related.outgoing else (related.other, subject)
    return f"[{related.other.id}] {start.title} {related.name} {end.title}"


def connections(summary: Summary) -> dict[str, list[str]]:
    """Headings, each with its lines."""
    lines = {
        "Observations": [
            f"[{m.id}] {limits.clip(' '.join(m.text.split()), 500)}" for m in summary.observations
        ],
        "Relations": [relation(summary.subject, related) for related in summary.relations],
        "Mentioned in": [f"[{memory.id}] {gist(memory)}" for memory in summary.mentions],
    }
    return {heading: found for heading, found in lines.items() if found}
