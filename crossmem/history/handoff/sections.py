"""The text of each section of a hand-off."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.delivery.budget import Budget
from crossmem.history.handoff import excerpts
from crossmem.history.handoff.checkouts import Checkouts
from crossmem.history.handoff.reading import Handoff
from crossmem.history.handoff.recent import BRANCH_BYTES, ago
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import HEADLESS, INTERRUPTED, Record
from crossmem.hosts.transcripts import masked
from crossmem.projects import repository, worktree
from crossmem.system import limits
from crossmem.system.files import is_inside
from crossmem.text import frame, signatures, typed

ID_BYTES = 80

_OPENING_CHARACTERS = 200  # So much of a prompt must say something.

_PROMPT_BYTES = 220  # A prompt may take this much, however many there are.
_MIN_PROMPT_BYTES = 80
_MAX_PROMPT_BYTES = 600
_SEARCHED_CHARACTERS = 20_000
_MAX_PROMPTS = 300
_PROMPTS_LEFT_OUT = "\n({} more are left out.)"

_QUESTION_BYTES = 140
_PATH_BYTES = 200
_TITLE_BYTES = 80
_ANSWER_CHARACTERS = 300  # A shorter message is only a remark between tool calls.
_LAST_MESSAGES = 2
_LAST_STEPS = 3
_RECENT_COMMANDS = 30  # A failure before these is not told.
_ERROR_BYTES = 500
_PROMPTS_UNTIL_ABANDONED = 5  # An agent that follows its plan updates it.
_PLAN_AGE = "\n(As of {} prompts before the end, so some may be done.)"
_PLAN_ITEM_BYTES = 150
_MAX_CHANGED_FILES = 200

_COMMANDS = ("success", "failure")
_STEPS = {
    "success": "Then it ran: {}",
    "failure": "Then this failed: {}",
    "command": "Then it began, with no result on record: {}",
    "edit": "Then it edited: {}",
}
_NO_PROMPT = -1


class GitStatus(NamedTuple):
    branch: str
    shown_files: list[str]
    changed_count: int


class Sections:
    """Each method that takes `room` returns one section within so many bytes, or ""."""

    def __init__(self, caller: Caller, handoff: Handoff) -> None:
        self._caller = caller
        self._handoff = handoff
        self._owner = caller.view.owner_of(handoff.transcript.projects)
        self.folder = _work_folder(caller, handoff)
        # Masking is slow, and each section is written several times.
        self._clean = cache(self._clean_uncached)

        # The numbers below are positions in this list.
        self._messages = self._records("user", "assistant")
        prompts = [number for number, record in enumerate(self._messages) if record.kind == "user"]
        self._first_prompt = prompts[0] if prompts else _NO_PROMPT
        self._last_prompt = prompts[-1] if prompts else _NO_PROMPT
        self._answers = [
            number for number, record in enumerate(self._messages) if _is_answer(record)
        ]

    # What was said

    def task(self, room: int) -> str:
        """Return what the user said in the conversations that this one carried on, oldest first."""
        budget = Budget(room)
        carried_on = self._handoff.carried_on
        paragraphs: list[str] = []
        # The oldest one set the task. It is written last, so that it gets what the others leave.
        for done, handoff in enumerate(carried_on):
            share = budget.share(len(carried_on) - done)
            if paragraph := Sections(self._caller, handoff).all_prompts(share):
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
        first = self.first_prompt(budget.share(2))
        if not first:
            return ""
        later = self.later_prompts(budget.free_after(first), with_last=True)
        return f"{label}{first}\n{later}".rstrip()

    def first_prompt(self, room: int) -> str:
        if self._first_prompt == _NO_PROMPT:
            return ""
        return self._message(self._messages[self._first_prompt], room)

    def room_for_first_orders(self) -> int:
        """Return the bytes that the first prompt needs, so that nothing it forbids is lost."""
        if self._first_prompt == _NO_PROMPT:
            return 0
        return excerpts.room_for_orders(self._clean(self._messages[self._first_prompt].text))

    def room_for_later_orders(self) -> int:
        prompts = self._prompts_latest_first(with_last=False)[:_MAX_PROMPTS]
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
            if budget.free < (needed or _MIN_PROMPT_BYTES):
                continue
            text_room = min(max(share, needed), budget.free) - len("- \n")
            if text := self._message(prompt, text_room, on_one_line=True):
                lines[prompt] = f"- {text}"
                budget.charge(f"- {text}\n")

        listed = "\n".join(lines[prompt] for prompt in reversed(prompts) if prompt in lines)
        left_out = len(prompts) - len(lines)
        if lines and left_out:
            listed += _PROMPTS_LEFT_OUT.format(left_out)
        return listed

    def summary(self, room: int) -> str:
        summaries = self._records("summary")
        return self._message(summaries[-1], room) if summaries else ""

    def earlier_answer(self, room: int) -> str:
        """Return the answer before the last prompt, without which "option 2" would mean nothing."""
        earlier = [number for number in self._answers if number < self._last_prompt]
        if not earlier or earlier[-1] in self._last_turns() or room < _ANSWER_CHARACTERS:
            return ""
        return self._message(self._messages[earlier[-1]], room)

    def ending(self, room: int) -> str:
        """Return the last turns, and the commands that ran after them."""
        messages = self._messages
        closing = self._last_steps(room // 4)
        if _is_interruption(self._records("user", "assistant", "event")[-1:]):
            closing = f"{closing}\n(The user interrupted it.)".lstrip()
        elif not closing and messages and messages[-1].kind == "user":
            closing = "(The last prompt got no answer.)"
        budget = Budget(room)
        budget.charge(closing)

        # The prompt and short turns are written first, so that long ones get what those leave.
        turns = sorted(self._last_turns(), key=lambda number: len(messages[number].text))
        turns.sort(key=lambda number: number != self._last_prompt)
        written = {}
        for done, number in enumerate(turns):
            label = self._label(number)
            share = budget.share(len(turns) - done)
            if number == self._last_prompt and number < len(messages) - 1:
                share = min(share, _MAX_PROMPT_BYTES)  # What came of it matters more.
            share = max(share, self._room_for_orders(messages[number]))
            text_room = min(share, budget.free) - len(f"{label}\n")
            if text := self._message(messages[number], text_room):
                written[number] = label + text
                budget.charge(f"{label}{text}\n")

        lines = [written[number] for number in sorted(written)]
        if closing:
            lines.append(closing)
        return "\n".join(lines)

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
        if message.kind != "user" or not excerpts.forbids(message.text):
            return 0
        question = self._question_before(message)
        orders = excerpts.room_for_orders(self._clean(message.text))
        return limits.size(f"User: {question}\n") + orders

    def _label(self, number: int) -> str:
        """Return what stands before one of the last turns."""
        message = self._messages[number]
        records = self._records("user", "assistant", "event")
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

    # What was done

    def plan(self, room: int) -> str:
        items = self._clean_all(self._handoff.plan.split("\n"))
        lines = [f"- {limits.clip(item, _PLAN_ITEM_BYTES)}" for item in items]

        kinds = [record.kind for record in reversed(self._records("user", "plan"))]
        prompts_since = kinds.index("plan") if "plan" in kinds else 0
        if prompts_since > _PROMPTS_UNTIL_ABANDONED:
            return ""
        age = _PLAN_AGE.format(prompts_since) if prompts_since > 1 else ""

        listed = _listed(lines, "\n", room - len(age))
        return listed + age if listed else ""

    def edits(self, room: int) -> str:
        profiles = HOSTS[self._handoff.transcript.host].homes(self._caller.machine)
        paths = [self._relative(record.text) for record in reversed(self._records("edit"))]
        # A host keeps its own notes and plans there.
        paths = [path for path in paths if not any(is_inside(path, each) for each in profiles)]
        return _listed(self._clean_all(dict.fromkeys(paths)), ", ", room)

    def failure(self, room: int) -> str:
        """Return the last command that failed, with its error and what came of it."""
        commands = self._records(*_COMMANDS)[-_RECENT_COMMANDS:]
        failures = [number for number, record in enumerate(commands) if record.kind == "failure"]
        if not failures:
            return ""

        failed, *later = commands[failures[-1] :]
        command = self._command(failed, room // 3)
        if not command:
            return ""

        outcome = _outcome(failed, later)
        error_room = Budget(room).free_after(f"$ {command}\n\n{outcome}")
        error = "\n".join(signatures.error_lines(self._clean(failed.detail)))
        error = limits.clip(error, min(error_room, _ERROR_BYTES))
        return "\n".join(line for line in (f"$ {command}", error, outcome) if line)

    def git_status(self) -> GitStatus | None:
        """Ask Git about the conversation's checkout, if that still holds the same project."""
        machine = self._caller.machine
        checkout = repository.find(self.folder, machine.home) if self._folder_exists() else None
        checkout = checkout or self._caller.checkout
        if checkout is None or not checkout.is_git:
            return None

        status = worktree.status(checkout.root, machine)
        if status is None or self._caller.projects.record(checkout.root) != self._owner:
            return None

        branch, changed = status
        branch = limits.clip(self._clean(branch), BRANCH_BYTES)
        return GitStatus(branch, self._clean_all(changed[:_MAX_CHANGED_FILES]), len(changed))

    def whereabouts(self) -> str:
        """Return a line on where the work is, unless that is the caller's checkout."""
        here = self._caller.checkout
        folder = limits.clip(self._clean(self.folder), _PATH_BYTES)
        if not folder or (here and self.folder == here.root):
            return ""
        if self._folder_exists():
            return f"The work is in {folder}, not here. Its files are named from there.\n"
        return f"It worked in {folder}, which has moved, is gone, or is on another machine.\n"

    def others(self, room: int) -> str:
        """Return a line for each of the project's other recent conversations."""
        lines = [Sections(self._caller, other).headline() for other in self._handoff.others]
        return _listed(lines, "\n", room)

    def headline(self) -> str:
        transcript = self._handoff.transcript
        details = [HOSTS[transcript.host].title, ago(transcript.updated)]
        if self._handoff.has_event(HEADLESS):
            details.append("run by a script")
        if self.whereabouts():
            details.append(f"in {self._clean(os.path.basename(self.folder))}")

        # A title is cut anywhere, which could reverse a prompt.
        is_titled = transcript.title_source in ("title", "name")
        topic = self._clean(transcript.title) if is_titled else self.first_prompt(_TITLE_BYTES)
        conversation = frame.inert(limits.clip(transcript.id, ID_BYTES))
        return " ".join(f"- {conversation} ({', '.join(details)}) {topic}".split())

    def _folder_exists(self) -> bool:
        return os.path.isabs(self.folder) and os.path.isdir(self.folder)

    def checkout(self, status: GitStatus | None, room: int) -> str:
        if status is None:
            return ""
        if not status.changed_count:
            return f"On branch {status.branch}; nothing is uncommitted."

        start = f"On branch {status.branch}; uncommitted: "
        list_room = Budget(room).free_after(start)
        return start + _listed(status.shown_files, ", ", list_room, total=status.changed_count)

    def _last_steps(self, room: int) -> str:
        """Return the last few things that it did after the last message."""
        backwards = reversed(self._records("user", "assistant", "edit", "command", *_COMMANDS))
        steps = list(takewhile(lambda record: record.kind in _STEPS, backwards))

        lines = []
        ended = set()
        for step in steps:
            if step.kind in _COMMANDS:
                ended.add(step.text)
            elif step.text in ended:
                continue
            if text := self._command(step._replace(text=self._relative(step.text)), room // 4):
                lines.append(_STEPS[step.kind].format(text))
            if len(lines) == _LAST_STEPS:
                break
        return "\n".join(dict.fromkeys(reversed(lines)))

    def _relative(self, path: str) -> str:
        return path.removeprefix(self.folder + os.sep) if self.folder else path

    # Quoting the transcript

    def _records(self, *kinds: str) -> list[Record]:
        return self._handoff.of_kind(*kinds)

    def _message(self, message: Record, room: int, *, on_one_line: bool = False) -> str:
        # Masking comes first, since some secrets are known by the end of their line.
        text = self._clean(message.text)
        if message.kind != "user":
            return excerpts.of_answer(text, room)

        question = self._question_before(message) if on_one_line else ""
        text = excerpts.of_prompt(text, room - limits.size(question))
        if on_one_line:
            text = self._clean(" ".join(text.split()))
        return question + text if text else ""

    def _question_before(self, answer: Record) -> str:
        question = excerpts.ends(" ".join(self._clean(answer.detail).split()), _QUESTION_BYTES)
        return f"(Asked “{question}”) " if question else ""

    def _command(self, command: Record, room: int) -> str:
        return excerpts.ends(self._clean(" ".join(self._clean(command.text).split())), room)

    def _clean_all(self, texts: Iterable[str]) -> list[str]:
        cleaned = [self._clean(text) for text in texts]
        return [text for text in cleaned if text]

    def _clean_uncached(self, text: str) -> str:
        """Return a text masked and escaped, or "" if it names a sealed project."""
        if not self._caller.view.shows_text(text, self._owner):
            return ""

        text = frame.inert(self._handoff.eraser.erase(masked(Record("user", text)).text))
        # Its lines are indented, so that none passes for a heading or for another turn.
        lines = [line for line in text.split("\n") if line.strip()]
        return "\n  ".join(lines).strip().lstrip("# ")


def _is_interruption(records: list[Record]) -> bool:
    return any(record.kind == "event" and record.text == INTERRUPTED for record in records)


def _is_answer(record: Record) -> bool:
    return record.kind == "assistant" and len(record.text) >= _ANSWER_CHARACTERS


def _work_folder(caller: Caller, handoff: Handoff) -> str:
    """Return the checkout that a conversation last edited a file in, or else was last in."""
    start = handoff.transcript.folder
    is_here = caller.view.owner_of(handoff.transcript.projects) == caller.project
    checkout = caller.checkout if is_here else None
    if checkout is None and os.path.isabs(start) and "\0" not in start:
        checkout = repository.find(start, caller.machine.home)
    if checkout is None:
        return start

    checkouts = Checkouts(caller, checkout)
    edited = [os.path.dirname(record.text) for record in handoff.of_kind("edit")]
    visited = [record.text for record in handoff.of_kind("place")]
    latest_first = dict.fromkeys(reversed(visited + edited))
    return next(filter(None, map(checkouts.root_of, latest_first)), start)


def _says_something(prompt: Record) -> bool:
    """Return False for a prompt such as "ok, go ahead", unless it answers a question."""
    opening = prompt.text[:_OPENING_CHARACTERS]
    return bool(prompt.detail) or excerpts.constrains(opening) or not typed.is_filler(opening)


def _by_importance(latest_first: list[Record]) -> list[Record]:
    """Put what forbids first, then the other constraints and answers, and then the latest."""

    def rank(prompt: Record) -> tuple[bool, bool]:
        text = limits.ends(prompt.text, _SEARCHED_CHARACTERS)
        return not excerpts.forbids(text), not (prompt.detail or excerpts.constrains(text))

    return sorted(latest_first, key=rank)


def _outcome(failed: Record, later: list[Record]) -> str:
    if any(record.text == failed.text for record in later):
        return "It succeeded later."
    if later:
        return f"Other commands that succeeded since, which may have mended it: {len(later)}."
    return ""


def _listed(items: list[str], separator: str, room: int, total: int = 0) -> str:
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
