"""The record of what each conversation was given: ids and hashes, never a prompt or a text."""

import os
import time
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from crossmem.system.machine import Machine

KEPT_SECONDS = 30 * 24 * 3600  # This is how long hosts keep a conversation to resume.
SERVERS_PREFIX = "tools-"  # It starts the id that a server makes up for its conversation.

_START = "start"
_RESTART = "restart"
_INHERITED = "inherited"
_MAX_ID_CHARACTERS = 200


class Delivery(NamedTuple):
    tokens: int = 0
    memories: Sequence[dict[str, Any]] = ()
    marks: Sequence[str] = ()
    checksum: int = 0  # Of the whole message, by which a fork's copy of it is known.


class OvertakenError(Exception):
    """Another hook has given the conversation something since `given` was asked."""


class Conversation:
    def __init__(
        self,
        machine: Machine,
        session: str,
        host: str,
        project: str | None = None,
        attempt: str = "",
    ) -> None:
        """What is logged under an `attempt` can be taken back."""
        self.project = project
        self._id = session[:_MAX_ID_CHARACTERS] or f"unnamed-{os.urandom(6).hex()}"
        self._host = host
        self._attempt = attempt
        self._bookkeeping = machine.bookkeeping
        self._known_events: int | None = None  # How many there were when `given` was asked.

    def given(self) -> set[str]:
        """Return the marks of what the model still has. See `Sent.mark`.

        Hooks run in parallel, so the next `add` fails if this answer is out of date by then.
        """
        events = self._bookkeeping.deliveries_to(self._id)
        self._known_events = len(events)
        return {mark for event in _since_restart(events) for mark in event["marks"]}

    def is_new(self) -> bool:
        return not self._bookkeeping.deliveries_to(self._id)

    def has_started(self) -> bool:
        """Return whether the model still has a digest."""
        return any(event["moment"] == _START for event in self._current_events())

    def add(self, moment: str, delivery: Delivery) -> None:
        event = self._event(moment, delivery)
        known, self._known_events = self._known_events, None
        if known is None:
            self._bookkeeping.add_deliveries([event])
        elif not self._bookkeeping.add_next_delivery(event, known):
            raise OvertakenError

    def inherit(self, messages: list[str]) -> None:
        """Record that the model has these messages, which were sent to another conversation."""
        if not messages:
            return

        checksums = set(map(checksum_of, messages))
        marks: set[str] = set()
        for event in self._bookkeeping.deliveries_since(time.time() - KEPT_SECONDS):
            if event.get("checksum") in checksums:
                marks.update(event["marks"])
        self._note(_INHERITED, sorted(marks))

    def mark_started(self) -> None:
        """Record that the model needs no digest any more, even if its digest was empty."""
        self._note(_START)

    def restart(self) -> None:
        """Record that the model no longer has what it was given, as after a compaction."""
        if self._current_events():
            self._note(_RESTART)
        self._bookkeeping.drop_deliveries_before(time.time() - KEPT_SECONDS)

    def _note(self, moment: str, marks: Sequence[str] = ()) -> None:
        """Log a moment at which nothing was sent."""
        self._bookkeeping.add_deliveries([self._event(moment, Delivery(marks=marks))])

    def _event(self, moment: str, delivery: Delivery) -> dict[str, Any]:
        return {
            "conversation": self._id,
            "host": self._host,
            "project": self.project,
            "attempt": self._attempt,
            "time": time.time(),
            "moment": moment,
            **delivery._asdict(),
        }

    def _current_events(self) -> list[dict[str, Any]]:
        return _since_restart(self._bookkeeping.deliveries_to(self._id))


def checksum_of(message: str) -> int:
    return zlib.crc32(message.strip().encode(errors="replace"))


def _since_restart(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    current: list[dict[str, Any]] = []
    for event in events:
        if event["moment"] == _RESTART:
            current.clear()
        else:
            current.append(event)
    return current
