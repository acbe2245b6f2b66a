"""Ranking by words: BM25, with a preference for the current project."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from crossmem.index.reader import Reader
from crossmem.model import Memory
from crossmem.search import weights
from crossmem.search.query import Query
from crossmem.text import words

Match = Literal["all", "some", "meaning"]

_FIRST_POOL = 200
_POOL_GROWTH = 8
_LEAST_READ = 30  # Memories, since their texts and projects can still change the order.
_LITERAL_CHARACTERS = 20_000


class Ranked(NamedTuple):
    memory: Memory
    match: Match
    score: float


def by_words(
    index: Reader,
    query: Query,
    count: int,
    within: set[int] | None = None,
    *,
    exact: bool = False,
    project: str | None = None,
    with_synonyms: bool = True,
) -> list[Ranked]:
    """Return the best `count` distinct memories. With `exact`, each holds every word."""
    if not query.terms:
        return _by_symbols(index, query, count)

    complete = query.holding_all()
    required = complete if exact or query.only_stop_words else _phrase_rows(query)
    if required is not None:
        within = required if within is None else within & required

    wanted = max(count, _LEAST_READ)
    synonyms = query.synonyms() if with_synonyms else ""
    literals = _literals(query)
    ranked: dict[str, Ranked] = {}
    for scores in _best_rows(index, query, synonyms, within, wanted):
        for memory in index.at_rows(list(scores)):
            if memory.hash not in ranked and has_phrases(memory, query):
                match: Match = "all" if memory.row in complete else "some"
                score = scores[memory.row] * _boost(memory, literals, project)
                ranked[memory.hash] = Ranked(memory, match, score)
        if len(ranked) >= wanted:
            break

    return sorted(ranked.values(), key=lambda item: (-item.score, item.memory.id))[:count]


def bm25(index: Reader, expression: str, rows: Collection[int]) -> dict[int, float]:
    return index.bm25(expression, rows, weights.CHOSEN.head) if expression else {}


def is_own(memory: Memory, project: str | None) -> bool:
    """Docs do not count: they are at hand, and would crowd out other projects' notes."""
    return project is not None and memory.place.project == project and not memory.place.is_doc


def has_phrases(memory: Memory, query: Query) -> bool:
    if not query.phrases:
        return True
    text = words.fold(f"{memory.title}\n{memory.text}")
    return all(_holds(text, words.fold(phrase)) for phrase in query.phrases)


def _holds(text: str, phrase: str) -> bool:
    """Whether `phrase` stands in `text` other than as a piece of a longer word."""
    if phrase not in text:
        return False
    pattern = re.escape(phrase)
    if re.match("[a-z0-9]", phrase[:1]):
        pattern = f"(?<![a-z0-9]){pattern}"
    if re.match("[a-z0-9]", phrase[-1:]):
        pattern = f"{pattern}(?![a-z0-9])"
    return bool(re.search(pattern, text))


def _phrase_rows(query: Query) -> set[int] | None:
    """Return the rows with every word of the quoted phrases, or None if those have no word."""
    needed = {word for phrase in query.phrases for word in words.content_words(phrase)}
    holders = [term.rows for term in query.terms if term.word in needed]
    return set.intersection(*holders) if holders else None


def _best_rows(
    index: Reader, query: Query, synonyms: str, within: set[int] | None, at_a_time: int
) -> Iterator[dict[int, float]]:
    """Yield rows with their BM25, a few at a time, the best first."""
    for pool in _pools(query, within):
        scores = bm25(index, query.expression(), pool)
        for row, score in bm25(index, synonyms, pool).items():
            scores[row] += weights.CHOSEN.synonyms * score

        best_first = sorted(scores, key=lambda row: -scores[row])
        for start in range(0, len(best_first), at_a_time):
            yield {row: scores[row] for row in best_first[start : start + at_a_time]}


def _pools(query: Query, within: set[int] | None) -> Iterator[set[int]]:
    """BM25 is costly in a large index, so the rows that cover most of the query go first."""
    size = _FIRST_POOL
    pool: set[int] = set()
    for _, rows in query.by_share(within):
        pool |= rows
        if len(pool) >= size:
            yield pool
            pool = set()
            size *= _POOL_GROWTH
    if pool:
        yield pool


def _boost(memory: Memory, literals: dict[str, float], project: str | None) -> float:
    text = f"{memory.title}\n{memory.text[:_LITERAL_CHARACTERS]}".lower()
    literal_share = sum(share for literal, share in literals.items() if literal in text)
    boost = 1 + weights.CHOSEN.literal * literal_share
    if is_own(memory, project):
        boost *= 1 + weights.CHOSEN.own_by_words
    return boost


def _literals(query: Query) -> dict[str, float]:
    """Return the whole query and its pieces such as `a/b`, each with its share of the length."""
    whole = " ".join(query.text.lower().split())
    pieces = {piece.strip('.,;:?!"') for piece in whole.split()}
    literals = {piece for piece in pieces if not piece.isalnum() and len(piece) > 2}
    if " " in whole or not literals:
        literals.add(whole)
    return {literal: len(literal) / len(whole) for literal in sorted(literals)}


def _by_symbols(index: Reader, query: Query, count: int) -> list[Ranked]:
    """Return the newest memories that hold a query which has no word, such as `=>`."""
    symbols = query.phrases[0] if query.phrases else query.text.strip()
    if not symbols:
        return []

    memories = index.at_rows(sorted(index.containing(symbols)))
    memories.sort(key=lambda memory: (memory.updated, memory.id))
    distinct = {memory.hash: memory for memory in memories}
    return [Ranked(memory, "all", 1.0) for memory in reversed(distinct.values())][:count]
