"""Embedding the memories that have no vectors yet. It can be stopped at any moment and resumed."""

import math
import os
import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from crossmem.core.memory import Memory
from crossmem.indexing.driver import Progress
from crossmem.indexing.resources import Resources
from crossmem.semantic import switch
from crossmem.semantic.switch import Model
from crossmem.text import words

if TYPE_CHECKING:
    from crossmem.semantic.encoder import Encoder

_SHORT_CHARACTERS = 5000
_MOST_PASSAGES = 400
_BATCH = 16
_NEWEST, _NEWEST_SECONDS = 20, 0.1
_SPARE_VECTORS = 1000


class Embeddings:
    """Vectors go by fingerprint, which only a caller's own reader turns into a memory."""

    def __init__(self, resources: Resources, model: Model) -> None:
        self._machine, self._index, self._model = resources.machine, resources.index, model
        self.vectors = resources.vectors(model.key)

    def encoder(self, threads: int = 1) -> "Encoder":
        return _encoder(self._model, threads)

    def embed_all(self, progress: Progress | None = None) -> None:
        """With `progress` someone is waiting: use every core, and wait for any other embedder."""
        database = self.vectors.database
        threads = min(os.cpu_count() or 1, 4) if progress else 1
        with self._machine.lock("embed", -1 if progress else 0):
            if self.vectors.count() > 2 * self._index.size() + _SPARE_VECTORS:
                self.vectors.keep_only(self._index.fingerprints())
            rows = self.waiting()
            for start in range(0, len(rows), _BATCH):
                is_on = switch.active(self._machine, self._model.name) == self._model
                if not is_on or not database.is_current() or database.in_memory:
                    return
                self._embed(self._index.at_rows(rows[start : start + _BATCH]), threads, math.inf)
                if progress:
                    progress(min(start + _BATCH, len(rows)), len(rows))

    def embed_newest(self) -> None:
        """Embed a few new notes at once, in case no server is running."""
        newest = self._index.at_rows(self.waiting(_NEWEST))
        if short := [memory for memory in newest if len(memory.text) < _SHORT_CHARACTERS]:
            self._embed(short, 1, time.monotonic() + _NEWEST_SECONDS)

    def waiting(self, among: int = -1) -> list[int]:
        """A row for each text that has no vectors, the newest first."""
        rows = self._index.fingerprints(among)
        return [rows[fingerprint] for fingerprint in self.vectors.missing(rows)]

    def _embed(self, memories: list[Memory], threads: int, deadline: float) -> None:
        done = []
        for memory in memories:
            done.append((memory.fingerprint, *self.encoder(threads).stored(passages(memory))))
            if time.monotonic() > deadline:
                break
        self.vectors.add(done)


def passages(memory: Memory) -> list[str]:
    """What a memory says it is about, then its text in pieces that the model can take in whole."""
    title = re.sub(r"[-_]", " ", memory.title)
    body = memory.text.removeprefix(memory.summary).replace("**", "")
    head = [f"{title}. {memory.summary}"] if memory.summary else []
    lead = "" if body.startswith(memory.title.rstrip("…")) else f"{title}. "
    return [*head, *(lead + piece for piece in words.passages(body))][:_MOST_PASSAGES] or [title]


@lru_cache(maxsize=1)
def _encoder(model: Model, threads: int) -> "Encoder":
    from crossmem.semantic.encoder import Encoder

    return Encoder(model.weights, model.tokenizer, threads)
