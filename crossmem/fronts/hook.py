"""`crossmem hook HOST`: fast, offline, and harmless whatever goes wrong."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from crossmem.core.errors import CrossmemError, describe, log_bug
from crossmem.core.machine import Machine
from crossmem.hosts import HOSTS
from crossmem.operations import events

_INPUT_SECONDS = 0.5
_INPUT_BYTES = 20_000_000
_LONGEST_SECONDS = 5.0


def main(arguments: list[str]) -> NoReturn:
    try:
        _run(arguments)
    finally:
        os._exit(0)  # any other status may block the user's prompt


def _run(arguments: list[str]) -> None:
    name, options = arguments[0] if arguments else "", arguments[1:]
    if name not in HOSTS:
        _complain(f"name a host, one of: {', '.join(HOSTS)}")
        return
    state = {"CROSSMEM_HOME": options[1]} if len(options) > 1 and options[0] == "--home" else {}
    host, machine, problem = HOSTS[name], Machine.current(**state), None
    try:
        reply = events.answer(host, _payload(), machine)
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except (CrossmemError, OSError) as error:
        problem = describe(error)
    except Exception as error:
        problem = log_bug(machine.state, error)
    if events.PROBE in machine.environment:
        _complain(problem or events.PROBE_ANSWER)
        return
    events.note_firing(host, machine, problem)
    if problem:
        _complain(problem)


def _complain(problem: str) -> None:
    os.write(2, f"crossmem: {problem}\n".encode(errors="replace"))


def _payload() -> dict[str, Any]:
    """The host's event. Standard input may be held open, empty or not JSON."""
    payload: dict[str, Any] = {}
    arrived = threading.Event()

    def listen() -> None:
        payload.update(_read_object())
        arrived.set()
        time.sleep(_LONGEST_SECONDS)
        os._exit(0)  # a stalled disk must not stall the host

    threading.Thread(target=listen, daemon=True).start()
    arrived.wait(_INPUT_SECONDS)
    return dict(payload)


def _read_object() -> dict[str, Any]:
    data = bytearray()
    with suppress(OSError):
        while len(data) < _INPUT_BYTES and (chunk := os.read(0, 1 << 20)):
            data += chunk
            if b"}" in data[-8:]:
                with suppress(ValueError, TypeError, RecursionError):
                    return dict(json.loads(data))
    # The start of an endless prompt is not to be taken for the start of a conversation.
    return {"prompt": ""} if len(data) >= _INPUT_BYTES else {}
