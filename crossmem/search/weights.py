"""The constants of ranking. `python -m benchmarks.fit_search` tries each against its absence."""

from typing import NamedTuple


class Weights(NamedTuple):
    pairs: bool = True  # whether the query's neighbouring words count for more together
    synonyms: float = 0.3
    literal: float = 1.0  # for having the query to the letter
    own_by_words: float = 0.6  # for being the current project's
    words: float = 0.3  # beside a similarity of meaning
    whole: float = 0.5  # the whole note's part in that similarity; the rest is its best passage's
    synonyms_by_meaning: float = 0.1
    own_by_meaning: float = 0.05
    noise: float = 0.25  # the least that a result must score, by its best passage


CHOSEN = Weights()
