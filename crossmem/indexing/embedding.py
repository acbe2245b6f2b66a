"""Embedding the memories that have no vectors yet. It can be stopped at any moment and resumed."""

import math
import os
import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from crossmem.core import files
from crossmem.core.memory import Memory
from crossmem.index.reader import Reader
from crossmem.index.vectors import Vectors
from crossmem.indexing.driver import Progress
from crossmem.indexing.library import Library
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


@lru_cache(maxsize=1)
def encoder(model: Model, threads: int = 1) -> "Encoder":
    from crossmem.semantic.encoder import Encoder

    return Encoder(model.weights, model.tokenizer, threads)


def embed_all(library: Library, model: Model, progress: Progress | None = None) -> int:
    """With `progress` someone is waiting: use every core, and wait for any other embedder."""
    machine = library.machine
    threads = min(os.cpu_count() or 1, 4) if progress else 1
    with files.lock(machine.state, "embed", -1 if progress else 0):
        vectors = library.vectors(model.key)
        if vectors.count() > 2 * library.index.size() + _SPARE_VECTORS:
            vectors.keep_only(library.index.fingerprints())
        rows = waiting(library.index, vectors)
        for start in range(0, len(rows), _BATCH):
            if switch.active(machine, model.name) != model or not vectors.database.is_reusable():
                return start
            memories = library.index.at_rows(rows[start : start + _BATCH])
            _embed(encoder(model, threads), vectors, memories, math.inf)
            if progress:
                progress(min(start + _BATCH, len(rows)), len(rows))
        return len(rows)


def embed_newest(index: Reader, vectors: Vectors, model: "Encoder") -> None:
    """So that a note can be found by meaning right after it is written, with no server running."""
    if rows := waiting(index, vectors, _NEWEST):
        short = [memory for memory in index.at_rows(rows) if len(memory.text) < _SHORT_CHARACTERS]
        _embed(model, vectors, short, time.monotonic() + _NEWEST_SECONDS)


def waiting(index: Reader, vectors: Vectors, among: int = -1) -> list[int]:
    """A row for each text that has no vectors, the newest first."""
    rows = index.fingerprints(among)
    return [rows[fingerprint] for fingerprint in vectors.missing(rows)]


def passages(memory: Memory) -> list[str]:
    """What a memory says it is about, then its text in pieces that the model can take in whole."""
    title = re.sub(r"[-_]", " ", memory.title)
    body = memory.text.removeprefix(memory.summary).replace("**", "")
    head = [f"{title}. {memory.summary}"] if memory.summary else []
    lead = "" if body.startswith(memory.title.rstrip("…")) else f"{title}. "
    return [*head, *(lead + piece for piece in words.passages(body))][:_MOST_PASSAGES] or [title]


def embedded(model: "Encoder", memory: Memory) -> tuple[str, bytes, bytes]:
    from crossmem.semantic.encoder import packed, signs

    found = model.encode(passages(memory))
    return memory.fingerprint, signs(found), packed(found)


def _embed(model: "Encoder", vectors: Vectors, memories: list[Memory], deadline: float) -> None:
    done = []
    for memory in memories:
        done.append(embedded(model, memory))
        if time.monotonic() > deadline:
            break
    vectors.add(done)
