"""Turning texts into vectors, and those into the bytes that are cached."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_UNIT = (
    32767  # Vectors are stored as 16-bit integers, which numpy converts faster than half floats.
)


class Encoder:
    def encode(self, texts: Iterable[str]) -> Matrix:
        """Return a unit vector for each text."""
        raise NotImplementedError

    def stored(self, texts: Iterable[str]) -> tuple[bytes, bytes]:
        """Return the signs and the vectors of `texts`, as they are cached."""
        vectors = self.encode(texts)
        return signs(vectors), np.rint(vectors * _UNIT).astype("<i2").tobytes()


def signs(vectors: Matrix) -> bytes:
    """Return a bit for each dimension, padded to whole 64-bit words."""
    padding = -vectors.shape[1] % 64
    bits = np.pad(vectors > 0, ((0, 0), (0, padding)))
    return np.packbits(bits, axis=1).tobytes()


def unpacked(data: bytes, dimensions: int) -> Matrix:
    return np.frombuffer(data, "<i2").reshape(-1, dimensions).astype(np.float32) / np.float32(_UNIT)
