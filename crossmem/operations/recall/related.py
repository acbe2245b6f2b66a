"""What the group's other projects know that bears on this one."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from crossmem.core.memory import Memory
from crossmem.index.reader import Reader
from crossmem.operations.recall.audience import Audience
from crossmem.operations.search import terms
from crossmem.text import words
from crossmem.text.common import is_common

_MOST = 10
_MOST_TRAITS = 40
_MOST_DOC_WORDS = 12
_DOC_CHARACTERS = 3000
_POOL = 200


def related(audience: Audience, own: list[Memory]) -> list[Memory]:
    """Notes on this project's stack and subject, then lessons that hold anywhere."""
    siblings = audience.siblings()
    if not siblings:
        return []
    index = audience.index.narrowed(lambda place: place.project not in (None, audience.project))
    found = index.at_rows(_rows_on_topics(audience, own), _MOST)
    notes = sum(memory.kind != "doc" for memory in own)
    if notes < _MOST:  # a project that has learned little yet
        found += index.at_rows(list(islice(_lessons(index), _MOST - len(found))))
    if not found and not notes:
        found = index.at_rows(index.latest(siblings, _POOL), _MOST // 2)
    return found


def _lessons(index: Reader) -> Iterator[int]:
    taken: Counter[str | None] = Counter()
    for row, place in index.portable():
        if taken[place.project] < _MOST // 2:
            taken[place.project] += 1
            yield row


def _rows_on_topics(audience: Audience, own: list[Memory]) -> list[int]:
    """A note is on a topic if its title or description names it; its text may name anything."""
    index, checkout = audience.index, audience.checkout
    found = index.annotations("trait", checkout.root) if checkout else []
    traits = list(dict.fromkeys(" ".join(words.split(trait)) for _, trait in found))[:_MOST_TRAITS]
    doc_words = [word for word in _doc_words(own) if word not in traits]
    if not traits and not doc_words:
        return []
    size = index.size()
    weights: Counter[int] = Counter()
    clues: Counter[int] = Counter()
    for topic in filter(None, [*traits, *doc_words]):
        rows = index.matching(f"head: {terms.quoted(topic)}")
        weights.update(dict.fromkeys(rows, round(100 * terms.rarity(len(rows), size))))
        # One word of a README proves little; one language or dependency is enough.
        clues.update(dict.fromkeys(rows, 2 if topic in traits else 1))
    return index.in_order({row: weights[row] for row, count in clues.items() if count > 1}, _POOL)


def _doc_words(own: list[Memory]) -> list[str]:
    docs = sorted((m for m in own if m.kind == "doc"), key=lambda m: (m.end_line or 0, m.path))
    text = " ".join(f"{doc.title} {doc.text[:600]}" for doc in docs[:12])[:_DOC_CHARACTERS]
    counts = Counter(word.lower() for word in words.split(text) if len(word) > 2)
    telling = (word for word, _ in counts.most_common() if word.isalpha() and not is_common(word))
    return list(islice(telling, _MOST_DOC_WORDS))
