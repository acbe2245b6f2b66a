"""Turning a hook's input into an event."""

from collections.abc import Sequence

from crossmem.hosts import tool_calls
from crossmem.hosts.base import Event, EventKind, Host, Payload, text_of
from crossmem.system.machine import Machine


def read_event(hosts: Sequence[type[Host]], payload: Payload, machine: Machine) -> Event:
    """Read a payload that may be in the words of any of these hosts."""
    name = str(payload.get("hook_event_name") or "")
    kind, text = _kind_and_text(hosts, name, payload)
    return Event(
        kind=kind,
        cwd=text_of(payload, "cwd") or machine.cwd,
        session=_session(hosts, payload),
        text=text,
        resumed=payload.get("source") in ("resume", "fork"),
        name=name,
        command=tool_calls.command(payload),
    )


def _kind_and_text(
    hosts: Sequence[type[Host]], name: str, payload: Payload
) -> tuple[EventKind, str]:
    if path := tool_calls.file_read(payload):
        return "read", path

    output = tool_calls.failure(payload)
    if output is not None:
        return "failure", output
    if tool_calls.command(payload):
        return "command", ""

    if not name:
        return _unnamed_event(hosts, payload)

    kind = _kind_named(hosts, name.lower())
    if kind == "subagent":
        return kind, text_of(payload, "agent_type")
    return kind, text_of(payload, "prompt")


def _kind_named(hosts: Sequence[type[Host]], name: str) -> EventKind:
    for host in hosts:
        if name in host.event_kinds:
            return host.event_kinds[name]
    return "other"


def _unnamed_event(hosts: Sequence[type[Host]], payload: Payload) -> tuple[EventKind, str]:
    """Tell the kind and the text of an event from the keys that its payload has."""
    if any(key.startswith("tool") for key in payload):
        return "other", ""

    for host in hosts:
        if found := host.unnamed_event(payload):
            return found

    if "prompt" in payload:
        return "prompt", text_of(payload, "prompt")
    return "start", ""


def _session(hosts: Sequence[type[Host]], payload: Payload) -> str:
    # A subagent has none of what its parent was given, so it is a conversation of its own.
    keys = [host.subagent_key for host in hosts] + [host.session_key for host in hosts]
    for key in keys:
        if session := text_of(payload, key):
            return session
    return ""
