"""Notes that say the same thing: in two tools, or in several projects."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crossmem.model import EVERYWHERE, Memory
from crossmem.projects.addresses import short_name
from crossmem.review.findings import Finding
from crossmem.text import conflicts, words

# Two notes are compared only if they share two of their most telling words.
_TELLING_WORDS = 10
_FEWEST_SHARED_WORDS = 2
_MOST_NOTES_PER_WORD = 40
_MOST_COMPARISONS = 10  # For each note.

_DUPLICATE_SIMILARITY = 0.6
_LESSON_SIMILARITY = 0.36
_GIST_SIMILARITY = 0.6

_GIST_CHARACTERS = 400
_READ_CHARACTERS = 4000
_HEAD_WEIGHT = 3  # Of a word in the title or the description.
_FEWEST_WORDS = 3  # With fewer, a note makes no statement.
# Among a handful of notes, any word that two of them share would seem a common one.
_FEWEST_NOTES_ASSUMED = 200
_BASE_RARITY = 0.1  # Even a word that every note has counts a little.
_MOST_PROJECTS_NAMED = 5

Vector = dict[str, float]


def find(notes: list[Memory], group_of: Callable[[str], object]) -> list[Finding]:
    """Return the duplicates within a project, and the lessons that recur in several.

    A lesson recurs only within a group: no finding is to carry a note to another owner.
    """
    duplicates = []
    lessons = _Clusters(notes)
    settled: set[int] = set()  # These lessons already apply beyond their project.
    for first, second, similarity in _similar_pairs(notes):
        one = notes[first].place
        other = notes[second].place
        is_duplicate = similarity >= _DUPLICATE_SIMILARITY

        if one.owner == other.owner:
            if is_duplicate and one.source != other.source:
                duplicates.append(_duplicate(notes[first], notes[second], similarity))
        elif one.project and other.project:
            if group_of(one.project) == group_of(other.project):
                lessons.join(first, second)
                settled.update(n for n in (first, second) if notes[n].place.is_for_group)
        elif is_duplicate and EVERYWHERE in (one.owner, other.owner):
            settled.update((first, second))

    clusters = [cluster for cluster in lessons.all() if settled.isdisjoint(cluster)]
    return duplicates + [_lesson([notes[n] for n in sorted(cluster)]) for cluster in clusters]


def _duplicate(one: Memory, other: Memory, similarity: float) -> Finding:
    """Propose to forget a host's note before a saved one, and otherwise the shorter."""
    spare, kept = sorted((one, other), key=lambda memory: (memory.place.is_saved, len(memory.text)))
    sources = f"{spare.place.source} and {kept.place.source}"
    evidence = f"{sources} say much the same ({similarity:.0%} alike)"
    return Finding("duplicate", (spare, kept), evidence)


def _lesson(notes: list[Memory]) -> Finding:
    projects = sorted({short_name(memory.place.project or "") for memory in notes})
    named = ", ".join(projects[:_MOST_PROJECTS_NAMED])
    if len(projects) > _MOST_PROJECTS_NAMED:
        named += " and others"

    # The shortest is the least likely to be tied to its project.
    ordered = sorted(notes, key=lambda memory: (memory.place.is_team, len(memory.text), memory.id))
    return Finding("recurring", tuple(ordered), f"learned separately in {named}")


def _similar_pairs(notes: list[Memory]) -> Iterator[tuple[int, int, float]]:
    """Yield the positions of two notes and their similarity, the most alike first."""
    texts = _vectors([_words_of(memory) for memory in notes])
    pairs = _neighbours(texts, _LESSON_SIMILARITY)

    # One tool's single line may restate another's long note, so descriptions are compared too.
    gists = _vectors([_words_of_gist(memory) for memory in notes])
    for pair, similarity in _neighbours(gists, _GIST_SIMILARITY).items():
        if any(notes[number].description for number in pair):
            pairs[pair] = max(pairs.get(pair, 0), similarity)

    for (first, second), similarity in sorted(pairs.items(), key=lambda item: -item[1]):
        yield first, second, similarity


def _stems(text: str) -> Iterator[str]:
    return map(words.stem, words.content_words(text))


def _words_of(memory: Memory) -> Counter[str]:
    count = Counter(_stems(memory.text[:_READ_CHARACTERS]))
    if memory.description:
        count.update(dict.fromkeys(_stems(f"{memory.title} {memory.description}"), _HEAD_WEIGHT))
    return count


def _words_of_gist(memory: Memory) -> Counter[str]:
    return Counter(_stems(memory.description or memory.text[:_GIST_CHARACTERS]))


def _neighbours(vectors: list[Vector], least: float) -> dict[tuple[int, int], float]:
    """Return the similarity of the pairs that reach `least`, by their positions."""
    found = {}
    notes_by_word: dict[str, list[int]] = {}
    for number, vector in enumerate(vectors):
        candidates: Counter[int] = Counter()
        for word in heapq.nlargest(_TELLING_WORDS, vector, key=vector.__getitem__):
            earlier = notes_by_word.setdefault(word, [])
            candidates.update(earlier[-_MOST_NOTES_PER_WORD:])
            earlier.append(number)

        for other, shared_words in candidates.most_common(_MOST_COMPARISONS):
            if shared_words >= _FEWEST_SHARED_WORDS:
                similarity = _cosine(vector, vectors[other])
                if similarity >= least:
                    found[other, number] = similarity
    return found


def _cosine(one: Vector, other: Vector) -> float:
    product = sum(one[word] * other[word] for word in one.keys() & other.keys())
    return min(product, 1)  # Rounding can take it a little over.


def _vectors(counts: list[Counter[str]]) -> list[Vector]:
    """Return each note's TF-IDF vector, of unit length.

    A word that only one note has can match nothing, so it counts towards the length alone.
    """
    holders = Counter(word for count in counts for word in count)
    size = max(len(counts), _FEWEST_NOTES_ASSUMED)
    rarity = {word: math.log(size / max(n, 2)) + _BASE_RARITY for word, n in holders.items()}

    def vector(count: Counter[str]) -> Vector:
        if len(count) < _FEWEST_WORDS:
            return {}
        weights = {word: (1 + math.log(times)) * rarity[word] for word, times in count.items()}
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items() if holders[word] > 1}

    return [vector(count) for count in counts]


class _Cluster(NamedTuple):
    members: set[int]
    projects: set[str | None]
    orders: set[conflicts.Order]


class _Clusters:
    """Sets of notes, at most one from a project: a second would chain two lessons together."""

    def __init__(self, notes: list[Memory]) -> None:
        self._notes = notes
        self._of: dict[int, _Cluster] = {}

    def join(self, first: int, second: int) -> None:
        one = self._cluster_of(first)
        other = self._cluster_of(second)
        if not one.projects.isdisjoint(other.projects):
            return
        # "Always push" and "Do not push" share their words, but are not one lesson.
        if conflicts.are_opposite(one.orders, other.orders):
            return

        members = one.members | other.members
        both = _Cluster(members, one.projects | other.projects, one.orders | other.orders)
        self._of.update(dict.fromkeys(members, both))

    def all(self) -> list[set[int]]:
        distinct = {id(cluster): cluster.members for cluster in self._of.values()}
        return [members for members in distinct.values() if len(members) > 1]

    def _cluster_of(self, number: int) -> _Cluster:
        if number not in self._of:
            note = self._notes[number]
            orders = conflicts.opening_orders(note)
            self._of[number] = _Cluster({number}, {note.place.project}, orders)
        return self._of[number]
