"""Other words for the same thing, as developers use them. `synonyms.txt` has one group a line."""

import os
from functools import cache
from itertools import pairwise

from crossmem.text import words


def for_words(written: list[str]) -> list[str]:
    """Return the synonyms of these lower-case words and of their neighbouring pairs."""
    keys = [_key(word) for word in written]
    keys += [f"{first} {second}" for first, second in pairwise(keys)]

    found = []
    for key in keys:
        for group in _groups_starting(key[:2]).get(key, ()):
            found += [entry.replace("-", " ") for entry in group if _key(entry) not in keys]
    return list(dict.fromkeys(found))


def _key(entry: str) -> str:
    return " ".join(map(words.stem, entry.replace("-", " ").split()))


@cache
def _groups_starting(start: str) -> dict[str, list[list[str]]]:
    """Return the groups of the entries that start so. Stemming them all would take too long."""
    found: dict[str, list[list[str]]] = {}
    for line in _lines():
        if f" {start}" not in line:
            continue
        group = line.split()
        for entry in group:
            if entry.startswith(start):
                found.setdefault(_key(entry), []).append(group)
    return found


@cache
def _lines() -> list[str]:
    with open(os.path.join(os.path.dirname(__file__), "synonyms.txt"), encoding="utf-8") as file:
        return [f" {line}" for line in file]
