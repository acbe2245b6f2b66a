"""The messages that the command line and the server share."""

from collections.abc import Iterator, Mapping
from typing import Any

from crossmem.caller.caller import Caller
from crossmem.editing.forgetting import Forgotten
from crossmem.editing.saving import Saved
from crossmem.history import switch as history_switch
from crossmem.model import Memory
from crossmem.projects.addresses import is_path, is_remote
from crossmem.recall.entries import origin, prefix
from crossmem.recall.summaries import gist
from crossmem.search.connections import Connection, Summary
from crossmem.search.results import Filters, search
from crossmem.system import limits
from crossmem.system.machine import Machine

_MOST_LISTED = 20
_SHORT_CHARACTERS = 200
_EXCERPT_BYTES = 240
_OBSERVATION_BYTES = 500
_WITHOUT_PROJECT = {"everywhere": "all projects", "unplaced": "no project"}


def headline(memory: Memory, here: str | None = None) -> tuple[str, str, str, str]:
    """Return a memory's id, its project unless that is `here`, its title, and its origin."""
    title = " ".join(memory.title.split())
    return memory.id, prefix(memory, here), title, f"({origin(memory, None)}, {memory.date})"


def label(memory: Memory) -> str:
    """Return a section's heading, or the gist of a bullet."""
    is_short = len(memory.text) < _SHORT_CHARACTERS
    return gist(memory) if is_short or not memory.section else " ".join(memory.title.split())


def _search_results(
    caller: Caller, text: str, limit: int, filters: Filters, *, as_json: bool
) -> list[dict[str, Any]]:
    """Return what `crossmem search` shows, as plain values that the leader can send."""
    hits = search(caller, text, limit, filters)
    if as_json:
        return [hit.as_json() for hit in hits]
    return [
        {
            "headline": headline(hit.memory, caller.project),
            "excerpt": hit.excerpter.excerpt(hit.memory.text, _EXCERPT_BYTES),
            "highlight": hit.excerpter.pattern,
        }
        for hit in hits
    ]


