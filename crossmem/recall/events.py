"""Answering a host's hook event, by a table of handlers."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.caller.projects import Target
from crossmem.delivery.conversation import Conversation, OvertakenError
from crossmem.delivery.message import Message, deliver
from crossmem.hosts import table
from crossmem.hosts.base import Event, EventKind, Host, Payload
from crossmem.index.unchanged import Unchanged
from crossmem.recall.audience import Audience
from crossmem.system import limits
from crossmem.system.errors import EXPECTED, describe
from crossmem.system.machine import Machine
from crossmem.text import frame

if TYPE_CHECKING:
    from crossmem.recall.card_evidence import Meaning

PROBE = "CROSSMEM_PROBE"  # `doctor` sets this, so that its trial runs are not logged as a host's.
PROBE_ANSWER = "the hook works"

# How long a hook may spend on bringing the index up to date, and on waiting for a lock.
_START_SECONDS = 0.9
_PROJECT_SECONDS = 1.5  # It is enough for the project's own changes, after a wait for each lock.
LOCK_SECONDS = 0.3

_RECORD_SECONDS = 30  # `doctor` gives the time of the last run only to the minute.

_OF_THE_TOOL_HOOK = ("failure", "command", "read", "subagent")

_Work = Callable[[Caller], Message]


class Attempt:
    """One try at answering an event, in a process that has just started."""

    is_by_leader = False

    def __init__(self, attempt_id: str = "") -> None:
        self.id = attempt_id

    def opened(self, machine: Machine, host: Host) -> AbstractContextManager[Caller]:
        return opened(machine, host, timeout=LOCK_SECONDS, look="here")

    def unchanged(self, caller: Caller) -> Unchanged | None:
        """Return the files that are known not to have changed."""
        return None

    def meaning(self, caller: Caller) -> "Meaning | None":
        """Return a way to compare a prompt with cards by meaning. A hook never loads the model."""
        return None


class _Hook(NamedTuple):
    host: Host
    event: Event
    payload: Payload
    machine: Machine
    conversation: Conversation
    attempt: Attempt

    def reply(self, *steps: tuple[EventKind, _Work]) -> str:
        """Return the host's output for some messages, each of which is logged under its moment.

        A message is made only after the one before it is logged, so that it repeats nothing.
        """
        conversation = None if PROBE in self.machine.environment else self.conversation
        waiting = list(steps)
        text = ""
        notices = []
        with self.attempt.opened(self.machine, self.host) as caller:
            while waiting:
                moment, work = waiting[0]
                message = caller.run(work)
                # Most events bring nothing, and are spared this look at every checkout.
                if message.text and caller.projects.follow_remotes():
                    caller = caller.reloaded()
                    message = caller.run(work)

                self.conversation.project = caller.project
                try:
                    text += deliver(message, conversation, moment)
                except OvertakenError:
                    continue  # A parallel hook may have given the same.

                waiting.pop(0)
                if message.text and caller.config.announce:
                    notices.append(message.notice)

        if not text:
            return ""
        notice = frame.printable(" ".join(notices).strip())
        return self.host.output(self.event, text, notice, self.machine)

    def audience(self, caller: Caller, *, has_preloads: bool = True) -> Audience:
        """Return the audience in mid-conversation, when only its project's files are read again."""
        unchanged = self.attempt.unchanged(caller)
        report = caller.indexer.refresh_project(caller.project, _PROJECT_SECONDS, unchanged)
        if not report.complete:
            _finish_indexing_later(caller)
        return Audience(caller, Target(caller.project, caller.checkout), has_preloads=has_preloads)

    def inherit(self) -> None:
        """Record what a fork has from its original."""
        from crossmem.recall import forks

        self.conversation.inherit(forks.inherited_messages(self.host, self.payload, self.machine))


def answer(installed_for: Host, payload: Payload, machine: Machine, attempt: Attempt) -> str:
    """Return what a hook prints: nothing, or one object in the shape that its host expects."""
    host = table.sender(installed_for, payload, machine)
    event = host.event(payload, machine)
    if event.kind not in _HANDLERS or _has_own_hook(host, installed_for, event, machine):
        return host.empty_output

    machine = machine._replace(cwd=machine.expand(event.cwd))
    problem = None
    try:
        conversation = Conversation(machine, event.session, host.name, attempt=attempt.id)
        hook = _Hook(host, event, payload, machine, conversation, attempt)
        return _HANDLERS[event.kind](hook) or host.empty_output
    except Exception as error:
        problem = describe(error) if isinstance(error, EXPECTED) else "a bug; see errors.log"
        raise
    finally:
        _record_run(installed_for, machine, {"problem": problem, "by leader": attempt.is_by_leader})


