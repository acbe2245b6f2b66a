"""Ranking by meaning and by words at once."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from crossmem.core.memory import Memory
from crossmem.index.reader import Reader
from crossmem.indexing.embeddings import Embeddings
from crossmem.operations.search import ranking
from crossmem.operations.search.ranking import Ranked
from crossmem.operations.search.terms import Query
from crossmem.semantic import neighbours
from crossmem.semantic.encoder import Matrix, signs, unpacked

_BY_WORDS = 40
_NEAREST = 60
_WORDS_WEIGHT = 0.35
_HEAD_WEIGHT = 0.3
_MOST_HEAD_PENALTY = 0.06  # a fact may have nothing to do with the note that it stands in
_SECTION_PENALTY = 0.04  # short sections get high similarities by chance

# Below these scores, the nearest memory is noise.
_LEAST_BEST_SCORE = 0.22
_LARGE_INDEX_MARGIN = 0.06
_UNKNOWN_WORDS_MARGIN = 0.15
_LEAST_SCORE = 0.2
_LEAST_SHARE_OF_BEST = 0.45
_TELLING_SHARE = 0.6  # of the query's words, which is a match whatever the meaning
_TELLING_SIZE = 200  # a smaller index has fewer chance neighbours, and lacks most words anyway


_encoding = ThreadPoolExecutor(1)  # the model runs while SQLite searches by words


def rank(
    embeddings: Embeddings, index: Reader, query: Query, limit: int, within: set[int] | None
) -> list[Ranked]:
    encoded = _encoding.submit(embeddings.encoder().encode, [query.text])
    by_words = ranking.by_words(index, query, max(limit, _BY_WORDS), within)
    worded = {item.memory.row: item.memory.fingerprint for item in by_words}
    if query.phrases:  # quoted words are required, so meaning only reorders
        within = set(worded)
    embeddings.embed_newest()
    vector = encoded.result()
    rows = _nearest(embeddings, index, vector, max(limit, _NEAREST), within) | worded
    similar = _similarities(embeddings.vectors.passages(rows.values()), vector[0])
    similarity = {row: similar[key] for row, key in rows.items() if key in similar}
    closest = sorted(similarity, key=lambda row: -similarity[row])[: limit + 10]
    nearest = index.at_rows([row for row in closest if row not in worded])
    ranked = _fused(query, by_words, nearest, similarity)
    least = _least_score(query, ranked, similarity)
    return [
        item
        for item in ranked
        if item.score >= least or item.share >= _TELLING_SHARE or item.memory.row not in similarity
    ][:limit]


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


def _similarities(stored: dict[str, bytes], query: Matrix) -> dict[str, float]:
    """A memory is as near as its best passage, and a little nearer if it is about that."""
    cosines = (unpacked(b"".join(stored.values()), len(query)) @ query).tolist()
    found, start = {}, 0
    for fingerprint, data in stored.items():
        own = cosines[start : (start := start + len(data) // (2 * len(query)))]
        best = max(own)
        found[fingerprint] = best - min(_HEAD_WEIGHT * (best - own[0]), _MOST_HEAD_PENALTY)
    return found


def _fused(
    query: Query, by_words: list[Ranked], nearest: list[Memory], similarity: dict[int, float]
) -> list[Ranked]:
    """Similarity, plus BM25 weighted by the share of the query that a memory's words cover."""
    best = max((item.score for item in by_words), default=0) or 1
    known = [similarity[item.memory.row] for item in by_words if item.memory.row in similarity]
    ranked: dict[str, Ranked] = {}
    for item in by_words:
        # A memory that is not embedded yet is taken to be as near as its words suggest.
        guess = max([*known, 2 * _LEAST_SCORE]) * math.sqrt(item.score / best)
        score = similarity.get(item.memory.row, guess)
        score += _WORDS_WEIGHT * item.share**2 * item.score / best
        ranked[item.memory.hash] = item._replace(score=score)
    for memory in nearest:
        held = [memory.row in term.rows for term in query.terms]
        match: ranking.Match = "all" if all(held) else "some" if any(held) else "meaning"
        ranked.setdefault(memory.hash, Ranked(memory, match, similarity[memory.row], all(held)))
    fused = [
        item._replace(
            score=item.score - _SECTION_PENALTY * bool(item.memory.end_line and item.memory.section)
        )
        for item in ranked.values()
    ]
    return sorted(fused, key=lambda item: (-item.score, item.memory.id))


def _least_score(query: Query, ranked: list[Ranked], similarity: dict[int, float]) -> float:
    """A query whose rarest words are in no memory is likely to be about nothing stored."""
    unknown = sum(term.weight for term in query.terms if term.guessed or not term.rows)
    doubt = unknown / sum(term.weight for term in query.terms)
    if not all(term.word.isascii() for term in query.terms):
        doubt = 0  # in another language, even the small words are unknown
    fullness = min(query.index_size / _TELLING_SIZE, 1)
    margin = (_LARGE_INDEX_MARGIN + _UNKNOWN_WORDS_MARGIN * doubt) * fullness
    if not ranked or ranked[0].score < _LEAST_BEST_SCORE + margin:
        return math.inf
    return max(_LEAST_SCORE, _LEAST_SHARE_OF_BEST * max(similarity.values(), default=0))
