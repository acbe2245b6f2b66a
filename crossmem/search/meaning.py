"""Ranking by meaning and by words at once."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.model import Memory
from crossmem.search import ranking, weights
from crossmem.search.query import Query
from crossmem.search.ranking import Ranked
from crossmem.semantic import neighbours
from crossmem.semantic.embeddings import Embeddings
from crossmem.semantic.encoder import Matrix, signs, unpacked

# How many candidates are taken: by words, by meaning, and of the current project.
_BY_WORDS = 40
_NEAREST = 60
_OF_THE_PROJECT = 300
_SPARE_READS = 10  # Some of the memories that are read turn out to be copies, or hidden.

_encoding = ThreadPoolExecutor(1)  # The model runs while SQLite searches by words.


class _Similarity(NamedTuple):
    passage: float  # That of the best passage.
    mixed: float  # The same, mixed with the whole note's.


class _OtherEvidence:
    """What counts beside meaning: the query's words, their synonyms, and the current project."""

    def __init__(self, index: Reader, query: Query, by_words: list[Ranked], rows: set[int]) -> None:
        self._query = query
        scores = {item.memory.row: item.score for item in by_words}
        scores |= ranking.bm25(index, query.expression(), rows - scores.keys())
        self._words = _relative(scores)
        self._synonyms = _relative(ranking.bm25(index, query.synonyms(), rows))

    def score(self, row: int, *, is_own: bool) -> float:
        chosen = weights.CHOSEN
        by_words = chosen.words * self._query.share_of(row) * self._words.get(row, 0)
        by_synonyms = chosen.synonyms_by_meaning * self._synonyms.get(row, 0)
        if is_own:
            return by_words * (1 + chosen.own_by_words) + by_synonyms + chosen.own_by_meaning
        return by_words + by_synonyms


def rank(
    embeddings: Embeddings,
    index: Reader,
    query: Query,
    limit: int,
    within: set[int] | None,
    project: str | None,
) -> list[Ranked]:
    """Rank by similarity, plus BM25 weighted by the share of the query that a memory covers."""
    encoding = _encoding.submit(embeddings.encoder().encode, [query.text])
    by_words = ranking.by_words(index, query, max(limit, _BY_WORDS), within, with_synonyms=False)
    of_project = index.fingerprints_in(project) if project else {}
    vector = encoding.result()

    worded_rows = {item.memory.row for item in by_words}
    fingerprints = {item.memory.row: item.memory.fingerprint for item in by_words}
    if not query.phrases:  # Quoted words are required, so with those meaning only reorders.
        fingerprints |= _nearest(embeddings, index, vector, max(limit, _NEAREST), within)
        for row in islice(of_project, _OF_THE_PROJECT):
            if within is None or row in within:
                fingerprints[row] = of_project[row]

    similar = _similarities(embeddings, fingerprints, vector[0])
    evidence = _OtherEvidence(index, query, by_words, set(fingerprints))

    def estimate(row: int) -> float:
        return similar[row].mixed + evidence.score(row, is_own=row in of_project)

    # Of the other candidates, only the most promising are read.
    others = sorted(similar.keys() - worded_rows, key=lambda row: (-estimate(row), row))
    by_meaning = [
        _unranked(memory, query) for memory in index.at_rows(others[: limit + _SPARE_READS])
    ]

    ranked: dict[str, Ranked] = {}
    for item in by_words + by_meaning:
        support = evidence.score(item.memory.row, is_own=ranking.is_own(item.memory, project))
        # A memory that is not embedded yet is taken to be as near as its words suggest.
        similarity = similar.get(item.memory.row, _Similarity(math.inf, support))
        if similarity.passage + support >= weights.CHOSEN.noise or item.match == "all":
            ranked.setdefault(item.memory.hash, item._replace(score=similarity.mixed + support))
    return sorted(ranked.values(), key=lambda item: (-item.score, item.memory.id))[:limit]


def _relative(scores: dict[int, float]) -> dict[int, float]:
    """Return each score as a share of the best."""
    best = max(scores.values(), default=0) or 1
    return {row: score / best for row, score in scores.items()}


def _nearest(
    embeddings: Embeddings, index: Reader, vector: Matrix, count: int, within: set[int] | None
) -> dict[int, str]:
    """Return rows with their fingerprints. The choice is a rough one, made on sign bits."""
    if within is not None and len(within) <= 10 * count:
        return index.fingerprints_at(within)

    order = neighbours.nearest_first(embeddings.vectors, signs(vector))
    found: dict[int, str] = {}
    step = count
    while len(found) < count and (fingerprints := list(islice(order, step))):
        found |= index.rows_with(fingerprints)
        step *= 4  # The caller may see only a few of them.
    return found


def _similarities(
    embeddings: Embeddings, rows: dict[int, str], query: Matrix
) -> dict[int, _Similarity]:
    """Return how near each row is to the query, as far as it has been embedded."""
    stored = embeddings.vectors.get(rows.values())
    # One product over all vectors is much quicker than one for each memory.
    vectors = unpacked(b"".join(each.whole + each.passages for each in stored), len(query))
    cosines = iter((vectors @ query).tolist())

    by_fingerprint = {}
    for each in stored:
        whole = next(cosines)
        best = max(islice(cosines, len(each.passages) // len(each.whole)))
        mixed = (1 - weights.CHOSEN.whole) * best + weights.CHOSEN.whole * whole
        by_fingerprint[each.fingerprint] = _Similarity(best, mixed)
    return {row: by_fingerprint[key] for row, key in rows.items() if key in by_fingerprint}


def _unranked(memory: Memory, query: Query) -> Ranked:
    """Describe a memory that the search by words did not bring."""
    held = [memory.row in term.rows for term in query.terms]
    if all(held):
        return Ranked(memory, "all", 0)
    return Ranked(memory, "some" if any(held) else "meaning", 0)
