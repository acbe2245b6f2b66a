"""Recall when a command fails: the notes that explain its error."""

import re

from crossmem.delivery.message import Message
from crossmem.recall import evidence, relevance, reminders
from crossmem.recall.audience import Audience
from crossmem.recall.evidence import Candidate
from crossmem.recall.reminders import Reminder
from crossmem.text import frame, signatures

MAX_MEMORIES = 2

_BUDGET = 400  # In tokens.
_NEARBY_CHARACTERS = 300
# A line that introduces the remedy, such as `**Fix:**` or `## Workaround`.
_FIX = (
    r"(?im)^[\s#*>-]{0,9}(?:the )?"
    r"(?:fix|solution|workaround|resolution|recovery|how to (?:apply|fix))\b"
)


def explain(audience: Audience, output: str, given: set[str]) -> Message:
    """Return the notes on a failed command's output. `given` holds the marks of what was sent."""
    with audience.index.snapshot():
        best = relevance.worth_sending("failure", candidates(audience, output), audience)
        found = [
            Reminder(candidate.memory, "explains the error", _passage(candidate), once="failure")
            for candidate in best[:MAX_MEMORIES]
        ]
        found = reminders.not_yet_given(audience, found, given)
    return reminders.message(audience, found, given, "may explain this error", _BUDGET)


def candidates(audience: Audience, output: str) -> list[Candidate]:
    lines = signatures.of(frame.without_generated(output))
    # The cause is often one line among those of the programs that passed the error on.
    single_lines = lines if len(lines) > 1 else []
    return evidence.candidates(audience, "\n".join(lines), single_lines)


def _passage(candidate: Candidate) -> str:
    """Return the passage with the fix, since the model has the error already.

    A fix that closely follows the matching passage is shown with that passage anyway.
    """
    text = candidate.memory.text
    match_start = max(text.find(candidate.passage), 0)
    fix = re.compile(_FIX).search(text, match_start)
    if fix and fix.start() - match_start > _NEARBY_CHARACTERS:
        return text[fix.start() : fix.start() + _NEARBY_CHARACTERS].strip()
    return candidate.passage
