"""How one memory reads in injected text. `text.frame` must be able to recognise these lines."""

import re

from crossmem.delivery.message import Sent
from crossmem.ingesters.notes import SAVED_FACTS, title_from_name
from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text import frame, sentences, words

FOREIGN = "From other projects, whose rules do not apply here"

_LINE_BYTES = 180
_DESCRIPTION_BYTES = 300
_LABEL_BYTES = 40
_HARDLY_LONGER_CHARACTERS = 80
_JOINT_BYTES = 40  # These are kept free for joining a note's opening to a later passage.
_MAX_WARNINGS = 2
_INDENT = "  "

# A heading that is only the title of its file, and sets no condition on what stands under it.
_FILE_TITLE = (
    r"(?i)\.md\b|\b(?:guide|guidelines|instructions|readme|memory|memories|contributing|notes|rules"
    r"|agents?|claude|conventions)\b"
)
# The type with which Claude Code starts a note's name, as in `feedback_small_commits`.
_TYPE_PREFIX = r"(?i)^(?:feedback|project|reference|user)[ _-](?=\w)"


def origin(memory: Memory, here: str | None) -> str:
    """Return who wrote a memory, and for which project, as seen from the project `here`."""
    place = memory.place
    writer, *details = _origin_parts(memory, here)
    other_writers = {copy.place.source for copy in memory.copies} - {place.source}
    writers = " + ".join([writer, *sorted(other_writers)])

    size = _LINE_BYTES if place.is_doc else _LABEL_BYTES  # A doc's path is of use only whole.
    return ", ".join(limits.clip(_one_line(part), size) for part in (writers, *details))


def is_foreign(memory: Memory, here: str | None) -> bool:
    """Return whether a memory is for another project than `here`, and not for its group."""
    place = memory.place
    return bool(here) and place.project not in (None, here) and not place.is_for_group


def prefix(memory: Memory, here: str | None) -> str:
    """Return what a memory must never be read without: another project's name, and a condition."""
    project = short_name(memory.place.project or "") if is_foreign(memory, here) else ""
    labels = (project, memory.condition_label)
    return "".join(f"{_one_line(label)}: " for label in labels if label)


def full_text(memory: Memory) -> str:
    """Return a memory's text, after the heading or entity without which it would say too little."""
    label = memory.subject or _heading(memory)
    if not label or label.lower() == SAVED_FACTS:
        return memory.text

    last_heading = label.rpartition(" > ")[2]
    if memory.text.startswith(last_heading):
        return memory.text

    separator = "\n" if "\n" in memory.text else " "
    return f"{label}:{separator}{memory.text}"


def gist(memory: Memory) -> str:
    """Return one line on a memory: its author's description, or else its opening."""
    if memory.description and memory.description in memory.text:
        return sentences.opening(memory.description, _DESCRIPTION_BYTES)
    return sentences.opening(full_text(memory), _LINE_BYTES)


