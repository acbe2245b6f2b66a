"""The topics that projects share, found without a model.

Word statistics alone put "silently" and "gap" beside "Postgres". So a word has to be a listed
subject of software work, or be written as a name, or keep turning up in what notes say they are
about. The last two find what no list could hold, such as a client or a product.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

from crossmem.model import Memory
from crossmem.text import words
from crossmem.text.common import is_common

_MOST_TOPICS = 200
_READ_CHARACTERS = 4000
_HEAD_CHARACTERS = 200
# Paths, identifiers and contractions stay whole, so that no piece of one passes for a word.
_WORD = re.compile(r"\.NET|\w+(?:[./\\'’-]\w+)*(?:\+\+|#)?", re.ASCII)
_INSIDE_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z]{4,}\b")
_LEAST_CAPITALISED = 0.8
_LEAST_HEADLINED = 0.6
_LEAST_HEADLINES = 2  # in each of two projects
_BONUS = 1.3  # for being a name, and again for being listed


class Topic(NamedTuple):
    label: str
    memories: list[int]  # positions among the memories given


class _Subject(NamedTuple):
    label: str
    is_name: bool


def find(memories: Sequence[Memory]) -> list[Topic]:
    """The most telling first. Where there is only one project, the topics that its notes share."""
    projects = [memory.place.owner for memory in memories]
    owners: Sequence[object] = projects if len(set(projects)) > 1 else range(len(memories))
    usage = _Usage(memories)
    scored = []
    for term, mentions in usage.mentions.items():
        subject = usage.subject(term, owners) if len(mentions) > 1 else None
        if subject is None:
            continue
        dwelling = usage.dwelling[term]
        members = mentions if subject.is_name else dwelling
        if len({owners[number] for number in members}) > 1:
            weights = Counter(owners[number] for number in members + dwelling)
            # Leave out the project with the most mentions, so that only sharing counts.
            spread = sum(map(math.sqrt, sorted(weights.values())[:-1]))
            rarity = math.log(1 + len(memories) / len(members))
            trust = _BONUS ** (subject.is_name + (term in _listed()))
            score = math.log(1 + spread) * math.sqrt(rarity) * trust
            scored.append((-score, Topic(subject.label, members)))
    return [topic for _, topic in sorted(scored)[:_MOST_TOPICS]]


class _Usage:
    """Which notes use each term, and how."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        self.mentions: defaultdict[str, list[int]] = defaultdict(list)
        self.dwelling: defaultdict[str, list[int]] = defaultdict(list)  # in the head, or twice
        self._headlines: defaultdict[str, list[int]] = defaultdict(list)
        self._spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        written: Counter[str] = Counter()
        for number, memory in enumerate(memories):
            text = memory.text[:_READ_CHARACTERS]
            head = set(_terms(memory.description or text[:_HEAD_CHARACTERS]))
            written.update(set(_INSIDE_SENTENCE.findall(text)))
            for term, times in Counter(_terms(text)).items():
                self.mentions[term].append(number)
                if term in head or times > 1:
                    self.dwelling[term].append(number)
                # Every word of a short note is in its head, so that shows nothing.
                if term in head and (memory.description or times > 1):
                    self._headlines[term].append(number)
        for word, times in sorted(written.items()):
            self._spellings[_singular(word)][word] = times

    def subject(self, term: str, owners: Sequence[object]) -> _Subject | None:
        """What to call the term, if it is a telling one."""
        if term in _listed():
            return _listed()[term]
        if not (spellings := self._spellings.get(term)):
            return None
        label, times = spellings.most_common(1)[0]
        # A word in capitals is as often emphasis as an acronym.
        if is_common(label.lower()) or label.removesuffix("s").isupper():
            return None
        if label[0].isupper() and times >= _LEAST_CAPITALISED * spellings.total():
            is_dwelt_on = len({owners[number] for number in self.dwelling[term]}) > 1
            return _Subject(label, is_name=True) if is_dwelt_on else None
        headlines = self._headlines[term]
        counts = Counter(owners[number] for number in headlines).values()
        is_theme = (
            sum(count >= _LEAST_HEADLINES for count in counts) > 1
            and len(headlines) >= _LEAST_HEADLINED * len(self.mentions[term])
            and not label.endswith(("ly", "ed"))
        )
        return _Subject(label, is_name=False) if is_theme else None


def _terms(text: str) -> Iterator[str]:
    """Each word, and each pair that is a listed subject, under the subject's first spelling."""
    spellings = _spellings()
    found = [_singular(word) for word in _WORD.findall(text)]
    yield from (spellings.get(word, word) for word in found)
    yield from filter(None, map(spellings.get, map(" ".join, pairwise(found))))


@lru_cache(maxsize=100_000)
def _singular(word: str) -> str:
    """Drop a plural's s. A whole stem would take "expression" for the framework Express."""
    word = word.lower().removesuffix("'s")
    is_plural = word.endswith("s") and words.stem(word) == words.stem(word[:-1])
    return word[:-1] if is_plural else word


@cache
def _entries() -> list[list[str]]:
    text = resources.files(__package__).joinpath("subjects.txt").read_text("utf-8")
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    return [entry.split("=") for line in lines for entry in line.split(", ")]


@cache
def _listed() -> dict[str, _Subject]:
    return {
        _term(first): _Subject(first.rstrip("!"), first.endswith("!") or not first.islower())
        for first, *_ in _entries()
    }


@cache
def _spellings() -> dict[str, str]:
    return {_term(spelling): _term(entry[0]) for entry in _entries() for spelling in entry}


def _term(spelling: str) -> str:
    return " ".join(map(_singular, spelling.rstrip("!").split()))
