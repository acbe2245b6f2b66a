"""Where a process gets its vectors: from the leader if there is one, or from a model of its own."""

import threading
from collections.abc import Iterable

import numpy as np

from crossmem.semantic.encoder import Encoder, Matrix
from crossmem.semantic.switch import Model, loaded
from crossmem.system import sockets

_LEADER_SECONDS = 10  # It may still be loading the model.

_loading = threading.Lock()


def encoder(model: Model, state: str) -> Encoder:
    if model in loaded:
        return own_encoder(model)
    if connection := sockets.connect(sockets.path_in(state)):
        with connection:
            return _LeadersEncoder(model, state)
    return own_encoder(model)


def own_encoder(model: Model) -> Encoder:
    """Load the model into this process, unless it is there already."""
    with _loading:
        encoder = loaded.get(model)
        if encoder is None:
            from crossmem.semantic.onnx_model import OnnxModel

            loaded.clear()
            encoder = loaded[model] = OnnxModel(model.weights, model.tokenizer)
        return encoder


class _LeadersEncoder(Encoder):
    def __init__(self, model: Model, state: str) -> None:
        self._model = model
        self._state = state

    def encode(self, texts: Iterable[str]) -> Matrix:
        texts = list(texts)
        if self._model not in loaded:
            data = sockets.ask(self._state, ("encode", self._model.key, texts), _LEADER_SECONDS)
            if data is not sockets.DECLINED:
                return np.frombuffer(data, np.float32).reshape(len(texts), -1)
        return own_encoder(self._model).encode(texts)
