"""Having the user's own coding tool write the missing cards, a batch at a time."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.cards import choosing, consent, exchange
from crossmem.cards.consent import Consent
from crossmem.editing import carding
from crossmem.hosts.headless import Request
from crossmem.model import Memory, hash_text
from crossmem.system import files, limits
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.text import secrets

_SETTLING_SECONDS = 600  # The background leaves a note alone while its host may still be at it.
_MOST_BARREN_BATCHES = 2  # In a row. Each costs tokens.
_ERROR_BYTES = 200


class Outcome(NamedTuple):
    written: int
    left: int
    stopped_by: str = ""  # Why the rest were not tried.
    is_error: bool = False


def is_due(caller: Caller) -> bool:
    """Whether the background may have cards to write. It is quick to tell."""
    machine = caller.machine
    if consent.given(machine) is None or consent.is_paused(machine):
        return False
    return consent.spent_today(machine) < caller.config.daily_tokens


def write_in_background(caller: Caller, project: str | None) -> None:
    """Try each new text once, those of `project` first."""
    agreed = consent.given(caller.machine)
    if agreed is None or not is_due(caller):
        return

    upkeep = caller.unrestricted()
    tried = caller.machine.bookkeeping.all("cards tried")
    is_first_run = consent.spent_in_all(caller.machine) == 0
    memories = [
        memory
        for memory in choosing.waiting(upkeep, agreed, project)
        if tried.get(memory.id) != hash_text(memory.text)
        and (is_first_run or abs(time.time() - memory.updated) > _SETTLING_SECONDS)
    ]
    with suppress(files.BusyError):
        write(upkeep, memories)


def write(
    caller: Caller, memories: list[Memory], progress: Callable[[int, int], None] | None = None
) -> Outcome:
    """Write cards until all are done, the day's tokens are spent, or something fails.

    Each batch is kept at once, so that a later run goes on from there.
    """
    machine = caller.machine
    written = 0
    done = 0
    barren = 0
    with machine.lock("cards", timeout=0):
        for batch in choosing.batches(memories):
            if progress:
                progress(done, len(memories))
            done += len(batch)

            # The user may have changed their mind, or sealed or forgotten something, meanwhile.
            caller = caller.reloaded()
            agreed = consent.given(machine)
            if agreed is None:
                return Outcome(written, len(memories) - written, "cards were turned off")
            batch = _still_waiting(caller, agreed, batch)
            if not batch:
                continue

            tokens = consent.spent_today(machine) + choosing.estimated_tokens(batch)
            if tokens > caller.config.daily_tokens:
                reason = f"today's {caller.config.daily_tokens:,} tokens are spent"
                return Outcome(written, len(memories) - written, reason)

            try:
                count = _write_batch(caller, agreed, batch)
                barren = 0 if count else barren + 1
                if barren >= _MOST_BARREN_BATCHES or (barren and done == len(memories)):
                    raise CrossmemError("its reply held no card")
            except EXPECTED as error:
                problem = limits.clip(secrets.on_one_line(describe(error)), _ERROR_BYTES)
                message = f"{agreed.writer.title} failed: {problem}"
                consent.record_error(machine, message)
                return Outcome(written, len(memories) - written, message, is_error=True)

            written += count
            consent.record_error(machine, None)
    return Outcome(written, len(memories) - written)


def _still_waiting(caller: Caller, agreed: Consent, batch: list[Memory]) -> list[Memory]:
    caller.indexer.refresh()
    found = []
    for memory in batch:
        for present in caller.index.with_id(memory.id):
            is_same = (present.text, present.place) == (memory.text, memory.place)
            if is_same and present.lacks_card and caller.walls.is_consented(present, agreed.seals):
                found.append(present)
    return found


def _write_batch(caller: Caller, agreed: Consent, batch: list[Memory]) -> int:
    machine = caller.machine
    # It is counted first, so that a process which is killed again and again keeps to the cap too.
    estimate = choosing.estimated_tokens(batch)
    consent.spend(machine, estimate)

    with tempfile.TemporaryDirectory() as folder:
        notes = "".join(map(exchange.note_line, batch))
        request = Request(exchange.instruction(), notes, caller.config.card_model, folder)
        try:
            reply = agreed.writer.ask_model(agreed.applied_to(machine), request)
        except EXPECTED:
            consent.spend(machine, -estimate)  # A request that is refused costs nothing.
            raise
    if reply.tokens:
        consent.spend(machine, reply.tokens - estimate)

    carded = exchange.cards_in_reply(reply.text, batch)
    answered = {memory.id for memory, _ in carded}
    tried = {each.id: None if each.id in answered else hash_text(each.text) for each in batch}
    machine.bookkeeping.save("cards tried", tried)
    return carding.attach(caller, carded)
