"""Statements that are the same but for a number, a version, a name or a negation.

Each statement is filed under its wording with one such thing blanked out. Statements that
conflict then share a key, so no pair of notes ever has to be compared.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

from crossmem.model import Memory
from crossmem.review.findings import Finding
from crossmem.system import limits
from crossmem.text import markdown, words
from crossmem.text.common import is_common

_TOKEN = r"[\w][\w./+#'’-]*[\w+#]|\w"  # Such as `don't`, `node.js` and `C++`.
_NUMBER = r"v?\d[\d.,]*[a-z]{0,3}"  # Such as `80`, `v1.2` and `30ms`.
_SENTENCE_BREAK = r"(?<=[.!?;])\s+|\n+| — "
_NEGATIONS = {
    "not",
    "never",
    "no",
    "cannot",
    "don't",
    "doesn't",
    "isn't",
    "aren't",
    "won't",
    "can't",
    "mustn't",
    "shouldn't",
    "avoid",
}
_MEANINGFUL_STOP_WORDS = {"before", "after", "on", "up", "out", "over", "with", "without", "only"}
_FILLERS = (words.STOP_WORDS - _MEANINGFUL_STOP_WORDS) | {"always"}
# A record of what happened is not contradicted by a record of another day.
_EVENT = r"(?i)\d{4}-\d\d-\d\d|#\d|\b(?:PR|issue|story|epic|phase|round|step|task|commit)\b[ -]?\d"
# "It supports X" and "it supports Y" can both hold.
_ADDITIVE = r"(?i)\b(?:supports?|supported|also|allows?|includes?|accepts?|can)\b"

_FEWEST_WORDS = 2
_MOST_WORDS = 30
_MOST_RIVALS = 3  # More than that are entries of a list.
_SHORT_NOTE_CHARACTERS = 600
_OPENING_SENTENCES = 2
_QUOTE_BYTES = 200

Order = tuple[str, bool]  # A stem, and whether it is negated.
_Difference = Literal["negation", "number", "name"]


class _Key(NamedTuple):
    blanked: _Difference
    stems: tuple[str, ...]


class _Claim(NamedTuple):
    memory: Memory
    sentence: str
    value: str  # What the sentence has in place of its key's blank.


def find(notes: list[Memory]) -> list[Finding]:
    """Return at most one finding for each pair of notes."""
    found = {finding.ids: finding for finding in _unmerged_edits(notes)}
    for key, claims in _claims_by_key(notes).items():
        if len(claims) > 1:
            for one, other in _rivals(claims, key.blanked):
                finding = _finding(one, other, key.blanked)
                found.setdefault(finding.ids, finding)
    return list(found.values())


def opening_orders(memory: Memory) -> set[Order]:
    """Return the first word of substance in a note's title and summary, and if it is negated."""
    orders = set()
    for text in (memory.title, memory.description or memory.text):
        is_negated = False
        for match in re.finditer(_TOKEN, text.lower().replace("’", "'")):
            if match[0] in _NEGATIONS:
                is_negated = True
            elif match[0] not in _FILLERS:
                orders.add((words.stem(match[0]), is_negated))
                break
    return orders


def are_opposite(some: set[Order], others: set[Order]) -> bool:
    """Return whether some notes open by demanding what others open by forbidding."""
    return any((verb, not is_negated) in others for verb, is_negated in some)


def _unmerged_edits(notes: list[Memory]) -> Iterator[Finding]:
    by_id = {memory.id: memory for memory in notes}
    for memory in notes:
        if original := by_id.get(memory.conflicts_with):
            yield Finding(
                "conflict", (memory, original), "one memory was edited in two places at once"
            )


def _claims_by_key(notes: list[Memory]) -> dict[_Key, list[_Claim]]:
    filed: dict[_Key, list[_Claim]] = {}
    for memory in notes:
        for sentence in sorted(_statements(memory)):
            for key, value in _blanked(sentence):
                filed.setdefault(key, []).append(_Claim(memory, sentence, value))
    return filed


def _rivals(claims: list[_Claim], difference: _Difference) -> Iterator[tuple[_Claim, _Claim]]:
    """Yield the pairs of claims that contradict each other."""
    # Two projects may well differ, so rivals belong to one, or both to everywhere.
    by_owner: dict[str, list[_Claim]] = {}
    for claim in claims:
        by_owner.setdefault(claim.memory.place.owner, []).append(claim)

    for together in by_owner.values():
        if len(together) > _MOST_RIVALS:
            continue
        for one, other in combinations(together, 2):
            if one.value != other.value and _may_conflict(one.memory, other.memory, difference):
                yield one, other


def _may_conflict(one: Memory, other: Memory, difference: _Difference) -> bool:
    if one.path != other.path:
        return True
    # Sections of one file are about different things, but a section's bullets pile up over months.
    return one.id != other.id and one.section == other.section and difference != "name"


def _finding(one: _Claim, other: _Claim, difference: _Difference) -> Finding:
    older, newer = sorted((one, other), key=lambda claim: (claim.memory.updated, claim.memory.id))
    quotes = [f"“{limits.clip(claim.sentence, _QUOTE_BYTES)}”" for claim in (older, newer)]
    evidence = f"{' and '.join(quotes)} differ in a {difference}"
    return Finding("conflict", (older.memory, newer.memory), evidence)


def _statements(memory: Memory) -> set[str]:
    """Return the sentences of a note's description and its opening, or of all of a short note."""
    opening = memory.text.removeprefix(memory.description)[: 2 * _SHORT_NOTE_CHARACTERS]
    body = markdown.without_fences(opening)
    sentences = _sentences(body)
    if len(body) > _SHORT_NOTE_CHARACTERS:
        sentences = sentences[:_OPENING_SENTENCES]

    subject = f"{memory.subject}: " if memory.subject else ""
    statements = set()
    for sentence in {*_sentences(memory.description), *sentences}:
        is_heading_or_table = sentence.startswith(("#", "|"))
        if not is_heading_or_table and not re.search(_EVENT, sentence):
            statements.add(subject + sentence.strip(" -*"))
    return statements


def _sentences(text: str) -> list[str]:
    parts = re.split(_SENTENCE_BREAK, text.replace("**", ""))
    return [part for part in parts if part.strip()]


def _blanked(sentence: str) -> Iterator[tuple[_Key, str]]:
    """Yield each key that a sentence is filed under, with the value that was blanked out."""
    tokens = re.findall(_TOKEN, sentence.replace("’", "'"))
    affirmed = [token for token in tokens if token.lower() not in _NEGATIONS]
    kept = [token for token in affirmed if token.lower() not in _FILLERS]
    if not _FEWEST_WORDS <= len(kept) <= _MOST_WORDS:
        return

    stems = [words.stem(token.lower()) for token in kept]
    negations = len(tokens) - len(affirmed)
    is_negated = negations % 2 == 1
    yield _Key("negation", tuple(stems)), "no" if is_negated else "yes"
    if is_negated or re.search(_ADDITIVE, sentence):
        return  # "Never X" and "never Y" can both hold.

    # A different first word is a different subject, not a different claim.
    for position, token in enumerate(kept[1:], 1):
        with_blank = (*stems[:position], "", *stems[position + 1 :])
        if re.fullmatch(_NUMBER, token.lower()):
            yield _Key("number", with_blank), stems[position]
        elif _is_name(token) and len(kept) > _FEWEST_WORDS:
            yield _Key("name", with_blank), stems[position]


def _is_name(token: str) -> bool:
    return token[0].isupper() or not is_common(token.lower())
