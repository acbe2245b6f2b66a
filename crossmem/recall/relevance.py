"""Whether the evidence is enough to send a memory unasked.

`python -m benchmarks.fit_relevance` writes the weights; `docs/measurements.md` has results.
"""

import json
import math
import os
from functools import cache
from typing import Any

from crossmem.recall.audience import Audience
from crossmem.recall.evidence import Candidate

# What `relevance.json` holds for one moment: "weights", "threshold" and "foreign threshold".
Model = dict[str, Any]

_MAX_BEHIND_BEST = 1.5
_FITTED_INDEX_SIZE = 400  # The thresholds were fitted on an index of about so many notes.


def worth_sending(moment: str, candidates: list[Candidate], audience: Audience) -> list[Candidate]:
    """Judge candidates by the model that was fitted for a "prompt" or for a "failure"."""
    if not candidates:
        return []
    return above_threshold(moment, candidates, _models(), audience.index.size())


def above_threshold(
    moment: str, candidates: list[Candidate], models: dict[str, Model], index_size: int
) -> list[Candidate]:
    """Return the candidates that are worth sending unasked, best first, one for each memory."""
    scored = []
    for candidate in candidates:
        model = models[candidate.model or moment]
        threshold = _threshold(candidate, model, index_size) + candidate.handicap
        margin = score(candidate, model) - threshold
        scored.append((margin, candidate))
    scored.sort(key=lambda pair: (-pair[0], pair[1].memory.id))

    best_by_row: dict[int, Candidate] = {}
    for margin, candidate in scored:
        if margin < max(scored[0][0] - _MAX_BEHIND_BEST, 0):
            break
        best_by_row.setdefault(candidate.memory.row, candidate)
    return list(best_by_row.values())


def score(candidate: Candidate, model: Model) -> float:
    weights = model["weights"]
    return math.fsum(candidate.features[name] * weight for name, weight in weights.items())


def _threshold(candidate: Candidate, model: Model, index_size: int) -> float:
    if not candidate.is_foreign:
        return float(model["threshold"])
    # Each further note is another chance of a coincidence.
    growth = max(index_size / _FITTED_INDEX_SIZE, 1)
    return float(model["foreign threshold"]) + math.log(growth)


@cache
def _models() -> Any:
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        return json.load(file)
