"""A listing or a search, a page at a time. Each page comes with the cursor of the next."""

import re

from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.model import Memory
from crossmem.search.results import Filters, Hit, search
from crossmem.system.errors import CrossmemError

_MOST_HITS = 500

# The position of the last memory that was given, as in `001798880000-k3v9x0m2ab1`.
_LISTING_CURSOR = r"\d{12}-\w+"
# The size of the first page and the number of hits given so far, as in `20-40`.
_SEARCH_CURSOR = r"([0-9]{1,3})-([0-9]{1,3})"


def of_listing(
    caller: Caller, project: str | None, size: int, cursor: str | None
) -> tuple[list[Memory], str | None]:
    """Return a page of memories, the newest first, and the cursor of the next page.

    The cursor is a position in that order, so a write between two pages makes it skip nothing.
    """
    memories = lookup.selected(caller, project) if project else caller.index.everything()
    by_position = {_position(memory): memory for memory in memories}

    positions = sorted(by_position, reverse=True)
    if cursor:
        if not re.fullmatch(_LISTING_CURSOR, cursor):
            raise _unknown_cursor()
        positions = [position for position in positions if position < cursor]

    page = [by_position[position] for position in positions[:size]]
    next_cursor = positions[size - 1] if len(positions) > size else None
    return page, next_cursor


def of_search(
    caller: Caller, project: str | None, query: str, size: int, cursor: str | None
) -> tuple[list[Hit], str | None]:
    """Return a page of hits, the best first, and the cursor of the next page."""
    if cursor:
        first_size, start = _parse_search_cursor(cursor)
    else:
        first_size = size
        start = 0

    # One hit more than the page holds shows whether there is another page.
    hits = search(caller, query, first_size + 1, Filters(project))
    if cursor:
        # A longer search may order ties differently, so the first page is kept as it was.
        first_page = hits[:first_size]
        given = {hit.memory.hash for hit in first_page}
        all_hits = search(caller, query, _MOST_HITS, Filters(project))
        hits = first_page + [hit for hit in all_hits if hit.memory.hash not in given]

    end = start + size
    next_cursor = f"{first_size}-{end}" if len(hits) > end else None
    return hits[start:end], next_cursor


def _parse_search_cursor(cursor: str) -> tuple[int, int]:
    match = re.fullmatch(_SEARCH_CURSOR, cursor)
    if not match:
        raise _unknown_cursor()
    return int(match[1]), int(match[2])


def _position(memory: Memory) -> str:
    """Return a text that sorts by time. Its last digit tells a team memory from a personal one."""
    seconds = max(int(memory.updated), 0)
    return f"{seconds:012}-{memory.id}{memory.place.is_team:d}"


def _unknown_cursor() -> CrossmemError:
    return CrossmemError("That cursor is not a `next_cursor` of this request.")
