"""Recall when a command fails: the notes that explain its error."""

import re

from crossmem.delivery.message import Message
from crossmem.recall import evidence, relevance, reminders
from crossmem.recall.audience import Audience
from crossmem.recall.evidence import Candidate
from crossmem.recall.reminders import Reminder
from crossmem.text import frame, signatures

MOST_MEMORIES = 2
_BUDGET = 400
_NEARBY_CHARACTERS = 300
_FIX = (
    r"(?im)^[\s#*>-]{0,9}(?:the )?"
    r"(?:fix|solution|workaround|resolution|recovery|how to (?:apply|fix))\b"
)


def explain(audience: Audience, output: str, given: set[str]) -> Message:
    """`given` holds the marks of what the conversation has had."""
    with audience.index.snapshot():
        found = [
            Reminder(own.memory, "explains the error", _passage_with_the_fix(own), "failure")
            for own in relevance.judged("failure", candidates(audience, output), audience)
        ]
        found = reminders.unknown(audience, found[:MOST_MEMORIES], given)
    return reminders.message(audience, found, given, "may explain this error", _BUDGET)


def candidates(audience: Audience, output: str) -> list[Candidate]:
    """The cause is often one line among those of the programs that passed the error on."""
    lines = signatures.of(frame.without_generated(output))
    return evidence.candidates(audience, "\n".join(lines), lines if len(lines) > 1 else [])


def _passage_with_the_fix(candidate: Candidate) -> str:
    """The model has the error already. What follows the match comes anyway, if it is near."""
    text = candidate.memory.text
    start = max(text.find(candidate.passage), 0)
    fix = re.compile(_FIX).search(text, start)
    if fix and fix.start() - start > _NEARBY_CHARACTERS:
        return text[fix.start() : fix.start() + _NEARBY_CHARACTERS].strip()
    return candidate.passage
