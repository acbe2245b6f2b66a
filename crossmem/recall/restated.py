"""Telling whether a host has loaded a text in other words."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from crossmem.model import Memory
from crossmem.text import sentences, words

_READ_CHARACTERS = 100_000

_FEWEST_OF_A_SENTENCE = 2
_SHORT_RULE = 8  # In so few words, one other word makes another rule.
# Two instruction files often start as copies, and then drift apart section by section.
_SHARE_OF_A_TWIN = 0.5
_FEWEST_OF_A_TWIN = 12
_MOST_KNOWN_OF_NEWS = 0.5
# A note that is taken for known is still named, so less evidence will do.
_SHARE_OF_A_SUMMARY = 0.6
_FEWEST_OF_A_SUMMARY = 4

_NEGATIONS = {"not", "never", "no", "t", "avoid", "cannot", "without", "instead", "over"}
_LIMITS = {"before", "after", "only", "unless", "except", "until", "if", "when"}
# These make a sentence an order, and say nothing of what is ordered.
_EMPHASIS = {"always", "make", "sure", "ensure", "remember", "need", "use", "prefer", "important"}
BEFORE_ITEM = r"(?m)^(?=(?:[-*+]|\d+\.) )"

Stems = frozenset[str]


class _Sense(NamedTuple):
    """What two wordings of one sentence have in common."""

    stems: Stems
    limits: frozenset[tuple[str, str]]  # Each negation or condition, and the stems that follow it.

    def shares(self, other: Stems) -> float:
        return len(self.stems & other) / len(self.stems) if self.stems else 1

    def differs_in_a_detail(self, other: Stems) -> bool:
        """Whether `other` lacks one of its numbers, or any word if it has only a few."""
        missing = self.stems - other
        return bool(missing) and (len(self.stems) <= _SHORT_RULE or any(map(str.isdigit, missing)))

    def has_limits_of(self, other: "_Sense") -> bool:
        """The same words may say the opposite: "pnpm, not npm" and "npm, not pnpm"."""
        shared = {*self.stems & other.stems, ""}
        own = {limit for limit in self.limits if limit[1] in shared}
        return own == {limit for limit in other.limits if limit[1] in shared}

    def forbids(self) -> Stems:
        return frozenset(stem for limit, stem in self.limits if limit == "not" and stem)


class Loaded:
    """What a host has loaded by itself."""

    def __init__(self, memories: list[Memory]) -> None:
        self._memories = memories
        self._text = "\n\n".join(memory.text for memory in memories)[:_READ_CHARACTERS]

    def has_each_sentence(self, text: str) -> bool:
        if not self._text:
            return False
        senses = [sense for sense in map(_sense, sentences.split(text)) if sense.stems]
        return bool(senses) and all(map(self._has_sentence, senses))

    def has_the_point(self, summary: str) -> bool:
        """Whether one item or paragraph has most of a note's summary, and forbids no other part."""
        sense = _sense(summary)
        if len(sense.stems) < _FEWEST_OF_A_SUMMARY:
            return False
        return any(
            sense.shares(item.stems) >= _SHARE_OF_A_SUMMARY and _agree(sense, item)
            for item in _items(self._text)
        )

    def twin_of(self, section: str) -> Stems:
        """Return the words of the loaded section that is another version of this one, if any is."""
        stems = _sense(section).stems
        if len(stems) < _FEWEST_OF_A_TWIN:
            return frozenset()

        def overlap(other: Stems) -> float:
            return len(stems & other) / max(min(len(stems), len(other)), _FEWEST_OF_A_TWIN)

        nearest = max(self._sections, key=overlap, default=frozenset[str]())
        return nearest if overlap(nearest) >= _SHARE_OF_A_TWIN else frozenset()

    @cached_property
    def _sections(self) -> list[Stems]:
        return [_sense(memory.text).stems for memory in self._memories if memory.place.is_doc]

    def _has_sentence(self, sense: _Sense) -> bool:
        if len(sense.stems) < _FEWEST_OF_A_SENTENCE:
            return False
        others = _by_stem(self._text).get(min(sense.stems), ())
        return any(sense.stems <= other.stems and sense.has_limits_of(other) for other in others)


def is_news(part: str, twin: Stems) -> bool:
    """Whether a part of a section says something that the section's twin does not."""
    sense = _sense(part)
    return sense.differs_in_a_detail(twin) or sense.shares(twin) <= _MOST_KNOWN_OF_NEWS


def _agree(summary: _Sense, item: _Sense) -> bool:
    if summary.differs_in_a_detail(item.stems):
        return False
    shared = summary.stems & item.stems
    return bool(summary.forbids() & shared) == bool(item.forbids() & shared)


@lru_cache(maxsize=8)
def _items(text: str) -> list[_Sense]:
    return [_sense(item) for item in re.split(rf"{BEFORE_ITEM}|\n\n", text)]


@lru_cache(maxsize=8)
def _by_stem(text: str) -> dict[str, list[_Sense]]:
    found: dict[str, list[_Sense]] = {}
    for sense in map(_sense, sentences.split(text)):
        for stem in sense.stems:
            found.setdefault(stem, []).append(sense)
    return found


@lru_cache(maxsize=5000)
def _sense(text: str) -> _Sense:
    stems = set()
    limits = set()
    for clause in re.split(r"[,;:.]\s| — ", text.lower()):
        governing = []
        for word in words.split(clause):
            if word in _NEGATIONS or word in _LIMITS:
                governing.append("not" if word in _NEGATIONS else word)
                limits.add((governing[-1], ""))
            elif word not in words.STOP_WORDS and word not in _EMPHASIS:
                stem = words.rough_stem(word)
                stems.add(stem)
                limits.update((limit, stem) for limit in governing)
    return _Sense(frozenset(stems), frozenset(limits))
