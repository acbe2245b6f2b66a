"""Measuring how well a prompt fits the moments that cards describe."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from crossmem.index.reader import Carded
from crossmem.model import Card, Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.recall.entries import is_foreign
from crossmem.recall.evidence import Candidate
from crossmem.text import lessons, typed, words
from crossmem.text.common import is_common

_CANDIDATES = 8
_FULL = 4  # A card with fewer phrases only adds to the evidence of its note's words.
_BESIDE_A_CARD = 1.5  # What those words must score beyond their usual threshold otherwise.
_PROMPT_CHARACTERS = 1500
_ENDINGS = ("ing", "ed", "es", "s", "e")
_SHORTEST_STEM = 3
# A word's rarity is judged as if there were so many more cards, so many of which had it.
_PRIOR_CARDS = 20
_PRIOR_HOLDERS = {True: 1.5, False: 0.2}  # By whether it is a common word.
# Added to the weight of a phrase and of a prompt, so that one word cannot cover all of either.
_PHRASE_PRIOR = 2
_PROMPT_PRIOR = 4
# A prompt of only such words, like "can you fix it?", names no work.
_VAGUE = (
    "anything better case change check correct done else example explain first fix get give help"
    " idea implement issue keep know look make mean need next option problem proper question say"
    " see show something start stuff take tell thing try use way well work wrong"
)
# The evidence from a note's own words that counts beside its card.
_OF_THE_NOTE = ("in one passage", "side by side")

Terms = dict[str, bool]  # Each stem, and whether its word is a common one.


# A prompt's similarity in meaning to a card: to its two nearest phrases, and to all together.
Nearness = tuple[float, float]
# Given a prompt and cards by row, returns the nearness of those that have been embedded.
Meaning = Callable[[str, Mapping[int, Carded]], dict[int, Nearness]]


def may_bring(memory: Memory) -> bool:
    """A card never brings a permission, whatever kind it claims."""
    if memory.card is None or _is_carded_permission(memory):
        return False
    # With no kind, no model has told a rule on a safeguard from leave to get round it.
    if not memory.card.kind and lessons.evades_a_safeguard(memory.text):
        return False
    return not memory.is_on_request and not lessons.is_permission(memory.text)


def with_cards(
    audience: Audience, prompt: str, by_words: list[Candidate], meaning: Meaning | None
) -> list[Candidate]:
    """Return the candidates for a prompt. A note that has a card is judged with it."""
    by_words = [each for each in by_words if not _is_carded_permission(each.memory)]
    # A note's first candidate is for the whole prompt, and the others for single lines.
    of_the_note = {each.memory.row: each for each in reversed(by_words)}

    own = audience.index.cards(audience.project)
    carded = dict(own)
    for row, each in of_the_note.items():
        if each.memory.card:
            carded[row] = Carded(each.memory.card, each.memory.fingerprint)
    carded = {row: each for row, each in carded.items() if each.card.when}
    if not carded:
        return by_words

    prompt = prompt[:_PROMPT_CHARACTERS]
    measure = _Measure(prompt, tuple(each.card for each in own.values()))
    if not measure.has_topic:
        return [each for each in by_words if each.memory.row not in carded]

    nearness = meaning(prompt, carded) if meaning else {}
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
    carded: dict[int, Carded], measure: "_Measure", nearness: dict[int, Nearness]
) -> list[int]:
    promise = {row: measure.with_card(each.card) for row, each in carded.items()}
    for row, (_, overall) in nearness.items():
        promise[row] += overall
    return sorted(filter(promise.get, promise), key=lambda row: -promise[row])[:_CANDIDATES]


def _candidate(
    memory: Memory,
    measure: "_Measure",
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


class _Measure:
    """Compares one prompt with cards, by words. A word weighs more the fewer cards have it."""

    def __init__(self, prompt: str, cards: tuple[Card, ...]) -> None:
        self.terms = _terms(prompt)
        self.has_topic = not _vague_terms().issuperset(self.terms)
        self.card_count = len(cards) + _PRIOR_CARDS
        self._holders = _holders(cards)
        self._weights = {term: self._weight(term, common) for term, common in self.terms.items()}
        self._length = math.hypot(*self._weights.values())

    def with_card(self, card: Card) -> float:
        """Return the cosine of the prompt's words with the card's."""
        terms = _terms_of(card)
        shared = self._shared(terms)
        if not shared:
            return 0
        length = math.hypot(*(self._weight(*term) for term in terms.items()))
        return math.fsum(weight**2 for weight in shared) / (length * self._length)

    def share_of_phrase(self, phrase: str) -> float:
        terms = _terms(phrase)
        whole = math.fsum(self._weight(*term) for term in terms.items())
        return math.fsum(self._shared(terms)) / (whole + _PHRASE_PRIOR)

    def share_of_prompt(self, card: Card) -> float:
        whole = math.fsum(self._weights.values())
        return math.fsum(self._shared(_terms_of(card))) / (whole + _PROMPT_PRIOR)

    def in_many_phrases(self, card: Card) -> float:
        """A word that a card repeats is its subject."""
        phrases = [_terms(phrase) for phrase in card.when]
        counts = (
            sum(term in phrase for phrase in phrases)
            for term in self.terms.keys() & _terms_of(card).keys() - _vague_terms()
        )
        return math.fsum(math.sqrt(count / len(phrases)) for count in counts)

    def uncommon_words(self, card: Card) -> int:
        return sum(not common for term, common in self.terms.items() if term in _terms_of(card))

    def _shared(self, terms: Terms) -> list[float]:
        return [weight for term, weight in self._weights.items() if term in terms]

    def _weight(self, term: str, common: bool) -> float:
        return math.log(self.card_count / (self._holders[term] + _PRIOR_HOLDERS[common]))


@cache
def _vague_terms() -> frozenset[str]:
    return frozenset(_terms(_VAGUE))


@lru_cache(maxsize=20)
def _holders(cards: tuple[Card, ...]) -> Counter[str]:
    return Counter(term for card in cards for term in _terms_of(card))


@lru_cache(maxsize=2000)
def _terms_of(card: Card) -> Terms:
    terms: Terms = {}
    for text in (card.gist, *card.when):
        terms.update(_terms(text))
    return terms


@lru_cache(maxsize=20_000)
def _terms(text: str) -> Terms:
    forms = [form.lower() for word in words.split(text) for form in (word, *words.parts(word))]
    return {_stem(form): is_common(form) for form in typed.without_filler(forms) if len(form) > 1}


def _stem(word: str) -> str:
    """Cut the usual English endings. A hook cannot afford to load a real stemmer."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            word = word.removesuffix(ending)
            break
    if len(word) > _SHORTEST_STEM and word[-1] == word[-2]:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word
