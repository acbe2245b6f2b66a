"""A sentence-embedding model, run by onnxruntime."""

from collections.abc import Iterable

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from crossmem.semantic.encoder import Encoder, Matrix
from crossmem.system.errors import CrossmemError

_MOST_TOKENS = 256


class OnnxModel(Encoder):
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
        """Each text runs alone, as a quantised batch mixes them a little."""
        return np.stack([self._encode(text) for text in texts])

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
