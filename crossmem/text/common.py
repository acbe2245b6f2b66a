"""Words so usual in English and in programming that they name no topic and no project.

A small index cannot show how usual a word is, so this list stands in for a large one.
"""

import math
import os
from functools import cache

from crossmem.text.words import STOP_WORDS

_SHORTEST_NAME = 4
_NAME_LISTS = ("english_words.txt", "everyday_names.txt", "tool_names.txt")


def is_common(word: str) -> bool:
    """`word` is in lower case. The list holds inflections too, so that no stemmer is loaded."""
    return word in _common_words() or word.isdigit()


def is_english(word: str) -> bool:
    return is_common(word) or f" {word} " in _spaced("english_words.txt")


def is_tool(word: str) -> bool:
    return f" {word} " in _spaced("tool_names.txt")


def is_distinctive(name: str) -> bool:
    """Whether a project's name, in lower case, is no ordinary word and no well-known tool."""
    if len(name) < _SHORTEST_NAME or is_common(name):
        return False
    return not any(f" {name} " in _spaced(file_name) for file_name in _NAME_LISTS)


def rarity(count: int, size: int) -> float:
    """Return the inverse document frequency of a word that `count` of `size` texts hold."""
    count = max(count, 1)
    return math.log(1 + (max(size, count) - count + 0.5) / (count + 0.5))


@cache
def _common_words() -> frozenset[str]:
    return STOP_WORDS.union(_spaced("common_words.txt").split())


@cache
def _spaced(file_name: str) -> str:
    """Return a list with a space around each word. Searching that beats making a set of it."""
    with open(os.path.join(os.path.dirname(__file__), file_name), encoding="utf-8") as file:
        return f" {file.read()} ".replace("\n", " ")
