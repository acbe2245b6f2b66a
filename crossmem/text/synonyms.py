"""Other words for the same thing, as developers use them. `synonyms.txt` has one group a line."""

import os
from functools import cache
from itertools import pairwise

from crossmem.text import words


def for_words(written: list[str]) -> list[str]:
    """The synonyms of these lower-case words and of their neighbouring pairs, less the words."""
    keys = list(map(_key, written))
    wanted = [*keys, *(f"{first} {second}" for first, second in pairwise(keys))]
    groups = (group for key in wanted for group in _groups_starting(key[:2]).get(key, ()))
    entries = dict.fromkeys(entry.replace("-", " ") for group in groups for entry in group)
    return [entry for entry in entries if _key(entry) not in wanted]


def _key(entry: str) -> str:
    return " ".join(map(words.stem, entry.replace("-", " ").split()))


@cache
def _groups_starting(start: str) -> dict[str, list[list[str]]]:
    """Stemming the whole list would take longer than the search."""
    found: dict[str, list[list[str]]] = {}
    for line in _lines():
        if f" {start}" in line:
            group = line.split()
            for entry in group:
                if entry.startswith(start):
                    found.setdefault(_key(entry), []).append(group)
    return found


@cache
def _lines() -> list[str]:
    with open(os.path.join(os.path.dirname(__file__), "synonyms.txt"), encoding="utf-8") as file:
        return [f" {line}" for line in file]
