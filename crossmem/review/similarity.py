"""Notes that say the same thing: in two tools, or in several projects."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator

from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.review.findings import Finding
from crossmem.text import words

_KEYS = 10  # two notes are compared only if they share two of their most telling words
_LONGEST_POSTING = 40
_HEAD_WEIGHT = 3
_DUPLICATE_SIMILARITY = 0.6
_LESSON_SIMILARITY = 0.36
_GIST_SIMILARITY = 0.6
_GIST_CHARACTERS = 400
_READ_CHARACTERS = 4000

Vector = dict[str, float]


def find(notes: list[Memory], group_of: Callable[[str], object]) -> list[Finding]:
    """A lesson recurs only within a group: no finding is to carry a note to another owner."""
    duplicates, lessons, settled = [], _Clusters(notes), set()
    for first, second, similarity in _similar_pairs(notes):
        one, other = notes[first], notes[second]
        if one.place.project and other.place.project and one.place.project != other.place.project:
            if group_of(one.place.project) == group_of(other.place.project):
                lessons.join(first, second)
                settled |= {n for n in (first, second) if notes[n].place.is_for_group}
        elif one.place.owner != other.place.owner:
            if similarity >= _DUPLICATE_SIMILARITY and "everywhere" in (
                one.place.owner,
                other.place.owner,
            ):
                settled |= {first, second}
        elif similarity >= _DUPLICATE_SIMILARITY and one.place.source != other.place.source:
            shorter, longer = sorted((one, other), key=lambda m: (m.place.is_saved, len(m.text)))
            sources = f"{shorter.place.source} and {longer.place.source}"
            evidence = f"{sources} say much the same ({similarity:.0%} alike)"
            duplicates.append(Finding("duplicate", (shorter, longer), evidence))
    clusters = [cluster for cluster in lessons.all() if settled.isdisjoint(cluster)]
    return duplicates + [_lesson([notes[n] for n in sorted(cluster)]) for cluster in clusters]


def _lesson(notes: list[Memory]) -> Finding:
    projects = sorted({short_name(memory.place.project or "") for memory in notes})
    named = ", ".join(projects[:5]) + (" and others" if len(projects) > 5 else "")
    # The shortest is the least likely to be tied to its project.
    ordered = sorted(notes, key=lambda memory: (memory.place.is_team, len(memory.text), memory.id))
    return Finding("recurring", tuple(ordered), f"learned separately in {named}")


def _similar_pairs(notes: list[Memory]) -> Iterator[tuple[int, int, float]]:
    """One tool's single line may restate another's long note, so descriptions are compared too."""
    pairs = _neighbours(_vectors([_words_of(memory) for memory in notes]), _LESSON_SIMILARITY)
    gists = [
        Counter(_stems(memory.description or memory.text[:_GIST_CHARACTERS])) for memory in notes
    ]
    for pair, similarity in _neighbours(_vectors(gists), _GIST_SIMILARITY).items():
        if any(notes[number].description for number in pair):
            pairs[pair] = max(pairs.get(pair, 0), similarity)
    return (
        (*pair, similarity) for pair, similarity in sorted(pairs.items(), key=lambda item: -item[1])
    )


def _stems(text: str) -> Iterator[str]:
    return map(words.stem, words.content_words(text))


def _words_of(memory: Memory) -> Counter[str]:
    count = Counter(_stems(memory.text[:_READ_CHARACTERS]))
    if memory.description:
        count.update(dict.fromkeys(_stems(f"{memory.title} {memory.description}"), _HEAD_WEIGHT))
    return count


def _neighbours(vectors: list[Vector], least: float) -> dict[tuple[int, int], float]:
    found = {}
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
                similarity = sum(
                    vector[word] * rival[word] for word in vector.keys() & rival.keys()
                )
                if similarity >= least:
                    found[other, number] = min(similarity, 1)
    return found


def _vectors(counts: list[Counter[str]]) -> list[Vector]:
    """TF-IDF, of unit length. Words that only one note has count towards the length alone."""
    holders = Counter(word for count in counts for word in count)
    # Among a handful of notes, any word that two of them share would seem a common one.
    size = max(len(counts), 200)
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
    """Sets of notes, at most one from a project: a second would chain two lessons together."""

    def __init__(self, notes: list[Memory]) -> None:
        self._notes = notes
        self._of: dict[int, set[int]] = {}

    def join(self, one: int, other: int) -> None:
        both = self._of.get(one, {one}) | self._of.get(other, {other})
        if len({self._notes[number].place.project for number in both}) == len(both):
            self._of.update(dict.fromkeys(both, both))

    def all(self) -> list[set[int]]:
        return list({id(cluster): cluster for cluster in self._of.values()}.values())
