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

PROBE = "CROSSMEM_PROBE"  # set by `doctor`, whose trial runs are not a host's
PROBE_ANSWER = "the hook works"

_START_SECONDS = 0.9
_PROMPT_SECONDS = 0.4
_LOCK_SECONDS = 0.3


class _Hook(NamedTuple):
    host: Host
    event: Event
    machine: Machine
    conversation: Conversation

    def reply(self, *works: tuple[EventKind, Callable[[Caller], Message]]) -> str:
        """Each work is done for some moment, once the one before has been delivered."""
        text, notices = "", []
        conversation = None if PROBE in self.machine.environment else self.conversation
        with opened(self.machine, self.host, timeout=_LOCK_SECONDS) as caller:
            self.conversation.project = caller.project
            for moment, work in works:
                message = caller.run(work)
                text += deliver(message, conversation, moment)
                notices += [message.notice] * bool(message.text and caller.config.announce)
        notice = frame.printable(" ".join(notices).strip())
        return text and self.host.output(self.event, text, notice, self.machine)


def _start(hook: _Hook) -> str:
    if not hook.event.resumed:
        hook.conversation.restart()
    return "" if hook.host.starts_on_prompt(hook.machine) else hook.reply(("start", _digest))


def _digest(caller: Caller) -> Message:
    from crossmem.recall import recalling

    if caller.checkout:
        caller.projects.record(caller.checkout.root, visit=True)
    _finish_later(caller, caller.indexer.refresh(seconds=_START_SECONDS).complete)
    audience = Audience(caller, Target(caller.project, caller.checkout))
    room = limits.room(caller.config.budget)
    return recalling.for_hook(audience, recalling.gather(audience), room).message()


def _prompt(hook: _Hook) -> str:
    from crossmem.recall.prompt import remind

    def work(caller: Caller) -> Message:
        return remind(_refreshed(caller), hook.event.text, hook.conversation.given())

    if hook.host.starts_on_prompt(hook.machine) and not hook.conversation.has_started():
        reply = hook.reply(("start", _digest), ("prompt", work))
        hook.conversation.add("start", 0, [], [])  # in case the digest was empty
        return reply
    return hook.reply(("prompt", work))


def _failure(hook: _Hook) -> str:
    from crossmem.recall.failures import explain

    def work(caller: Caller) -> Message:
        return explain(_refreshed(caller), hook.event.text, hook.conversation.given())

    return hook.reply(("failure", work))


def _read(hook: _Hook) -> str:
    from crossmem.recall.reads import on_file

    def work(caller: Caller) -> Message:
        path, checkout = os.path.realpath(caller.machine.expand(hook.event.text)), caller.checkout
        if checkout is None or not (name := caller.projects.name_in(checkout, path)):
            return Message("")
        folder = os.path.dirname(os.path.join(checkout.root, name))
        caller.indexer.find_instructions(checkout, folder, everywhere=False)
        return on_file(_refreshed(caller), name, hook.conversation.given())

    return hook.reply(("read", work))


def _subagent(hook: _Hook) -> str:
    from crossmem.recall import recalling

    def work(caller: Caller) -> Message:
        has_preloads = hook.host.preloads_for(hook.event.text)
        return recalling.for_subagent(_refreshed(caller, has_preloads)).message()

    return hook.reply(("subagent", work))


def _refreshed(caller: Caller, has_preloads: bool = True) -> Audience:
    """During a conversation, only its own project is looked at again."""
    _finish_later(caller, caller.indexer.refresh_project(caller.project, _PROMPT_SECONDS).complete)
    return Audience(caller, Target(caller.project, caller.checkout), has_preloads=has_preloads)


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


def answer(installed_for: Host, payload: Payload, machine: Machine) -> str:
    """Nothing, or one object of the host's shape."""
    host = table.sender(installed_for, payload, machine)
    event = host.event(payload, machine)
    if event.kind not in _HANDLERS or _has_own_hook(host, installed_for, event, machine):
        return ""
    machine, problem = machine._replace(cwd=machine.expand(event.cwd)), None
    try:
        return _HANDLERS[event.kind](
            _Hook(host, event, machine, Conversation(machine, event.session, host.name))
        )
    except Exception as error:
        problem = describe(error) if isinstance(error, EXPECTED) else "a bug; see errors.log"
        raise
    finally:
        if PROBE not in machine.environment:  # a hook has nobody to tell but `doctor`
            firing = {"time": time.time(), "problem": problem}
            machine.bookkeeping.save("hook runs", {installed_for.name: firing}, required=False)


def _has_own_hook(host: Host, installed_for: Host, event: Event, machine: Machine) -> bool:
    """A host that runs another's hooks beside its own is to get its memory once."""
    if installed_for.name in (host.name, host.shares_hooks_with):
        return False
    installed = machine.bookkeeping.all("hosts")
    part = "tool hook" if event.kind in ("failure", "read", "subagent") else f"{event.kind} hook"
    return part in installed.get(host.name, {}).get("parts", ())


def _finish_later(caller: Caller, is_complete: bool) -> None:
    if not is_complete and not caller.indexer.write_problem():
        from crossmem import jobs

        with suppress(*EXPECTED):
            jobs.start(caller.machine, "index")
