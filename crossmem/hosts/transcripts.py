"""Finding the hosts' transcripts, and making their records safe to keep."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcript_reader import Reader
from crossmem.system import limits
from crossmem.system.machine import Machine


def _readers() -> dict[str, type[Reader]]:
    readers = {}
    for host in HOSTS.values():
        if reader := host.transcript_reader():
            readers[host.name] = reader
    return readers


READERS = _readers()


class TranscriptFile(NamedTuple):
    host: str
    path: str
    status: os.stat_result
    is_kept: bool = False  # It is crossmem's copy of one.


def profiles_of(host: str, machine: Machine) -> list[str]:
    return HOSTS[host].homes(machine)


def all_files(machine: Machine) -> list[TranscriptFile]:
    return [TranscriptFile(host, *file) for host in READERS for file in files_of(host, machine)]


def files_of(
    host: str, machine: Machine, folders: Collection[str] = ()
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and the status of each of a host's transcripts.

    With `folders`, those of subagents and those that began in none of them may be left out.
    """
    for profile in profiles_of(host, machine):
        yield from READERS[host].files(profile, folders)


def masked(record: Record, after: str = "") -> Record:
    """Return a record with no secret, no broken character and no more text than a save may have.

    `after` is the message before it, which may have asked for a password.
    """
    record = without_answer(record, after)
    text = _encodable(record.text) if record.kind == "place" else _masked_text(record.text)
    is_text = record.detail and record.kind != "edit"
    detail = _masked_text(record.detail) if is_text else record.detail
    return record._replace(text=text, detail=detail)


def without_answer(record: Record, question: str) -> Record:
    """Mask the word with which a message answers a question for a secret."""
    if not question or record.kind not in ("user", "assistant"):
        return record

    from crossmem.text import secrets

    return record._replace(text=secrets.mask_answer(record.text, question))


def _masked_text(text: str) -> str:
    from crossmem.text import secrets

    # The last cut comes after masking, as it could leave a part of a secret that no rule knows.
    without_secrets = secrets.mask(limits.ends(text, 2 * limits.SAVE_BYTES))[0]
    return _encodable(limits.ends(without_secrets, limits.SAVE_BYTES))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
