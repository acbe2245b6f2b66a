"""A query as terms, each with the rows that hold it. Nothing the user types is an operator."""

import heapq
import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.text import synonyms, words

_MOST_TERMS = 48
_MOST_SYNONYMS = 60
_FEW_ROWS = 3  # a word found less often may also be the start of a longer one
_SHORTEST_PREFIX, _SHORTEST_TYPO = 3, 5
_TYPO_WEIGHT = 0.7
_NO_WEIGHT = 1e-9  # what rounding leaves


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
    index_size: int

    def by_share(self, within: set[int] | None = None) -> Iterator[tuple[float, set[int]]]:
        """Rows that hold the same terms, with their share of the query's weight, highest first.

        Sets are split one term at a time, the most promising first, so most rows are never visited.
        """
        terms = sorted((term for term in self.terms if term.rows), key=lambda term: -term.weight)
        total = sum(term.weight for term in self.terms)
        # Each is the most that its rows can reach, negated, and the next term to split them by.
        # None stands for all the rows that hold no earlier term.
        heap: list[tuple[float, int, int, set[int] | None]] = [
            (-sum(t.weight for t in terms), 0, 0, within)
        ]
        order = itertools.count(1)
        while heap:
            bound, _, position, rows = heapq.heappop(heap)
            if position == len(terms):
                if rows and bound < -_NO_WEIGHT:
                    yield -bound / total, rows
                continue
            term = terms[position]
            if rows is None:
                holding, lacking = term.rows.difference(*(t.rows for t in terms[:position])), None
            else:
                holding = rows & term.rows
                lacking = rows - holding
            for reach, part in ((bound, holding), (bound + term.weight, lacking)):
                if part is None or part:
                    heapq.heappush(heap, (reach, next(order), position + 1, part))

    def holding_all(self) -> set[int]:
        if not self.terms or any(term.guessed for term in self.terms):
            return set()
        return set.intersection(*sorted((term.rows for term in self.terms), key=len))

    def synonyms(self) -> str:
        written = [word.lower() for word in words.split(self.text)][:_MOST_TERMS]
        return " OR ".join(map(quoted, synonyms.for_words(written)[:_MOST_SYNONYMS]))

    def expression(self) -> str:
        found = (term.expression for term in self.terms if term.rows)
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
    neighbours = itertools.pairwise(word.lower() for word in written)
    pairs = [f"{a} {b}" for a, b in dict.fromkeys(neighbours) if a in present and b in present]
    return Query(text, list(terms.values()), phrases, pairs, not content, size)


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
