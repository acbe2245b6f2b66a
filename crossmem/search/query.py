"""The one parser of queries, for notes, conversations and the file tools.

A query becomes terms, each with the rows that hold it. Nothing that the user types is an operator.
"""

import heapq
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, Protocol

from crossmem.index.vocabulary import Vocabulary
from crossmem.search import spellings
from crossmem.system import limits
from crossmem.text import common, synonyms, words

_MOST_TERMS = 48
_MOST_SYNONYMS = 60
_TYPO_WEIGHT = 0.7
_NO_WEIGHT = 1e-9  # What rounding leaves of zero.


class Corpus(Protocol):
    """A full-text index."""

    def matching(self, expression: str) -> Collection[int]: ...

    def size(self) -> int: ...


class Term(NamedTuple):
    word: str
    spellings: tuple[str, ...]  # The word, then its completions or its corrections.
    rows: set[int]
    weight: float  # Its inverse document frequency.
    is_guess: bool = False  # It was found only by taking it for a typo.

    @property
    def expression(self) -> str:
        return " OR ".join(map(words.quoted, self.spellings))


class _Branch(NamedTuple):
    """Rows that agree on which of the first terms they hold."""

    lost_weight: float  # Of the terms so far that they lack. The least comes first in a heap.
    order: int
    next_term: int
    rows: set[int] | None  # None stands for all the rows that hold no earlier term.


class Query(NamedTuple):
    text: str
    terms: list[Term]
    phrases: list[str]  # What stands in quotes, and is required as written.
    only_stop_words: bool

    def expression(self) -> str:
        """Return a full-text expression for the rows with any term."""
        return " OR ".join(term.expression for term in self.terms if term.rows)

    def synonyms(self) -> str:
        """Return an expression for other words for the same things, unless a row has them all."""
        if self.holding_all():
            return ""
        written = [word.lower() for word in words.split(self.text)[:_MOST_TERMS]]
        return " OR ".join(map(words.quoted, synonyms.for_words(written)[:_MOST_SYNONYMS]))

    def holding_all(self) -> set[int]:
        if not self.terms or any(term.is_guess for term in self.terms):
            return set()
        return set.intersection(*sorted((term.rows for term in self.terms), key=len))

    def share_of(self, row: int) -> float:
        """Return the share of the query's weight that a row holds."""
        total = sum(term.weight for term in self.terms)
        return sum(term.weight for term in self.terms if row in term.rows) / (total or 1)

    def by_share(self, within: set[int] | None = None) -> Iterator[tuple[float, set[int]]]:
        """Yield sets of rows that hold the same terms, with their share, the highest first.

        Sets are split one term at a time, the most promising first, so most rows are never visited.
        """
        terms = sorted((term for term in self.terms if term.rows), key=lambda term: -term.weight)
        total = sum(term.weight for term in self.terms)
        reachable = sum(term.weight for term in terms)
        order = itertools.count(1)

        heap = [_Branch(0, 0, 0, within)]
        while heap:
            lost, _, position, rows = heapq.heappop(heap)
            if position == len(terms):
                if rows and reachable - lost > _NO_WEIGHT:
                    yield (reachable - lost) / total, rows
                continue

            term = terms[position]
            if rows is None:
                holding = term.rows.difference(*(earlier.rows for earlier in terms[:position]))
                lacking = None
            else:
                holding = rows & term.rows
                lacking = rows - holding

            if holding:
                heapq.heappush(heap, _Branch(lost, next(order), position + 1, holding))
            if lacking is None or lacking:
                heapq.heappush(
                    heap, _Branch(lost + term.weight, next(order), position + 1, lacking)
                )


def parse(
    text: str,
    corpus: Corpus,
    vocabulary: Vocabulary | None = None,
    count_documents: Callable[[set[int]], int] = len,
) -> Query:
    """With a `vocabulary`, a word may also be a prefix, a typo or another language's inflection.

    `count_documents` is for a corpus in which one document has several rows.
    """
    limits.require_within(text, limits.QUERY_BYTES, "The query")
    text = text.replace("“", '"').replace("”", '"').encode(errors="replace").decode()
    phrases = [phrase for phrase in re.findall(r'"([^"]+)"', text) if phrase.strip()]
    written = words.split(text)
    content = [word for word in written if word.lower() not in words.STOP_WORDS]

    finder = _Finder(corpus, vocabulary, count_documents)
    terms: dict[str, Term] = {}
    for word in content or written:
        if word.lower() not in terms and len(terms) < _MOST_TERMS:
            terms |= {term.word: term for term in finder.terms_for(word)}
    return Query(text, list(terms.values()), phrases, only_stop_words=not content)


class _Finder:
    def __init__(
        self,
        corpus: Corpus,
        vocabulary: Vocabulary | None,
        count_documents: Callable[[set[int]], int],
    ) -> None:
        self._corpus = corpus
        self._vocabulary = vocabulary
        self._count_documents = count_documents
        self._size = corpus.size()

    def terms_for(self, word: str) -> list[Term]:
        """An identifier that the corpus lacks stands for its parts, if the corpus has them all."""
        terms = [self._look_up(word.lower())]
        if not terms[0].rows:
            parts = [self._look_up(part.lower()) for part in words.parts(word)]
            if parts and all(part.rows for part in parts):
                terms = parts
        return [self._widened(term) for term in terms]

    def _look_up(self, word: str, *others: str) -> Term:
        term = Term(word, (word, *others), set(), 0)
        rows = set(self._corpus.matching(term.expression))
        weight = common.rarity(self._count_documents(rows), self._size)
        return term._replace(rows=rows, weight=weight)

    def _widened(self, term: Term) -> Term:
        if self._vocabulary is None:
            return term
        if forms := spellings.other_forms(self._vocabulary, term.word, len(term.rows)):
            return self._look_up(term.word, *forms)

        if not term.rows and (corrections := spellings.corrections(self._vocabulary, term.word)):
            guess = self._look_up(term.word, *corrections)
            return guess._replace(weight=guess.weight * _TYPO_WEIGHT, is_guess=True)
        return term
