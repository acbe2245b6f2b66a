"""Filling a budget of tokens from the tiers, and saying what became of each memory.

The digest is a map first: every note is named before any gets a line or its whole text.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any, Literal, NamedTuple

from crossmem import codec
from crossmem.delivery.budget import Budget
from crossmem.delivery.message import Form, Message, Sent, frame_size, tokens
from crossmem.model import SHORTEST_ID_START, Memory
from crossmem.recall import documents, kinds, summaries, tiers
from crossmem.recall.audience import Audience
from crossmem.recall.entries import (
    FOREIGN,
    NAMED,
    Entries,
    heading_line,
    heading_of,
    under_headings,
)
from crossmem.recall.tiers import Tiers
from crossmem.system import limits
from crossmem.text.blocks import TRUST

_LEAD = f"{TRUST} Many lines only name or sum up a note: mem_get those that bear on your task."
_LEAD_WITHOUT_NOTES = "From crossmem, on the user's other work."
_NOT_SHOWN = "\nNot shown: {} more.\n"
_LARGEST_COUNT = 1_000_000

# The fraction of the whole budget that each of these may take.
_NOTE_SHARE = 0.15
_SECTION_SHARE = 0.5
_MATCH_SHARE = 0.4
_CORRECTIONS_SHARE = 0.25
_DOC_NAMES_SHARE = 0.15
_COMMANDS_SHARE = 1 / 6
# Long rules and references leave so much to the instruction files, if those need it.
_INSTRUCTIONS_SHARE = 0.3
_MIN_SHARE_BYTES = 200

_MIN_NAME_ENTRY_BYTES = 12
_SHORT_LINE_BYTES = 130
_SHORT_NOTE_CHARACTERS = 450  # A longer note that has a description is left for mem_get.
_MANY_HEADINGS = 4
_MOST_STATUS_LINES = 3
# With so many notes, the start of an id needs another character to be the only one, mostly.
_NOTES_FOR_LONGER_IDS = (1000, 30_000)


class Decision(NamedTuple):
    memory: Memory
    part: str
    outcome: Form | Literal["left out"]
    reason: str
    tokens: int

    def as_json(self) -> dict[str, Any]:
        return codec.as_json(self.memory) | {
            "part": self.part,
            "outcome": self.outcome,
            "reason": self.reason,
            "tokens": self.tokens,
        }


class Digest:
    """The same tiers and the same room always give the same bytes."""

    def __init__(
        self,
        audience: Audience,
        found: Tiers,
        room: int,
        limit: int | None = None,
        *,
        rules_first: bool = False,
        whole_ids: bool = False,
    ) -> None:
        """The digest takes at most `room` bytes, and shows at most `limit` memories.

        With `rules_first`, rules get their lines before other notes are named.
        """
        self.project = audience.project
        self._tiers = found
        self._room = room
        self._limit = limit or math.inf
        self._entries = Entries(
            audience.caller.machine,
            audience.project,
            short_ids=None if whole_ids else _short_ids(found, audience.index.size()),
            conflicts=found.conflicts,
        )
        self._part_of = {
            memory.hash: part for part, memories in found.parts.items() for memory in memories
        }

        self._budget = Budget(room - frame_size(_LEAD))
        self._budget.charge(_NOT_SHOWN.format(_LARGEST_COUNT))
        self._paid_headings: set[str] = set()

        self._corrections: list[Sent] = []
        self._chosen: dict[str, Sent] = {}  # By the memory's hash.
        # For each file that is named in one line, the sections that this line stands for.
        self._named_files: dict[str, list[Memory]] = {}
        self._closing = ""
        self._fill(rules_first=rules_first)

    def message(self, lead: str = _LEAD) -> Message:
        sent = list(self._corrections)
        sent += [self._chosen[memory.hash] for memory in self.shown()]
        for sections in self._named_files.values():
            if sections:
                entry = self._entries.file(sections)
                sent.append(Sent(sections[0], "shortened", NAMED, entry, is_name=True))
        if not sent and lead == _LEAD:
            lead = _LEAD_WITHOUT_NOTES
        return Message(self._text(), lead, sent, self._notice(sent))

    def shown(self) -> list[Memory]:
        """Return the memories that have an entry to themselves, in the order of the text."""
        memories = chain.from_iterable(self._tiers.parts.values())
        return [memory for memory in memories if memory.hash in self._chosen]

    def decisions(self) -> Iterator[Decision]:
        for sent in self._corrections:
            yield Decision(sent.memory, tiers.CORRECTIONS, sent.form, sent.why, tokens(sent.entry))
        for part, memories in self._tiers.parts.items():
            for memory in memories:
                yield self._decision(memory, part)
        for memory, reason in self._tiers.left_out:
            yield Decision(memory, "Not needed", "left out", reason, tokens=0)

    def _decision(self, memory: Memory, part: str) -> Decision:
        if sent := self._chosen.get(memory.hash):
            return Decision(memory, part, sent.form, sent.why, tokens(sent.entry))

        if memory.path in self._named_files:
            reason = "no room; its file is named"
        elif self._is_at_limit():
            reason = "past the limit"
        else:
            reason = "no room"
        return Decision(memory, part, "left out", reason, tokens=0)

    # Choosing the entries

    def _fill(self, *, rules_first: bool) -> None:
        """Spend the budget, on the most important things first."""
        notes = self._tiers.notes()
        by_kind: dict[str, list[Memory]] = {kind: [] for kind in kinds.ORDER}
        for memory in notes:
            if memory.hash not in self._tiers.only_named:
                by_kind[kinds.of(memory)].append(memory)
        rules = by_kind[kinds.RULE]

        self._prepend_to_closing(self._tiers.last_work)
        self._add_corrections()
        self._add_matches()
        if rules_first:
            self._give_lines(rules, floor=self._budget.free // 2)

        self._name_notes(notes)
        if self._limit == math.inf:
            self._name_instructions()
        self._prepend_to_closing(self._tiers.overview)

        instructions = documents.by_demands(self._tiers.parts.get(tiers.INSTRUCTIONS, []))
        needed = sum(limits.size(memory.text) for memory in instructions)
        reserved = min(needed, self._share(_INSTRUCTIONS_SHARE))
        self._give_lines(self._tiers.parts.get(tiers.DISPUTED, []))
        self._give_lines(rules, longest=_SHORT_LINE_BYTES)
        self._give_lines(rules, floor=reserved)
        self._give_lines([memory for memory in notes if memory.place.is_saved], floor=reserved)

        for memory in instructions:
            self._give_whole(memory, self._share(_SECTION_SHARE))
        self._give_lines(rules)
        self._give_commands()
        self._give_lines(by_kind[kinds.PERMISSION] + by_kind[kinds.REFERENCE])
        self._give_lines(self._tiers.parts.get(FOREIGN, []))
        self._give_lines(by_kind[kinds.STATUS][:_MOST_STATUS_LINES])

        for memory in rules + by_kind[kinds.PERMISSION] + by_kind[kinds.REFERENCE]:
            # A description stands in for a long text.
            is_due = len(memory.text) < _SHORT_NOTE_CHARACTERS or not memory.description
            if is_due and memory.hash in self._chosen:
                self._give_whole(memory, self._share(_NOTE_SHARE))

    def _prepend_to_closing(self, line: str) -> None:
        if line and self._budget.spend(f"\n{line}"):
            self._closing = f"\n{line}{self._closing}"

    def _add_corrections(self) -> None:
        floor = self._budget.free - self._share(_CORRECTIONS_SHARE)
        for notice in self._tiers.notices:
            if self._budget.free > floor and self._spend(tiers.CORRECTIONS, notice.sent.entry):
                self._corrections.append(notice.sent)

    def _add_matches(self) -> None:
        for memory in self._tiers.matches:
            free = self._budget.free_after(heading_line(FOREIGN))
            room = min(self._share(_MATCH_SHARE), free)
            self._put(self._entries.within(memory, room, "matches the query"))

    def _name_notes(self, notes: list[Memory]) -> None:
        """Name every note. While that does not fit, the file with the most gets one line."""
        waiting = [memory for memory in notes if memory.hash not in self._chosen]
        files = _by_file(memory for memory in waiting if not memory.place.is_saved)
        lists = sorted((each for each in files.values() if len(each) > 1), key=len, reverse=True)
        collapsed = [sections for sections in lists if _has_many_headings(sections)]
        lists = [sections for sections in lists if not _has_many_headings(sections)]

        # A part of the budget stays free for the rules' lines.
        room = self._budget.free - self._share(_NOTE_SHARE)
        most = max(self._budget.free, 0) // _MIN_NAME_ENTRY_BYTES
        while True:
            paths = {sections[0].path for sections in collapsed}
            singles = [memory for memory in waiting if memory.path not in paths]
            names = [self._entries.name(each) for each in list(_by_turns(singles))[:most]]
            size = _size(names) + sum(limits.size(self._entries.file(each)) for each in collapsed)
            if size <= room or not lists:
                break
            collapsed.append(lists.pop(0))

        if size > room:
            names = [self._entries.name(name.memory, shortest=True) for name in names]
        if self._limit == math.inf:
            for sections in collapsed:
                self._name_file(sections)
        for name in names:
            self._put(name)

    def _name_instructions(self) -> None:
        sections = self._tiers.parts.get(tiers.INSTRUCTIONS, [])
        floor = self._budget.free - self._share(_DOC_NAMES_SHARE)
        for of_file in _by_file(
            each for each in sections if each.hash not in self._chosen
        ).values():
            if self._budget.free > floor:
                self._name_file(of_file)

    def _name_file(self, sections: list[Memory]) -> None:
        sections = sorted(sections, key=lambda memory: memory.position)
        if self._spend(self._heading(sections[0]), self._entries.file(sections)):
            self._named_files[sections[0].path] = sections

    def _give_commands(self) -> None:
        floor = self._budget.free - int(self._room * _COMMANDS_SHARE)
        for memory in self._tiers.parts.get(tiers.COMMANDS, []):
            entry = self._entries.saying(memory, summaries.full_text(memory))
            heading = "" if self._heading(memory) in self._paid_headings else self._heading(memory)
            fits = self._budget.free_after(heading_line(heading) + entry) >= floor
            if fits and memory.hash not in self._chosen:
                self._put(Sent(memory, "shortened", "has commands", entry))

    def _give_lines(
        self, memories: list[Memory], floor: int = 0, longest: float = math.inf
    ) -> None:
        """Replace names by lines of at most `longest` bytes, while more than `floor` are free."""
        for memory in memories:
            if self._budget.free <= max(floor, _MIN_NAME_ENTRY_BYTES):
                return
            if self._is_due_a_line(memory):
                line = self._entries.line(memory, "is next in order")
                if line.why != NAMED and limits.size(line.entry) <= longest:
                    self._put(line)

    def _is_due_a_line(self, memory: Memory) -> bool:
        if sent := self._chosen.get(memory.hash):
            return sent.why == NAMED
        if memory.path not in self._named_files or kinds.of(memory) == kinds.RULE:
            return True
        # A fact in a list stands by itself, which a section of a longer text does not.
        return summaries.is_in_a_general_file(memory) and "\n" not in memory.text

    def _give_whole(self, memory: Memory, room: int) -> None:
        sent = self._chosen.get(memory.hash)
        if (sent and sent.form == "in full") or memory.location.is_piece or len(memory.text) > room:
            return

        whole = self._entries.whole(memory, "fits")
        if limits.size(whole.entry) <= room:
            self._put(whole)

    # Paying for the entries

    def _put(self, sent: Sent) -> None:
        """Make `sent` its memory's entry, if it fits."""
        memory = sent.memory
        removed = ""
        if memory.hash in self._chosen:
            removed = self._chosen[memory.hash].entry
        elif self._is_at_limit():
            return

        # The line that names its file need not stand for this section any more.
        listed = self._named_files.get(memory.path, [])
        rest = [section for section in listed if section.hash != memory.hash]
        added = self._entries.file(rest)
        removed += self._entries.file(listed)

        if self._spend(self._heading(memory), sent.entry + added, replacing=removed):
            self._chosen[memory.hash] = sent
            if listed:
                self._named_files[memory.path] = rest

    def _spend(self, heading: str, entry: str, *, replacing: str = "") -> bool:
        """Pay for an entry if it fits. The first under a heading pays for that too."""
        if heading not in self._paid_headings:
            entry += heading_line(heading)
        if not self._budget.spend(entry, replacing=replacing):
            return False
        self._paid_headings.add(heading)
        return True

    def _heading(self, memory: Memory) -> str:
        if self._part_of[memory.hash] == tiers.DISPUTED:
            return tiers.DISPUTED
        return heading_of(memory, self.project)

    def _share(self, fraction: float) -> int:
        return max(int(self._room * fraction), _MIN_SHARE_BYTES)

    def _is_at_limit(self) -> bool:
        return len(self._chosen) >= self._limit

    # Writing the text

    def _text(self) -> str:
        entries = [(tiers.CORRECTIONS, sent.entry) for sent in self._corrections]
        first_sections = {each[0].hash: each for each in self._named_files.values() if each}
        for memories in self._tiers.parts.values():
            for memory in memories:
                if sent := self._chosen.get(memory.hash):
                    entries.append((self._heading(memory), sent.entry))
            for memory in memories:
                if sections := first_sections.get(memory.hash):
                    entries.append((self._heading(memory), self._entries.file(sections)))
        body = under_headings(entries)

        not_shown = self._count_not_shown()
        if body and not_shown:
            body += _NOT_SHOWN.format(not_shown)
        return body + self._closing

    def _count_not_shown(self) -> int:
        count = 0
        for part, memories in self._tiers.parts.items():
            if part in (FOREIGN, tiers.COMMANDS):
                continue
            for memory in memories:
                if memory.hash not in self._chosen and memory.path not in self._named_files:
                    count += 1
        return count

    def _notice(self, sent: list[Sent]) -> str:
        """Return the line that tells the user what was recalled."""
        if not sent:
            return ""

        noun = "note" if len(sent) == 1 else "notes"
        in_full = sum(item.form == "in full" for item in sent)
        notice = f"crossmem recalled {len(sent)} {noun}, {in_full} in full."
        if self._corrections:
            path = limits.clip(self._tiers.notices[0].path, limits.LABEL_BYTES)
            notice += f" {path} still holds one that you corrected or forgot."
        return notice


def _short_ids(found: Tiers, index_size: int) -> dict[str, str]:
    """Return the start of each id, unless another memory that applies here starts so too."""
    length = SHORTEST_ID_START + sum(index_size > most for most in _NOTES_FOR_LONGER_IDS)
    ids = {memory.id for memory in chain.from_iterable(found.parts.values())}
    ids.update(memory.id for memory, _ in found.left_out)
    starts = Counter(memory_id[:length] for memory_id in ids)
    return {memory_id: memory_id[:length] for memory_id in ids if starts[memory_id[:length]] == 1}


def _has_many_headings(sections: list[Memory]) -> bool:
    return len({memory.section for memory in sections}) >= _MANY_HEADINGS


def _by_file(memories: Iterable[Memory]) -> dict[str, list[Memory]]:
    files: dict[str, list[Memory]] = {}
    for memory in memories:
        files.setdefault(memory.path, []).append(memory)
    return files


def _by_turns(notes: list[Memory]) -> Iterator[Memory]:
    """Yield each file's first note, then each file's second, so that no file crowds others out."""
    for turn in zip_longest(*_by_file(notes).values()):
        yield from filter(None, turn)


def _size(entries: list[Sent]) -> int:
    return sum(limits.size(sent.entry) for sent in entries)
