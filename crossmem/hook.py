"""`crossmem hook HOST`: fast, offline, and harmless whatever goes wrong."""

import json
import os
import sys
import threading
from contextlib import suppress

from crossmem.hosts import tool_calls

TYPE_CHECKING = False  # importing `typing` would add a tenth to a hook that has nothing to do
if TYPE_CHECKING:
    from typing import NoReturn

_INPUT_SECONDS, _LARGE_INPUT_SECONDS = 0.5, 2.0
_LARGE_BYTES, _INPUT_BYTES = 30_000, 20_000_000
_TIMEOUT_SECONDS = 5.0


def main(arguments: list[str]) -> "NoReturn":
    # Before any import or file: a stalled disk must not stall the host.
    threading.Timer(_TIMEOUT_SECONDS, os._exit, [0]).start()
    try:
        if complaint := _run(arguments):
            os.write(2, f"crossmem: {complaint}\n".encode(errors="replace"))
    finally:
        os._exit(0)  # any other status may block the user's prompt


def _run(arguments: list[str]) -> str | None:
    payload = _payload()
    if tool_calls.is_uneventful(payload):
        return None
    from crossmem.hosts.table import HOSTS
    from crossmem.recall import events
    from crossmem.startup import current_machine
    from crossmem.system.errors import explain
    from crossmem.system.machine import Machine

    name, options = arguments[0] if arguments else "", arguments[1:]
    if name not in HOSTS:
        return f"name a host, one of: {', '.join(HOSTS)}"
    state = {"CROSSMEM_HOME": options[1]} if len(options) > 1 and options[0] == "--home" else {}
    try:
        machine = current_machine(**state)
        reply = events.answer(HOSTS[name], payload, machine)
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except Exception as error:
        return explain(error, Machine.from_environment(**state).state)
    return events.PROBE_ANSWER if events.PROBE in machine.environment else None


def _payload() -> dict[str, object]:
    """The host's event. Standard input may be held open, empty or not JSON."""
    payload: dict[str, object] = {}
    data = bytearray()
    reader = threading.Thread(target=lambda: payload.update(_read_object(data)), daemon=True)
    reader.start()
    reader.join(_INPUT_SECONDS)
    if len(data) > _LARGE_BYTES:
        reader.join(_LARGE_INPUT_SECONDS)
        return dict(payload) or {"hook_event_name": "unread"}  # an empty one would count as a start
    return dict(payload)


def _read_object(data: bytearray) -> dict[str, object]:
    with suppress(OSError):
        while len(data) < _INPUT_BYTES and (chunk := os.read(0, 1 << 20)):
            data += chunk
            if data[-8:].rstrip().endswith(b"}"):
                with suppress(ValueError, TypeError, RecursionError):
                    return dict(json.loads(data))
    return {}
