"""Ranking conversations: each by its best turn's BM25, and by how much of the query it covers."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from crossmem.history.conversations import History
from crossmem.hosts.transcript import TURN_BITS
from crossmem.search import query as queries
from crossmem.search.query import Query
from crossmem.text import words

_SYNONYM_WEIGHT = 0.6
GOOD_SHARE = 0.6  # A turn with so much of the query's weight matches well.
_COVERAGE_POWER = 0.25
_MOST_NAMES = 32
_POOL = 2000  # BM25 is costly, so it is worked out only for the turns with the rarest words.


class Ranked(NamedTuple):
    row: int  # The transcript's.
    turns: list[int]  # The numbers of those that match, the best first.
    score: float
    is_editor: bool = False  # It edited the file that the query names.


def parse(history: History, text: str) -> Query:
    """Here a term's rows are turns, and its weight goes by the conversations that have it."""

    def count_documents(turns: set[int]) -> int:
        return len(_transcripts(turns))

    return queries.parse(text, history, history.vocabulary, count_documents)


def rank(history: History, query: Query, within: set[int]) -> list[Ranked]:
    """`within` are the rows of transcripts. For a file's name, those that edited it come first."""
    edits = _edits_of_named_file(history, query, within)
    pool = _pool(history, query, within)
    has_unquoted_words = len(words.split(query.text)) > len(words.split(" ".join(query.phrases)))
    if not pool and query.phrases and has_unquoted_words:  # It may be a pasted error.
        pool = _pool(history, query._replace(phrases=[]), within)
    query, matches = _without_stray_commands(history, query, pool)
    scores = _scores(history, query, matches | edits)

    turns: dict[int, list[int]] = defaultdict(list)
    for turn in sorted(scores, key=lambda turn: (-scores[turn], turn)):
        turns[turn >> TURN_BITS].append(turn)

    covered: dict[int, float] = defaultdict(float)
    for term in query.terms:
        for transcript in _transcripts(term.rows):
            covered[transcript] += term.weight

    editors = _transcripts(edits)

    ranked = [
        Ranked(
            row=transcript,
            turns=[turn % 2**TURN_BITS for turn in best_first],
            score=scores[best_first[0]] * covered[transcript] ** _COVERAGE_POWER,
            is_editor=transcript in editors,
        )
        for transcript, best_first in turns.items()
    ]
    return sorted(ranked, key=lambda each: (not each.is_editor, -each.score))


def _transcripts(turns: set[int]) -> set[int]:
    return {turn >> TURN_BITS for turn in turns}


def _as_phrase(text: str) -> str:
    return " ".join(words.split(text))


def _edits_of_named_file(history: History, query: Query, within: set[int]) -> set[int]:
    """If the query is one name, return the turns that say that such a file was edited."""
    name = _as_phrase(query.text)
    if not name or len(query.text.split()) > 1:
        return set()
    naming = [turn for turn in history.matching(words.quoted(name)) if turn >> TURN_BITS in within]
    return set(history.edits_of(query.text.strip(" `\"'"), naming))


def _pool(history: History, query: Query, within: set[int]) -> dict[int, float]:
    """Return the turns that cover most of the query, the latest among equals, with their shares."""
    phrases = filter(None, map(_as_phrase, query.phrases))
    holders = [set(history.matching(words.quoted(phrase))) for phrase in phrases]

    pool: dict[int, float] = {}
    for share, turns in query.by_share(set.intersection(*holders) if holders else None):
        in_reach = (turn for turn in sorted(turns, reverse=True) if turn >> TURN_BITS in within)
        pool |= dict.fromkeys(islice(in_reach, _POOL - len(pool)), share)
        if len(pool) == _POOL:
            break
    return pool


def _without_stray_commands(
    history: History, query: Query, pool: dict[int, float]
) -> tuple[Query, set[int]]:
    """Commands name all sorts of things. One counts if it matches well, or alone has a word."""
    weak = [turn for turn, share in pool.items() if share < GOOD_SHARE]
    stray = set(history.commands_among(weak))
    for term in query.terms:
        if term.rows <= stray:
            stray -= term.rows

    terms = [term._replace(rows=term.rows - stray) for term in query.terms]
    return query._replace(terms=terms), pool.keys() - stray


def _scores(history: History, query: Query, turns: set[int]) -> dict[int, float]:
    if not turns:
        return {}

    # The parts of a name such as `pool_test.go` count for more when they stand together.
    names = dict.fromkeys(map(_as_phrase, query.text.split()[:_MOST_NAMES]))
    together = [words.quoted(name) for name in names if " " in name]
    scores = history.bm25(" OR ".join([query.expression(), *together]), turns)

    if synonyms := query.synonyms():
        for turn, score in history.bm25(synonyms, turns).items():
            scores[turn] = scores.get(turn, 0) + _SYNONYM_WEIGHT * score
    return scores
