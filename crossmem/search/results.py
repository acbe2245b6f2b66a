"""A search from query to hits."""

from contextlib import suppress
from itertools import islice, takewhile
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.index.reader import Reader
from crossmem.model import Memory, Place, merge_copies
from crossmem.search import ranking, terms
from crossmem.search.excerpts import Excerpter
from crossmem.search.ranking import Match, Ranked
from crossmem.system import limits
from crossmem.system.errors import CrossmemError

_MATCHING_SHARE = 0.5  # of a query's weight; with less, nearly every query would have some
_MOST_COUNTED = 2000


class Filters(NamedTuple):
    project: str | None = None
    source: str | None = None
    min_importance: int = 0
    exact: bool = False


class Hit(NamedTuple):
    memory: Memory
    match: Match
    excerpter: Excerpter

    def as_json(self) -> dict[str, Any]:
        return {**codec.as_json(self.memory), "match": self.match}


def search(caller: Caller, text: str, limit: int, filters: Filters) -> list[Hit]:
    return _search(caller, text, limit, filters)[1]


def search_and_count(
    caller: Caller, text: str, limit: int, filters: Filters
) -> tuple[list[Hit], int]:
    """Also how many memories match that only the user's approval would bring in reach."""
    query, hits = _search(caller, text, limit, filters)
    groups = takewhile(lambda group: group[0] >= _MATCHING_SHARE, query.by_share())
    rows = (
        []
        if filters.project
        else list(islice((r for _, own in groups for r in own), _MOST_COUNTED))
    )
    return hits, caller.index.count_hidden(caller.view.is_unsealed, rows)


def _search(
    caller: Caller, text: str, limit: int, filters: Filters
) -> tuple[terms.Query, list[Hit]]:
    chosen = lookup.selection(caller, filters.project) if filters.project else None

    def is_wanted(place: Place) -> bool:
        return filters.source in (None, place.source) and (chosen is None or chosen.holds(place))

    index = caller.index.narrowed(is_wanted, filters.min_importance)
    with index.snapshot():
        within = index.rows_in(chosen.members or [chosen.project or ""]) if chosen else None
        # It is asked for more than are wanted, as several may be of one file.
        for count in (2 * limit, 20 * limit):
            query, found = rank(caller, index, text, count, within, filters.exact)
            ranked = (found if filters.exact else _one_for_each_file(found))[:limit]
            if len(ranked) == limit or len(found) < count:
                break
        copies = [item.memory for item in ranked]
        copies += index.copies_of(copies)
    copies.sort(key=lambda memory: (memory.place.project != caller.project, memory.path))
    merged = {memory.hash: memory for memory in merge_copies(copies)}
    excerpter = Excerpter(query)
    return query, [Hit(merged[item.memory.hash], item.match, excerpter) for item in ranked]


def _one_for_each_file(ranked: list[Ranked]) -> list[Ranked]:
    """A file's best section stands for it. The bullets of one list are facts of their own."""
    best: dict[tuple[str, str | None], Memory] = {}
    return [
        item
        for item in ranked
        if (first := best.setdefault((item.memory.path, item.memory.place.project), item.memory))
        is item.memory
        or (
            first.section == item.memory.section
            and not (first.location.is_piece and item.memory.location.is_piece)
        )
    ]


def rank(
    caller: Caller,
    index: Reader,
    text: str,
    limit: int,
    within: set[int] | None = None,
    exact: bool = False,
) -> tuple[terms.Query, list[Ranked]]:
    limits.require_within(text, limits.QUERY_BYTES, "The query")
    query = terms.parse(index, text)
    try:
        if not exact and not query.only_stop_words and (embeddings := caller.embeddings()):
            from crossmem import jobs
            from crossmem.search import meaning

            if embeddings.embed_newest():
                with suppress(OSError):
                    jobs.start(caller.machine, "vectors", caller.project)
            return query, meaning.rank(embeddings, index, query, limit, within, caller.project)
    except CrossmemError as error:
        caller.warn(str(error))
    return query, ranking.by_words(index, query, limit, within, exact, caller.project)
