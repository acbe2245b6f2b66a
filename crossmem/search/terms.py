"""A query as terms, each with the rows that hold it. Nothing the user types is an operator."""

import heapq
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from crossmem.index.reader import Reader
from crossmem.search import weights
from crossmem.text import common, languages, synonyms, words
from crossmem.text.words import quoted

_MOST_TERMS = 48
_MOST_SYNONYMS, _MOST_SPELLINGS = 60, 8
_FEW_ROWS = 3  # a word found less often may also be the start of a longer one
_SHORTEST_PREFIX, _SHORTEST_STEM, _SHORTEST_TYPO = 3, 4, 5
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
    has_synonyms: bool = True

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

    def share_of(self, row: int) -> float:
        total = sum(term.weight for term in self.terms)
        return sum(term.weight for term in self.terms if row in term.rows) / (total or 1)

    def holding_all(self) -> set[int]:
        if not self.terms or any(term.guessed for term in self.terms):
            return set()
        return set.intersection(*sorted((term.rows for term in self.terms), key=len))

    def synonyms(self) -> str:
        """They only reorder memories, and only if none has every word."""
        if not self.has_synonyms or self.holding_all():
            return ""
        written = [word.lower() for word in words.split(self.text)][:_MOST_TERMS]
        return " OR ".join(map(quoted, synonyms.for_words(written)[:_MOST_SYNONYMS]))

    def expression(self) -> str:
        found = (term.expression for term in self.terms if term.rows)
        return " OR ".join([*found, *map(quoted, self.pairs * weights.CHOSEN.pairs)])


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
    present = {word for word, term in terms.items() if term.rows and not words.piece_length(word)}
    neighbours = itertools.pairwise(word.lower() for word in written)
    pairs = [f"{a} {b}" for a, b in dict.fromkeys(neighbours) if a in present and b in present]
    return Query(text, list(terms.values()), phrases, pairs, not content)


def look_up(index: Reader, word: str, size: int) -> Term:
    rows = index.matching(quoted(word))
    return Term(word, (word,), rows, common.rarity(len(rows), size), False)


def _widened(index: Reader, term: Term, size: int) -> Term:
    word = (words.forms(term.word) or [term.word])[0]
    if len(word) < _SHORTEST_PREFIX or not word.isascii():
        return term
    others, is_rare = [], len(term.rows) < _FEW_ROWS
    if is_rare and (len(word) > _SHORTEST_PREFIX or not term.rows):
        others += index.completions(word, _MOST_SPELLINGS)
    if word.isalpha() and _SHORTEST_TYPO <= len(word) < 40:
        others += _in_other_languages(index, word, is_rare, not (term.rows and term.word.isascii()))
    guessed = not others and not term.rows and _SHORTEST_TYPO <= len(word) < 30 and word.isalpha()
    if guessed:
        others = index.known_words(words.one_edit_away(word))[:_MOST_SPELLINGS]
    if not others:
        return term
    widened = term._replace(spellings=(term.word, *dict.fromkeys(others)), guessed=guessed)
    rows = index.matching(widened.expression)
    weight = common.rarity(len(rows), size) * (_TYPO_WEIGHT if guessed else 1)
    return widened._replace(rows=rows, weight=weight)


def _in_other_languages(index: Reader, word: str, is_rare: bool, is_inflected: bool) -> list[str]:
    """The compounds that end in a word and, if asked, its inflections. None is an English word."""
    is_english = common.is_english(word)
    if is_english and not is_rare:
        return []
    stems = languages.latin_stems(word) if is_inflected and not is_english else {}
    stems = {language: stem for language, stem in stems.items() if len(stem) >= _SHORTEST_STEM}
    found = [
        other
        for language, stem in stems.items()
        for other in index.completions(stem, 4 * _MOST_SPELLINGS) + index.known_words([stem])
        if languages.stem(language, other) == stem
    ]
    ending = german if len(german := stems.get("german", word)) >= _SHORTEST_TYPO else word
    found += index.words_ending_near(ending, 4 * _MOST_SPELLINGS)
    return [other for other in dict.fromkeys(found) if not common.is_english(other)]
