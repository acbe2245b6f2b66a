"""Whether the evidence is enough to send a memory unasked.

`python -m benchmarks.fit_relevance` writes the weights; `docs/recall.md` has the results.
"""

import json
import math
import os
from typing import Any

from crossmem.recall.audience import Audience
from crossmem.recall.evidence import Candidate

_MOST_BEHIND = 1.5  # the best one's score
_FITTED_SIZE = 400


def judged(moment: str, candidates: list[Candidate], audience: Audience) -> list[Candidate]:
    """By the weights that were fitted for a prompt, or for a failure."""
    if not candidates:
        return []
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        return relevant(candidates, json.load(file)[moment], audience.index.size())


def score(candidate: Candidate, fitted: Any) -> float:
    return math.fsum(
        candidate.features[name] * weight for name, weight in fitted["weights"].items()
    )


def relevant(candidates: list[Candidate], fitted: Any, index_size: int) -> list[Candidate]:
    """The strongest first."""
    # Each further note is another chance of a coincidence.
    foreign_bar = fitted["foreign threshold"] + math.log(max(index_size / _FITTED_SIZE, 1))
    bars = {False: fitted["threshold"], True: foreign_bar}
    scored = [(score(own, fitted) - bars[own.is_foreign], own) for own in candidates]
    scored.sort(key=lambda pair: (-pair[0], pair[1].memory.id))
    best: dict[int, Candidate] = {}
    for own, candidate in scored:
        if own >= max(scored[0][0] - _MOST_BEHIND, 0):
            best.setdefault(candidate.memory.row, candidate)
    return list(best.values())
