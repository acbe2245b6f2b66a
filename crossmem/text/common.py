"""Words so usual in English and in programming that they name no topic and no project.

A small index cannot show how usual a word is, so this list stands in for a large one.
"""

import os
from functools import cache

from crossmem.text.words import STOP_WORDS

_ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("ly", ""),
)


def is_common(word: str) -> bool:
    """`word` is in lower case."""
    listed = _listed()
    if word in listed or word.isdigit():
        return True
    stems = (word.removesuffix(end) + instead for end, instead in _ENDINGS if word.endswith(end))
    return any(
        stem in listed or (stem[-2:-1] == stem[-1:] and stem[:-1] in listed) for stem in stems
    )


@cache
def _listed() -> frozenset[str]:
    with open(
        os.path.join(os.path.dirname(__file__), "common_words.txt"), encoding="utf-8"
    ) as file:
        return STOP_WORDS.union(file.read().split())
