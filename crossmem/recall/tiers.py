"""The memories that a recall may hold, sorted into its parts."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from crossmem.model import Memory, merge_copies
from crossmem.recall import corrections, documents, related
from crossmem.recall.audience import Audience
from crossmem.recall.entries import FOREIGN, is_foreign

# The parts of a digest. Each is known by its heading.
CORRECTIONS = "Corrections to what you have loaded"
SAVES = "Saved"
NOTES = "Notes on this project"
GLOBAL = "Notes for every project"
INSTRUCTIONS = "The project's instruction files"
CONTRIBUTING = "Its guide for contributors"
README = "Its README"
RELATED = FOREIGN

OF_NOTES = (SAVES, NOTES, GLOBAL)
OF_DOCS = (INSTRUCTIONS, CONTRIBUTING, README)
PARTS = (CORRECTIONS, *OF_NOTES, *OF_DOCS, RELATED)
_PART_OF_DOCUMENT = {documents.CONTRIBUTING: CONTRIBUTING, documents.README: README}

# A note that opens with "This memory file …" means nothing outside that file.
_ABOUT_ITS_FILE = r"(?i)\W{0,9}this memory (?:file|index|folder|directory)\b"
_IMPERATIVE = (
    r"(?i)\W{0,4}(?:always|never|do not|don['’]t|must|only|use|prefer|avoid|ask|run|keep)\b"
)

_MAX_MATCHES = 40
_MAX_MATCHES_IN_FULL = 5
_MIN_SHARE_OF_BEST_SCORE = 0.3


class Tiers(NamedTuple):
    parts: dict[str, list[Memory]]  # In the order in which they are filled.
    matches: list[Memory]  # The best for the query, which come in full.
    left_out: list[tuple[Memory, str]]  # Each with the reason.
    notices: Sequence[corrections.Notice] = ()
    rules: Sequence[Memory] = ()  # These get their lines before other notes are named.
    overview: str = ""  # A line on the related projects.
    elsewhere: str = ""  # A line on another host's recent work.

    def notes(self) -> list[Memory]:
        """Return the memories that are neither docs nor from related projects."""
        return [memory for part in OF_NOTES for memory in self.parts.get(part, [])]


def gather(audience: Audience, query: str | None = None) -> Tiers:
    with audience.index.snapshot():
        memories = own_memories(audience)
        notices = corrections.notices(audience)
        in_notices = {notice.sent.memory.row for notice in notices}
        memories = [memory for memory in memories if memory.row not in in_notices]

        if query:
            matches = _matches(audience, query)
            foreign = [memory for memory in matches if is_foreign(memory, audience.project)]
            return arrange(audience, memories, foreign, matches)._replace(notices=notices)

        found = arrange(audience, memories, related.lessons(audience))
        return found._replace(notices=notices, overview=related.overview(audience))


def own_memories(audience: Audience) -> list[Memory]:
    """Return the project's memories, and those for its group and for everywhere."""
    index = audience.index
    for_project = index.in_project(audience.project) if audience.project else []
    for_group = [
        memory for memory in index.for_groups() if memory.place.project != audience.project
    ]
    return for_project + for_group + index.for_everywhere()


def arrange(
    audience: Audience,
    memories: list[Memory],
    foreign: Sequence[Memory] = (),
    matches: Sequence[Memory] = (),
) -> Tiers:
    """Sort the project's `memories` and those of `foreign` projects into parts.

    `foreign`, and the `matches` of a query, are given best first.
    """
    asked_for = {memory.hash for memory in matches[:_MAX_MATCHES_IN_FULL]}
    wanted, reasons = _select(audience, memories, asked_for)
    wanted = _in_order(wanted, audience.project, matches)

    hashes = {memory.hash for memory in memories}
    wanted += [memory for memory in foreign if memory.hash not in hashes]
    wanted = merge_copies(wanted)

    by_hash = {memory.hash: memory for memory in wanted}
    best = [by_hash[memory.hash] for memory in matches if memory.hash in by_hash]
    left_out = merge_copies(
        memory for memory in memories if memory.row in reasons and memory.hash not in by_hash
    )
    return Tiers(
        parts=_by_part(wanted, audience.project),
        matches=best[:_MAX_MATCHES_IN_FULL],
        left_out=[(memory, reasons[memory.row]) for memory in left_out],
    )


