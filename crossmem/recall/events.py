"""Answering a host's hook event, by a table of handlers."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.caller.opening import opened
from crossmem.caller.projects import Target
from crossmem.delivery.conversation import Conversation
from crossmem.delivery.message import Message, deliver
from crossmem.hosts import table
from crossmem.hosts.base import Event, EventKind, Host, Payload
from crossmem.recall.audience import Audience
from crossmem.system import limits
from crossmem.system.errors import EXPECTED, describe
from crossmem.system.machine import Machine
from crossmem.text import frame

PROBE = "CROSSMEM_PROBE"  # `doctor` sets this, so that its trial runs are not logged as a host's.
PROBE_ANSWER = "the hook works"

# How long a hook may spend on bringing the index up to date, and on waiting for a lock.
_START_SECONDS = 0.9
_PROMPT_SECONDS = 0.4
_LOCK_SECONDS = 0.3


class _Hook(NamedTuple):
    host: Host
    event: Event
    machine: Machine
    conversation: Conversation

    def reply(self, *steps: tuple[EventKind, Callable[[Caller], Message]]) -> str:
        """Return the host's output for some messages, each of which is logged under its moment.

        A message is made only after the one before it is logged, so that it repeats nothing.
        """
        conversation = None if PROBE in self.machine.environment else self.conversation
        text = ""
        notices = []
        with opened(self.machine, self.host, timeout=_LOCK_SECONDS) as caller:
            self.conversation.project = caller.project
            for moment, work in steps:
                message = caller.run(work)
                text += deliver(message, conversation, moment)
                if message.text and caller.config.announce:
                    notices.append(message.notice)

        if not text:
            return ""
        notice = frame.printable(" ".join(notices).strip())
        return self.host.output(self.event, text, notice, self.machine)


def answer(installed_for: Host, payload: Payload, machine: Machine) -> str:
    """Return what a hook prints: nothing, or one object in the shape that its host expects."""
    host = table.sender(installed_for, payload, machine)
    event = host.event(payload, machine)
    if event.kind not in _HANDLERS or _has_own_hook(host, installed_for, event, machine):
        return ""

    machine = machine._replace(cwd=machine.expand(event.cwd))
    problem = None
    try:
        conversation = Conversation(machine, event.session, host.name)
        return _HANDLERS[event.kind](_Hook(host, event, machine, conversation))
    except Exception as error:
        problem = describe(error) if isinstance(error, EXPECTED) else "a bug; see errors.log"
        raise
    finally:
        _record_run(installed_for, machine, problem)


def _has_own_hook(host: Host, installed_for: Host, event: Event, machine: Machine) -> bool:
    """Return whether a host that is running another's hook will run its own for this event too."""
    if installed_for.name in (host.name, host.shares_hooks_with):
        return False

    installed = machine.bookkeeping.all("hosts")
    part = "tool hook" if event.kind in ("failure", "read", "subagent") else f"{event.kind} hook"
    return part in installed.get(host.name, {}).get("parts", ())


def _record_run(installed_for: Host, machine: Machine, problem: str | None) -> None:
    """Leave a record for `doctor`, because a hook has nobody else to tell of a problem."""
    if PROBE not in machine.environment:
        run = {"time": time.time(), "problem": problem}
        machine.bookkeeping.save("hook runs", {installed_for.name: run}, required=False)


# Each handler imports what only it needs, because every event starts a new process.


def _start(hook: _Hook) -> str:
    if not hook.event.resumed:
        hook.conversation.restart()
    if hook.host.starts_on_prompt(hook.machine):
        return ""
    return hook.reply(("start", _digest))


def _prompt(hook: _Hook) -> str:
    from crossmem.recall.prompt import remind

    def work(caller: Caller) -> Message:
        return remind(_refreshed_audience(caller), hook.event.text, hook.conversation.given())

    if hook.host.starts_on_prompt(hook.machine) and not hook.conversation.has_started():
        reply = hook.reply(("start", _digest), ("prompt", work))
        hook.conversation.mark_started()
        return reply
    return hook.reply(("prompt", work))


def _failure(hook: _Hook) -> str:
    from crossmem.recall.failures import explain

    def work(caller: Caller) -> Message:
        return explain(_refreshed_audience(caller), hook.event.text, hook.conversation.given())

    return hook.reply(("failure", work))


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
        return on_file(_refreshed_audience(caller), name, hook.conversation.given())

    return hook.reply(("read", work))


def _subagent(hook: _Hook) -> str:
    from crossmem.recall import recalling

    def work(caller: Caller) -> Message:
        has_preloads = hook.host.preloads_for(hook.event.text)
        audience = _refreshed_audience(caller, has_preloads=has_preloads)
        return recalling.for_subagent(audience).message()

    return hook.reply(("subagent", work))


def _compaction(hook: _Hook) -> str:
    hook.conversation.restart()
    return ""


_HANDLERS = {
    "start": _start,
    "prompt": _prompt,
    "failure": _failure,
    "read": _read,
    "subagent": _subagent,
    "compaction": _compaction,
}


def _digest(caller: Caller) -> Message:
    from crossmem.recall import recalling

    if caller.checkout:
        caller.projects.record(caller.checkout.root, visit=True)
    if not caller.indexer.refresh(seconds=_START_SECONDS).complete:
        _finish_indexing_later(caller)

    audience = Audience(caller, Target(caller.project, caller.checkout))
    room = limits.room(caller.config.budget)
    return recalling.for_hook(audience, recalling.gather(audience), room).message()


def _refreshed_audience(caller: Caller, *, has_preloads: bool = True) -> Audience:
    """Return the audience in mid-conversation, when only its project's files are read again."""
    if not caller.indexer.refresh_project(caller.project, _PROMPT_SECONDS).complete:
        _finish_indexing_later(caller)
    return Audience(caller, Target(caller.project, caller.checkout), has_preloads=has_preloads)


def _finish_indexing_later(caller: Caller) -> None:
    if caller.indexer.write_problem():
        return

    from crossmem import jobs

    with suppress(*EXPECTED):
        jobs.start(caller.machine, "index")
