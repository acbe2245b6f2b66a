"""A rough order of all memories by nearness, from the sign bits of their passages."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from crossmem.index.vectors import Vectors

_WORD_BYTES = 8


def nearest_first(vectors: Vectors, query: bytes) -> Iterator[str]:
    """Yield fingerprints, by how few bits a passage of each differs from `query` in."""
    known = _signs_for(vectors.generation(), vectors.model, len(query))
    known.catch_up(vectors)
    return known.nearest_first(query)


class _Signs:
    """The sign bits of all passages. They are kept between queries, and topped up."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._last_id = 0
        self._fingerprints: list[str] = []
        self._starts = np.empty(0, np.intp)  # each memory's first passage
        # A row for each 64 dimensions, so that a scan reads memory in order.
        self._words = np.empty((width // _WORD_BYTES, 0), np.uint64)

    def catch_up(self, vectors: Vectors) -> None:
        rows = vectors.signs_after(self._last_id)
        if not rows:
            return
        self._last_id = rows[-1][0]
        self._fingerprints += [row[1] for row in rows]
        bits = [row[2] for row in rows]
        starts = np.cumsum([0, *map(len, bits[:-1])]) // self._width + self._words.shape[1]
        self._starts = np.concatenate([self._starts, starts])
        added = np.frombuffer(b"".join(bits), np.uint64).reshape(-1, len(self._words)).T
        self._words = np.ascontiguousarray(np.hstack([self._words, added]))

    def nearest_first(self, query: bytes) -> Iterator[str]:
        differing = np.zeros(self._words.shape[1], np.uint16)
        for words, wanted in zip(self._words, np.frombuffer(query, np.uint64), strict=True):
            differing += np.bitwise_count(words ^ wanted)
        order = np.argsort(np.minimum.reduceat(differing, self._starts), kind="stable")
        return map(self._fingerprints.__getitem__, order)


@lru_cache(maxsize=1)
def _signs_for(_generation: int, _model: str, width: int) -> _Signs:
    return _Signs(width)
