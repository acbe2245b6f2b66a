"""A host's hook: fast, offline, and harmless whatever goes wrong.

It asks the leader first, and answers by itself if that fails. Until then it imports only modules
that load in no time, since starting Python is most of what a hook costs.
"""

import _thread
import gc
import os
import sys
import time

from crossmem import ALLOCATIONS_BETWEEN_COLLECTIONS
from crossmem.system import sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_TIMEOUT_SECONDS = 5.0
_INPUT_SECONDS = 3.0
_PAUSE_SECONDS = 0.02  # Input that stays open for this long is checked for being whole.
_LEADER_SECONDS = 2.0
_MOST_INPUT_BYTES = 20_000_000
_CHUNK_BYTES = 1 << 16
_STDIN, _STDOUT, _STDERR = range(3)


def main(arguments: list[str]) -> "NoReturn":
    # The timer starts before any import or file, so that a stalled disk cannot stall the host.
    _thread.start_new_thread(_exit_after, (_TIMEOUT_SECONDS,))
    try:
        _run(arguments)
    finally:
        os._exit(0)  # Any other status may block the user's prompt.


def _exit_after(seconds: float) -> None:
    time.sleep(seconds)
    os._exit(0)


def _run(arguments: list[str]) -> None:
    event = _read_event()
    if event is None:
        return

    host, *options = arguments or [""]
    environment = dict(os.environ)
    if len(options) > 1 and options[0] == "--home":
        environment["CROSSMEM_HOME"] = options[1]

    connection = sockets.connect(sockets.path_in(sockets.state_in(environment)))
    attempt = ""
    if connection:
        attempt = os.urandom(8).hex()
        with connection:
            if reply := _ask_leader(connection, host, event, environment, attempt):
                _print(*reply)
                connection.send("printed")  # Without this, the leader takes back what it logged.
                return
    _answer_alone(host, event, environment, abandoned=attempt)


def _ask_leader(
    connection: sockets.Connection,
    host: str,
    event: bytes,
    environment: dict[str, str],
    attempt: str,
) -> tuple[str, str] | None:
    """Return what to print on standard output and on standard error, if the leader tells."""
    try:
        connection.send(("hook", os.getcwd(), environment, host, event, attempt))
        reply: tuple[str, str] | None = connection.receive(_LEADER_SECONDS)
    except OSError:
        return None
    return reply


def _answer_alone(host: str, event: bytes, environment: dict[str, str], abandoned: str) -> None:
    """`abandoned` names the leader's attempt at this event, if it made one."""
    if sys.flags.no_site:
        import site

        site.main()
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)

    from crossmem.hosts import tool_calls

    payload = tool_calls.eventful_payload(event, sockets.state_in(environment))
    if payload is None:
        return

    from crossmem.recall import answering

    answering.answer_alone(host, payload, environment, abandoned, _print)


def _print(output: str, complaint: str) -> None:
    with open(_STDOUT, "wb", closefd=False) as stream:
        stream.write(output.encode(errors="replace"))
    if complaint:
        os.write(_STDERR, f"crossmem: {complaint}\n".encode(errors="replace"))


def _read_event() -> bytes | None:
    """Return the host's event, or None if it has not come in time. A terminal gives an empty one.

    Some hosts hold standard input open after they have written the event.
    """
    if os.isatty(_STDIN):
        return b""

    received = bytearray()
    reading = _thread.allocate_lock()
    reading.acquire()
    _thread.start_new_thread(_read_into, (received, reading.release))

    deadline = time.monotonic() + _INPUT_SECONDS
    while not reading.acquire(timeout=_PAUSE_SECONDS):
        if _is_whole(received):
            break
        if time.monotonic() > deadline:
            return None
    return bytes(received)


def _read_into(received: bytearray, when_done: "Callable[[], None]") -> None:
    try:
        while len(received) < _MOST_INPUT_BYTES and (chunk := os.read(_STDIN, _CHUNK_BYTES)):
            received += chunk
    except OSError:
        pass  # Standard input may be closed.
    when_done()


def _is_whole(received: bytearray) -> bool:
    data = bytes(received).rstrip()
    if not data.endswith(b"}"):
        return False

    import json

    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True
