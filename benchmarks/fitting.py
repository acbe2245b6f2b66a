"""Logistic regression, and labelled cases, for the scripts that fit weights."""

import json
from pathlib import Path

import numpy as np


def labels(corpus, name):
    """Return a corpus's labels, from its own folder or else from beside this file."""
    paths = (
        Path(corpus, f"{name}.jsonl"),
        Path(__file__).with_name(f"{name}-{Path(corpus).name}.jsonl"),
    )
    text = next(filter(Path.exists, paths)).read_text("utf-8")
    return [json.loads(line) for line in text.splitlines()]


def regression(rows, wanted, shares, penalty):
    """Return the fitted weights, the last of which is a constant. A row counts by its share."""
    rows = np.c_[rows, np.ones(len(rows))]
    weights = np.zeros(rows.shape[1])
    ridge = np.diag([penalty] * (rows.shape[1] - 1) + [1e-6])
    for _ in range(8):
        chance = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * (shares * chance * (1 - chance))) @ rows + ridge
        weights -= np.linalg.solve(
            curvature, rows.T @ (shares * (chance - wanted)) + ridge @ weights
        )
    return weights