def contents(sections: list[Memory]) -> str:
    """Return an entry that lists sections of one file, and says how to get them."""
    if not sections:
        return ""

    first = sections[0]
    condition = ""
    if label := first.condition_label:
        condition = f" ({label[0].lower()}{label[1:]})"

    titles = "; ".join(dict.fromkeys(memory.title for memory in sections))
    if first.place.is_doc:
        advice = f"Read {first.file_name}{condition} for"
        titles = limits.clip(titles, _LINE_BYTES)
    else:
        advice = f"mem_search finds {len(sections)} notes of {first.base_name}{condition}, on"
        titles = limits.clip(titles, _LINE_BYTES // 2)
    return frame.inert(f"- [{first.id}] {advice}: {titles}") + "\n"


class Entries:
    """Writes the entries of memories, as they are to be read in the project `here`."""

    def __init__(self, machine: Machine, here: str | None) -> None:
        self._here = here
        self._stale = machine.bookkeeping.all("stale")

    def name(self, memory: Memory, size: int, *, is_alone: bool) -> str:
        """Return the shortest entry that lets a model pick a memory.

        `is_alone` says that no other memory stands under the same heading.
        """
        if is_alone and _has_telling_title(memory):
            text = _title(memory, size)
        elif memory.subject:
            text = f"{memory.subject}: {memory.text}"
        else:
            text = memory.text
        name = prefix(memory, self._here) + sentences.opening(text, size)
        return f"- [{memory.id}] {frame.inert(name)}\n"

    def line(self, memory: Memory, why: str) -> Sent:
        """Return a memory's gist, or all of it if that is hardly longer."""
        text = gist(memory)
        is_short = len(full_text(memory)) < len(text) + _HARDLY_LONGER_CHARACTERS
        if is_short and not memory.location.is_piece:
            return self.whole(memory, why)
        return self._shortened(memory, why, text)

    def pointer(self, memory: Memory, why: str) -> Sent:
        """Return a line that reminds a model of a memory which it has."""
        name = prefix(memory, self._here) + sentences.opening(gist(memory), _LINE_BYTES)
        entry = frame.inert(f"- [{memory.id}] See the note given earlier: {name}\n")
        return Sent(memory, "shortened", why, entry)

    def whole(self, memory: Memory, why: str) -> Sent:
        return Sent(memory, "in full", why, self.saying(memory, full_text(memory)))

    def within(self, memory: Memory, room: int, why: str, passage: str = "") -> Sent:
        """Return as much of a memory as fits in `room` bytes.

        If not all of it fits, a doc's section is only named, and a note is cut between sentences.
        """
        text = full_text(memory)
        if not memory.location.is_piece and len(text) < room:
            whole = self.whole(memory, why)
            if limits.size(whole.entry) <= room:
                return whole

        if memory.place.is_doc and not memory.is_whole_file:
            return Sent(memory, "shortened", why, contents([memory]))

        # The id, the origin and the indent of each line take some of the room.
        room -= limits.size(self.saying(memory, " …"))
        line_breaks = text.count("\n", 0, max(room, 0))
        room = max(room - len(_INDENT) * line_breaks, 0)
        return self._shortened(memory, why, _excerpt(memory, text, passage, room))

    def saying(self, memory: Memory, text: str) -> str:
        """Return an entry that shows `text` with the memory's id, prefix and origin."""
        text = frame.inert(prefix(memory, self._here) + text)
        lines = [line.rstrip() for line in text.split("\n") if line.strip()]
        first, *rest = lines or [""]
        remark = frame.inert(self._remark(memory))
        indented = "".join(f"{_INDENT}{line}\n" for line in rest)
        return f"- [{memory.id}] {first} ({remark})\n{indented}"

    def _shortened(self, memory: Memory, why: str, text: str) -> Sent:
        if not text.endswith("…"):
            text += " …"
        return Sent(memory, "shortened", why, self.saying(memory, text))

    def _remark(self, memory: Memory) -> str:
        """Return a memory's origin, its date, and any reasons to doubt it."""
        parts = [origin(memory, self._here)]
        if not memory.place.is_doc:  # A doc's date only says when it was checked out.
            parts.append(memory.date)

        warnings = []
        if self._stale.get(memory.id) == memory.hash:
            warnings.append("stale: names a file that is gone")
        if memory.original_changed:
            warnings.append("its original has changed")
        if memory.conflicts_with:
            warnings.append("one of two conflicting edits")
        return ", ".join(parts + warnings[:_MAX_WARNINGS])


def _origin_parts(memory: Memory, here: str | None) -> list[str]:
    """Return the file, store or host that a memory is from, followed by any details."""
    place = memory.place
    is_here = bool(here) and place.project == here and not place.is_for_group
    where = short_name(place.project) if place.project else place.owner
    if place.is_for_group:
        where += "'s group"

    if place.is_saved:
        if is_here:
            where = "this project"
        if place.is_team:
            return ["team", where, f"by {memory.metadata.author or 'unknown'}"]
        return ["personal", where]

    writer = memory.file_name if place.is_doc else place.source
    return [writer] if is_here else [writer, where]


def _heading(memory: Memory) -> str:
    """Return a memory's heading with those above it: "Review" under "Hotfixes" holds only there."""
    if memory.place.is_saved and memory.is_whole_file:
        return memory.section
    if not memory.section:
        return ""
    if not memory.section.endswith(f" > {memory.title}"):
        return memory.title

    top, _, below = memory.section.partition(" > ")
    project = words.slug(short_name(memory.place.project or ""))
    names_project = bool(project) and project in words.slug(top)
    if names_project or re.search(_FILE_TITLE, top):
        return below
    return memory.section


def _has_telling_title(memory: Memory) -> bool:
    if memory.title.lower() == SAVED_FACTS:
        return False
    if not memory.is_whole_file:
        return bool(memory.section)
    # A saved memory's title, unless it has a description too, is only its text cut short.
    return bool(memory.description) or not memory.managed


def _title(memory: Memory, size: int) -> str:
    """Return a memory's title. A short heading such as "Backend" gets its file's name too."""
    title = re.sub(_TYPE_PREFIX, "", memory.title)
    if memory.is_whole_file or len(title) >= size / 2:
        return title

    file_title = title_from_name(memory.base_name)
    if re.search(_FILE_TITLE, file_title):
        return title
    return f"{title} ({file_title})"


def _excerpt(memory: Memory, text: str, passage: str, room: int) -> str:
    """Return the start of a note's text, or skip to `passage` if that would be cut off."""
    shown = sentences.leading(text, room)
    passage_start = text.find(passage)
    passage_middle = passage_start + len(passage) // 2
    if passage_start > 0 and passage_middle > len(shown):
        opening = sentences.opening(gist(memory), room // 2)
        room_left = max(room - limits.size(opening) - _JOINT_BYTES, 0)
        if later := sentences.leading(text[passage_start:], room_left):
            return f"{opening}\n… {later}"
    return shown or sentences.opening(text, room)


def _one_line(text: str) -> str:
    return " ".join(text.split())
