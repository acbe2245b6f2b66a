"""Rules that a host has no use for: on another host's tools, or loaded already in other words."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from crossmem.hosts.base import Host
from crossmem.hosts.table import HOSTS
from crossmem.model import Memory
from crossmem.text import sentences, words
from crossmem.text.common import is_common

_SHARED = 0.75  # Of a sentence's words, those that a loaded sentence must have too.
_FEWEST_WORDS = 2
_FEW_SENTENCES = 2
_OFTEN = 3  # A text that names a tool so often is about it.
_READ_CHARACTERS = 100_000
_NEGATIONS = {"not", "never", "no", "t", "avoid", "cannot", "without", "instead", "over"}
_LIMITS = {"before", "after", "only", "unless", "except", "until", "if", "when"}
# These make a sentence an order, and say nothing of what is ordered.
_EMPHASIS = {"always", "make", "sure", "ensure", "remember", "need", "use", "prefer", "important"}
_BEFORE_ITEM = r"(?m)^(?=(?:[-*+]|\d+\.) )"


class _Sense(NamedTuple):
    """What two wordings of one sentence have in common."""

    stems: frozenset[str]
    essential: frozenset[str]  # The stems that no other wording can do without.
    limits: frozenset[tuple[str, str]]  # Each negation or condition, and the stems that follow it.


class Needless:
    def __init__(self, host: Host | None, loaded: list[Memory]) -> None:
        others = [each.own_tools for each in HOSTS.values() if each is not host and each.own_tools]
        self._others_tools = "|".join(others) if host else ""
        self._own_tools = host.own_tools if host else ""
        self._loaded = "\n".join(memory.text for memory in loaded)[:_READ_CHARACTERS]

    def is_on_others_tools(self, text: str) -> bool:
        if not self._others_tools or (self._own_tools and re.search(self._own_tools, text)):
            return False
        return bool(re.search(self._others_tools, text))

    def is_loaded(self, text: str) -> bool:
        """Whether the host has loaded each sentence of a text, in the same or other words."""
        if not self._loaded:
            return False
        senses = [sense for sense in map(_sense, sentences.split(text)) if sense.stems]
        return bool(senses) and all(map(self._has, senses))

    def trimmed(self, section: Memory) -> Memory | None:
        """Return a section of instructions without its needless items, unless all are."""
        if self.is_loaded(section.text):
            return None
        if self._is_all_on_others_tools(section.text):
            return None
        if "```" in section.text:
            return section

        opening, *items = re.split(_BEFORE_ITEM, section.text)
        if not items:
            is_one_thought = len(sentences.split(opening)) <= _FEW_SENTENCES
            return None if is_one_thought and self.is_on_others_tools(opening) else section

        kept = [item for item in items if not self._is_needless(item)]
        if not kept and (not opening.strip() or opening.rstrip().endswith(":")):
            return None
        return replace(section, text="".join([opening, *kept]).strip())

    def _is_all_on_others_tools(self, text: str) -> bool:
        if "\n- " in text or not self.is_on_others_tools(text):
            return False
        return len(re.findall(self._others_tools, text)) >= _OFTEN

    def _is_needless(self, item: str) -> bool:
        # A numbered step is part of a sequence, and the last item runs on into what follows it.
        if item[0].isdigit() or "\n\n" in item.strip():
            return False
        return self.is_on_others_tools(item) or self.is_loaded(item)

    def _has(self, sense: _Sense) -> bool:
        if len(sense.stems) < _FEWEST_WORDS:
            return False
        for other in _by_stem(self._loaded).get(min(sense.essential or sense.stems), ()):
            is_covered = len(sense.stems & other.stems) >= _SHARED * len(sense.stems)
            if is_covered and sense.essential <= other.stems and _limit_alike(sense, other):
                return True
        return False


def _limit_alike(one: _Sense, other: _Sense) -> bool:
    """The same words may say the opposite: "pnpm, not npm" and "npm, not pnpm"."""
    shared = {*one.stems & other.stems, ""}
    limits = [{limit for limit in sense.limits if limit[1] in shared} for sense in (one, other)]
    return limits[0] == limits[1]


@lru_cache(maxsize=8)
def _by_stem(text: str) -> dict[str, list[_Sense]]:
    found: dict[str, list[_Sense]] = {}
    for sense in map(_sense, sentences.split(text)):
        for stem in sense.stems:
            found.setdefault(stem, []).append(sense)
    return found


@lru_cache(maxsize=5000)
def _sense(sentence: str) -> _Sense:
    stems = set()
    essential = set()
    limits = set()
    for clause in re.split(r"[,;:] | — ", sentence.lower()):
        governing = []
        for word in words.split(clause):
            if word in _NEGATIONS or word in _LIMITS:
                governing.append("not" if word in _NEGATIONS else word)
                limits.add((governing[-1], ""))
            elif word not in words.STOP_WORDS and word not in _EMPHASIS:
                stem = words.rough_stem(word)
                stems.add(stem)
                limits.update((limit, stem) for limit in governing)
                if word.isdigit() or not is_common(word):
                    essential.add(stem)
    return _Sense(frozenset(stems), frozenset(essential), frozenset(limits))
