"""A search, from the text that was typed to its hits."""

from contextlib import suppress
from typing import Any, NamedTuple

from crossmem import codec
from crossmem.browse import lookup
from crossmem.caller.caller import Caller
from crossmem.caller.projects import is_everywhere, is_group
from crossmem.index.reader import Reader
from crossmem.model import Memory, Place, merge_copies
from crossmem.search import ranking
from crossmem.search.excerpts import Excerpter
from crossmem.search.query import Query, parse
from crossmem.search.ranking import Match, Ranked
from crossmem.system.errors import CrossmemError

# A memory out of reach counts as a match if it has this share of the query's weight. With less,
# nearly every query would have some.
_MATCHING_SHARE = 0.5
_MOST_COUNTED = 2000
# More are ranked than are wanted, as several may be of one file. If too few remain, many more.
_SURPLUS_FACTORS = (2, 20)


class Filters(NamedTuple):
    project: str | None = None
    source: str | None = None
    min_importance: int = 0
    exact: bool = False
    host: str | None = None  # The tool that wrote a note, or through which it was saved.
    since: float = 0

    @property
    def allows_conversations(self) -> bool:
        is_for_notes = self.source or self.min_importance or self.exact
        return not (is_for_notes or is_everywhere(self.project) or is_group(self.project))


class Hit(NamedTuple):
    memory: Memory
    match: Match
    excerpter: Excerpter

    def as_json(self) -> dict[str, Any]:
        return {**codec.as_json(self.memory), "match": self.match}


def search(caller: Caller, text: str, limit: int, filters: Filters) -> list[Hit]:
    _, hits = _search(caller, text, limit, filters)
    return hits


def search_and_count(
    caller: Caller, text: str, limit: int, filters: Filters
) -> tuple[list[Hit], int]:
    """Also return how many memories match that only the user's approval would bring in reach."""
    query, hits = _search(caller, text, limit, filters)
    if filters.project:
        return hits, 0

    matching: list[int] = []
    for share, rows in query.by_share():
        if share < _MATCHING_SHARE or len(matching) >= _MOST_COUNTED:
            break
        matching += rows
    return hits, caller.index.count_hidden(caller.view.is_unsealed, matching[:_MOST_COUNTED])


def rank(
    caller: Caller,
    index: Reader,
    text: str,
    limit: int,
    within: set[int] | None = None,
    *,
    exact: bool = False,
) -> tuple[Query, list[Ranked]]:
    """Rank by meaning too if that is switched on and works, and otherwise by words."""
    query = parse(text, index, index.vocabulary)
    ranked = _ranked(caller, index, query, limit, within, exact=exact)
    if not ranked and query.phrases and not exact:
        # The quotes may be part of a pasted error.
        query = query._replace(phrases=[])
        ranked = _ranked(caller, index, query, limit, within, exact=exact)
    return query, ranked


def _ranked(
    caller: Caller, index: Reader, query: Query, limit: int, within: set[int] | None, *, exact: bool
) -> list[Ranked]:
    if not exact and not query.only_stop_words:
        try:
            if (ranked := _with_meaning(caller, index, query, limit, within)) is not None:
                return ranked
        except CrossmemError as error:
            caller.warn(str(error))
    return ranking.by_words(index, query, limit, within, exact=exact, project=caller.project)


def _with_meaning(
    caller: Caller, index: Reader, query: Query, limit: int, within: set[int] | None
) -> list[Ranked] | None:
    embeddings = caller.embeddings()
    if embeddings is None:
        return None

    from crossmem import jobs
    from crossmem.search import meaning

    if embeddings.embed_newest():
        with suppress(OSError):
            jobs.start(caller.machine, "vectors", caller.project)
    return meaning.rank(embeddings, index, query, limit, within, caller.project)


def _search(caller: Caller, text: str, limit: int, filters: Filters) -> tuple[Query, list[Hit]]:
    selection = lookup.selection(caller, filters.project) if filters.project else None

    def is_wanted(place: Place) -> bool:
        if filters.source not in (None, place.source):
            return False
        return selection is None or selection.holds(place)

    index = caller.index.narrowed(is_wanted, filters.min_importance)
    with index.snapshot():
        within = None
        if selection:
            within = index.rows_in(selection.members or [selection.project or ""])
        if filters.since or filters.host:
            wanted = index.rows_written(filters.host, filters.since)
            within = wanted if within is None else within & wanted

        for factor in _SURPLUS_FACTORS:
            query, found = rank(caller, index, text, factor * limit, within, exact=filters.exact)
            ranked = found if filters.exact else _one_for_each_file(found)
            if len(ranked) >= limit or len(found) < factor * limit:
                break

        ranked = ranked[:limit]
        memories = [item.memory for item in ranked]
        memories += index.copies_of(memories)

    # Of identical memories, the current project's is the one shown.
    memories.sort(key=lambda memory: (memory.place.project != caller.project, memory.path))
    merged = {memory.hash: memory for memory in merge_copies(memories)}
    excerpter = Excerpter(query)
    return query, [Hit(merged[item.memory.hash], item.match, excerpter) for item in ranked]


def _one_for_each_file(ranked: list[Ranked]) -> list[Ranked]:
    """A file's best section stands for it. The bullets of one list are facts of their own."""
    best_of_file: dict[tuple[str, str | None], Memory] = {}
    kept = []
    for item in ranked:
        memory = item.memory
        best = best_of_file.setdefault((memory.path, memory.place.project), memory)
        are_pieces = best.location.is_piece and memory.location.is_piece
        if best is memory or (best.section == memory.section and not are_pieces):
            kept.append(item)
    return kept
