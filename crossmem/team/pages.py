"""A listing or a search, a page at a time. Each comes with the cursor of the next."""

import re

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.search.results import Filters, Hit, search
from crossmem.system.errors import CrossmemError

_MOST_HITS = 500


def of_listing(
    caller: Caller, project: str | None, size: int, cursor: str | None
) -> tuple[list[Memory], str | None]:
    """The newest first. A cursor is a place in that order, so a write between pages skips none."""
    found = lookup.selected(caller, project) if project else caller.index.everything()
    by_position = {_position(memory): memory for memory in found}
    if cursor and not re.fullmatch(r"\d{12}-\w+", cursor):
        raise _unknown_cursor()
    rest = sorted((own for own in by_position if not cursor or own < cursor), reverse=True)
    return [by_position[own] for own in rest[:size]], rest[size - 1] if rest[size:] else None


def of_search(
    caller: Caller, project: str | None, query: str, size: int, cursor: str | None
) -> tuple[list[Hit], str | None]:
    """A cursor holds the size of the first page, and how many hits have been given."""
    parts = re.fullmatch(r"([0-9]{1,3})-([0-9]{1,3})", cursor or f"{size}-0")
    if not parts:
        raise _unknown_cursor()
    first, start = map(int, parts.groups())
    hits = search(caller, query, first + 1, Filters(project))
    if cursor:  # a longer search may order ties otherwise, so the first page is kept as it was
        given = {hit.memory.hash for hit in hits[:first]}
        everything = search(caller, query, _MOST_HITS, Filters(project))
        hits[first:] = [hit for hit in everything if hit.memory.hash not in given]
    end = start + size
    return hits[start:end], f"{first}-{end}" if hits[end:] else None


def _position(memory: Memory) -> str:
    return f"{max(int(memory.updated), 0):012}-{memory.id}{memory.place.is_team:d}"


def _unknown_cursor() -> CrossmemError:
    return CrossmemError("That cursor is not a `next_cursor` of this request.")
