"""The constants of ranking. `python -m benchmarks.fit_search` tries each against its absence."""

from typing import NamedTuple


class Weights(NamedTuple):
    # By words
    head: float = 4.0  # For a word in the title or description, against 1 for one in the text.
    synonyms: float = 0.6
    literal: float = 1.0  # For holding the query to the letter.
    own_by_words: float = 0.6  # For being the current project's.

    # With meaning, where a similarity counts for 1
    words: float = 0.3
    whole: float = 0.5  # The whole note's part in the similarity. The rest is its best passage's.
    synonyms_by_meaning: float = 0.1
    own_by_meaning: float = 0.05
    noise: float = 0.25  # The least that a result must score, by its best passage.


CHOSEN = Weights()
