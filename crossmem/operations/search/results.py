"""A search from query to hits."""

from typing import Any, NamedTuple

from crossmem.context.caller import Caller
from crossmem.core import limits
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory, Place, merge_copies
from crossmem.index.reader import Reader
from crossmem.operations.browsing import lookup
from crossmem.operations.search import ranking, terms
from crossmem.operations.search.excerpts import Excerpter
from crossmem.operations.search.ranking import Match, Ranked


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
        return {**self.memory.as_json(), "match": self.match}


def search(caller: Caller, text: str, limit: int, filters: Filters) -> list[Hit]:
    chosen = lookup.selection(caller, filters.project) if filters.project else None

    def is_wanted(place: Place) -> bool:
        return filters.source in (None, place.source) and (chosen is None or chosen.holds(place))

    index = caller.index.narrowed(is_wanted, filters.min_importance)
    with index.snapshot():
        within = index.rows_in([chosen.project or ""]) if chosen else None
        query, ranked = rank(caller, index, text, limit, within, filters.exact)
        copies = [item.memory for item in ranked]
        copies += index.copies_of(copies)
    copies.sort(key=lambda memory: (memory.place.project != caller.project, memory.path))
    merged = {memory.hash: memory for memory in merge_copies(copies)}
    excerpter = Excerpter(query)
    return [Hit(merged[item.memory.hash], item.match, excerpter) for item in ranked]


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
            from crossmem.operations.search import meaning

            return query, meaning.rank(embeddings, index, query, limit, within)
    except CrossmemError as error:
        caller.warn(str(error))
    return query, ranking.by_words(index, query, limit, within, exact)
