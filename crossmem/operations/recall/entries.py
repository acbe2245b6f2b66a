"""How one memory reads in injected text. `text.frame` knows these lines again."""

from crossmem.core import limits
from crossmem.core.machine import Machine
from crossmem.core.memory import Memory
from crossmem.core.state import STALE
from crossmem.ingesters.notes import SAVED_FACTS
from crossmem.projects.addresses import short_name
from crossmem.text import frame, words

LINE_BYTES = 180
_LABEL_BYTES = 40
_LEAST_TEXT_BYTES = 40


def origin(memory: Memory, here: str | None) -> str:
    """Who wrote a memory, and for which project, as seen from the project `here`."""
    place = memory.place
    where = short_name(place.project) if place.project else place.scope
    is_here = bool(here) and place.project == here and not place.for_group
    where = f"{where}'s group" if place.for_group else where
    if place.is_doc:
        name = memory.path[len(place.root) + 1 :].replace("\\", "/")
        parts = [name] if is_here else [name, where]
    elif place.is_saved:
        where, author = "this project" if is_here else where, memory.author
        parts = ["team", where, f"by {author or 'unknown'}"] if place.team else ["personal", where]
    else:
        parts = [place.source] if is_here else [place.source, where]
    others = {copy.place.source for copy in memory.copies} - {place.source}
    parts[0] = " + ".join([parts[0], *sorted(others)])
    return ", ".join(limits.clip(" ".join(part.split()), _LABEL_BYTES) for part in parts)


def full_text(memory: Memory) -> str:
    """A memory's text, after the heading or the entity without which it would say too little."""
    label = memory.subject or (memory.title if memory.section else "")
    if memory.place.is_saved and memory.is_whole_file:
        label = memory.subject or memory.section
    if not label or label.lower() == SAVED_FACTS or memory.text.startswith(label):
        return memory.text
    return f"{label}:{chr(10) if chr(10) in memory.text else ' '}{memory.text}"


def gist(memory: Memory) -> str:
    """One line: the author's description, or else the opening."""
    text = full_text(memory)
    if memory.summary and memory.summary in text:
        return limits.clip(memory.summary, LINE_BYTES + 60)
    if limits.size(text) <= LINE_BYTES and "\n" not in text:
        return text
    return limits.clip(words.first_sentence(text), LINE_BYTES)


class Entries:
    def __init__(self, machine: Machine, here: str | None) -> None:
        self._here = here
        self._stale = machine.read_cache(STALE)

    def line(self, memory: Memory, room: int) -> str:
        text = gist(memory)
        if text != full_text(memory):
            text = text.rstrip(".…") + "…"
        return self.saying(memory, text, room)

    def in_full(self, memory: Memory, room: int) -> str:
        return self.saying(memory, full_text(memory), room)

    def is_whole(self, memory: Memory, entry: str) -> bool:
        return len(memory.text) < 2 * len(entry) + 2000 and entry == self.in_full(memory, 10**6)

    def saying(self, memory: Memory, text: str, room: int) -> str:
        """An entry of at most `room` bytes; empty if too little of the text would be left."""
        opening, closing = f"- [{memory.id}] ", f" ({frame.inert(self._note(memory))})"
        room -= limits.size(opening + closing) + 1
        lines = frame.inert(text[: 2 * max(room, 0)]).split("\n")
        body = "\n  ".join(line.rstrip() for line in lines if line.strip())
        if len(text) > 2 * room:
            body += "…"
        if limits.size(body) > room < _LEAST_TEXT_BYTES:
            return ""
        first, newline, rest = limits.clip(body, room).partition("\n")
        return f"{opening}{first}{closing}{newline}{rest}\n"

    def _note(self, memory: Memory) -> str:
        marks = []
        if self._stale.get(memory.id) == memory.hash:
            marks.append("stale: names a file that is gone")
        if memory.original_changed:
            marks.append("its original has changed")
        if memory.conflicts_with:
            marks.append("one of two conflicting edits")
        return ", ".join([origin(memory, self._here), memory.date, *marks[:2]])
