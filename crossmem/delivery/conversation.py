"""The record of what each conversation was given: ids and hashes, never a prompt or a text."""

import os
import time
from typing import Any

from crossmem.system.machine import Machine

KEPT_SECONDS = 30 * 24 * 3600  # This is how long hosts keep a conversation to resume.

_START = "start"
_RESTART = "restart"
_MAX_ID_CHARACTERS = 200


class Conversation:
    def __init__(
        self, machine: Machine, session: str, host: str, project: str | None = None
    ) -> None:
        self.project = project
        self._id = session[:_MAX_ID_CHARACTERS] or f"unnamed-{os.urandom(6).hex()}"
        self._host = host
        self._bookkeeping = machine.bookkeeping

    def given(self) -> set[str]:
        """Return the marks of what the model still has. See `Sent.mark`."""
        return {mark for event in self._since_restart() for mark in event["marks"]}

    def has_started(self) -> bool:
        """Return whether the model still has a digest."""
        return any(event["moment"] == _START for event in self._since_restart())

    def add(
        self, moment: str, tokens: int, memories: list[dict[str, Any]], marks: list[str]
    ) -> None:
        event = {
            "conversation": self._id,
            "host": self._host,
            "project": self.project,
            "time": time.time(),
            "moment": moment,
            "tokens": tokens,
            "memories": memories,
            "marks": marks,
        }
        self._bookkeeping.add_deliveries([event])

    def mark_started(self) -> None:
        """Record that the model needs no digest any more, even if its digest was empty."""
        self.add(_START, tokens=0, memories=[], marks=[])

    def restart(self) -> None:
        """Record that the model no longer has what it was given, as after a compaction."""
        if self._since_restart():
            self.add(_RESTART, tokens=0, memories=[], marks=[])
        self._bookkeeping.drop_deliveries_before(time.time() - KEPT_SECONDS)

    def _since_restart(self) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = []
        for event in self._bookkeeping.deliveries_to(self._id):
            if event["moment"] == _RESTART:
                events.clear()
            else:
                events.append(event)
        return events
