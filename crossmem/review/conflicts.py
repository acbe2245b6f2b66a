"""Statements that are the same but for a number, a version, a name or a negation.

Each statement is filed under its wording with one such thing blanked out. Rivals then share a
key, and no pair of notes is ever compared.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from crossmem.model import Memory
from crossmem.review.findings import Finding
from crossmem.system import limits
from crossmem.text import markdown, words
from crossmem.text.common import is_common

_TOKEN = r"[\w][\w./+#'’-]*[\w+#]|\w"
_NUMBER = r"v?\d[\d.,]*[a-z]{0,3}"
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
_FILLERS = words.STOP_WORDS - {
    "before",
    "after",
    "on",
    "up",
    "out",
    "over",
    "with",
    "without",
    "only",
} | {"always"}
# A record of what happened is not contradicted by a record of another day.
_EVENT = r"(?i)\d{4}-\d\d-\d\d|#\d|\b(?:PR|issue|story|epic|phase|round|step|task|commit)\b[ -]?\d"
_ADDITIVE = r"(?i)\b(?:supports?|supported|also|allows?|includes?|accepts?|can)\b"
_FEWEST_WORDS, _MOST_WORDS = 2, 30
_MOST_RIVALS = 3  # more than that are entries of a list
_LONGEST_NOTE = 600


class _Claim(NamedTuple):
    memory: Memory
    sentence: str
    value: str


def find(notes: list[Memory]) -> list[Finding]:
    filed: dict[tuple[str, ...], list[_Claim]] = {}
    for memory in notes:
        for sentence in _statements(memory):
            for key, value in _blanked(sentence):
                filed.setdefault(key, []).append(_Claim(memory, sentence, value))
    found = {
        frozenset(m.id for m in finding.memories): finding for finding in _unmerged_edits(notes)
    }
    for key, claims in filed.items():
        for one, other in _rivals(claims, key[0] == "name") if len(claims) > 1 else ():
            older, newer = sorted(
                (one, other), key=lambda claim: (claim.memory.updated, claim.memory.id)
            )
            quotes = " and ".join(f"“{limits.clip(c.sentence, 200)}”" for c in (older, newer))
            finding = Finding(
                "conflict", (older.memory, newer.memory), f"{quotes} differ in a {key[0]}"
            )
            found.setdefault(frozenset((one.memory.id, other.memory.id)), finding)
    return list(found.values())


def _rivals(claims: list[_Claim], is_name: bool) -> Iterator[tuple[_Claim, _Claim]]:
    """Two projects may well differ, so rivals belong to one, or both to everywhere."""
    by_place: dict[object, list[_Claim]] = {}
    for claim in claims:
        by_place.setdefault(claim.memory.place.owner, []).append(claim)
    for together in by_place.values():
        if len(together) <= _MOST_RIVALS:
            for one, other in combinations(together, 2):
                # Sections of one file are about different things; bullets pile up over months.
                first, second = one.memory, other.memory
                is_apart = first.path != second.path or (
                    first.id != second.id and first.section == second.section and not is_name
                )
                if is_apart and one.value != other.value:
                    yield one, other


def _unmerged_edits(notes: list[Memory]) -> Iterator[Finding]:
    by_id = {memory.id: memory for memory in notes}
    for memory in notes:
        if original := by_id.get(memory.conflicts_with):
            yield Finding(
                "conflict", (memory, original), "one memory was edited in two places at once"
            )


def _statements(memory: Memory) -> set[str]:
    """What a note stands for: its description, and its opening or, if it is short, all of it."""
    body = markdown.without_fences(
        memory.text.removeprefix(memory.description)[: 2 * _LONGEST_NOTE]
    )
    sentences = _sentences(body)
    chosen = {
        *_sentences(memory.description),
        *(sentences if len(body) <= _LONGEST_NOTE else sentences[:2]),
    }
    subject = f"{memory.subject}: " if memory.subject else ""
    return {
        subject + s.strip(" -*") for s in chosen if s[0] not in "#|" and not re.search(_EVENT, s)
    }


def _sentences(text: str) -> list[str]:
    return [
        part for part in re.split(r"(?<=[.!?;])\s+|\n+| — ", text.replace("**", "")) if part.strip()
    ]


def _blanked(sentence: str) -> Iterator[tuple[tuple[str, ...], str]]:
    written = re.findall(_TOKEN, sentence.replace("’", "'"))
    denials = sum(token.lower() in _NEGATIONS for token in written)
    kept = [
        token
        for token in written
        if token.lower() not in _NEGATIONS and token.lower() not in _FILLERS
    ]
    if not _FEWEST_WORDS <= len(kept) <= _MOST_WORDS:
        return
    stems = [words.stem(token.lower()) for token in kept]
    yield ("negation", *stems), str(denials % 2)
    if denials % 2 or re.search(_ADDITIVE, sentence):
        return  # "never X" and "never Y" can both hold
    for position, token in enumerate(kept):
        is_number = re.fullmatch(_NUMBER, token.lower())
        # A different first word is a different subject, not a different claim.
        if position and (is_number or (_is_name(token) and len(kept) > _FEWEST_WORDS)):
            kind = "number" if is_number else "name"
            yield ((kind, *stems[:position], "", *stems[position + 1 :]), stems[position])


def _is_name(token: str) -> bool:
    return token[0].isupper() or not is_common(token.lower())
