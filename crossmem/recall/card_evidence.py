"""Measuring how well a prompt fits the moments that cards describe."""

import math
from collections.abc import Callable, Mapping

from crossmem.index.reader import Carded
from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.recall.card_words import Measure
from crossmem.recall.entries import is_foreign
from crossmem.recall.evidence import Candidate
from crossmem.text import lessons

PROMPT_CHARACTERS = 1500  # Only so many are compared with cards.

_CANDIDATES = 8
_FULL = 4  # A card with fewer phrases only adds to the evidence of its note's words.
_BESIDE_A_CARD = 1.5  # What those words must score beyond their usual threshold otherwise.

# The evidence from a note's own words that counts beside its card.
_OF_THE_NOTE = ("in one passage", "side by side")


# A prompt's similarity in meaning to a card: to its two nearest phrases, and to all together.
Nearness = tuple[float, float]
# Given cards by row, returns one prompt's nearness to those that have been embedded.
Comparison = Callable[[Mapping[int, Carded]], dict[int, Nearness]]
# Starts to embed a prompt, and returns at once.
Meaning = Callable[[str], Comparison]


def may_bring(memory: Memory) -> bool:
    """A card never brings a permission, whatever kind it claims."""
    if memory.card is None or _is_carded_permission(memory):
        return False
    # With no kind, no model has told a rule on a safeguard from leave to get round it.
    if not memory.card.kind and lessons.evades_a_safeguard(memory.text):
        return False
    return not memory.is_on_request and not lessons.is_permission(memory.text)


def with_cards(
    audience: Audience, prompt: str, by_words: list[Candidate], compare: Comparison | None
) -> list[Candidate]:
    """Return the candidates for a prompt. A note that has a card is judged with it."""
    by_words = [each for each in by_words if not _is_carded_permission(each.memory)]
    # A note's first candidate is for the whole prompt, and the others for single lines.
    of_the_note = {each.memory.row: each for each in reversed(by_words)}

    own = audience.cards
    carded = dict(own)
    for row, each in of_the_note.items():
        if each.memory.card:
            carded[row] = Carded(each.memory.card, each.memory.fingerprint)
    carded = {row: each for row, each in carded.items() if each.card.when}
    if not carded:
        return by_words

    measure = Measure(prompt[:PROMPT_CHARACTERS], tuple(each.card for each in own.values()))
    if not measure.has_topic:
        return [each for each in by_words if each.memory.row not in carded]

    nearness = compare(carded) if compare else {}
    best = _most_promising(carded, measure, nearness)
    memories = audience.index.at_rows([row for row in best if row not in of_the_note])
    memories += [each.memory for row, each in of_the_note.items() if row in carded]

    judged = [
        _candidate(memory, measure, nearness.get(memory.row), of_the_note.get(memory.row), audience)
        for memory in merge_copies(filter(may_bring, memories))
    ]
    # A card cannot foresee every prompt, so a note's own words still count if they fit very well.
    rows = {each.memory.row for each in judged if len(carded[each.memory.row].card.when) >= _FULL}
    return judged + [
        each._replace(handicap=_BESIDE_A_CARD) if each.memory.row in rows else each
        for each in by_words
    ]


def _is_carded_permission(memory: Memory) -> bool:
    return memory.card is not None and memory.card.kind == "permission"


def _most_promising(
    carded: dict[int, Carded], measure: Measure, nearness: dict[int, Nearness]
) -> list[int]:
    promise = {row: measure.with_card(each.card) for row, each in carded.items()}
    for row, (_, overall) in nearness.items():
        promise[row] += overall
    return sorted(filter(promise.get, promise), key=lambda row: -promise[row])[:_CANDIDATES]


def _candidate(
    memory: Memory,
    measure: Measure,
    nearness: Nearness | None,
    by_words: Candidate | None,
    audience: Audience,
) -> Candidate:
    card = memory.card
    assert card
    foreign = is_foreign(memory, audience.project)
    features = {
        **{name: by_words.features[name] if by_words else 0 for name in _OF_THE_NOTE},
        "like the card": measure.with_card(card),
        "share of a phrase": max(map(measure.share_of_phrase, card.when)),
        "share of the prompt": measure.share_of_prompt(card),
        "in many phrases": math.sqrt(measure.in_many_phrases(card)),
        "uncommon words": math.sqrt(measure.uncommon_words(card)),
        "long prompt": math.log1p(len(measure.terms)),
        "many cards": math.log(measure.card_count),
        "rule": float(card.kind == "rule"),
        "status": float(card.kind == "status"),
        "foreign": float(foreign),
    }
    passage = by_words.passage if by_words else ""
    if nearness is None:
        return Candidate(memory, passage, foreign, features, "card")

    features["nearest phrases"], features["near the card"] = nearness
    return Candidate(memory, passage, foreign, features, "card and meaning")