def search_reply(
    caller: Caller, text: str, limit: int, filters: Filters, *, as_json: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return the notes, and the conversations that match well, which JSON leaves out."""
    notes = _search_results(caller, text, limit, filters, as_json=as_json)
    if (
        as_json
        or not filters.allows_conversations
        or not history_switch.is_indexing(caller.machine)
    ):
        return notes, []

    from crossmem.history import searching

    scope = searching.Scope(filters.project, filters.host, filters.since)
    return notes, [hit.as_shown() for hit in searching.beside_notes(caller, text, scope)[:limit]]


def count(number: int, one: str = "memory", many: str = "memories") -> str:
    return f"{number:,} {one if number == 1 else many}"


def overview(stats: Mapping[str, Any]) -> str:
    return f"{count(stats['memories'])} in {count(stats['projects'], 'project', 'projects')}"


def tally(counts: Mapping[str, int]) -> str:
    """List names with their counts, as in "claude 1,204, gemini 7"."""
    return ", ".join(f"{name} {number:,}" for name, number in counts.items())


def ingested(read: int, removed: int, stats: Mapping[str, Any]) -> str:
    changed = count(read, "changed file", "changed files")
    dropped = f", dropped {removed:,}" if removed else ""
    return f"Read {changed}{dropped}. The index has {overview(stats)}."


def initialised(project: str, sections: int) -> str:
    return f"Indexed {count(sections, 'section', 'sections')} of the docs of {project}."


def where(memory: Memory) -> str:
    """Describe the project, section and store that a memory is in."""
    place = memory.place
    text = place.project or _WITHOUT_PROJECT[place.owner]
    if place.is_for_group:
        text = f"every project in the group of {text}"
    if memory.section:
        text += f", under “{memory.section}”"
    if place.store:
        kind = "team store" if place.is_team else "store"
        text += f", in the {kind} {place.store}"
    return text


def saved(result: Saved, verb: str = "Saved") -> str:
    """Report a save or an update, with anything about it that the user may not expect."""
    memory = result.memory
    if memory.corrects:
        text = f"Corrected {memory.id} for {where(memory)}."
        if result.original:
            text += f" {result.original} still holds the original."
    elif verb == "Saved" and not result.is_new:
        text = f"Already saved as {memory.id} for {where(memory)}."
    else:
        text = f"{verb} {memory.id} for {where(memory)}."

    if not memory.managed:
        text += " Its text still follows its own file."
    project = memory.place.project
    if project and not is_path(project) and not is_remote(project):
        text += f" No repository called {project} has been seen yet."
    if result.is_hidden:
        text += " It names a sealed project, so it is not shown here."
    return text + masked(result) + unpushed(memory)


def masked(result: Saved) -> str:
    """Return a sentence to append that names the masked secrets, if there were any."""
    if not result.masked:
        return ""
    return f" Masked: {', '.join(result.masked)}."


def correction(memory: Memory, original: Memory | None, machine: Machine) -> list[str]:
    """Return the lines that say what a memory corrects, for when it is shown in full."""
    if original is None:
        if memory.corrects:
            return ["\nThis is a correction of a note that is gone, or on another machine."]
        return []

    text = f"\nThis is a correction. It stands in for a note in {machine.abbreviate(original.path)}"
    if memory.original_changed:
        return [
            f"{text}, which has since changed to:",
            limits.clip(original.text, limits.SAVE_BYTES),
        ]
    return [f"{text}."]


def promoted(memory: Memory) -> str:
    return f"Shared {memory.id} for {where(memory)}.{unpushed(memory)}"


def linked(memory: Memory) -> str:
    return f"Saved {memory.id} for {where(memory)}: {memory.text}.{unpushed(memory)}"


def unpushed(memory: Memory) -> str:
    """Return a sentence to append if a change has yet to reach the team."""
    if not memory.place.is_team:
        return ""
    return " It is not pushed yet: `crossmem store sync` sends it now."


def forgotten(result: Forgotten, memories: list[Memory], *, purged: bool = False) -> Iterator[str]:
    """Yield the lines that say what was forgotten, and where its text remains."""
    what = memories[0].id if len(memories) == 1 else count(len(memories))
    if purged:
        yield f"Erased crossmem's copies of {what}."
    else:
        ids = " ".join(memory.id for memory in memories[:_MOST_LISTED])
        if len(memories) > _MOST_LISTED:
            ids += " …"
        yield f"Forgot {what}. `crossmem restore {ids}` undoes it."

    for team in result.teams:
        yield f"This affects everyone who uses the team store {team}, once it is synced."
    if result.quoting:
        yield f"Its title is still in {', '.join(result.quoting)}, which you can purge too."
    for path in result.source_files[:_MOST_LISTED]:
        yield f"The text is still in {path}, which is not crossmem's."
    for path in result.transcripts[:_MOST_LISTED]:
        yield f"The text is still in the transcript {path}, which is its host's."
    if len(result.transcripts) > _MOST_LISTED:
        yield f"It is in {len(result.transcripts) - _MOST_LISTED:,} more transcripts too."

    if purged:
        for path in result.backups:
            yield f"The backup {path} is now blank."
        for path in result.histories:
            yield f"The Git history of {path} keeps a copy."


def connections(summary: Summary) -> dict[str, list[str]]:
    """Return the lines that list a memory's connections, by heading. No heading is empty."""
    sections = {
        "Observations": [_observation(memory) for memory in summary.observations],
        "Relations": [_relation(summary.subject, related) for related in summary.relations],
        "Mentioned in": [f"[{memory.id}] {gist(memory)}" for memory in summary.mentions],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def _observation(memory: Memory) -> str:
    one_line = " ".join(memory.text.split())
    return f"[{memory.id}] {limits.clip(one_line, _OBSERVATION_BYTES)}"


def _relation(subject: Memory, related: Connection) -> str:
    if related.memory:
        return f"[{related.memory.id}] {related.memory.text}"
    other = related.other
    if related.outgoing:
        return f"[{other.id}] {subject.title} {related.name} {other.title}"
    return f"[{other.id}] {other.title} {related.name} {subject.title}"
