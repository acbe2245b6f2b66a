"""How many notes have cards, and what writing them has cost."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from crossmem.caller.caller import Caller
from crossmem.cards import consent


class Status(NamedTuple):
    notes: int
    with_card: int
    writer: str | None  # The tool that the user has agreed to.
    tokens_today: int
    tokens_in_all: int
    daily_tokens: int
    last_error: dict[str, Any] | None

    @property
    def lacking(self) -> int:
        return self.notes - self.with_card

    def lines(self) -> Iterator[str]:
        yield f"{self.with_card:,} of {self.notes:,} notes have a card"
        if self.writer:
            yield f"{self.writer} writes more in the background"
        else:
            yield "no tool writes more"
        if self.writer or self.tokens_in_all:
            today = f"{self.tokens_today:,} of {self.daily_tokens:,} today"
            yield f"tokens spent: {today}, {self.tokens_in_all:,} in all"

    def error_line(self) -> str:
        if self.last_error is None:
            return ""
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.last_error["time"]))
        return f"at {when}, {self.last_error['message']}"


def of(caller: Caller) -> Status:
    machine = caller.machine
    notes = [memory for memory in caller.index.everything() if memory.takes_card]
    agreed = consent.given(machine)
    return Status(
        notes=len(notes),
        with_card=sum(memory.card is not None for memory in notes),
        writer=agreed.writer_title if agreed else None,
        tokens_today=consent.spent_today(machine),
        tokens_in_all=consent.spent_in_all(machine),
        daily_tokens=caller.config.daily_tokens,
        last_error=consent.last_error(machine),
    )
