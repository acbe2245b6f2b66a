"""Notes that say the same thing: in two tools, or in several projects."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator

from crossmem.core.memory import Memory
from crossmem.operations.review.findings import Finding
from crossmem.projects.repository import short_name
from crossmem.text import words

_KEYS = 10  # two notes are compared only if they share two of their most telling words
_LONGEST_POSTING = 40
_HEAD_WEIGHT = 3
_DUPLICATE_LIKENESS = 0.6
_LESSON_LIKENESS = 0.45
_READ_CHARACTERS = 4000

Vector = dict[str, float]


def find(notes: list[Memory]) -> list[Finding]:
    duplicates, lessons, settled = [], _Clusters(), set()
    for first, second, likeness in _similar_pairs(notes):
        one, other = notes[first], notes[second]
        if one.place.project and other.place.project and one.place.project != other.place.project:
            if likeness >= _LESSON_LIKENESS:
                lessons.join(first, second)
        elif one.place[:2] != other.place[:2]:
            if "everywhere" in (one.place.scope, other.place.scope):
                settled |= {first, second}
        elif likeness >= _DUPLICATE_LIKENESS and one.place.source != other.place.source:
            shorter, longer = sorted(
                (one, other), key=lambda m: (m.place.source == "saved", len(m.text))
            )
            sources = f"{shorter.place.source} and {longer.place.source}"
            evidence = f"{sources} say much the same ({likeness:.0%} alike)"
            duplicates.append(Finding("duplicate", (shorter, longer), evidence))
    clusters = [cluster for cluster in lessons.all() if settled.isdisjoint(cluster)]
    return duplicates + [_lesson([notes[n] for n in sorted(cluster)]) for cluster in clusters]


def _lesson(notes: list[Memory]) -> Finding:
    projects = sorted({short_name(memory.place.project or "") for memory in notes})
    named = ", ".join(projects[:5]) + (" and others" if len(projects) > 5 else "")
    # The shortest is the least likely to be tied to its project.
    ordered = sorted(notes, key=lambda memory: (memory.place.team, len(memory.text), memory.id))
    return Finding("recurring", tuple(ordered), f"learned separately in {named}")


def _similar_pairs(notes: list[Memory]) -> Iterator[tuple[int, int, float]]:
    vectors = _vectors(notes)
    postings: dict[str, list[int]] = {}
    for number, vector in enumerate(vectors):
        candidates: Counter[int] = Counter()
        for word in heapq.nlargest(_KEYS, vector, key=vector.__getitem__):
            earlier = postings.setdefault(word, [])
            candidates.update(earlier[-_LONGEST_POSTING:])
            earlier.append(number)
        for other, shared in candidates.most_common(_KEYS):
            if shared > 1:
                rival = vectors[other]
                likeness = sum(vector[word] * rival[word] for word in vector.keys() & rival.keys())
                if likeness >= _LESSON_LIKENESS:
                    yield other, number, min(likeness, 1)


def _vectors(notes: list[Memory]) -> list[Vector]:
    """TF-IDF, of unit length. Words that only one note has count towards the length alone."""
    counts = []
    for memory in notes:
        count = Counter(map(words.stem, words.content_words(memory.text[:_READ_CHARACTERS])))
        head = f"{memory.title} {memory.summary}" if memory.summary else ""
        count.update(dict.fromkeys(map(words.stem, words.content_words(head)), _HEAD_WEIGHT))
        counts.append(count)
    holders = Counter(word for count in counts for word in count)
    # Among a handful of notes, any word that two of them share would seem a common one.
    size = max(len(notes), 200)
    rarity = {word: math.log(size / max(number, 2)) + 0.1 for word, number in holders.items()}
    vectors = []
    for count in counts:
        weights = {word: (1 + math.log(times)) * rarity[word] for word, times in count.items()}
        length = math.hypot(*weights.values())
        is_statement = len(weights) >= 3
        vectors.append(
            {w: x / length for w, x in weights.items() if holders[w] > 1 and is_statement}
        )
    return vectors


class _Clusters:
    def __init__(self) -> None:
        self._of: dict[int, set[int]] = {}

    def join(self, one: int, other: int) -> None:
        smaller, larger = sorted((self._of.setdefault(n, {n}) for n in (one, other)), key=len)
        if smaller is not larger:
            larger |= smaller
            self._of.update(dict.fromkeys(smaller, larger))

    def all(self) -> list[set[int]]:
        return list({id(cluster): cluster for cluster in self._of.values()}.values())
