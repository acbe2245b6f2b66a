"""Recall when a command fails: the notes that explain its error."""

import re

from crossmem.delivery.message import Message
from crossmem.model import Memory
from crossmem.recall import commands, documents, evidence, relevance, reminders
from crossmem.recall.audience import Audience
from crossmem.recall.card_errors import quoting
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


def explain(audience: Audience, command: str, output: str, given: set[str]) -> Message:
    """Return the notes on a failed command. `given` holds the marks of what was sent."""
    with audience.index.snapshot():
        found = explaining(audience, output)
        rows = {reminder.memory.row for reminder in found}
        found += [
            each for each in commands.naming(audience, command) if each.memory.row not in rows
        ]
        found = reminders.not_yet_given(audience, found, given)[:MAX_MEMORIES]
    return reminders.message(audience, found, given, "may explain this error", _BUDGET)


def explaining(audience: Audience, output: str) -> list[Reminder]:
    """Return the notes whose cards quote the output, and then those whose own words fit it."""
    found = candidates(audience, output)
    passages = {candidate.memory.row: candidate.passage for candidate in found}

    best = quoting(audience, output, [candidate.memory for candidate in found])
    best += [candidate.memory for candidate in relevance.worth_sending("failure", found, audience)]
    return [
        Reminder(memory, "explains the error", _passage(memory, passages), once="failure")
        for memory in list({memory.row: memory for memory in best}.values())[:MAX_MEMORIES]
    ]


def candidates(audience: Audience, output: str) -> list[Candidate]:
    lines = signatures.of(frame.without_generated(output))
    # The cause is often one line among those of the programs that passed the error on.
    single_lines = lines if len(lines) > 1 else []
    found = evidence.candidates(audience, "\n".join(lines), single_lines)
    # A README or a guide for contributors shares words with many errors, and explains none.
    return [candidate for candidate in found if not documents.kind_of(candidate.memory)]


def _passage(memory: Memory, passages: dict[int, str]) -> str:
    """Return the passage with the fix, since the model has the error already.

    A fix that closely follows the matching passage is shown with that passage anyway.
    """
    text = memory.text
    matching = passages.get(memory.row, "")
    match_start = max(text.find(matching), 0)
    fix = re.compile(_FIX).search(text, match_start)
    if fix and fix.start() - match_start > _NEARBY_CHARACTERS:
        return text[fix.start() : fix.start() + _NEARBY_CHARACTERS].strip()
    return matching
