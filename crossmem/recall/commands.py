"""Recall after a command: the notes whose cards name it."""

from crossmem.delivery.message import Message
from crossmem.model import Memory, merge_copies
from crossmem.recall import reminders
from crossmem.recall.audience import Audience
from crossmem.recall.card_evidence import may_bring
from crossmem.recall.reminders import Reminder
from crossmem.text import shell, words

MAX_MEMORIES = 2

_BUDGET = 400  # In tokens.
_SIBLING_ROWS = 30


def remind(audience: Audience, command: str, given: set[str]) -> Message:
    """Return the notes on a command that has run. `given` holds the marks of what was sent."""
    with audience.index.snapshot():
        found = reminders.not_yet_given(audience, naming(audience, command), given)
    about = "bear on the command that has just run"
    return reminders.message(audience, found[:MAX_MEMORIES], given, about, _BUDGET)


def naming(audience: Audience, command: str) -> list[Reminder]:
    """Return the notes whose cards name a command, the project's own and the most exact first."""
    index = audience.index
    own = audience.cards
    rows = [row for row, each in own.items() if _named(each.card.commands, command)]

    phrases = [" ".join(words.split(program)) for program in shell.programs(command)]
    if expression := " OR ".join(f'extra: "{phrase}"' for phrase in phrases if phrase):
        rows += index.best_lessons(expression, _SIBLING_ROWS, audience.siblings())

    def order(memory: Memory) -> tuple[object, ...]:
        assert memory.card
        exactness = len(_named(memory.card.commands, command).split())
        return memory.row not in own, -exactness, memory.card.kind != "rule", memory.position

    found = []
    for memory in merge_copies(index.at_rows(rows)):
        named = _named(memory.card.commands, command) if memory.card else ""
        # Another project's lesson is seldom about every use of a program.
        if named and (memory.row in own or shell.is_specific(named)) and may_bring(memory):
            found.append(memory)
    ordered = sorted(found, key=order)
    return [Reminder(memory, "names the command", once="command") for memory in ordered]


def _named(names: tuple[str, ...], command: str) -> str:
    """Return the longest of a card's commands that fits, if one does."""
    return max((name for name in names if shell.is_named_by(command, name)), key=len, default="")
