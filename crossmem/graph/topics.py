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
# Only inside a sentence does a capital show a word to be a name.
_INSIDE_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z]{4,}\b")
_LEAST_CAPITALISED = 0.8
_LEAST_HEADLINED = 0.6
_LEAST_HEADLINES = 2  # In each of two projects.
_BONUS = 1.3  # For being a name, and again for being listed.


class Topic(NamedTuple):
    label: str
    memories: list[int]  # Their positions in the list.


class _Subject(NamedTuple):
    label: str
    is_name: bool


def find(memories: Sequence[Memory]) -> list[Topic]:
    """Return the topics that projects share, the most telling first.

    Where there is only one project, return the topics that its notes share.
    """
    usage = _Usage(memories)
    scored = []
    for term, mentions in usage.mentions.items():
        if len(mentions) < 2:
            continue
        subject = usage.subject(term)
        if subject is None:
            continue

        members = mentions if subject.is_name else usage.emphasised[term]
        if usage.is_shared(members):
            score = usage.score(term, subject, members)
            scored.append((-score, Topic(subject.label, members)))
    return [topic for _, topic in sorted(scored)[:_MOST_TOPICS]]


class _Usage:
    """Which notes use each term, and how."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        self.mentions: defaultdict[str, list[int]] = defaultdict(list)
        # The notes that have the term in their head, or more than once.
        self.emphasised: defaultdict[str, list[int]] = defaultdict(list)
        self._headlines: defaultdict[str, list[int]] = defaultdict(list)
        for number, memory in enumerate(memories):
            self._record(number, memory)
        self._spellings = _spellings_in(memories)

        # With only one project, each note counts as an owner of its own.
        projects = [memory.place.owner for memory in memories]
        self._owners: Sequence[object] = projects
        if len(set(projects)) == 1:
            self._owners = range(len(memories))

    def is_shared(self, notes: list[int]) -> bool:
        return len(self._count_by_owner(notes)) > 1

    def subject(self, term: str) -> _Subject | None:
        """Return what to call the term, if it is a telling one."""
        if term in _listed():
            return _listed()[term]
        spellings = self._spellings.get(term)
        if not spellings:
            return None

        label, times = spellings.most_common(1)[0]
        # A word in capitals is as often emphasis as an acronym.
        if is_common(label.lower()) or label.removesuffix("s").isupper():
            return None

        is_name = label[0].isupper() and times >= _LEAST_CAPITALISED * spellings.total()
        if is_name:
            is_telling = self.is_shared(self.emphasised[term])
        else:
            is_telling = self._is_theme(term) and not label.endswith(("ly", "ed"))
        return _Subject(label, is_name) if is_telling else None

    def score(self, term: str, subject: _Subject, members: list[int]) -> float:
        """Return a score that is higher for a rare topic that many projects share."""
        weights = self._count_by_owner(members + self.emphasised[term])
        # Leave out the project with the most mentions, so that only sharing counts.
        spread = sum(map(math.sqrt, sorted(weights.values())[:-1]))
        rarity = math.log(1 + len(self._owners) / len(members))

        trust = 1.0
        if subject.is_name:
            trust *= _BONUS
        if term in _listed():
            trust *= _BONUS
        return math.log(1 + spread) * math.sqrt(rarity) * trust

    def _record(self, number: int, memory: Memory) -> None:
        text = memory.text[:_READ_CHARACTERS]
        head = set(_terms(memory.description or text[:_HEAD_CHARACTERS]))
        for term, times in Counter(_terms(text)).items():
            self.mentions[term].append(number)
            if term in head or times > 1:
                self.emphasised[term].append(number)
            # Every word of a short note is in its head, so that alone shows nothing.
            if term in head and (memory.description or times > 1):
                self._headlines[term].append(number)

    def _is_theme(self, term: str) -> bool:
        """Whether most notes with the term say that they are about it, and in several projects."""
        headlines = self._headlines[term]
        counts = self._count_by_owner(headlines).values()
        owners = sum(count >= _LEAST_HEADLINES for count in counts)
        return owners > 1 and len(headlines) >= _LEAST_HEADLINED * len(self.mentions[term])

    def _count_by_owner(self, notes: list[int]) -> Counter[object]:
        return Counter(self._owners[number] for number in notes)


def _spellings_in(memories: Sequence[Memory]) -> dict[str, Counter[str]]:
    """For each term, count the notes that spell it in each way inside a sentence."""
    written: Counter[str] = Counter()
    for memory in memories:
        written.update(set(_INSIDE_SENTENCE.findall(memory.text[:_READ_CHARACTERS])))

    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, times in sorted(written.items()):
        spellings[_singular(word)][word] = times
    return spellings


def _terms(text: str) -> Iterator[str]:
    """Yield each word, and each pair of words that is a listed subject.

    A listed subject is always yielded in its first spelling.
    """
    listed_terms = _listed_terms()
    found = [_singular(word) for word in _WORD.findall(text)]
    for word in found:
        yield listed_terms.get(word, word)
    for pair in map(" ".join, pairwise(found)):
        if pair in listed_terms:
            yield listed_terms[pair]


@lru_cache(maxsize=100_000)
def _singular(word: str) -> str:
    """Drop a plural's s. A whole stem would take "expression" for the framework Express."""
    word = word.lower().removesuffix("'s")
    is_plural = word.endswith("s") and words.stem(word) == words.stem(word[:-1])
    return word[:-1] if is_plural else word


@cache
def _entries() -> list[list[str]]:
    """Return the spellings of each subject in `subjects.txt`."""
    text = resources.files(__package__).joinpath("subjects.txt").read_text("utf-8")
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    return [entry.split("=") for line in lines for entry in line.split(", ")]


@cache
def _listed() -> dict[str, _Subject]:
    """Return the listed subjects, by their terms."""
    subjects = {}
    for first, *_ in _entries():
        is_name = first.endswith("!") or not first.islower()
        subjects[_term(first)] = _Subject(first.rstrip("!"), is_name)
    return subjects


@cache
def _listed_terms() -> dict[str, str]:
    """Map each spelling of a listed subject to the subject's term."""
    return {_term(spelling): _term(entry[0]) for entry in _entries() for spelling in entry}


def _term(spelling: str) -> str:
    return " ".join(map(_singular, spelling.rstrip("!").split()))
