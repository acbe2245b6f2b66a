"""Comparing a prompt with cards by their words."""

import math
from collections import Counter
from functools import cache, lru_cache

from crossmem.model import Card
from crossmem.text import typed, words
from crossmem.text.common import is_common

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

Terms = dict[str, bool]  # Each stem, and whether its word is a common one.


class Measure:
    """Compares one prompt with cards. A word weighs more the fewer of `cards` have it."""

    def __init__(self, prompt: str, cards: tuple[Card, ...]) -> None:
        self.terms = _terms(prompt)
        self.has_topic = not _vague_terms().issuperset(self.terms)
        self._rarity = _rarity_among(cards)
        self.card_count = self._rarity.card_count
        self._weights = dict(zip(self.terms, self._rarity.weights(self.terms), strict=True))
        self._length = math.hypot(*self._weights.values())

    def with_card(self, card: Card) -> float:
        """Return the cosine of the prompt's words with the card's."""
        shared = self._shared(_terms_of(card))
        if not shared:
            return 0
        product = math.fsum(weight**2 for weight in shared)
        return product / (self._rarity.length(card) * self._length)

    def share_of_phrase(self, phrase: str) -> float:
        terms = _terms(phrase)
        shared = self._shared(terms)
        if not shared:
            return 0
        return math.fsum(shared) / (math.fsum(self._rarity.weights(terms)) + _PHRASE_PRIOR)

    def share_of_prompt(self, card: Card) -> float:
        whole = math.fsum(self._weights.values())
        return math.fsum(self._shared(_terms_of(card))) / (whole + _PROMPT_PRIOR)

    def in_many_phrases(self, card: Card) -> float:
        """A word that a card repeats is its subject."""
        phrases = [_terms(phrase) for phrase in card.when]
        shared = (self.terms.keys() & _terms_of(card).keys()) - _vague_terms()
        counts = (sum(term in phrase for phrase in phrases) for term in shared)
        return math.fsum(math.sqrt(count / len(phrases)) for count in counts)

    def uncommon_words(self, card: Card) -> int:
        return sum(not self.terms[term] for term in self.terms.keys() & _terms_of(card).keys())

    def _shared(self, terms: Terms) -> list[float]:
        return [self._weights[term] for term in self._weights.keys() & terms.keys()]


class _Rarity:
    """How rare each word is among a project's cards."""

    def __init__(self, cards: tuple[Card, ...]) -> None:
        self.card_count = len(cards) + _PRIOR_CARDS
        self._holders = Counter(term for card in cards for term in _terms_of(card))
        self._lengths: dict[Card, float] = {}

    def weights(self, terms: Terms) -> list[float]:
        return [
            math.log(self.card_count / (self._holders.get(term, 0) + _PRIOR_HOLDERS[common]))
            for term, common in terms.items()
        ]

    def length(self, card: Card) -> float:
        if card not in self._lengths:
            self._lengths[card] = math.hypot(*self.weights(_terms_of(card)))
        return self._lengths[card]


@lru_cache(maxsize=20)  # A server meets the same projects on prompt after prompt.
def _rarity_among(cards: tuple[Card, ...]) -> _Rarity:
    return _Rarity(cards)


@cache
def _vague_terms() -> frozenset[str]:
    return frozenset(_terms(_VAGUE))


@lru_cache(maxsize=2000)
def _terms_of(card: Card) -> Terms:
    return _terms(" ".join([card.gist, *card.when]))


@lru_cache(maxsize=20_000)
def _terms(text: str) -> Terms:
    written = list(dict.fromkeys(words.split(text)))
    parts = [part for word in written if not word.islower() for part in words.parts(word)]
    forms = list(map(str.lower, written + parts))
    return dict(_term(form) for form in typed.without_filler(forms) if len(form) > 1)


@lru_cache(maxsize=20_000)
def _term(word: str) -> tuple[str, bool]:
    return words.rough_stem(word), is_common(word)
