"""Answering a host's hook event."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from crossmem import hosts
from crossmem.core import files, limits
from crossmem.core.errors import CrossmemError
from crossmem.core.machine import Machine
from crossmem.core.state import INSTALLED, LAST_HOOK
from crossmem.hosts.host import Event, Host
from crossmem.operations import background, naming, session
from crossmem.operations.ingest import refresh, refresh_project
from crossmem.operations.library import Library
from crossmem.operations.recall.audience import Audience
from crossmem.operations.recall.conversation import Conversation

PROBE = "CROSSMEM_PROBE"  # set by `doctor`, whose trial runs are not a host's
PROBE_ANSWER = "the hook works"

_START_SECONDS = 0.9
_PROMPT_SECONDS = 0.4
_LOCK_TIMEOUT = 0.3


def answer(installed_for: Host, payload: Mapping[str, Any], machine: Machine) -> str:
    """Nothing, or one object of the host's shape."""
    host = hosts.sender(installed_for, payload, machine)
    event = host.event(payload, machine)
    if event.kind == "other" or _has_own_hook(host, installed_for, event, machine):
        return ""
    conversation = Conversation(machine, event.session)
    if event.kind != "prompt" and not event.resumed:
        conversation.restart()
    if event.kind == "compaction":
        return ""
    machine = machine._replace(cwd=machine.expand(event.cwd))
    work = _start if event.kind == "start" else _prompt
    library = Library(machine, host=host, timeout=_LOCK_TIMEOUT)
    return session.run(
        library,
        lambda _: _refresh(library, event),
        lambda _: work(library, host, event, conversation),
    )


def note_firing(host: Host, machine: Machine, problem: str | None) -> None:
    """A hook has nobody to complain to, so it leaves word for `doctor`."""
    files.write_cache(
        machine.state_path(LAST_HOOK, host.name), {"time": time.time(), "problem": problem}
    )


def last_firing(host: Host, machine: Machine) -> dict[str, Any]:
    return files.read_cache(machine.state_path(LAST_HOOK, host.name))


def _has_own_hook(host: Host, installed_for: Host, event: Event, machine: Machine) -> bool:
    """A host that runs another's hooks beside its own is to get its memory once."""
    if installed_for.name in (host.name, host.shares_hooks_with):
        return False
    installed = files.read_cache(machine.state_path(INSTALLED))
    return f"{event.kind} hook" in installed.get(host.name, {}).get("parts", ())


def _refresh(library: Library, event: Event) -> None:
    if event.kind == "start":
        if library.checkout:
            library.registry.observe(library.checkout, visit=True)
        report = refresh(library, seconds=_START_SECONDS, discover=False)
    else:
        report = refresh_project(library, library.project, seconds=_PROMPT_SECONDS, discover=False)
    if not report.complete and not library.database.in_memory:
        with suppress(OSError, CrossmemError):
            background.start(library.machine, "index")


def _start(library: Library, host: Host, event: Event, conversation: Conversation) -> str:
    from crossmem.operations.recall import digest, tiers

    audience = Audience(library, naming.target(library))
    most = limits.HOOK_OUTPUT_BYTES - 1
    filled, reply = digest.fitted(
        audience,
        tiers.gather(audience),
        min(limits.room(library.config.budget), most),
        most,
        lambda filled: _encoded(host, event, filled.framed(), library.machine),
    )
    conversation.add(filled.shown(in_full=True))
    return reply


def _prompt(library: Library, host: Host, event: Event, conversation: Conversation) -> str:
    from crossmem.operations.recall.prompt import remind

    audience = Audience(library, naming.Target(library.project, library.checkout))
    reminder = remind(audience, event.prompt, conversation.given())
    conversation.add(reminder.memories)
    return _encoded(host, event, reminder.text, library.machine)


def _encoded(host: Host, event: Event, text: str, machine: Machine) -> str:
    if not text:
        return ""
    # PowerShell reads a command's output in the console's code page.
    is_windows = machine.platform == "win32"
    return json.dumps(host.reply(event, text, machine), ensure_ascii=is_windows) + "\n"
