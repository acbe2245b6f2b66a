"""Running the checks, and remembering which findings the user chose to keep."""

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.model import Entity, Memory, Relation
from crossmem.review import similarity, stale
from crossmem.review.findings import Finding
from crossmem.text import conflicts


def find(caller: Caller, memories: list[Memory]) -> list[Finding]:
    """Return the findings that the user has not chosen to keep."""
    # A project's docs are reviewed where they are written.
    notes = [
        memory
        for memory in memories
        if not memory.place.is_doc and not isinstance(memory.role, Entity | Relation)
    ]

    disputed = _disputes(notes)
    disputed_ids = {finding.ids for finding in disputed}
    alike = [f for f in similarity.find(notes, caller.projects.group) if f.ids not in disputed_ids]
    found = [*stale.find(caller, notes), *disputed, *alike]

    kept = caller.machine.bookkeeping.all("kept findings")
    return [finding for finding in found if finding.key not in kept]


def _disputes(notes: list[Memory]) -> list[Finding]:
    """Return at most one finding for each pair of notes."""
    by_id = {memory.id: memory for memory in notes}
    found = {}
    for memory in notes:
        if original := by_id.get(memory.conflicts_with):
            evidence = "one memory was edited in two places at once"
            finding = Finding("conflict", (memory, original), evidence)
            found[finding.ids] = finding

    for older, newer, evidence in conflicts.find(notes):
        finding = Finding("conflict", (older, newer), evidence)
        found.setdefault(finding.ids, finding)
    return list(found.values())


def review(caller: Caller, project: str | None = None) -> list[Finding]:
    """Find what needs attention, and have recall mark the stale notes."""
    memories = lookup.listing(caller, None, everything=True)
    found = find(caller, memories)
    outdated = {f.memories[0].id: f.memories[0].hash for f in found if f.kind == "stale"}
    _mark_stale(caller, {memory.id for memory in memories}, outdated)

    if project:
        chosen = lookup.selection(caller, project)
        return [f for f in found if any(chosen.holds(memory.place) for memory in f.memories)]
    return found


def keep(caller: Caller, finding: Finding) -> None:
    caller.machine.bookkeeping.save("kept findings", {finding.key: finding.kind})
    if finding.kind == "stale":
        _mark_stale(caller, {finding.memories[0].id}, {})


def _mark_stale(caller: Caller, reviewed: set[str], outdated: dict[str, str]) -> None:
    """Record which of the reviewed notes are stale, so that recall need not ask Git."""
    bookkeeping = caller.machine.bookkeeping
    cleared = dict.fromkeys(reviewed.intersection(bookkeeping.all("stale")))
    bookkeeping.save("stale", {**cleared, **outdated}, required=False)
