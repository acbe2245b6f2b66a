"""The memories that a recall may hold, sorted into its parts."""

import os
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from crossmem.model import Memory, merge_copies
from crossmem.recall import corrections, disputes, documents, kinds, related, summaries
from crossmem.recall.audience import Audience
from crossmem.recall.entries import (
    COMMITTED,
    FOREIGN,
    GLOBAL,
    NOTES,
    SAVED,
    TEAM,
    heading_of,
    is_foreign,
)
from crossmem.recall.needless import Needless
from crossmem.text.conflicts import Conflict

# The parts of a digest. Most are known by their heading.
CORRECTIONS = "Corrections to what you have loaded"
DISPUTED = "Notes that disagree, the newer first"
INSTRUCTIONS = "The repository's instruction files"
COMMANDS = "The commands in the repository's docs"

OF_NOTES = (DISPUTED, SAVED, TEAM, NOTES, GLOBAL, COMMITTED)
PARTS = (
    CORRECTIONS,
    DISPUTED,
    SAVED,
    TEAM,
    NOTES,
    GLOBAL,
    INSTRUCTIONS,
    COMMITTED,
    COMMANDS,
    FOREIGN,
)

# A note that opens with "This memory file …" means nothing outside that file.
_ABOUT_ITS_FILE = r"(?i)\W{0,9}this memory (?:file|index|folder|directory)\b"
_TITLE_OF_AN_INDEX = r"(?i)\bmemory index$"

_LOADED = "the host has it"
_LISTED = "the host's index lists it"

_MAX_MATCHES = 40
_MAX_MATCHES_IN_FULL = 5
_MIN_SHARE_OF_BEST_SCORE = 0.3


class Tiers(NamedTuple):
    parts: dict[str, list[Memory]]  # In the order in which they are filled.
    matches: list[Memory]  # The best for the query, which come in full.
    left_out: list[tuple[Memory, str]]  # Each with the reason.
    notices: Sequence[corrections.Notice] = ()
    conflicts: Sequence[Conflict] = ()
    only_named: Collection[str] = ()  # The hashes of the notes whose text the host has no use for.
    overview: str = ""  # A line on the related projects.
    last_work: str = ""  # A line on the project's latest conversation.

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
    wanted, reasons, only_named = _select(audience, memories, asked_for)
    wanted = _in_order(wanted, audience.project, matches)

    # A note may also contradict one that the host has loaded.
    known = [memory for memory in memories if reasons.get(memory.row) in (_LOADED, _LISTED)]
    conflicts = disputes.among(audience, merge_copies(wanted + known))

    hashes = {memory.hash for memory in memories}
    wanted += [memory for memory in foreign if memory.hash not in hashes]
    wanted = merge_copies(wanted)

    by_hash = {memory.hash: memory for memory in wanted}
    best = [by_hash[memory.hash] for memory in matches if memory.hash in by_hash]
    left_out = merge_copies(
        memory for memory in memories if memory.row in reasons and memory.hash not in by_hash
    )
    return Tiers(
        parts=_by_part(wanted, audience.project, conflicts),
        matches=best[:_MAX_MATCHES_IN_FULL],
        left_out=[(memory, reasons[memory.row]) for memory in left_out],
        conflicts=conflicts,
        only_named=only_named,
    )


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
) -> tuple[list[Memory], dict[int, str], set[str]]:
    """Return the memories to send, by row the reason for leaving out each of the others, and the
    hashes of those that are only to be named."""
    loaded_hashes = audience.loaded_hashes(memories)
    loaded = [memory for memory in memories if memory.hash in loaded_hashes]
    listed = {memory.hash for memory in memories if audience.is_listed(memory)}
    others = [memory for memory in memories if memory.hash not in loaded_hashes]
    needless = Needless(audience.caller.host, loaded, others)

    wanted = []
    guides = []
    reasons = {}
    only_named = set()
    for memory in memories:
        if memory.hash in loaded_hashes:
            reasons[memory.row] = _LOADED
        elif memory.hash in asked_for:
            wanted.append(memory)
        elif memory.hash in listed:
            reasons[memory.row] = _LISTED
        elif reason := _reason_against(audience, memory):
            reasons[memory.row] = reason
        elif documents.kind_of(memory):
            guides.append(memory)
        elif needed := _needed_of(memory, needless):
            wanted.append(needed)
        elif summaries.has_name(memory):
            wanted.append(memory)
            only_named.add(memory.hash)
        else:
            reasons[memory.row] = "the host has it in other words, or lacks its tool"

    reasons |= dict.fromkeys((memory.row for memory in guides), "it has no new command")
    if guides and audience.caller.config.readme:
        known = "\n".join(memory.text for memory in loaded + wanted if memory.place.is_doc)
        guides.sort(key=lambda memory: (_doc_key(memory), memory.position))
        wanted += documents.with_only_commands(guides, known)
    return wanted, reasons, only_named


def _reason_against(audience: Audience, memory: Memory) -> str:
    if not audience.is_in_force(memory):
        return "it is not for this folder" if memory.subfolder else "it is only on request"
    is_preface = re.search(_TITLE_OF_AN_INDEX, memory.section) and "\n- " not in f"\n{memory.text}"
    if is_preface or re.match(_ABOUT_ITS_FILE, memory.text):
        return "it is about its host's own file"
    return ""


def _needed_of(memory: Memory, needless: Needless) -> Memory | None:
    """Return what the host has a use for of a memory."""
    if memory.place.is_doc and not memory.is_whole_file:
        return needless.trimmed(memory)
    return None if needless.is_needless_note(memory) else memory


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

    A guide for contributors comes before a README.
    """
    if kind := documents.kind_of(memory):
        return (kind == documents.README,)
    name = os.path.basename(memory.path).lower()
    return not memory.subfolder, "claude." not in name, "/" in memory.file_name


def _note_key(memory: Memory) -> tuple[object, ...]:
    """Put entities last, and otherwise go by kind, the latest first."""
    return memory.is_entity, kinds.ORDER.index(kinds.of(memory)), -memory.updated, memory.base_name


def _by_part(
    memories: list[Memory], project: str | None, conflicts: Sequence[Conflict]
) -> dict[str, list[Memory]]:
    by_hash = {memory.hash: memory for memory in memories}
    disputed = {
        memory.hash: by_hash[memory.hash]
        for conflict in conflicts
        for memory in (conflict.newer, conflict.older)
        if memory.hash in by_hash
    }

    parts: dict[str, list[Memory]] = {part: [] for part in PARTS}
    parts[DISPUTED] = list(disputed.values())
    for memory in memories:
        if memory.hash not in disputed:
            parts[_part(memory, project)].append(memory)
    return {part: members for part, members in parts.items() if members}


def _part(memory: Memory, project: str | None) -> str:
    heading = heading_of(memory, project)
    if heading in PARTS:
        return heading
    return COMMANDS if documents.kind_of(memory) else INSTRUCTIONS
