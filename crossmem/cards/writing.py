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
from crossmem.hosts.headless import RefusedError, Request
from crossmem.model import Memory, hash_text
from crossmem.system import files, limits
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.text import secrets

_SETTLING_SECONDS = 600  # The background leaves a note alone while its host may still be at it.
_BARREN = [0, 0]  # So many batches in a row with no card end a run, as each costs tokens.
_NO_CARD = "its reply held no card"
_ERROR_BYTES = 200


class Outcome(NamedTuple):
    written: int
    left: int
    stopped_by: str = ""  # Why the rest were not tried.
    is_error: bool = False


class _StoppedError(Exception):
    """A run ends early, though nothing has gone wrong."""


def is_due(caller: Caller) -> bool:
    """Whether the background may have cards to write. It is quick to tell."""
    machine = caller.machine
    agreed = consent.given(machine)
    if agreed is None or not agreed.is_usable_on(machine) or consent.is_paused(machine):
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
    counts: list[int] = []  # Of the cards that each batch gave.

    def outcome(stopped_by: str = "", *, is_error: bool = False) -> Outcome:
        return Outcome(sum(counts), len(memories) - sum(counts), stopped_by, is_error)

    with caller.machine.lock("cards", timeout=0):
        try:
            for batch in choosing.batches(memories):
                if progress:
                    progress(sum(counts), len(memories))
                _write_batch(caller.reloaded(), batch, counts)
                if counts[-len(_BARREN) :] == _BARREN:
                    raise CrossmemError(_NO_CARD)
            if counts and not any(counts):
                raise CrossmemError(_NO_CARD)
        except _StoppedError as stop:
            return outcome(str(stop))
        except EXPECTED as error:
            problem = limits.clip(secrets.on_one_line(describe(error)), _ERROR_BYTES)
            message = f"the request failed: {problem}"
            consent.record_error(caller.machine, message)
            return outcome(message, is_error=True)
    return outcome()


def _write_batch(caller: Caller, batch: list[Memory], counts: list[int]) -> None:
    """Send what may still be sent of a batch, and add the number of its cards to `counts`."""
    # The user may have changed their mind, or sealed or forgotten something, meanwhile.
    agreed = consent.given(caller.machine)
    if agreed is None or not agreed.is_usable_on(caller.machine):
        raise _StoppedError("cards were turned off")
    batch = _still_waiting(caller, agreed, batch)

    while batch:
        cap = caller.config.daily_tokens
        sent = choosing.affordable(batch, cap - consent.spent_today(caller.machine))
        if not sent:
            raise _StoppedError(f"the cap of {cap:,} tokens a day allows no more")
        batch = batch[len(sent) :]

        carded = exchange.cards_in_reply(_ask(caller, agreed, sent), sent)
        counts.append(carding.attach(caller, carded))
        if carded:
            caller.machine.bookkeeping.save("cards tried", {each.id: None for each, _ in carded})
            consent.record_error(caller.machine, None)


def _still_waiting(caller: Caller, agreed: Consent, batch: list[Memory]) -> list[Memory]:
    caller.indexer.refresh()
    found = []
    for memory in batch:
        for present in caller.index.with_id(memory.id):
            is_same = (present.text, present.place) == (memory.text, memory.place)
            if is_same and present.lacks_card and choosing.is_consented(caller, agreed, present):
                found.append(present)
    return found


def _ask(caller: Caller, agreed: Consent, batch: list[Memory]) -> str:
    """Return the model's reply for some notes, and count what it took."""
    machine = caller.machine
    # It is counted first, so that a process which is killed again and again keeps to the cap too.
    estimate = choosing.estimated_tokens(batch)
    consent.spend(machine, estimate)
    tried = {memory.id: hash_text(memory.text) for memory in batch}

    with tempfile.TemporaryDirectory() as folder:
        notes = "".join(map(exchange.note_line, batch))
        request = Request(exchange.instruction(), notes, caller.config.card_model, folder)
        try:
            reply = agreed.writer.ask_model(agreed.applied_to(machine), request)
        except RefusedError as refusal:
            consent.spend(machine, refusal.tokens - estimate)
            raise
        except EXPECTED:  # After a timeout, the model may have done all the work.
            machine.bookkeeping.save("cards tried", tried)
            raise

    machine.bookkeeping.save("cards tried", tried)
    if reply.tokens:
        consent.spend(machine, reply.tokens - estimate)
    return reply.text
