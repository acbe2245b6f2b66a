"""How one memory reads in injected text. `text.frame` must be able to recognise these lines."""

import time
from collections.abc import Iterable, Mapping

from crossmem.delivery.message import Sent
from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.recall import kinds, summaries
from crossmem.recall.summaries import full_text, gist
from crossmem.system import limits
from crossmem.system.machine import Machine
from crossmem.text import frame, lessons, sentences
from crossmem.text.conflicts import Conflict

# The headings that say whose words stand under them.
SAVED = "Saved by the user"
TEAM = "Saved by the user's team"
NOTES = "Notes on this project (the user's own)"
GLOBAL = "Notes for every project (the user's own)"
COMMITTED = "Notes that someone committed to the repository"
FOREIGN = "From other projects, whose rules do not apply here"

NAMED = "named"  # The reason that is given for an entry which only names its memory.

_LINE_BYTES = 180
_LABEL_BYTES = 40
_HARDLY_LONGER_CHARACTERS = 80
_SHORT_CHARACTERS = 450
_JOINT_BYTES = 40  # These are kept free for joining a note's opening to a later passage.
_INDENT = "  "

_MONTH_SECONDS = 30 * 24 * 3600
_OLD_MONTHS = 6  # A status note is old after one.


def heading_of(memory: Memory, here: str | None) -> str:
    place = memory.place
    if is_foreign(memory, here):
        return FOREIGN
    if place.is_saved:
        return TEAM if place.is_team else SAVED
    if place.is_doc:
        return (
            COMMITTED if memory.is_whole_file else f"The repository's {_one_line(memory.file_name)}"
        )
    return NOTES if place.project else GLOBAL


def whose(memory: Memory) -> str:
    if memory.place.is_doc:
        return "the repository's"
    return "the team's" if memory.place.is_team else "the user's"


def under_headings(entries: Iterable[tuple[str, str]]) -> str:
    """Join entries, each given with its heading. A heading stands where it first comes up."""
    texts: dict[str, str] = {}
    for heading, entry in entries:
        if entry:
            texts[heading] = texts.get(heading, heading_line(heading)) + entry
    return "".join(texts.values())


def heading_line(heading: str) -> str:
    return f"\n## {heading}\n"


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


