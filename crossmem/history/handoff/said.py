"""The sections of a hand-off that tell what was said."""

import os
from itertools import takewhile

from crossmem.caller.caller import Caller
from crossmem.delivery.budget import Budget
from crossmem.history.handoff import excerpts
from crossmem.history.handoff.done import Done
from crossmem.history.handoff.quoting import ID_BYTES, Quoter, listed
from crossmem.history.handoff.reading import Handoff
from crossmem.history.handoff.recent import ago
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import HEADLESS, INTERRUPTED, Record
from crossmem.system import limits
from crossmem.text import frame, typed

_OPENING_CHARACTERS = 200  # So much of a prompt must say something.

_PROMPT_BYTES = 220  # A prompt may take this much, however many there are.
_MIN_PROMPT_BYTES = 80
_MAX_PROMPT_BYTES = 600
_UNCUT_PROMPT_BYTES = 450  # Up to this, a prompt comes whole or not at all.
_SEARCHED_CHARACTERS = 20_000
_MAX_PROMPTS = 300
_PROMPTS_LEFT_OUT = "\n({} more are left out.)"

_TITLE_BYTES = 80
_ANSWER_CHARACTERS = 300  # A shorter message is only a remark between tool calls.
_LAST_MESSAGES = 2
_NO_PROMPT = -1


