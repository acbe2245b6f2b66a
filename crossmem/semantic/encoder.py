"""A sentence-embedding model, run by onnxruntime."""

from collections.abc import Iterable

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from crossmem.system.errors import CrossmemError

Matrix = NDArray[np.float32]

_MOST_TOKENS = 256
_UNIT = 32767  # stored as 16-bit integers, which numpy converts far quicker than half floats


class Encoder:
    def __init__(self, weights: str, tokenizer_path: str) -> None:
        onnxruntime.disable_telemetry_events()  # on Windows, the variable does not stop them all
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(tokenizer_path)
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # both libraries raise bare exceptions
            raise CrossmemError(f"the model {weights} cannot be loaded: {error}") from error
        self._inputs = [expected.name for expected in self._session.get_inputs()]

    def encode(self, texts: Iterable[str]) -> Matrix:
        """Return unit vectors. Each text runs alone, as a quantised batch mixes them a little."""
        return np.stack([self._encode(text) for text in texts])

    def stored(self, texts: Iterable[str]) -> tuple[bytes, bytes]:
        """Return the signs and the vectors of `texts`, as they are cached."""
        vectors = self.encode(texts)
        return signs(vectors), np.rint(vectors * _UNIT).astype("<i2").tobytes()

    def _encode(self, text: str) -> Matrix:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        pooled: Matrix = states.mean(axis=0) if states.ndim > 1 else states
        return pooled / np.float32(np.linalg.norm(pooled))


def signs(vectors: Matrix) -> bytes:
    """Return a bit for each dimension, padded to whole 64-bit words."""
    padding = -vectors.shape[1] % 64
    bits = np.pad(vectors > 0, ((0, 0), (0, padding)))
    return np.packbits(bits, axis=1).tobytes()


def unpacked(data: bytes, dimensions: int) -> Matrix:
    return np.frombuffer(data, "<i2").reshape(-1, dimensions).astype(np.float32) / np.float32(_UNIT)
