"""A search from query to hits."""

from typing import TYPE_CHECKING, Any, NamedTuple

from crossmem.context import naming
from crossmem.core import limits
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory, Place, merge_copies
from crossmem.indexing.library import Library
from crossmem.operations.search import ranking, terms
from crossmem.operations.search.excerpts import Excerpter
from crossmem.operations.search.ranking import Admits, Match, Ranked
from crossmem.semantic import switch

if TYPE_CHECKING:
    from crossmem.operations.search.meaning import Meaning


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


def search(library: Library, text: str, limit: int, filters: Filters) -> list[Hit]:
    index, view = library.index, library.view
    chosen = naming.selection(library, filters.project) if filters.project else None

    def admits(place: Place, importance: int) -> bool:
        return (
            importance >= filters.min_importance
            and filters.source in (None, place.source)
            and (chosen is None or chosen.holds(place))
            and view.sees(place)
        )

    with index.snapshot():
        within = index.rows_in([chosen.project or ""]) if chosen else None
        query, ranked = rank(library, text, admits, limit, within=within, exact=filters.exact)
        same = [item.memory for item in ranked]
        same += index.copies_of(same)
        copies = [m for m in library.visible(same) if admits(m.place, m.importance)]
    copies.sort(key=lambda memory: (memory.place.project != library.project, memory.path))
    merged = {memory.text_hash: memory for memory in merge_copies(copies)}
    excerpter = Excerpter(query)
    return [Hit(merged[item.memory.text_hash], item.match, excerpter) for item in ranked]


def rank(
    library: Library,
    text: str,
    admits: Admits,
    limit: int,
    *,
    within: set[int] | None = None,
    exact: bool = False,
) -> tuple[terms.Query, list[Ranked]]:
    limits.require_within(text, limits.QUERY_BYTES, "The query")
    index = library.index
    query = terms.parse(index, text)
    if not exact and not query.only_stop_words and (meaning := _meaning(library)):
        return query, meaning.rank(query, admits, limit, within)
    return query, ranking.by_words(index, query, admits, limit, within=within, exact=exact)


def _meaning(library: Library) -> "Meaning | None":
    """Search by meaning, if it is switched on and works."""
    try:
        if model := switch.active(library.machine, library.config.model):
            from crossmem.operations.search.meaning import Meaning

            return Meaning(library, model)
    except CrossmemError as error:
        library.warnings.append(str(error))
    return None
