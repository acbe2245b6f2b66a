"""Quoting a transcript: masked, escaped, and without what the caller may not see."""

from collections.abc import Iterable
from functools import cache

from crossmem.caller.caller import Caller
from crossmem.delivery.budget import Budget
from crossmem.history.handoff import excerpts
from crossmem.history.handoff.reading import Handoff
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcripts import masked
from crossmem.system import limits
from crossmem.text import frame

ID_BYTES = 80
_QUESTION_BYTES = 140


class Quoter:
    def __init__(self, caller: Caller, handoff: Handoff) -> None:
        self._view = caller.view
        self._eraser = handoff.eraser
        self.owner = caller.view.owner_of(handoff.transcript.projects)
        # Masking is slow, and each section is written several times.
        self.clean = cache(self._clean)

    def message(self, message: Record, room: int, *, on_one_line: bool = False) -> str:
        # Masking comes first, since some secrets are known by the end of their line.
        text = self.clean(message.text)
        if message.kind != "user":
            return excerpts.of_answer(text, room)

        question = self.question_before(message) if on_one_line else ""
        text = excerpts.of_prompt(text, room - limits.size(question))
        if on_one_line:
            text = self.clean(" ".join(text.split()))
        return question + text if text else ""

    def question_before(self, answer: Record) -> str:
        question = excerpts.ends(" ".join(self.clean(answer.detail).split()), _QUESTION_BYTES)
        return f"(Asked “{question}”) " if question else ""

    def command(self, command: Record, room: int) -> str:
        return excerpts.ends(self.clean(" ".join(self.clean(command.text).split())), room)

    def clean_all(self, texts: Iterable[str]) -> list[str]:
        cleaned = [self.clean(text) for text in texts]
        return [text for text in cleaned if text]

    def _clean(self, text: str) -> str:
        """Return a text masked and escaped, or "" if it names a sealed project."""
        if not self._view.shows_text(text, self.owner):
            return ""

        text = frame.inert(self._eraser.erase(masked(Record("user", text)).text))
        # Its lines are indented, so that none passes for a heading or for another turn.
        lines = [line for line in text.split("\n") if line.strip()]
        return "\n  ".join(lines).strip().lstrip("# ")


def listed(items: list[str], separator: str, room: int, total: int = 0) -> str:
    """Join as many items as fit, and count the rest. `total` includes any that were not given."""
    budget = Budget(room)
    budget.charge(f"{separator}and 10000 more")

    shown = []
    for item in items:
        if not budget.spend(item + separator):
            break
        shown.append(item)

    left_out = max(total, len(items)) - len(shown)
    if shown and left_out:
        shown.append(f"and {left_out} more")
    return separator.join(shown)
