"""Words so usual in English and in programming that they name no topic and no project.

A small index cannot show how usual a word is, so this list stands in for a large one.
"""

import os
from functools import cache

from crossmem.text.words import STOP_WORDS

_SHORTEST_NAME = 4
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
    listed = _words("common_words.txt")
    if word in listed or word.isdigit():
        return True
    stems = (word.removesuffix(end) + instead for end, instead in _ENDINGS if word.endswith(end))
    return any(
        stem in listed or (stem[-2:-1] == stem[-1:] and stem[:-1] in listed) for stem in stems
    )


def is_distinctive(name: str) -> bool:
    """Whether a project's name, in lower case, is no ordinary word and no well-known tool."""
    is_listed = name in _words("tool_names.txt") or name in _words("everyday_names.txt")
    return len(name) >= _SHORTEST_NAME and not is_listed and not is_common(name)


@cache
def _words(file_name: str) -> frozenset[str]:
    with open(os.path.join(os.path.dirname(__file__), file_name), encoding="utf-8") as file:
        return STOP_WORDS.union(file.read().split())
