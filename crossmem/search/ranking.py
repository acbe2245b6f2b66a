"""Ranking by words: BM25, among the memories that cover most of the query."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from crossmem.index.reader import Reader
from crossmem.model import Memory
from crossmem.search import weights
from crossmem.search.terms import Query
from crossmem.text import words

Match = Literal["all", "some", "meaning"]

_FIRST_POOL, _REORDERED = 80, 30


class Ranked(NamedTuple):
    memory: Memory
    match: Match
    score: float


def by_words(
    index: Reader,
    query: Query,
    count: int,
    within: set[int] | None = None,
    exact: bool = False,
    project: str | None = None,
) -> list[Ranked]:
    """The best `count` distinct memories: those with every word first.

    Those of `project` are preferred.
    """
    if not query.terms:
        return _by_symbols(index, query, count)
    complete = query.holding_all()
    required = complete if exact or query.only_stop_words else _phrase_rows(query)
    if required is not None:
        within = required if within is None else within & required
    ranked: dict[str, Ranked] = {}
    wanted = max(count, _REORDERED)
    scored = _in_order(index, query, within, complete, wanted)
    literals = _literals(query)
    while len(ranked) < wanted and (scores := dict(islice(scored, max(wanted, len(ranked) * 2)))):
        for memory in index.at_rows(list(scores)):
            if memory.hash not in ranked and has_phrases(memory, query):
                bm25 = scores[memory.row]
                match: Match = "all" if memory.row in complete else "some"
                score = bm25 * (1 + weights.CHOSEN.literal * _literal_share(memory, literals))
                score *= 1 + weights.CHOSEN.own_by_words * is_own(memory, project)
                ranked[memory.hash] = Ranked(memory, match, score)
    order = sorted(ranked.values(), key=lambda r: (r.match != "all", -r.score, r.memory.id))
    return order[:count]


def is_own(memory: Memory, project: str | None) -> bool:
    """Docs do not count: they are at hand, and would crowd out other projects' notes."""
    return bool(project) and memory.place.project == project and not memory.place.is_doc


def has_phrases(memory: Memory, query: Query) -> bool:
    if not query.phrases:
        return True
    text = words.fold(f"{memory.title}\n{memory.text}")
    return all(_holds(text, words.fold(phrase)) for phrase in query.phrases)


def _holds(text: str, phrase: str) -> bool:
    """Whether `phrase` stands in `text` other than as a piece of a longer word."""
    start = "(?<![a-z0-9])" if phrase[:1].isascii() and phrase[:1].isalnum() else ""
    end = "(?![a-z0-9])" if phrase[-1:].isascii() and phrase[-1:].isalnum() else ""
    return phrase in text and bool(re.search(start + re.escape(phrase) + end, text))


def _phrase_rows(query: Query) -> set[int] | None:
    needed = {word for phrase in query.phrases for word in words.content_words(phrase)}
    holders = [term.rows for term in query.terms if term.word in needed]
    return set.intersection(*holders) if holders else None


def _in_order(
    index: Reader, query: Query, within: set[int] | None, complete: set[int], wanted: int
) -> Iterator[tuple[int, float]]:
    """Rows with their scores. BM25 is costly, so it is done for a pool at a time."""
    chosen = weights.CHOSEN
    synonyms = query.synonyms()
    groups = query.by_share(within)
    has_enough = len(complete if within is None else complete & within) >= wanted
    size = 1 if has_enough else _FIRST_POOL  # the first group is those with every word
    while True:
        pool: set[int] = set()
        while len(pool) < size and (group := next(groups, None)):
            pool |= group[1]
        if not pool:
            return
        related = index.bm25(synonyms, pool) if synonyms else {}
        scores = {
            row: bm25 + chosen.synonyms * related.get(row, 0)
            for row, bm25 in index.bm25(query.expression(), pool).items()
        }
        for row in sorted(scores, key=lambda row: (row not in complete, -scores[row])):
            yield row, scores[row]
        size = max(8 * size, _FIRST_POOL)


def _literals(query: Query) -> dict[str, float]:
    """What may stand in a memory to the letter, each with its share of the query's length."""
    whole = " ".join(query.text.lower().split())
    pieces = {piece.strip('.,;:?!"') for piece in whole.split()}
    literals = {piece for piece in pieces if not piece.isalnum() and len(piece) > 2}
    if " " in whole or not literals:
        literals.add(whole)
    return {literal: len(literal) / len(whole) for literal in sorted(literals)}


def _literal_share(memory: Memory, literals: dict[str, float]) -> float:
    text = f"{memory.title}\n{memory.text[:20_000]}".lower()
    return sum(share for literal, share in literals.items() if literal in text)


def _by_symbols(index: Reader, query: Query, count: int) -> list[Ranked]:
    symbols = query.phrases[0] if query.phrases else query.text.strip()
    memories = index.at_rows(sorted(index.containing(symbols))) if symbols else []
    distinct = {memory.hash: memory for memory in sorted(memories, key=lambda m: (m.updated, m.id))}
    return [Ranked(memory, "all", 1.0) for memory in reversed(distinct.values())][:count]
