"""A search from query to hits, and the part of each hit that shows why it matched."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from crossmem.core import limits
from crossmem.core.errors import CrossmemError
from crossmem.core.memory import Memory, Place, merge_copies
from crossmem.operations import naming
from crossmem.operations.library import Library
from crossmem.operations.search import ranking, terms
from crossmem.operations.search.ranking import Admits, Match, Ranked
from crossmem.operations.semantic import switch
from crossmem.text import words

if TYPE_CHECKING:
    from crossmem.operations.semantic.meaning import Meaning


class Filters(NamedTuple):
    project: str | None = None
    source: str | None = None
    min_importance: int = 0
    exact: bool = False


class Hit(NamedTuple):
    memory: Memory
    match: Match
    pattern: str  # finds the query's words in a text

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
    merged = {memory.digest: memory for memory in merge_copies(copies)}
    pattern = pattern_of(query)
    return [Hit(merged[item.memory.digest], item.match, pattern) for item in ranked]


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
        return query, meaning.rank(index, query, admits, limit, within)
    return query, ranking.by_words(index, query, admits, limit, within=within, exact=exact)


def _meaning(library: Library) -> "Meaning | None":
    """Search by meaning, if it is switched on and works."""
    try:
        if model := switch.active(library.machine, library.config.model):
            from crossmem.operations.semantic.meaning import Meaning

            return Meaning(library.machine, model)
    except CrossmemError as error:
        library.warnings.append(str(error))
    return None


def pattern_of(query: terms.Query) -> str:
    stems = {_stem(spelling) for term in query.terms if term.rows for spelling in term.spellings}
    choices = [
        rf"{re.escape(stem)}[a-z]{{0,4}}" if len(stem) > 2 and stem.isascii() else
        rf"(?<![a-z0-9]){re.escape(stem)}(?![a-z0-9])" if stem.isascii() else re.escape(stem)
        for stem in sorted(stems, key=lambda stem: (-len(stem), stem))
    ]  # fmt: skip
    return "(?i)" + ("|".join(choices) or re.escape(query.text.strip()))


def _stem(word: str) -> str:
    return words.stem(re.sub(r"(?<=.)plusplus$", "++", re.sub(r"(?<=^[cf])sharp$", "#", word)))


def excerpt(text: str, pattern: str, length: int) -> str:
    """On one line, the stretch of `text` with the most different matches."""
    paragraphs = filter(None, map(str.strip, text[:50_000].replace("**", "").split("\n\n")))
    text = " ".join(" · ".join(paragraphs).replace(". · ", ". ").split())
    if limits.size(text) <= length:
        return text
    lowered = text.lower()
    found = [(m.start(), m[0][:4]) for m in re.finditer(pattern.removeprefix("(?i)"), lowered)][:60]
    best, most = 0, 0
    for start, _ in found:
        count = len({word for at, word in found if start <= at < start + length * 0.7})
        if count > most:
            best, most = start, count
    if best < length // 4:
        return limits.clip(text, length)
    lead = max(best - length // 5, 0)
    sentence = text.rfind(". ", lead - 20, best)
    start = sentence + 2 if sentence >= 0 else max(text.find(" ", lead, best) + 1, lead)
    return "…" + limits.clip(text[start:], length)
