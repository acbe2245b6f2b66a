"""Ranking conversations: each by its best turn's BM25, and by how much of the query it covers."""

import re
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from crossmem.hosts.transcript import TURN_BITS
from crossmem.search.terms import Query, Term
from crossmem.text import words
from crossmem.text.common import rarity
from crossmem.text.words import quoted

if TYPE_CHECKING:
    from crossmem.history.conversations import History

_MOST_TERMS = 32
_SYNONYM_WEIGHT, _COVERAGE_POWER = 0.6, 0.25
_POOL = 2000  # turns; BM25 is costly, so it is worked out for those with the rarest words


class Ranked(NamedTuple):
    row: int  # the transcript's
    turns: list[int]  # the numbers of those that match, the best first


def parse(history: "History", text: str) -> Query:
    """Here a term's rows are turns, and its weight goes by the conversations that have it."""
    text = text.replace("“", '"').replace("”", '"').encode(errors="replace").decode()
    written = [word.lower() for word in words.split(text)]
    content = [word for word in written if word not in words.STOP_WORDS]
    phrases, size = (
        [own for own in re.findall(r'"([^"]+)"', text) if words.split(own)],
        history.size(),
    )
    terms = []
    for word in islice(dict.fromkeys(content or written), _MOST_TERMS):
        rows = set(history.matching(quoted(word)))
        holders = len({row >> TURN_BITS for row in rows})
        terms.append(Term(word, (word,), rows, rarity(holders, size), False))
    # The parts of a name such as `pool_test.go` count for more when they stand together.
    names = (" ".join(words.split(piece)) for piece in text.split()[:_MOST_TERMS])
    pairs = [name for name in dict.fromkeys(names) if " " in name]
    return Query(text, terms, phrases, pairs, not content)


def rank(history: "History", query: Query, within: set[int]) -> list[Ranked]:
    """`within` are the rows of transcripts. For a file's name, those that edited it come first."""
    name = " ".join(words.split(query.text)) if len(query.text.split()) == 1 else ""
    naming = (
        [row for row in history.matching(quoted(name)) if row >> TURN_BITS in within]
        if name
        else []
    )
    edits = history.edits_of(query.text.strip(" `\"'"), naming)
    rows = {*_pool(history, query, within), *edits}
    if not rows:
        return []
    scores = history.bm25(query.expression(), rows)
    if synonyms := query.synonyms():
        for row, score in history.bm25(synonyms, rows).items():
            scores[row] = scores.get(row, 0) + _SYNONYM_WEIGHT * score
    covered = defaultdict[int, float](float)
    for term in query.terms:
        for row in {row >> TURN_BITS for row in term.rows}:
            covered[row] += term.weight
    turns: dict[int, list[int]] = {}
    for row in sorted(scores, key=lambda row: (-scores[row], row)):
        turns.setdefault(row >> TURN_BITS, []).append(row)
    editors = {row >> TURN_BITS for row in edits}

    def order(row: int) -> tuple[bool, float]:
        return row not in editors, -scores[turns[row][0]] * covered[row] ** _COVERAGE_POWER

    return [
        Ranked(row, [turn % 2**TURN_BITS for turn in turns[row]])
        for row in sorted(turns, key=order)
    ]


def _pool(history: "History", query: Query, within: set[int]) -> list[int]:
    quotes = [set(history.matching(quoted(" ".join(words.split(own))))) for own in query.phrases]
    groups = query.by_share(set.intersection(*quotes) if quotes else None)
    best = (row for _, own in groups for row in sorted(own, reverse=True))
    return list(islice((row for row in best if row >> TURN_BITS in within), _POOL))
