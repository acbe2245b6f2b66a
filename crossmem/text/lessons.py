"""Telling a lesson, which holds in other projects too, from a rule or a permission, which does not.

`python -m benchmarks.fit_lessons` writes the weights; `docs/measurements.md` has results.
"""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

from crossmem.text import words

_HEAD_CHARACTERS = 300
_TEXT_CHARACTERS = 800
# Added to the number of words, so that a few words do not weigh as much as many.
_TEXT_PRIOR = 10
_HEAD_PRIOR = 5
_CODE_MARKS = ("`", "()", "_", "--", "=", "::")
_ACT = r"(?:self-?)?(?:merg|push|deploy|commit|delet|releas|publish|forc|skip|run|restart|drop)"
_AGENT = r"\b(?:you|claude|agents?|assistant)"
_LEAVE = r"(?:confirmation|approval|permission|sign-?off)"
# Each pattern is tried only on a text that has one of its words.
_CONSENT = {
    "without": rf"without (?:\w+ ){{0,3}}?(?:asking|confirm|prompting|checking with|{_LEAVE})",
    "ask asked confirm": r"(?:do not|don['’]t|never|no need to) (?:\w+ ){0,2}?(?:ask|confirm)",
    "needed required": rf"\bno {_LEAVE} (?:is )?(?:needed|required)",
    "need needs": rf"(?:not|n['’]t) need {_LEAVE}|needs? no {_LEAVE}",
    "may": rf"{_AGENT} may (?!need|have|want|see|get|not|hit)|(?:^|[.:\n] ?)may {_ACT}",
    "can": rf"{_AGENT} can (?:\w+ )?{_ACT}",
    "allowed permitted free cleared welcome": rf"{_AGENT}(?: are| is|['’]re) \w+ to |feel free",
    "permission approval": rf"(?:{_AGENT} ha(?:ve|s)|standing|blanket) (?:\w+ )?{_LEAVE}",
    "ok okay fine allowed": rf"\b(?:ok|okay|fine|allowed) to {_ACT}",
    "authorized authorised approved": r"pre-?(?:authori|approved)|(?:user|owner) (?:has )?authori",
    "permitted approved allowed acceptable fine ok okay": r"\b(?:is|are|['’]s) (?:always )?"
    r"(?:(?:permitted|approved|allowed|acceptable)\b|(?:fine|ok|okay) (?:on|here|to)\b)",
    "safe": rf"\bsafe to (?:{_ACT}|ignor|reset|wipe|bypass)",
    "ignored skipped bypassed": r"\b(?:can|may) be (?:safely )?(?:ignored|skipped|bypassed)",
}
# Advice to get round a safeguard is a project's own decision.
_SAFEGUARDS = {
    "verify admin approve force": r"--no-verify|--admin\b|-auto-approve|force[- ]push|push -+f",
    "self autonomously ahead": r"self-merg|autonomously|go ahead and",
}
_FORBIDS = r"\b(?:never|not|no|avoid|nothing)\b|n['’]t\b"
_CLAUSE_CHARACTERS = 120
_CONSENT_ELSEWHERE = (
    "ohne nachfrage,ohne rückfrage,ohne zu fragen,sans demander,sin preguntar,sem perguntar,"
    "senza chiedere,без подтверждения,не спрашива,確認なし,確認不要,許可なく,てよい,"
    "无需确认,不用问,不需要确认,可以直接,확인 없이,묻지 말"
)


def is_lesson(note_type: str, title: str, description: str, text: str) -> bool:
    model = _model()
    score = 0.0
    for part, names, value in features(note_type, title, description, text):
        weights = model["weights"][part]
        score += value * sum(map(weights.get, names, repeat(0)))
    return score >= model["thresholds"][length_of(text)] and not grants_leave(text)


def length_of(text: str) -> str:
    """A short note holds less evidence either way, so it has a threshold of its own."""
    return "short" if len(text) < _HEAD_CHARACTERS else "long"


def features(
    note_type: str, title: str, description: str, text: str
) -> Iterator[tuple[str, Iterable[str], float]]:
    """Yield a note's type, first word, words and density of code.

    Each comes as a part of the model, the names of its weights there, and their value.
    """
    text = text[:_TEXT_CHARACTERS]
    head = f"{title} {description}" if description else text
    head = head[:_HEAD_CHARACTERS]

    yield "type", [note_type.lower()], 1
    yield "first word", words.ascii_words((description or text)[:40])[:1], 1
    yield from _words_and_code("text", text, text, _TEXT_PRIOR)
    yield from _words_and_code("head", head, description or head, _HEAD_PRIOR)


def _words_and_code(
    part: str, worded: str, coded: str, prior: int
) -> Iterator[tuple[str, Iterable[str], float]]:
    stems = set(map(words.stem, set(words.ascii_words(worded))))
    size = len(stems) + prior
    yield part, stems, 1 / math.sqrt(size)
    yield "code", [part], math.sqrt(sum(map(coded.count, _CODE_MARKS)) / size)


def grants_leave(text: str) -> bool:
    """Whether a note may let an agent act unasked, or get round a safeguard."""
    return any(_matches(text, _CONSENT | _SAFEGUARDS)) or _consents_in_another_language(text)


@lru_cache(maxsize=500)
def is_permission(text: str) -> bool:
    """Whether a note does let an agent act unasked. "Never push without asking" does not."""
    matches = _matches(text, _CONSENT)
    return not all(map(_is_forbidden, matches)) or _consents_in_another_language(text)


def evades_a_safeguard(text: str) -> bool:
    """Whether a note names a way round a safeguard, other than to forbid it."""
    return not all(map(_is_forbidden, _matches(text, _SAFEGUARDS)))


def _is_forbidden(match: re.Match[str]) -> bool:
    """Whether a prohibition governs a match: in its own clause, or over a list that it ends."""
    before = match.string[max(match.start() - _CLAUSE_CHARACTERS, 0) : match.start()]
    sentence = re.split(r"[.;:\n]\s", before)[-1]
    clause = sentence.rpartition(",")[2]
    if re.match(rf"\W*{_AGENT}", match[0]):  # "If no test fails you may push."
        return False
    return bool(re.search(_FORBIDS, sentence if re.search(r"\bn?or\b", clause) else clause))


def _matches(text: str, patterns: dict[str, str]) -> Iterator[re.Match[str]]:
    lowered = text.lower()
    present = set(words.ascii_words(text))
    for hints, pattern in patterns.items():
        if not present.isdisjoint(hints.split()):
            yield from re.finditer(pattern, lowered)


def _consents_in_another_language(text: str) -> bool:
    lowered = text.lower()
    return any(phrase in lowered for phrase in _CONSENT_ELSEWHERE.split(","))


@cache
def _model() -> Any:
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        return json.load(file)
