"""Ranking conversations by meaning too. Only what says most of their topics is embedded."""

import time
from itertools import groupby, islice

import numpy as np

from crossmem.caller.caller import Caller
from crossmem.history import switch
from crossmem.history.conversations import History
from crossmem.history.ranking import Ranked
from crossmem.hosts.transcript import TURN_BITS
from crossmem.search.query import Query
from crossmem.semantic.embeddings import Embeddings
from crossmem.semantic.encoder import unpacked
from crossmem.text import typed

# `benchmarks/fit_history.py` chooses these.
WORDS_WEIGHT = 0.15
WHOLE_SHARE = 0.5  # The rest of a conversation's similarity is that of its nearest turn.

_LEAST_SIMILARITY = 0.3  # For a conversation that has none of the query's words.
# The candidates are the best by words, and the latest.
_BY_WORDS = 50
_LATEST = 150

# How much of a message is embedded. A shorter one of the agent's is a remark between tool calls.
_CHARACTERS = 500
_SHORTEST_ANSWER = 300
_SHORTEST_PROMPT = 20

_BATCH = 32
_BATCH_TRANSCRIPTS = 20
_WHEN_ASKED = 3  # So many of the best by words are embedded for a search, if they are not yet.
_WHEN_ASKED_SECONDS = 0.3


def reordered(
    history: History, embeddings: Embeddings, query: Query, ranked: list[Ranked], within: set[int]
) -> list[Ranked]:
    """Return the ranking by words as it is, unless its best conversations are all embedded."""
    latest = list(history.at_rows(within, _LATEST))
    best = [each.row for each in ranked[:_WHEN_ASKED]] or latest[:_WHEN_ASKED]
    deadline = time.monotonic() + _WHEN_ASKED_SECONDS
    while _embed_some(history, embeddings, best):
        if time.monotonic() > deadline:
            return ranked

    by_words = {each.row: each for each in ranked[:_BY_WORDS]}
    candidates = {*by_words, *([] if query.phrases else latest)}  # Quoted words are required.
    near = similarities(history, embeddings, query.text, candidates)
    best_score = max((each.score for each in ranked), default=0) or 1

    merged = []
    for row in candidates:
        similarity, turn = near.get(row, (0, 0))
        found = by_words.get(row, Ranked(row, [turn], 0))
        if row in by_words or similarity >= _LEAST_SIMILARITY:
            merged.append(
                found._replace(score=similarity + WORDS_WEIGHT * found.score / best_score)
            )
    merged.sort(key=lambda each: (not each.is_editor, -each.score, each.row))

    taken = {each.row for each in merged}
    return merged + [each for each in ranked if each.row not in taken]


def similarities(
    history: History, embeddings: Embeddings, text: str, transcripts: set[int]
) -> dict[int, tuple[float, int]]:
    """Return how near each transcript is to a text, and the number of its nearest turn."""
    stored = history.vectors.of(transcripts, embeddings.model_key)
    stored = [(turn, data) for turn, data in stored if not history.is_left_out(turn)]
    if not stored:
        return {}

    (vector,) = embeddings.encoder().encode([text])
    matrix = unpacked(b"".join(data for _, data in stored), len(vector))
    cosines = matrix @ vector

    found = {}
    start = 0
    for row, turns in groupby((turn for turn, _ in stored), key=lambda turn: turn >> TURN_BITS):
        own = slice(start, start + len(list(turns)))
        start = own.stop
        nearest = own.start + int(cosines[own].argmax())
        whole = matrix[own].sum(axis=0)
        similarity = (1 - WHOLE_SHARE) * cosines[nearest]
        similarity += WHOLE_SHARE * (whole @ vector) / np.linalg.norm(whole)
        found[row] = float(similarity), stored[nearest][0] % 2**TURN_BITS
    return found


def embed_all(caller: Caller, history: History, embeddings: Embeddings) -> None:
    """The latest conversations come first. It can be stopped at any moment and resumed."""
    rows = iter(history.vectors.transcripts())
    while batch := list(islice(rows, _BATCH_TRANSCRIPTS)):
        while _embed_some(history, embeddings, batch):
            if not switch.is_indexing(caller.machine):
                return


def _embed_some(history: History, embeddings: Embeddings, transcripts: list[int]) -> bool:
    """Return False if nothing of these transcripts was waiting."""
    waiting = history.vectors.waiting(transcripts, embeddings.model_key, _BATCH)
    embedded = []
    for row, kind, text in waiting:
        data = b""
        if _is_telling(kind, text):
            _, data = embeddings.encoder().stored([text[:_CHARACTERS].replace("**", "")])
        embedded.append((row, text, data))
    if embedded:
        history.vectors.add(embedded, embeddings.model_key)
    return bool(embedded)


def _is_telling(kind: str, text: str) -> bool:
    if kind == "assistant":
        return len(text) >= _SHORTEST_ANSWER
    return len(text) >= _SHORTEST_PROMPT and not typed.is_filler(text[:_CHARACTERS])