class Entries:
    """Writes the entries of memories, as they are to be read in the project `here`."""

    def __init__(
        self,
        machine: Machine,
        here: str | None,
        *,
        shows_origin: bool = False,
        short_ids: Mapping[str, str] | None = None,
        conflicts: Iterable[Conflict] = (),
    ) -> None:
        """`shows_origin` is for entries that stand under no heading which says it."""
        self._here = here
        self._shows_origin = shows_origin
        self._short_ids = short_ids or {}
        self._stale = machine.bookkeeping.all("stale")

        self._disputes = {}
        for older, newer, _ in conflicts:
            self._disputes[newer.hash] = f"disagrees with the older {self._label(older)}"
            self._disputes[older.hash] = f"disagrees with the newer {self._label(newer)}"

    def name(self, memory: Memory, *, shortest: bool = False) -> Sent:
        """Return the shortest entry that lets a model pick a memory.

        A memory with no title is known by what it says.
        """
        has_title = summaries.has_name(memory) or summaries.is_index_line(memory)
        if not has_title and (line := self._statement(memory, NAMED)):
            return line

        if kinds.of(memory) == kinds.PERMISSION:
            # Its title may read as the permission itself.
            text = f"A note on “{summaries.topic(memory)}”, with conditions to read first"
        else:
            text = summaries.name(memory, shortest=shortest)
        text = prefix(memory, self._here) + text
        entry = f"- {self._label(memory)} {frame.inert(text)}\n"
        return Sent(memory, "shortened", NAMED, entry, is_name=True)

    def line(self, memory: Memory, why: str) -> Sent:
        """Return a line that says what a memory says or, if none can, its name."""
        return self._statement(memory, why) or self.name(memory)

    def file(self, sections: list[Memory]) -> str:
        """Return one entry for several sections of a file. It lists the headings that fit."""
        if not sections:
            return ""

        first = sections[0]
        condition = ""
        if label := first.condition_label:
            condition = f" ({label[0].lower()}{label[1:]})"

        titles = [_one_line(memory.title) for memory in sections if memory.section]
        if first.place.is_doc:
            text = f"Read {first.file_name}{condition}"
            listed = _listed(titles, 2 * _LINE_BYTES, " for: ")
        else:
            text = f"{summaries.file_title(first)}{condition}, {len(sections)} sections"
            is_general = summaries.is_in_a_general_file(first)
            listed = _listed(titles, _LINE_BYTES, ": ") if is_general else ""
        return frame.inert(f"- {self._label(first)} {text}{listed}") + "\n"

    def pointer(self, memory: Memory, why: str) -> Sent:
        """Return a line that reminds a model of a memory which it has."""
        text = prefix(memory, self._here) + gist(memory)
        entry = frame.inert(f"- {self._label(memory)} See the note given earlier: {text}\n")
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
            return Sent(memory, "shortened", why, self.file([memory]), is_name=True)
        if kinds.of(memory) == kinds.PERMISSION:
            return self.name(memory)._replace(why=why)

        # The id, the origin and the indent of each line take some of the room.
        room -= limits.size(self.saying(memory, " …"))
        line_breaks = text.count("\n", 0, max(room, 0))
        room = max(room - len(_INDENT) * line_breaks, 0)
        excerpt = _excerpt(memory, text, passage, room)
        if not excerpt:
            return self.name(memory)._replace(why=why)
        return Sent(
            memory, "shortened", why, self.saying(memory, f"{excerpt.removesuffix(' …')} …")
        )

    def saying(self, memory: Memory, text: str) -> str:
        """Return an entry that shows `text` with the memory's id and prefix, and any remarks."""
        text = frame.inert(prefix(memory, self._here) + text)
        lines = [line.rstrip() for line in text.split("\n") if line.strip()]
        first, *rest = lines or [""]
        if remarks := self._remarks(memory):
            first += frame.inert(f" ({', '.join(remarks)})")
        indented = "".join(f"{_INDENT}{line}\n" for line in rest)
        return f"- {self._label(memory)} {first}\n{indented}"

    def _statement(self, memory: Memory, why: str) -> Sent | None:
        """Return a memory in a line, or whole if that is hardly longer. No permission is cut."""
        text = summaries.statement(memory)
        is_permission = kinds.of(memory) == kinds.PERMISSION or lessons.is_permission(text)
        if is_permission or not text:
            most = _SHORT_CHARACTERS if why != NAMED else _LINE_BYTES
        else:
            most = len(text) + _HARDLY_LONGER_CHARACTERS

        if len(full_text(memory)) < most and not memory.location.is_piece:
            return self.whole(memory, why)
        if is_permission or not text:
            return None
        return Sent(memory, "shortened", why, self.saying(memory, text))

    def _label(self, memory: Memory) -> str:
        return f"[{self._short_ids.get(memory.id, memory.id)}]"

    def _remarks(self, memory: Memory) -> list[str]:
        """Return where a memory is from if that is wanted, and any reasons to doubt it."""
        remarks = []
        if self._shows_origin:
            remarks.append(origin(memory, self._here))
            if not memory.place.is_doc:  # A doc's date only says when it was checked out.
                remarks.append(memory.date)
        else:
            remarks += filter(None, (_teammate(memory), _age(memory)))

        if dispute := self._disputes.get(memory.hash):
            remarks += [whose(memory), dispute]
        if self._stale.get(memory.id) == memory.hash:
            remarks.append("stale: names a file that is gone")
        if memory.original_changed:
            remarks.append("its original has changed")
        if memory.conflicts_with:
            remarks.append("one of two conflicting edits")
        return remarks


def _teammate(memory: Memory) -> str:
    if not memory.place.is_team or not memory.metadata.author:
        return ""
    return f"by {limits.clip(_one_line(memory.metadata.author), _LABEL_BYTES)}"


def _age(memory: Memory) -> str:
    """Return how old a memory is, if that is a reason to doubt it. A rule does not age."""
    months = int((time.time() - memory.updated) // _MONTH_SECONDS)
    if months < 1 or memory.place.is_doc:
        return ""
    kind = kinds.of(memory)
    if kind == kinds.RULE or (kind != kinds.STATUS and months < _OLD_MONTHS):
        return ""
    return "1 month old" if months == 1 else f"{months} months old"


def _listed(titles: list[str], size: int, lead: str) -> str:
    """Return as many whole titles as fit in `size` bytes, after `lead`."""
    titles = list(dict.fromkeys(titles))
    kept: list[str] = []
    for title in titles:
        if limits.size("; ".join([*kept, title])) <= size:
            kept.append(title)
    if not kept:
        return ""
    more = f"; and {len(titles) - len(kept)} more" if len(kept) < len(titles) else ""
    return f"{lead}{'; '.join(kept)}{more}"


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


def _excerpt(memory: Memory, text: str, passage: str, room: int) -> str:
    """Return the start of a note's text, or skip to `passage` if that would be cut off."""
    shown = sentences.leading(text, room)
    passage_start = text.find(passage)
    passage_middle = passage_start + len(passage) // 2
    if passage_start > 0 and passage_middle > len(shown):
        opening = sentences.opening(gist(memory), room // 2).removesuffix(" …")
        room_left = max(room - limits.size(opening) - _JOINT_BYTES, 0)
        if later := sentences.leading(text[passage_start:], room_left):
            return f"{opening or summaries.name(memory)}\n… {later}"
    return shown


def _one_line(text: str) -> str:
    return " ".join(text.split())