class Said:
    """Each method that takes `room` returns one section within so many bytes, or ""."""

    def __init__(self, caller: Caller, handoff: Handoff) -> None:
        self._handoff = handoff
        self._quoter = Quoter(caller, handoff)
        self.done = Done(caller, handoff, self._quoter)
        self._carried_on = [Said(caller, each) for each in handoff.carried_on]
        self._others = [Said(caller, each) for each in handoff.others]

        # The numbers below are positions in this list.
        self._messages = self._handoff.of_kind("user", "assistant")
        prompts = [number for number, record in enumerate(self._messages) if record.kind == "user"]
        self._first_prompt = prompts[0] if prompts else _NO_PROMPT
        self._last_prompt = prompts[-1] if prompts else _NO_PROMPT
        self._answers = [
            number for number, record in enumerate(self._messages) if _is_answer(record)
        ]

    def task(self, room: int) -> str:
        """Return what the user said in the conversations that this one carried on, oldest first."""
        budget = Budget(room)
        paragraphs: list[str] = []
        # The oldest one set the task. It is written last, so that it gets what the others leave.
        for number, earlier in enumerate(self._carried_on):
            share = max(budget.share(len(self._carried_on) - number), earlier.room_for_all_orders())
            if paragraph := earlier.all_prompts(min(share, budget.free)):
                paragraphs.insert(0, paragraph)
                budget.charge(f"{paragraph}\n")
        return "\n".join(paragraphs)

    def all_prompts(self, room: int) -> str:
        """Return this conversation's paragraph in the `task` of one that carried it on."""
        transcript = self._handoff.transcript
        conversation = limits.clip(transcript.id, ID_BYTES)
        label = frame.inert(f"In {HOSTS[transcript.host].title} ({conversation}): ")

        budget = Budget(room)
        budget.charge(f"{label}\n\n")
        half = min(budget.share(2), budget.free - self.room_for_later_orders(with_last=True))
        wanted = max(half, self.room_for_first_orders(), _MIN_PROMPT_BYTES)
        first = self.first_prompt(min(wanted, budget.free))
        if not first:
            return ""
        later = self.later_prompts(budget.free_after(first), with_last=True)
        return f"{label}{first}\n{later}".rstrip()

    def first_prompt(self, room: int) -> str:
        if self._first_prompt == _NO_PROMPT:
            return ""
        return self._quoter.message(self._messages[self._first_prompt], room)

    def room_for_first_orders(self) -> int:
        """Return the bytes that the first prompt needs, so that nothing it forbids is lost."""
        if self._first_prompt == _NO_PROMPT:
            return 0
        return excerpts.room_for_orders(self._quoter.clean(self._messages[self._first_prompt].text))

    def room_for_earlier_orders(self) -> int:
        """Return the same for the conversations that this one carried on."""
        return sum(earlier.room_for_all_orders() for earlier in self._carried_on)

    def room_for_all_orders(self) -> int:
        first = max(self.room_for_first_orders(), _PROMPT_BYTES)
        return ID_BYTES + first + self.room_for_later_orders(with_last=True)

    def room_for_later_orders(self, *, with_last: bool = False) -> int:
        prompts = self._prompts_latest_first(with_last=with_last)[:_MAX_PROMPTS]
        return len(_PROMPTS_LEFT_OUT) + sum(map(self._room_for_orders, prompts))

    def later_prompts(self, room: int, *, with_last: bool = False) -> str:
        """Return the prompts between the first and the last, as a list."""
        prompts = self._prompts_latest_first(with_last=with_last)
        if not prompts:
            return ""

        budget = Budget(room)
        budget.charge(_PROMPTS_LEFT_OUT.format(len(prompts)))
        share = min(max(budget.share(len(prompts)), _PROMPT_BYTES), _MAX_PROMPT_BYTES)
        lines = {}
        for prompt in _by_importance(prompts)[:_MAX_PROMPTS]:
            needed = self._room_for_orders(prompt)
            if not needed and limits.size(prompt.text) <= _UNCUT_PROMPT_BYTES:
                needed = limits.size(f"- {self._quoter.question_before(prompt)}{prompt.text}\n")
            if budget.free < (needed or _MIN_PROMPT_BYTES):
                continue
            text_room = min(max(share, needed), budget.free) - len("- \n")
            if text := self._quoter.message(prompt, text_room, on_one_line=True):
                lines[prompt] = f"- {text}"
                budget.charge(f"- {text}\n")

        shown = "\n".join(lines[prompt] for prompt in reversed(prompts) if prompt in lines)
        left_out = len(prompts) - len(lines)
        if lines and left_out:
            shown += _PROMPTS_LEFT_OUT.format(left_out)
        return shown

    def summary(self, room: int) -> str:
        summaries = self._handoff.of_kind("summary")
        return self._quoter.message(summaries[-1], room) if summaries else ""

    def earlier_answer(self, room: int) -> str:
        """Return the answer before the last prompt, without which "option 2" would mean nothing."""
        earlier = [number for number in self._answers if number < self._last_prompt]
        if not earlier or earlier[-1] in self._last_turns() or room < _ANSWER_CHARACTERS:
            return ""
        return self._quoter.message(self._messages[earlier[-1]], room)

    def ending(self, room: int) -> str:
        """Return the last turns, and the commands that ran after them."""
        messages = self._messages
        closing = self.done.last_steps(room // 4)
        if _is_interruption(self._handoff.of_kind("user", "assistant", "event")[-1:]):
            closing = f"{closing}\n(The user interrupted it.)".lstrip()
        elif not closing and messages and messages[-1].kind == "user":
            closing = "(The last prompt got no answer.)"
        budget = Budget(room)
        budget.charge(closing)

        # The prompt and short turns are written first, so that long ones get what those leave.
        turns = sorted(self._last_turns(), key=lambda number: len(messages[number].text))
        turns.sort(key=lambda number: number != self._last_prompt)
        written = {}
        for count, number in enumerate(turns):
            label = self._label(number)
            share = budget.share(len(turns) - count)
            if number == self._last_prompt and number < len(messages) - 1:
                share = min(share, _MAX_PROMPT_BYTES)  # What came of it matters more.
            share = max(share, self._room_for_orders(messages[number]))
            text_room = min(share, budget.free) - len(f"{label}\n")
            if text := self._quoter.message(messages[number], text_room):
                written[number] = label + text
                budget.charge(f"{label}{text}\n")

        lines = [written[number] for number in sorted(written)]
        if closing:
            lines.append(closing)
        return "\n".join(lines)

    def others(self, room: int) -> str:
        """Return a line for each of the project's other recent conversations."""
        lines = [other.headline() for other in self._others]
        return listed(lines, "\n", room)

    def headline(self) -> str:
        transcript = self._handoff.transcript
        details = [HOSTS[transcript.host].title, ago(transcript.updated)]
        if self._handoff.has_event(HEADLESS):
            details.append("run by a script")
        if self.done.whereabouts():
            details.append(f"in {self._quoter.clean(os.path.basename(self.done.folder))}")

        # A title is cut anywhere, which could reverse a prompt.
        is_titled = transcript.title_source in ("title", "name")
        topic = (
            self._quoter.clean(transcript.title) if is_titled else self.first_prompt(_TITLE_BYTES)
        )
        conversation = frame.inert(limits.clip(transcript.id, ID_BYTES))
        return " ".join(f"- {conversation} ({', '.join(details)}) {topic}".split())

    def _prompts_latest_first(self, *, with_last: bool) -> list[Record]:
        """Return the distinct prompts after the first that say something."""
        if self._last_prompt == _NO_PROMPT:
            return []

        end = self._last_prompt + 1 if with_last else self._last_prompt
        prompts = [
            Record("user", record.text, record.detail)
            for record in self._messages[self._first_prompt + 1 : end]
            if record.kind == "user" and _says_something(record)
        ]
        return list(dict.fromkeys(reversed(prompts)))

    def _room_for_orders(self, message: Record) -> int:
        if message.kind != "user" or not excerpts.is_firm(message.text):
            return 0
        question = self._quoter.question_before(message)
        orders = excerpts.room_for_orders(self._quoter.clean(message.text))
        return limits.size(f"User: {question}\n") + orders

    def _label(self, number: int) -> str:
        """Return what stands before one of the last turns."""
        message = self._messages[number]
        records = self._handoff.of_kind("user", "assistant", "event")
        before = list(takewhile(lambda record: record is not message, records))
        if message.kind == "user" and _is_interruption(before[-1:]):
            return "(The user interrupted it.)\nUser: "
        return f"{message.kind.title()}: "

    def _last_turns(self) -> set[int]:
        """Return the numbers of the last prompt, the last answer and the last messages."""
        last_prompt = self._last_prompt
        after_last_prompt = range(last_prompt + 1, len(self._messages))
        turns = set(after_last_prompt[-_LAST_MESSAGES:])
        if self._answers:
            # With a prompt left out after it, an offer would seem to have been acted on unasked.
            between = self._messages[self._answers[-1] : max(last_prompt, 0)]
            if not any(message.kind == "user" for message in between):
                turns.add(self._answers[-1])

        # If little followed the last prompt, what it replied to tells more.
        is_answered = bool(self._answers) and self._answers[-1] > last_prompt
        is_reply = last_prompt > 0 and self._messages[last_prompt - 1].kind != "user"
        if is_reply and not is_answered:
            turns.add(last_prompt - 1)

        if last_prompt == self._first_prompt:  # That prompt has a section to itself.
            return turns
        return turns | {last_prompt}


def _is_interruption(records: list[Record]) -> bool:
    return any(record.kind == "event" and record.text == INTERRUPTED for record in records)


def _is_answer(record: Record) -> bool:
    return record.kind == "assistant" and len(record.text) >= _ANSWER_CHARACTERS


def _says_something(prompt: Record) -> bool:
    """Return False for a prompt such as "ok, go ahead", unless it answers a question."""
    opening = prompt.text[:_OPENING_CHARACTERS]
    return bool(prompt.detail) or excerpts.constrains(opening) or not typed.is_filler(opening)


def _by_importance(latest_first: list[Record]) -> list[Record]:
    """Put what forbids first, then the other constraints and answers, and then the latest."""

    def rank(prompt: Record) -> tuple[bool, bool]:
        text = limits.ends(prompt.text, _SEARCHED_CHARACTERS)
        return not excerpts.is_firm(text), not (prompt.detail or excerpts.constrains(text))

    return sorted(latest_first, key=rank)
