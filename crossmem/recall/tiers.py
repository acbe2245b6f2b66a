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

CORRECTIONS = "Corrections to what you have loaded"
SAVES = "Saved"
NOTES = "Notes on this project"
GLOBAL = "Notes for every project"
INSTRUCTIONS = "The project's instruction files"
CONTRIBUTING = "Its guide for contributors"
README = "Its README"
RELATED = FOREIGN
PARTS = (CORRECTIONS, SAVES, NOTES, GLOBAL, INSTRUCTIONS, CONTRIBUTING, README, RELATED)
OF_NOTES, OF_DOCS = (SAVES, NOTES, GLOBAL), (INSTRUCTIONS, CONTRIBUTING, README)
_DOCUMENTS = {documents.CONTRIBUTING: CONTRIBUTING, documents.README: README}
_ON_ITS_OWN_FILE = r"(?i)\W{0,9}this memory (?:file|index|folder|directory)\b"
_ORDER = r"(?i)\W{0,4}(?:always|never|do not|don['’]t|must|only|use|prefer|avoid|ask|run|keep)\b"
_MOST_MATCHES = 40
_MOST_IN_FULL = 5
_LEAST_SHARE_OF_BEST = 0.3


class Tiers(NamedTuple):
    parts: dict[str, list[Memory]]  # in the order in which they are filled
    matches: list[Memory]  # the best for the query, which come in full
    left_out: list[tuple[Memory, str]]  # each with the reason
    notices: Sequence[corrections.Notice] = ()
    rules: Sequence[Memory] = ()  # they get their lines before other notes are named
    overview: str = ""  # of related projects
    elsewhere: str = ""  # on another host's recent work


def gather(audience: Audience, query: str | None = None) -> Tiers:
    with audience.index.snapshot():
        own, notices = own_memories(audience), corrections.notices(audience)
        told = {notice.sent.memory.row for notice in notices}
        best = _matches(audience, query) if query else []
        others = (
            [m for m in best if is_foreign(m, audience.project)]
            if query
            else related.lessons(audience)
        )
        found = arrange(
            audience, [memory for memory in own if memory.row not in told], others, best
        )
        return found._replace(notices=notices, overview="" if query else related.overview(audience))


def own_memories(audience: Audience) -> list[Memory]:
    """The project's, and those for its group and for everywhere."""
    own = audience.index.in_project(audience.project) if audience.project else []
    shared = [m for m in audience.index.for_groups() if m.place.project != audience.project]
    return own + shared + audience.index.for_everywhere()


def arrange(
    audience: Audience,
    own: list[Memory],
    others: Sequence[Memory] = (),
    matches: Sequence[Memory] = (),
) -> Tiers:
    """`others` are from related projects. They and `matches` come best first."""
    relevance = {memory.hash: position for position, memory in enumerate(matches)}

    def order(memory: Memory) -> tuple[object, ...]:
        is_doc = memory.place.is_doc and not memory.is_whole_file
        return (
            PARTS.index(_part(memory, audience.project)),
            relevance.get(memory.hash, len(matches)),
            -memory.importance,
            bool(memory.globs) and not memory.subfolder,
            _rank_of_doc(memory)
            if is_doc
            else (memory.is_entity, not is_rule(memory), -memory.updated, memory.base_name),
            memory.position,
        )

    asked, texts = {memory.hash for memory in matches[:_MOST_IN_FULL]}, {m.hash for m in own}
    reasons, trimmed = _reasons_to_leave_out(audience, own, asked)
    wanted = [trimmed.get(memory.row, memory) for memory in own if memory.row not in reasons]
    merged = merge_copies([*sorted(wanted, key=order), *(m for m in others if m.hash not in texts)])
    parts: dict[str, list[Memory]] = {name: [] for name in PARTS}
    for memory in merged:
        parts[_part(memory, audience.project)].append(memory)
    by_hash = {memory.hash: memory for memory in merged}
    left_out = merge_copies(m for m in own if m.row in reasons and m.hash not in by_hash)
    return Tiers(
        {name: memories for name, memories in parts.items() if memories},
        [by_hash[memory.hash] for memory in matches if memory.hash in by_hash][:_MOST_IN_FULL],
        [(memory, reasons[memory.row]) for memory in left_out],
    )


def _reasons_to_leave_out(
    audience: Audience, own: list[Memory], asked: set[str]
) -> tuple[dict[int, str], dict[int, Memory]]:
    """By row; and the docs of which only a part is wanted."""
    loaded, reasons, trimmed = audience.loaded_hashes(own), dict[int, str](), dict[int, Memory]()
    listed = {memory.hash for memory in own if audience.is_listed(memory)}
    guides = sorted((m for m in own if documents.kind_of(m)), key=lambda memory: memory.position)
    for _, sections in groupby(guides, key=lambda memory: memory.path):
        trimmed |= {memory.row: memory for memory in documents.useful(list(sections))}
    for memory in own:
        if memory.hash in loaded:
            reasons[memory.row] = "the host has it"
        elif memory.hash in asked:
            trimmed.pop(memory.row, None)
        elif memory.hash in listed:
            reasons[memory.row] = "the host's index lists it"
        elif not audience.is_in_force(memory):
            reasons[memory.row] = (
                "it is not for this folder" if memory.subfolder else "it is only on request"
            )
        elif re.match(_ON_ITS_OWN_FILE, memory.text):
            reasons[memory.row] = "it is about its host's own file"
        elif documents.kind_of(memory) and memory.row not in trimmed:
            reasons[memory.row] = "it is not on how to work here"
    return reasons, trimmed


def _part(memory: Memory, project: str | None) -> str:
    place = memory.place
    if is_foreign(memory, project):
        return RELATED
    if place.is_saved:
        return SAVES
    if place.is_doc and memory.is_whole_file:  # a subagent's committed note
        return NOTES
    if place.is_doc:
        return _DOCUMENTS.get(documents.kind_of(memory), INSTRUCTIONS)
    return NOTES if place.project else GLOBAL


def _rank_of_doc(memory: Memory) -> tuple[bool, ...]:
    """The subfolder's own instructions, `CLAUDE.md`, the others at the top, and then the rest."""
    if documents.kind_of(memory) == documents.CONTRIBUTING:
        return ("`" not in memory.text,)  # commands first
    name = os.path.basename(memory.path).lower()
    return not memory.subfolder, "claude." not in name, "/" in memory.file_name


def is_rule(memory: Memory) -> bool:
    is_ordered = re.match(_ORDER, memory.description or memory.text)
    return memory.metadata.type in ("feedback", "user") or bool(is_ordered)


def _matches(audience: Audience, query: str) -> list[Memory]:
    from crossmem.search import results

    ranked = results.rank(audience.caller, audience.index, query, _MOST_MATCHES)[1]
    return [item.memory for item in ranked if item.score >= ranked[0].score * _LEAST_SHARE_OF_BEST]
