"""Recall on each prompt: at most three memories, and only those that clearly bear on it."""

from crossmem.delivery.message import Message
from crossmem.recall import evidence, relevance, reminders
from crossmem.recall.audience import Audience
from crossmem.recall.evidence import Candidate
from crossmem.recall.reminders import Reminder
from crossmem.system import limits
from crossmem.text import typed

MAX_MEMORIES = 3

_BUDGET = 500  # In tokens.
_LONG_PASTE_LINES = 6
_SCANNED_CHARACTERS = 200_000


def remind(audience: Audience, prompt: str, given: set[str]) -> Message:
    """Return the notes that bear on a prompt. `given` holds the marks of what was sent."""
    with audience.index.snapshot():
        best = relevance.worth_sending("prompt", candidates(audience, prompt), audience)
        found = [
            Reminder(candidate.memory, "bears on the prompt", candidate.passage)
            for candidate in best
        ]
        found = reminders.not_yet_given(audience, found, given)[:MAX_MEMORIES]
    return reminders.message(audience, found, given, "may bear on this prompt", _BUDGET)


def candidates(audience: Audience, prompt: str) -> list[Candidate]:
    text = typed.words_of_the_user(limits.ends(prompt, _SCANNED_CHARACTERS))
    text = limits.ends(text, limits.QUERY_BYTES)

    # A pasted log has many words that a note lacks, so a question around it also counts alone.
    lines = text.strip().split("\n")
    single_lines = [lines[0], lines[-1]] if len(lines) >= _LONG_PASTE_LINES else []
    return evidence.candidates(audience, text, single_lines)
