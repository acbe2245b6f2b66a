"""Whether the evidence is enough to send a memory unasked.

`python -m benchmarks.fit_relevance` writes the weights; `docs/recall.md` has the results.
"""

import json
import math
import os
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
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        model = json.load(file)[moment]
    return above_threshold(candidates, model, audience.index.size())


def above_threshold(candidates: list[Candidate], model: Model, index_size: int) -> list[Candidate]:
    """Return the candidates that are worth sending unasked, best first, one for each memory."""
    if not candidates:
        return []

    def margin(candidate: Candidate) -> float:
        return score(candidate, model) - _threshold(candidate, model, index_size)

    ranked = sorted(candidates, key=lambda candidate: (-margin(candidate), candidate.memory.id))
    min_margin = max(margin(ranked[0]) - _MAX_BEHIND_BEST, 0)

    best_by_row: dict[int, Candidate] = {}
    for candidate in ranked:
        if margin(candidate) < min_margin:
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
