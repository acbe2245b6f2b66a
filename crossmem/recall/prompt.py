"""Recall on each prompt: at most three memories, and only those that clearly bear on it."""

from crossmem.delivery.message import Message
from crossmem.recall import evidence, relevance, reminders
from crossmem.recall.audience import Audience
from crossmem.recall.card_errors import quoting
from crossmem.recall.card_evidence import PROMPT_CHARACTERS, Meaning, with_cards
from crossmem.recall.evidence import Candidate
from crossmem.recall.reminders import Reminder
from crossmem.system import limits
from crossmem.text import typed

MAX_MEMORIES = 3

_BUDGET = 500  # In tokens.
_WHY = "bears on the prompt"
_LONG_PASTE_LINES = 6
_SCANNED_CHARACTERS = 200_000


def remind(
    audience: Audience, prompt: str, given: set[str], meaning: Meaning | None = None
) -> Message:
    """Return the notes that bear on a prompt. `given` holds the marks of what was sent."""
    text = typed.words_of_the_user(limits.ends(prompt, _SCANNED_CHARACTERS))
    text = limits.ends(text, limits.QUERY_BYTES)

    with audience.index.snapshot():
        found = candidates(audience, text, meaning)
        # The prompt may hold a pasted error.
        quoted = quoting(audience, text, [candidate.memory for candidate in found])
        best = {memory.row: Reminder(memory, _WHY) for memory in quoted}
        for candidate in relevance.worth_sending("prompt", found, audience):
            best[candidate.memory.row] = Reminder(candidate.memory, _WHY, candidate.passage)
        bearing = reminders.not_yet_given(audience, list(best.values()), given)[:MAX_MEMORIES]
    return reminders.message(audience, bearing, given, "may bear on this prompt", _BUDGET)


def candidates(audience: Audience, text: str, meaning: Meaning | None = None) -> list[Candidate]:
    # The model runs on another core while the words are weighed.
    compare = meaning(text[:PROMPT_CHARACTERS]) if meaning and audience.cards else None

    # A pasted log has many words that a note lacks, so a question around it also counts alone.
    lines = text.strip().split("\n")
    single_lines = [lines[0], lines[-1]] if len(lines) >= _LONG_PASTE_LINES else []
    by_words = evidence.candidates(audience, text, single_lines)

    if meaning and not compare and any(each.memory.card for each in by_words):
        compare = meaning(text[:PROMPT_CHARACTERS])  # Only a sibling's lesson has a card.
    return with_cards(audience, text, by_words, compare)
