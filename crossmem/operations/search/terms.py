"""A query as terms, each with the rows that hold it. Nothing the user types is an operator."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.text import synonyms, words

_MOST_TERMS = 48
_MOST_SYNONYMS = 60
_FEW_ROWS = 3  # a word found less often may also be the start of a longer one
_SHORTEST_PREFIX, _SHORTEST_TYPO = 3, 5
_TYPO_WEIGHT = 0.7


class Term(NamedTuple):
    word: str
    spellings: tuple[str, ...]  # the word, its completions, or its corrections
    rows: set[int]
    weight: float  # its inverse document frequency
    guessed: bool  # found only by taking it for a typo

    @property
    def expression(self) -> str:
        return " OR ".join(map(quoted, self.spellings))


class Query(NamedTuple):
    text: str
    terms: list[Term]
    phrases: list[str]  # in quotes: required as written
    pairs: list[str]  # neighbouring words, which count for more when found together
    only_stop_words: bool

    def shares(self, within: set[int] | None = None) -> dict[int, float]:
        """For each row with any term, the share of the query's weight that it holds."""
        total = sum(term.weight for term in self.terms)
        shares: dict[int, float] = {}
        for term in sorted(self.terms, key=lambda term: -len(term.rows)):
            share, rows = term.weight / total, term.rows if within is None else term.rows & within
            both = {row: shares[row] + share for row in rows & shares.keys()} if shares else {}
            shares.update(dict.fromkeys(rows, share))
            shares.update(both)
        return shares

    def holding_all(self) -> set[int]:
        if not self.terms or any(term.guessed for term in self.terms):
            return set()
        return set.intersection(*sorted((term.rows for term in self.terms), key=len))

    def synonyms(self) -> str:
        written = [word.lower() for word in words.split(self.text)][:_MOST_TERMS]
        return " OR ".join(map(quoted, synonyms.for_words(written)[:_MOST_SYNONYMS]))

    def expression(self) -> str:
        found = [term.expression for term in self.terms if term.rows]
        return " OR ".join([*found, *map(quoted, self.pairs)])


def quoted(text: str) -> str:
    # CJK text is indexed in pairs of characters, so a single one is the start of a pair.
    return f'"{text}"' + ("*" if len(text) == 1 and words.is_cjk(text) else "")


def parse(index: Reader, text: str, *, forgiving: bool = True) -> Query:
    """With `forgiving`, a word that the index lacks may be a prefix or a typo."""
    text = text.replace("“", '"').replace("”", '"').encode(errors="replace").decode()
    phrases = [phrase for phrase in re.findall(r'"([^"]+)"', text) if phrase.strip()]
    written = words.split(text)
    content = [word for word in written if word.lower() not in words.STOP_WORDS]
    size = index.size()
    terms: dict[str, Term] = {}
    for word in content or written:
        if word.lower() not in terms and len(terms) < _MOST_TERMS:
            found = [look_up(index, word.lower(), size)]
            if not found[0].rows and (parts := words.parts(word)):
                pieces = [look_up(index, part.lower(), size) for part in parts]
                found = pieces if all(piece.rows for piece in pieces) else found
            terms |= {t.word: _widened(index, t, size) if forgiving else t for t in found}
    present = {word for word, term in terms.items() if term.rows and not words.is_cjk(word)}
    neighbours = pairwise(word.lower() for word in written)
    pairs = [f"{a} {b}" for a, b in dict.fromkeys(neighbours) if a in present and b in present]
    return Query(text, list(terms.values()), phrases, pairs, not content)


def look_up(index: Reader, word: str, size: int) -> Term:
    rows = index.matching(quoted(word))
    return Term(word, (word,), rows, rarity(len(rows), size), False)


def rarity(count: int, size: int) -> float:
    count = max(count, 1)
    return math.log(1 + (max(size, count) - count + 0.5) / (count + 0.5))


def _widened(index: Reader, term: Term, size: int) -> Term:
    word = term.word
    if len(term.rows) >= _FEW_ROWS or len(word) < _SHORTEST_PREFIX or not word.isascii():
        return term
    others = index.completions(word, 8) if len(word) > _SHORTEST_PREFIX or not term.rows else []
    guessed = not others and not term.rows and _SHORTEST_TYPO <= len(word) < 30 and word.isalpha()
    if guessed:
        others = index.known_words(words.one_edit_away(word))[:8]
    if not others:
        return term
    widened = term._replace(spellings=(word, *others), guessed=guessed)
    rows = index.matching(widened.expression)
    weight = rarity(len(rows), size) * (_TYPO_WEIGHT if guessed else 1)
    return widened._replace(rows=rows, weight=weight)
