"""`mem_get`: whole memories, in pages that no host cuts short."""

import re
from collections.abc import Iterator

from crossmem import phrases
from crossmem.browse import lookup
from crossmem.browse.usage import FETCHED
from crossmem.caller.caller import Caller
from crossmem.delivery.message import Message, Sent
from crossmem.model import Memory
from crossmem.recall.entries import origin, prefix, whose
from crossmem.search import connections
from crossmem.system import limits
from crossmem.system.errors import CrossmemError
from crossmem.text.blocks import TRUST

_PAGE_BYTES = 18_000  # Claude Code shows only a preview of a much longer reply.
_MOST_IDS = 50
_MOST_CONNECTIONS = 40
_MOST_SECTIONS = 60


def ids_in(given: str | list[str]) -> list[str]:
    """A model may give several ids as a list, or in one string."""
    text = given if isinstance(given, str) else " ".join(given)
    ids = list(dict.fromkeys(re.findall(r"""[^\s,;\[\]"']+""", text.lower())))
    if len(ids) > _MOST_IDS:
        raise CrossmemError(f"Give at most {_MOST_IDS} ids at once.")
    return ids or [""]


def memories(caller: Caller, ids: list[str], page: int) -> Message:
    """Return as many of the memories as fit in one reply. A bad id costs the others nothing."""
    if page > 1 and len(ids) > 1:
        raise CrossmemError("`page` is for one id.")

    sent: list[Sent] = []
    remarks = []
    waiting = []
    for memory_id in ids:
        try:
            fetched = _fetched(caller, lookup.get(caller, memory_id), page)
        except (lookup.UnknownIdError, lookup.AmbiguousIdError) as error:
            if len(ids) == 1:
                raise
            remarks.append(f"{error}\n")
            continue

        size = sum(limits.size(each.entry) for each in (*sent, fetched))
        if sent and size > _PAGE_BYTES:
            waiting.append(memory_id)
        else:
            sent.append(fetched)

    if waiting:
        remarks.append(f"No room for {', '.join(waiting)}: call mem_get again.\n")
    return Message("\n".join([*(each.entry for each in sent), *remarks]), TRUST, sent)


def _fetched(caller: Caller, found: lookup.Found, page: int) -> Sent:
    """Return one page of a memory. The last has what it corrects and is connected to."""
    memory = found.memory
    rows = [memory.text, *phrases.correction(memory, found.original, caller.machine)]
    listed = phrases.connections(connections.summarise(caller, memory))
    for heading, lines in listed.items():
        rows += [f"\n{heading}:", *lines[:_MOST_CONNECTIONS]]
    if sections := _other_sections(caller, memory):
        rows += ["\nThe rest of its file:", *sections]

    pages = list(_pages("\n".join(rows)))
    if page > len(pages):
        raise CrossmemError(f"{memory.id} has {phrases.count(len(pages), 'page', 'pages')}.")

    title = f"{prefix(memory, caller.project)}{memory.title}"
    details = f"{origin(memory, caller.project)}, {memory.date}, importance {memory.importance}"
    text = f"[{memory.id}] {title} ({whose(memory)}: {details})\n{pages[page - 1].rstrip()}\n"
    if page < len(pages):
        text += f"\nThat was page {page} of {len(pages)}. For more, mem_get with page={page + 1}.\n"
    return Sent(memory, "in full" if len(pages) == 1 else "shortened", FETCHED, text)


def _other_sections(caller: Caller, memory: Memory) -> list[str]:
    """A digest gives a file of many sections one line, so the others are found from here."""
    if memory.is_whole_file:
        return []

    others = [
        other
        for other in caller.index.shown_in_file(memory.path)
        if other.id != memory.id and other.place == memory.place
    ]
    others.sort(key=lambda other: other.position)
    lines = [f"[{other.id}] {phrases.label(other)}" for other in others[:_MOST_SECTIONS]]
    if len(others) > _MOST_SECTIONS:
        lines.append(f"mem_search finds {len(others) - _MOST_SECTIONS:,} more.")
    return lines


def _pages(text: str) -> Iterator[str]:
    """Cut a text at the end of a line, or inside one that is longer than half a page."""
    while limits.size(text) > _PAGE_BYTES:
        page = text.encode(errors="replace")[:_PAGE_BYTES].decode(errors="ignore")
        line_end = page.rfind("\n", len(page) // 2) + 1
        page = page[: line_end or len(page)]
        yield page
        text = text[len(page) :]
    yield text
