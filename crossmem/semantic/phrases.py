"""How near a prompt is to the phrases of cards. They are the last passages of their notes."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from crossmem.index.reader import Carded
from crossmem.semantic.embeddings import Embeddings
from crossmem.semantic.encoder import Matrix, unpacked

_MOST_KEPT = 1000

_encoding = ThreadPoolExecutor()
# By model and fingerprint: a card's phrases, and last their mean.
_kept: dict[tuple[str, str], Matrix] = {}


def comparison(embeddings: Embeddings, prompt: str) -> "partial[dict[int, tuple[float, float]]]":
    """Start to embed a prompt, and return a function that compares cards with it."""
    return partial(_nearness, embeddings, _encoding.submit(embeddings.encoder().encode, [prompt]))


def _nearness(
    embeddings: Embeddings, prompt: Future[Matrix], cards: Mapping[int, Carded]
) -> dict[int, tuple[float, float]]:
    """Return by row the mean similarity of the two nearest phrases, and that of all together."""
    query = prompt.result()[0]
    matrices = _matrices(embeddings, cards, len(query))

    found = {}
    for row, matrix in matrices.items():
        *each, overall = (matrix @ query).tolist()
        nearest = sorted(each)[-2:]
        found[row] = sum(nearest) / len(nearest), overall
    return found


def _matrices(embeddings: Embeddings, cards: Mapping[int, Carded], width: int) -> dict[int, Matrix]:
    model = embeddings.vectors.model
    if len(_kept) > _MOST_KEPT + len(cards):
        _kept.clear()

    counts = {each.fingerprint: len(each.card.when) for each in cards.values()}
    if lacking := [key for key in counts if (model, key) not in _kept]:
        for stored in embeddings.vectors.get(lacking):
            vectors = unpacked(stored.passages, width)[-counts[stored.fingerprint] :]
            mean = vectors.mean(axis=0)
            _kept[model, stored.fingerprint] = np.vstack([vectors, mean / np.linalg.norm(mean)])

    keys = {row: (model, each.fingerprint) for row, each in cards.items()}
    return {row: _kept[key] for row, key in keys.items() if key in _kept}
