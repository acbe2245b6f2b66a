"""Ranking by meaning and by words at once."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.model import Memory
from crossmem.search import ranking, weights
from crossmem.search.ranking import Ranked
from crossmem.search.terms import Query
from crossmem.semantic import neighbours
from crossmem.semantic.embeddings import Embeddings
from crossmem.semantic.encoder import Matrix, signs, unpacked

_BY_WORDS, _NEAREST, _MOST_OWN = 40, 60, 300
_encoding = ThreadPoolExecutor(1)  # the model runs while SQLite searches by words


class _Similarity(NamedTuple):
    passage: float  # the best one's
    mixed: float  # with the whole note's


def rank(
    embeddings: Embeddings,
    index: Reader,
    query: Query,
    limit: int,
    within: set[int] | None,
    project: str | None,
) -> list[Ranked]:
    """By similarity, plus BM25 weighted by the share of the query that a memory's words cover."""
    chosen, encoded = weights.CHOSEN, _encoding.submit(embeddings.encoder().encode, [query.text])
    by_words = ranking.by_words(
        index, query._replace(has_synonyms=False), max(limit, _BY_WORDS), within
    )
    rows = {item.memory.row: item.memory.fingerprint for item in by_words}
    own = index.fingerprints_in(project) if project else {}
    vector = encoded.result()
    if not query.phrases:  # quoted words are required, so meaning only reorders
        rows |= _nearest(embeddings, index, vector, max(limit, _NEAREST), within)
        rows |= {row: own[row] for row in islice(own, _MOST_OWN) if within is None or row in within}
    similar = _similarities(embeddings, rows, vector[0])
    scores = {item.memory.row: item.score for item in by_words}
    if expression := query.expression():
        scores |= index.bm25(expression, rows.keys() - scores.keys())
    related = index.bm25(synonyms, rows) if (synonyms := query.synonyms()) else {}
    best, most = (max(found.values(), default=0) or 1 for found in (scores, related))

    def by_other_signs(row: int, is_own: bool) -> float:
        worded = chosen.words * query.share_of(row) * scores.get(row, 0) / best
        worded *= 1 + chosen.own_by_words * is_own
        alike = chosen.synonyms_by_meaning * related.get(row, 0) / most
        return worded + alike + chosen.own_by_meaning * is_own

    closest = sorted(
        similar.keys() - {item.memory.row for item in by_words},
        key=lambda row: (-similar[row].mixed - by_other_signs(row, row in own), row),
    )
    ranked = dict[str, Ranked]()
    for item in [*by_words, *(_unworded(m, query) for m in index.at_rows(closest[: limit + 10]))]:
        others = by_other_signs(item.memory.row, ranking.is_own(item.memory, project))
        # A memory that is not embedded yet is taken to be as near as its words suggest.
        passage, mixed = similar.get(item.memory.row, (math.inf, others))
        if passage + others >= chosen.noise or item.match == "all":
            ranked.setdefault(item.memory.hash, item._replace(score=mixed + others))
    return sorted(ranked.values(), key=lambda item: (-item.score, item.memory.id))[:limit]


def _nearest(
    embeddings: Embeddings, index: Reader, vector: Matrix, count: int, within: set[int] | None
) -> dict[int, str]:
    """Rows with their fingerprints: a rough choice, made on sign bits."""
    if within is not None and len(within) <= 10 * count:
        return index.fingerprints_at(within)
    order = neighbours.nearest_first(embeddings.vectors, signs(vector))
    found: dict[int, str] = {}
    size = count
    while len(found) < count and (fingerprints := list(islice(order, size))):
        found |= index.rows_with(fingerprints)
        size *= 4
    return found


def _similarities(
    embeddings: Embeddings, rows: dict[int, str], query: Matrix
) -> dict[int, _Similarity]:
    """Return how near each row is to the query, as far as it has been embedded."""
    by_fingerprint = {}
    for stored in embeddings.vectors.get(rows.values()):
        whole, *passages = (unpacked(stored.whole + stored.passages, len(query)) @ query).tolist()
        best = max(passages)
        mixed = (1 - weights.CHOSEN.whole) * best + weights.CHOSEN.whole * whole
        by_fingerprint[stored.fingerprint] = _Similarity(best, mixed)
    return {row: by_fingerprint[key] for row, key in rows.items() if key in by_fingerprint}


def _unworded(memory: Memory, query: Query) -> Ranked:
    """One that the search by words did not bring."""
    held = [memory.row in term.rows for term in query.terms]
    return Ranked(memory, "all" if all(held) else "some" if any(held) else "meaning", 0)
