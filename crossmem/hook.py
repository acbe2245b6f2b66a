"""`crossmem hook HOST`: fast, offline, and harmless whatever goes wrong."""

import json
import os
import sys
import threading
from contextlib import suppress

from crossmem.hosts import tool_calls

TYPE_CHECKING = False  # Importing `typing` would add a tenth to a hook that has nothing to do.
if TYPE_CHECKING:
    from typing import NoReturn

_TIMEOUT_SECONDS = 5.0
_INPUT_SECONDS = 3.0
_MOST_INPUT_BYTES = 20_000_000
_CHUNK_BYTES = 1 << 20
_ENDING_BYTES = 8  # Enough for a closing brace and the white space after it.
_STDIN = 0
_STDERR = 2


def main(arguments: list[str]) -> "NoReturn":
    # The timer starts before any import or file, so that a stalled disk cannot stall the host.
    threading.Timer(_TIMEOUT_SECONDS, os._exit, [0]).start()
    try:
        if complaint := _run(arguments):
            os.write(_STDERR, f"crossmem: {complaint}\n".encode(errors="replace"))
    finally:
        os._exit(0)  # Any other status may block the user's prompt.


def _run(arguments: list[str]) -> str | None:
    """Answer the host's event, and return what there is to say on standard error."""
    payload = _read_payload()
    if payload is None or tool_calls.is_uneventful(payload):
        return None

    from crossmem.hosts.table import HOSTS
    from crossmem.recall import events
    from crossmem.startup import current_machine
    from crossmem.system.errors import explain
    from crossmem.system.machine import Machine

    if not arguments or arguments[0] not in HOSTS:
        return f"name a host, one of: {', '.join(HOSTS)}"

    name, *options = arguments
    environment = {}
    if len(options) > 1 and options[0] == "--home":
        environment["CROSSMEM_HOME"] = options[1]

    try:
        machine = current_machine(**environment)
        reply = events.answer(HOSTS[name], payload, machine)
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except Exception as error:
        return explain(error, Machine.from_environment(**environment).state)
    return events.PROBE_ANSWER if events.PROBE in machine.environment else None


def _read_payload() -> dict[str, object] | None:
    """Return the host's event, or None if it has not come in time or is cut short.

    Standard input may be held open. If it is a terminal, empty or no JSON at all, the event is
    empty, which counts as the start of a conversation.
    """
    if os.isatty(_STDIN):
        return {}

    payloads: list[dict[str, object] | None] = []
    reader = threading.Thread(target=lambda: payloads.append(_read_object()), daemon=True)
    reader.start()
    reader.join(_INPUT_SECONDS)
    return payloads[0] if payloads else None


def _read_object() -> dict[str, object] | None:
    """Read standard input until it is a whole JSON object, and return that."""
    received = bytearray()
    with suppress(OSError):
        while len(received) < _MOST_INPUT_BYTES:
            chunk = os.read(_STDIN, _CHUNK_BYTES)
            if not chunk:
                break

            received += chunk
            if received[-_ENDING_BYTES:].rstrip().endswith(b"}"):
                with suppress(ValueError, TypeError, RecursionError):
                    return dict(json.loads(received))
    return None if b"{" in received else {}