def is_rule(memory: Memory) -> bool:
    if memory.metadata.type in ("feedback", "user"):
        return True
    return bool(re.match(_IMPERATIVE, memory.description or memory.text))


def _matches(audience: Audience, query: str) -> list[Memory]:
    from crossmem.search import results

    _, ranked = results.rank(audience.caller, audience.index, query, _MAX_MATCHES)
    if not ranked:
        return []
    min_score = ranked[0].score * _MIN_SHARE_OF_BEST_SCORE
    return [item.memory for item in ranked if item.score >= min_score]


# What is left out


def _select(
    audience: Audience, memories: list[Memory], asked_for: set[str]
) -> tuple[list[Memory], dict[int, str]]:
    """Return the memories to send, and by row the reason for leaving out each of the others."""
    loaded = audience.loaded_hashes(memories)
    listed = {memory.hash for memory in memories if audience.is_listed(memory)}
    useful = _useful_sections(memories)

    wanted = []
    reasons = {}
    for memory in memories:
        if memory.hash in loaded:
            reasons[memory.row] = "the host has it"
        elif memory.hash in asked_for:
            wanted.append(memory)
        elif memory.hash in listed:
            reasons[memory.row] = "the host's index lists it"
        elif not audience.is_in_force(memory):
            reason = "it is not for this folder" if memory.subfolder else "it is only on request"
            reasons[memory.row] = reason
        elif re.match(_ABOUT_ITS_FILE, memory.text):
            reasons[memory.row] = "it is about its host's own file"
        elif documents.kind_of(memory) and memory.row not in useful:
            reasons[memory.row] = "it is not on how to work here"
        else:
            wanted.append(useful.get(memory.row, memory))
    return wanted, reasons


def _useful_sections(memories: list[Memory]) -> dict[int, Memory]:
    """Return by row the sections of READMEs and guides that are worth sending, maybe trimmed."""
    sections = [memory for memory in memories if documents.kind_of(memory)]
    sections.sort(key=lambda memory: memory.position)

    useful = {}
    for _, of_one_file in groupby(sections, key=lambda memory: memory.path):
        for section in documents.useful(list(of_one_file)):
            useful[section.row] = section
    return useful


# The order of the rest


def _in_order(
    memories: list[Memory], project: str | None, matches: Sequence[Memory]
) -> list[Memory]:
    match_ranks = {memory.hash: rank for rank, memory in enumerate(matches)}

    def key(memory: Memory) -> tuple[object, ...]:
        is_doc_section = memory.place.is_doc and not memory.is_whole_file
        is_only_for_some_files = bool(memory.globs) and not memory.subfolder
        return (
            PARTS.index(_part(memory, project)),
            match_ranks.get(memory.hash, len(matches)),
            -memory.importance,
            is_only_for_some_files,
            _doc_key(memory) if is_doc_section else _note_key(memory),
            memory.position,
        )

    return sorted(memories, key=key)


def _doc_key(memory: Memory) -> tuple[bool, ...]:
    """Put a subfolder's instructions first, then `CLAUDE.md`, then the other files at the top.

    In a guide for contributors, put the sections with commands first.
    """
    if documents.kind_of(memory) == documents.CONTRIBUTING:
        return ("`" not in memory.text,)
    name = os.path.basename(memory.path).lower()
    return not memory.subfolder, "claude." not in name, "/" in memory.file_name


def _note_key(memory: Memory) -> tuple[object, ...]:
    """Put entities last and rules first, and otherwise the latest first."""
    return memory.is_entity, not is_rule(memory), -memory.updated, memory.base_name


def _by_part(memories: list[Memory], project: str | None) -> dict[str, list[Memory]]:
    parts: dict[str, list[Memory]] = {part: [] for part in PARTS}
    for memory in memories:
        parts[_part(memory, project)].append(memory)
    return {part: members for part, members in parts.items() if members}


def _part(memory: Memory, project: str | None) -> str:
    place = memory.place
    if is_foreign(memory, project):
        return RELATED
    if place.is_saved:
        return SAVES
    if place.is_doc and memory.is_whole_file:  # This is a subagent's committed note.
        return NOTES
    if place.is_doc:
        return _PART_OF_DOCUMENT.get(documents.kind_of(memory), INSTRUCTIONS)
    return NOTES if place.project else GLOBAL
