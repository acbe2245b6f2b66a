"""Which notes may go to the host that writes cards, and in which batches."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from crossmem.caller.caller import Caller
from crossmem.cards import exchange
from crossmem.cards.consent import Consent
from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS, files_of
from crossmem.model import Memory
from crossmem.system import limits
from crossmem.system.machine import Machine

_BATCH_NOTES = 20
_REPLY_TOKENS = 220  # For each card.
_OVERHEAD_TOKENS = 1500  # For each request: the instruction, and what the host adds.
_MOST_TRANSCRIPTS = 2000
_OPENING_BYTES = 64_000


def waiting(caller: Caller, consent: Consent, first: str | None = None) -> list[Memory]:
    """Return the notes that lack a card and may be sent, those of the project `first` first."""
    first = first or caller.project
    lacking = caller.index.without_card()
    if not lacking:
        return []

    machine = consent.applied_to(caller.machine)
    profiles = consent.writer.homes(machine)

    def is_its_own(memory: Memory) -> bool:
        return memory.place.is_kept_by(consent.host) and memory.place.root in profiles

    used_in = _projects_worked_in(caller, consent.host, machine)
    for place in caller.index.counts():
        if place.is_kept_by(consent.host) and place.root in profiles and place.project:
            used_in.add(place.project)

    chosen = [
        memory
        for memory in lacking
        if is_consented(caller, consent, memory)
        and caller.walls.may_send_for_card(memory, used_in, is_its_own(memory))
    ]

    # A note that a model has passed over comes last, so that it holds up no other.
    tried = caller.machine.bookkeeping.all("cards tried")
    return sorted(
        chosen, key=lambda each: (each.id in tried, each.place.project != first, _batch_key(each))
    )


def is_consented(caller: Caller, consent: Consent, memory: Memory) -> bool:
    return caller.walls.is_consented(memory, consent.seals, consent.covers_unsealed)


def batches(memories: list[Memory]) -> Iterator[list[Memory]]:
    """No batch mixes projects, so that no card can take its words from another owner's note."""
    for _, members in groupby(memories, key=_batch_key):
        notes = list(members)
        for start in range(0, len(notes), _BATCH_NOTES):
            yield notes[start : start + _BATCH_NOTES]


def affordable(batch: list[Memory], tokens: int) -> list[Memory]:
    """Return as much of a batch as fits in so many tokens."""
    while batch and estimated_tokens(batch) > tokens:
        batch = batch[:-1]
    return batch


def estimated_tokens(memories: list[Memory]) -> int:
    sent = limits.tokens(sum(limits.size(exchange.note_line(memory)) for memory in memories))
    requests = len(list(batches(memories)))
    return sent + _REPLY_TOKENS * len(memories) + _OVERHEAD_TOKENS * requests


def _batch_key(memory: Memory) -> tuple[str, ...]:
    place = memory.place
    return place.owner, "" if place.project else place.origin.name, *place.candidates


def _projects_worked_in(caller: Caller, host: str, machine: Machine) -> set[str]:
    """Return the projects that a host's latest transcripts began in."""
    transcripts = sorted(files_of(host, machine), key=lambda file: -file[1].st_mtime)
    folders = caller.projects.past_folders()

    projects = set()
    for path, status in transcripts[:_MOST_TRANSCRIPTS]:
        reader = READERS[host](path)
        opening = reader.opening()
        with suppress(OSError):
            for record in reader.records(Depth.PROMPTS, _OPENING_BYTES):
                if opening.folder and record.kind != "remote":
                    break
                if record.kind in ("place", "remote"):
                    opening = opening.after(record)

        folder = opening.folder
        projects.update(folders.projects_at(folder, status.st_mtime_ns, folder, opening.remote))
    return projects
