"""A few memories in the middle of a conversation, sharing a small budget."""

from collections.abc import Sequence
from typing import NamedTuple

from crossmem.delivery.budget import Budget
from crossmem.delivery.message import Message, Sent, frame_size, part_mark
from crossmem.model import Memory
from crossmem.recall import disputes
from crossmem.recall.audience import Audience
from crossmem.recall.entries import Entries, heading_line, heading_of, is_foreign, under_headings
from crossmem.system import limits
from crossmem.text.blocks import TRUST
from crossmem.text.conflicts import Conflict

_LEAD = "Notes that {}. {} mem_get gives the rest of one that ends in …"
_TITLE_BYTES = 60
_PAIR = 2
# At these, a note that came long ago is worth a line again, once.
_POINTING_MOMENTS = ("failure", "command")


class Reminder(NamedTuple):
    memory: Memory
    why: str
    passage: str = ""  # What to show if not all of the memory fits.
    once: str = ""  # See `Sent.once`.
    is_pointer: bool = False  # The model has been given the memory, and is only reminded of it.


def not_yet_given(audience: Audience, found: list[Reminder], given: set[str]) -> list[Reminder]:
    """Return the reminders that neither the host nor crossmem has given the model.

    `given` holds the marks of what crossmem has sent.
    """
    if not found:
        return []

    memories = [reminder.memory for reminder in found]
    copies = audience.caller.index.copies_of(memories)
    loaded = audience.loaded_hashes(memories + copies)

    new = []
    for reminder in found:
        memory = reminder.memory
        is_about_a_command = reminder.once in _POINTING_MOMENTS
        moments = _POINTING_MOMENTS if is_about_a_command else [reminder.once]
        if memory.hash in loaded or any(part_mark(memory, each) in given for each in moments):
            continue
        if memory.hash not in given:
            new.append(reminder)
        elif is_about_a_command:
            new.append(reminder._replace(is_pointer=True))
    return new


def message(
    audience: Audience,
    found: list[Reminder],
    given: set[str],
    about: str,
    token_count: int,
    first: Sequence[Sent] = (),
) -> Message:
    """Return a message of at most `token_count` tokens, with the entries `first` and the reminders.

    `about` ends the sentence "Notes that …".
    """
    if not found and not first:
        return Message("")

    conflicts = disputes.involving(audience, [reminder.memory for reminder in found])
    found = _with_the_newer_first(audience, found, conflicts, given)

    lead = _LEAD.format(about, TRUST)
    budget = Budget(limits.room(token_count) - frame_size(lead))
    memories = [sent.memory for sent in first] + [reminder.memory for reminder in found]
    for heading in {heading_of(memory, audience.project) for memory in memories}:
        budget.charge(heading_line(heading))

    entries = Entries(audience.caller.machine, audience.project, conflicts=conflicts)

    fitting = [sent for sent in first if budget.spend(sent.entry)]
    fitting += _fit(entries, found, budget)
    # An entry that was sent before is dropped only now, so that the others keep their marks.
    new = [sent for sent in fitting if sent.mark not in given]
    return Message(_text(new, audience.project), lead, new, _notice(new))


def _with_the_newer_first(
    audience: Audience, found: list[Reminder], conflicts: list[Conflict], given: set[str]
) -> list[Reminder]:
    """An outdated note must not go out without the one that contradicts it."""
    hashes = {reminder.memory.hash for reminder in found}
    missing = {each.newer.hash: each.newer for each in conflicts if each.newer.hash not in hashes}
    newer = [Reminder(memory, "contradicts another") for memory in missing.values()]
    joined = found + not_yet_given(audience, newer, given)

    older = {conflict.older.hash for conflict in conflicts}
    joined.sort(key=lambda reminder: reminder.memory.hash in older)
    return joined[: max(len(found), _PAIR)]


def _fit(entries: Entries, found: list[Reminder], budget: Budget) -> list[Sent]:
    """Return the reminders' entries. Each gets an even share, and what later ones do not need."""
    fitting = []
    for number, reminder in enumerate(found):
        share = budget.share(len(found) - number)
        room = budget.free
        for later in found[number + 1 :]:
            whole = entries.whole(later.memory, later.why)
            room -= min(share, limits.size(whole.entry))

        if reminder.is_pointer:
            sent = entries.pointer(reminder.memory, reminder.why)
        else:
            sent = entries.within(reminder.memory, room, reminder.why, reminder.passage)
        if budget.spend(sent.entry):
            fitting.append(sent._replace(once=reminder.once))
    return fitting


def _text(chosen: list[Sent], project: str | None) -> str:
    ordered = sorted(chosen, key=lambda sent: is_foreign(sent.memory, project))
    return under_headings((heading_of(sent.memory, project), sent.entry) for sent in ordered)


def _notice(chosen: list[Sent]) -> str:
    titles = [limits.clip(" ".join(sent.memory.title.split()), _TITLE_BYTES) for sent in chosen]
    return f"crossmem recalled: {'; '.join(titles)}"
