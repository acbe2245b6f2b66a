"""Noticing, for `doctor`, that a host has changed the format of its transcripts."""

import time
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS, files_of
from crossmem.system.machine import Machine

_RECENT_SECONDS = 14 * 24 * 3600
_TRIED_FILES = 5
_TRIED_BYTES = 5_000_000
_FILES_TO_EXPECT_AN_ANSWER = 3


def unreadable_hosts(machine: Machine) -> Iterator[str]:
    """Yield the hosts whose recent transcripts give no prompt, or no answer in several files."""
    for host in READERS:
        paths = _recent_paths(host, machine)
        if not paths:
            continue

        kinds = _kinds_of_records(host, paths[:_TRIED_FILES])
        lacks_answers = len(paths) >= _FILES_TO_EXPECT_AN_ANSWER and "assistant" not in kinds
        if "user" not in kinds or lacks_answers:
            yield host


def _recent_paths(host: str, machine: Machine) -> list[str]:
    """Return the paths of a host's recent transcripts, latest first."""
    files = [(status.st_mtime, path) for path, status in files_of(host, machine)]
    since = time.time() - _RECENT_SECONDS
    return [path for modified, path in sorted(files, reverse=True) if modified > since]


def _kinds_of_records(host: str, paths: list[str]) -> set[str]:
    kinds: set[str] = set()
    for path in paths:
        with suppress(OSError):
            records = READERS[host](path).records(Depth.WORDS, _TRIED_BYTES)
            kinds.update(record.kind for record in records)
    return kinds