def _has_own_hook(host: Host, installed_for: Host, event: Event, machine: Machine) -> bool:
    """Return whether a host that is running another's hook will run its own for this event too."""
    if installed_for.name in (host.name, host.shares_hooks_with):
        return False

    installed = machine.bookkeeping.all("hosts")
    part = "tool hook" if event.kind in _OF_THE_TOOL_HOOK else f"{event.kind} hook"
    return part in installed.get(host.name, {}).get("parts", ())


def _record_run(installed_for: Host, machine: Machine, outcome: dict[str, object]) -> None:
    """Leave a record for `doctor`, because a hook has nobody else to tell of a problem."""
    if PROBE in machine.environment:
        return

    last = machine.bookkeeping.get("hook runs", installed_for.name, {})
    is_recent = 0 <= time.time() - last.pop("time", 0) < _RECORD_SECONDS
    if not is_recent or outcome != last:
        run = {"time": time.time(), **outcome}
        machine.bookkeeping.save("hook runs", {installed_for.name: run}, required=False)


# Each handler imports what only it needs, because an event may start a new process.


def _start(hook: _Hook) -> str:
    if not hook.event.resumed:
        hook.conversation.restart()
    is_fork = hook.event.resumed and hook.conversation.is_new()
    if is_fork or hook.payload.get("earlier_context"):
        hook.inherit()

    if hook.host.starts_on_prompt(hook.machine):
        return ""
    reply = hook.reply(("start", partial(_digest, hook)))
    if not reply and hook.event.session:
        hook.conversation.mark_started()  # Or each prompt would look whether this is a fork.
    return reply


def _prompt(hook: _Hook) -> str:
    from crossmem.recall.prompt import remind

    def work(caller: Caller) -> Message:
        audience = hook.audience(caller)
        meaning = hook.attempt.meaning(caller)
        return remind(audience, hook.event.text, hook.conversation.given(), meaning)

    # Some hosts run no start hook in a fork.
    if hook.event.session and hook.conversation.is_new():
        hook.inherit()

    if hook.host.starts_on_prompt(hook.machine) and not hook.conversation.has_started():
        reply = hook.reply(("start", partial(_digest, hook)), ("prompt", work))
        hook.conversation.mark_started()
        return reply
    return hook.reply(("prompt", work))


def _failure(hook: _Hook) -> str:
    from crossmem.recall.failures import explain

    def work(caller: Caller) -> Message:
        event = hook.event
        return explain(hook.audience(caller), event.command, event.text, hook.conversation.given())

    return hook.reply(("failure", work))


def _command(hook: _Hook) -> str:
    from crossmem.recall.commands import remind

    def work(caller: Caller) -> Message:
        return remind(hook.audience(caller), hook.event.command, hook.conversation.given())

    return hook.reply(("command", work))


def _read(hook: _Hook) -> str:
    from crossmem.recall.reads import on_file

    def work(caller: Caller) -> Message:
        path = os.path.realpath(caller.machine.expand(hook.event.text))
        checkout = caller.checkout
        if checkout is None:
            return Message("")
        name = caller.projects.name_in(checkout, path)
        if not name:
            return Message("")

        folder = os.path.dirname(os.path.join(checkout.root, name))
        caller.indexer.find_instructions(checkout, folder, everywhere=False)
        return on_file(hook.audience(caller), name, hook.conversation.given())

    return hook.reply(("read", work))


def _subagent(hook: _Hook) -> str:
    from crossmem.recall import recalling

    def work(caller: Caller) -> Message:
        has_preloads = hook.host.preloads_for(hook.event.text)
        audience = hook.audience(caller, has_preloads=has_preloads)
        return recalling.for_subagent(audience).message()

    return hook.reply(("subagent", work))


def _compaction(hook: _Hook) -> str:
    hook.conversation.restart()
    return ""


_HANDLERS = {
    "start": _start,
    "prompt": _prompt,
    "failure": _failure,
    "command": _command,
    "read": _read,
    "subagent": _subagent,
    "compaction": _compaction,
}


def _digest(hook: _Hook, caller: Caller) -> Message:
    from crossmem.recall import recalling

    if caller.checkout:
        caller.projects.record(caller.checkout.root, visit=True)
    unchanged = hook.attempt.unchanged(caller)
    if not caller.indexer.refresh(seconds=_START_SECONDS, unchanged=unchanged).complete:
        _finish_indexing_later(caller)

    audience = Audience(caller, Target(caller.project, caller.checkout))
    room = limits.room(caller.config.budget)
    found = recalling.gather(audience, own_id=hook.event.session)
    digest = recalling.for_hook(audience, found, room).message()

    is_kept = hook.event.resumed and hook.host.keeps_digest_on_resume
    if is_kept and (given := hook.conversation.given()):
        return recalling.news(audience, digest, given)
    return digest


def _finish_indexing_later(caller: Caller) -> None:
    if caller.indexer.write_problem():
        return

    from crossmem import jobs

    with suppress(*EXPECTED):
        jobs.start(caller.machine, "index")
