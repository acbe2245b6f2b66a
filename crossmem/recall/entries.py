"""How one memory reads in injected text. `text.frame` knows these lines again."""

import re

from crossmem.delivery.message import Sent
from crossmem.ingesters.notes import SAVED_FACTS, title_from_name
from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text import frame, sentences, words

FOREIGN = "From other projects, whose rules do not apply here"
LINE_BYTES = 180
_SUMMARY_BYTES, _HARDLY_LONGER, _SLACK_BYTES = 300, 80, 40
_LABEL_BYTES = 40
# A file's own title, which sets no condition on what stands under it.
_TITLE = (
    r"(?i)\.md\b|\b(?:guide|guidelines|instructions|readme|memory|memories|contributing|notes|rules"
    r"|agents?|claude|conventions)\b"
)


def origin(memory: Memory, here: str | None) -> str:
    """Who wrote a memory, and for which project, as seen from the project `here`."""
    place = memory.place
    where = short_name(place.project) if place.project else place.owner
    is_here = bool(here) and place.project == here and not place.is_for_group
    where = f"{where}'s group" if place.is_for_group else where
    if place.is_doc:
        parts = [memory.file_name] if is_here else [memory.file_name, where]
    elif place.is_saved:
        where, author = "this project" if is_here else where, memory.metadata.author
        parts = (
            ["team", where, f"by {author or 'unknown'}"] if place.is_team else ["personal", where]
        )
    else:
        parts = [place.source] if is_here else [place.source, where]
    others = {copy.place.source for copy in memory.copies} - {place.source}
    parts[0] = " + ".join([parts[0], *sorted(others)])
    longest = LINE_BYTES if place.is_doc else _LABEL_BYTES  # a path is of use only whole
    return ", ".join(limits.clip(" ".join(part.split()), longest) for part in parts)


def is_foreign(memory: Memory, here: str | None) -> bool:
    place = memory.place
    return bool(here) and place.project not in (None, here) and not place.is_for_group


def prefix(memory: Memory, here: str | None) -> str:
    """What a memory must never be read without: that it is another project's, and its condition."""
    project = short_name(memory.place.project or "") if is_foreign(memory, here) else ""
    return "".join(
        f"{' '.join(part.split())}: " for part in (project, memory.condition_label) if part
    )


def full_text(memory: Memory) -> str:
    """A memory's text, after the heading or the entity without which it would say too little."""
    label = memory.subject or _heading(memory)
    if (
        not label
        or label.lower() == SAVED_FACTS
        or memory.text.startswith(label.rpartition(" > ")[2])
    ):
        return memory.text
    return f"{label}:{chr(10) if chr(10) in memory.text else ' '}{memory.text}"


def gist(memory: Memory) -> str:
    """One line: the author's description, or else the opening."""
    if memory.description and memory.description in memory.text:
        return sentences.opening(memory.description, _SUMMARY_BYTES)
    return sentences.opening(full_text(memory), LINE_BYTES)


