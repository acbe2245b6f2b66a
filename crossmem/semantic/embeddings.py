"""Embedding the memories that have no vectors yet. It can be stopped at any moment and resumed."""

import os
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from crossmem import config
from crossmem.index import schema, vectors
from crossmem.index.reader import Reader
from crossmem.index.refresh import Progress
from crossmem.index.vectors import Embedded, Vectors
from crossmem.model import Memory
from crossmem.resources import Resources
from crossmem.semantic import switch
from crossmem.semantic.switch import Model
from crossmem.text import words

if TYPE_CHECKING:
    from crossmem.semantic.encoder import Encoder

_SHORT_CHARACTERS = 5000  # A search leaves a longer note to the background.
_WHOLE_CHARACTERS = 2000
_MOST_PASSAGES = 400
_BATCH = 16
_NEWEST = 20
_NEWEST_SECONDS = 0.1
_MOST_THREADS = 4
_SPARE_VECTORS = 1000


class Embeddings:
    """Vectors go by fingerprint, which only a caller's own reader turns into a memory."""

    def __init__(self, resources: Resources, model: Model, project: str | None) -> None:
        self._machine = resources.machine
        self._index = Reader(resources.cache(schema.SCHEMA))
        self._model = model
        self._project = project
        self.model_key = model.key
        self.vectors = Vectors(resources.cache(vectors.SCHEMA), model.key)

    def encoder(self) -> "Encoder":
        from crossmem.semantic import loading

        return loading.encoder(self._model, self._machine.state)

    def load_model(self) -> None:
        """Load the model into this process, which then asks no other."""
        from crossmem.semantic import loading

        loading.own_encoder(self._model)

    def is_model_loaded(self) -> bool:
        return self._model in switch.loaded

    def embed_all(self, progress: Progress | None = None) -> None:
        """With `progress` someone is waiting: use every core, and wait for any other embedder."""
        database = self.vectors.database
        # A thread for each note takes far less of the processor than several threads on one.
        threads = min(os.cpu_count() or 1, _MOST_THREADS) if progress else 1
        timeout = -1 if progress else 0  # -1 waits for ever.
        with (
            self._machine.lock("embed", timeout),
            ThreadPoolExecutor(threads) as pool,
        ):
            if self.vectors.count() > 2 * self._index.size() + _SPARE_VECTORS:
                vectors.keep_only(database, self._index.fingerprints())
            rows = self.waiting()
            for start in range(0, len(rows), _BATCH):
                is_on = switch.active(self._machine, config.load(self._machine)) == self._model
                if not is_on or not database.is_current() or database.in_memory:
                    return
                self._embed(self._index.at_rows(rows[start : start + _BATCH]), pool.map)
                if progress:
                    progress(min(start + _BATCH, len(rows)), len(rows))

    def embed_newest(self) -> bool:
        """Embed a few new notes at once, in case no server is running.

        Returns whether many more are waiting.
        """
        newest = self._index.at_rows(self.waiting(_NEWEST))
        if newest:
            self.encoder()  # Loading the model does not count against the time.
        deadline = time.monotonic() + _NEWEST_SECONDS
        for memory in newest:
            if len(memory.text) < _SHORT_CHARACTERS and time.monotonic() < deadline:
                self._embed([memory], map)
        return bool(newest) and len(self.waiting()) > _NEWEST

    def waiting(self, among: int = -1) -> list[int]:
        """Return a row for each text that lacks vectors: the project's first, then the newest."""
        rows = self._index.fingerprints(among)
        urgent = set(self._index.fingerprints_in(self._project).values()) if self._project else ()
        missing = sorted(self.vectors.missing(rows), key=lambda key: key not in urgent)
        return [rows[fingerprint] for fingerprint in missing]

    def _embed(self, memories: list[Memory], each: Callable[..., Iterable[Embedded]]) -> None:
        """`each` is `map`, or a pool's."""
        self.vectors.add(list(each(partial(embedded, self.encoder()), memories)))


def embedded(encoder: "Encoder", memory: Memory) -> Embedded:
    signs, passage_vectors = encoder.stored(passages(memory))
    _, whole_vector = encoder.stored(whole(memory))
    return Embedded(memory.fingerprint, signs, whole_vector, passage_vectors)


def whole(memory: Memory) -> list[str]:
    """Return as much of a memory as the model takes in."""
    title = re.sub(r"[-_]", " ", memory.title)
    return [f"{title}. {memory.text[:_WHOLE_CHARACTERS].replace('**', '')}"]


def passages(memory: Memory) -> list[str]:
    """Return what a memory says it is about, its text in pieces, and its card's phrases."""
    title = re.sub(r"[-_]", " ", memory.title)
    body = memory.text.removeprefix(memory.description).replace("**", "")
    head = [f"{title}. {memory.description}"] if memory.description else []
    lead = "" if body.startswith(memory.title.rstrip("…")) else f"{title}. "
    found = head + [lead + passage for passage in words.passages(body)]
    return [*(found[:_MOST_PASSAGES] or [title]), *(memory.card.when if memory.card else ())]