def contents(sections: list[Memory]) -> str:
    """A line that names sections of one file; for a doc, with its path."""
    if not sections:
        return ""
    first, titles = sections[0], "; ".join(dict.fromkeys(memory.title for memory in sections))
    condition = first.condition_label and f" (o{first.condition_label[1:]})"
    what = f"Read {first.file_name}{condition} for"
    if not first.place.is_doc:
        file = first.base_name
        what = f"mem_search finds {len(sections)} notes of {file}{condition}, on"
    titles = limits.clip(titles, LINE_BYTES if first.place.is_doc else LINE_BYTES // 2)
    line = f"- [{first.id}] {what}: {titles}"
    return frame.inert(line) + "\n"


def _heading(memory: Memory) -> str:
    """With those above it, as "Review" under "Hotfixes" holds only there."""
    if memory.place.is_saved and memory.is_whole_file:
        return memory.section
    if not memory.section.endswith(f" > {memory.title}"):
        return memory.title if memory.section else ""
    first, *rest = memory.section.split(" > ")
    project = words.slug(short_name(memory.place.project or ""))
    is_title = re.search(_TITLE, first) or (project and project in words.slug(first))
    return " > ".join(rest) if is_title else memory.section


class Entries:
    def __init__(self, machine: Machine, here: str | None) -> None:
        self._here = here
        self._stale = machine.bookkeeping.all("stale")

    def name(self, memory: Memory, size: int, is_alone: bool) -> str:
        """The least that lets a model pick it. `is_alone` says that no other shares its heading."""
        # A saved memory's title, unless it has a description too, is only its text cut short.
        is_named = (
            memory.description or not memory.managed if memory.is_whole_file else memory.section
        )
        if is_named and is_alone and memory.title.lower() != SAVED_FACTS:
            title = re.sub(r"(?i)^(?:feedback|project|reference|user)[ _-](?=\w)", "", memory.title)
            file = title_from_name(memory.base_name)
            if not memory.is_whole_file and not re.search(_TITLE, file) and len(title) < size / 2:
                title = f"{title} ({file})"  # "Backend" alone says too little
        else:
            title = f"{memory.subject}: {memory.text}" if memory.subject else memory.text
        name = prefix(memory, self._here) + sentences.opening(title, size)
        return f"- [{memory.id}] {frame.inert(name)}\n"

    def line(self, memory: Memory, why: str) -> Sent:
        """A note that is hardly longer than its line comes whole."""
        text = gist(memory)
        if not memory.location.is_piece and len(full_text(memory)) < len(text) + _HARDLY_LONGER:
            return self.whole(memory, why)
        return self._part(memory, why, text)

    def whole(self, memory: Memory, why: str) -> Sent:
        return Sent(memory, "in full", why, self.saying(memory, full_text(memory)))

    def within(self, memory: Memory, room: int, why: str, passage: str = "") -> Sent:
        """All of it if that fits. Or else a doc is named, and a note is cut between sentences.

        A note is shown from its start, unless `passage` would then be cut off.
        """
        text = full_text(memory)
        if (
            not memory.location.is_piece
            and len(text) < room
            and limits.size((whole := self.whole(memory, why)).entry) <= room
        ):
            return whole
        if memory.place.is_doc and not memory.is_whole_file:
            return Sent(memory, "shortened", why, contents([memory]))
        room -= limits.size(self.saying(memory, " …"))
        room = max(room - len("  ") * text.count("\n", 0, max(room, 0)), 0)  # lines are indented
        shown, start = sentences.leading(text, room), text.find(passage)
        if start > 0 and start + len(passage) // 2 > len(shown):
            opening = sentences.opening(gist(memory), room // 2)
            later = sentences.leading(
                text[start:], max(room - limits.size(opening) - _SLACK_BYTES, 0)
            )
            shown = f"{opening}\n… {later}" if later else shown
        return self._part(memory, why, shown or sentences.opening(text, room))

    def saying(self, memory: Memory, text: str) -> str:
        lines = frame.inert(prefix(memory, self._here) + text).split("\n")
        first, *rest = [line.rstrip() for line in lines if line.strip()] or [""]
        note = frame.inert(self._note(memory))
        return f"- [{memory.id}] {first} ({note})\n" + "".join(f"  {line}\n" for line in rest)

    def _part(self, memory: Memory, why: str, text: str) -> Sent:
        text = text if text.endswith("…") else f"{text} …"
        return Sent(memory, "shortened", why, self.saying(memory, text))

    def _note(self, memory: Memory) -> str:
        marks = []
        if self._stale.get(memory.id) == memory.hash:
            marks.append("stale: names a file that is gone")
        if memory.original_changed:
            marks.append("its original has changed")
        if memory.conflicts_with:
            marks.append("one of two conflicting edits")
        date = [] if memory.place.is_doc else [memory.date]  # a doc's is that of the checkout
        return ", ".join([origin(memory, self._here), *date, *marks[:2]])
