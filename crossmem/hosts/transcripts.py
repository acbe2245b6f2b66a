"""One module for each host whose transcripts are read, and the table of them all."""

import os
import stat
from collections.abc import Iterator

from crossmem.hosts.claude.transcript import ClaudeReader
from crossmem.hosts.codex.transcript import CodexReader
from crossmem.hosts.copilot.transcript import CopilotReader
from crossmem.hosts.gemini.transcript import GeminiReader
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcript_reader import Reader
from crossmem.system import limits
from crossmem.system.machine import Machine

READERS: dict[str, type[Reader]] = {
    reader.host: reader for reader in (ClaudeReader, GeminiReader, CopilotReader, CodexReader)
}


def files_of(
    host: str, machine: Machine, checkout: str | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """With `checkout`, it may leave out those of subagents and those begun elsewhere."""
    for profile in HOSTS[host].homes(machine):
        for path in READERS[host].paths(profile, checkout):
            try:
                status = os.stat(path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                yield path, status


def masked(record: Record) -> Record:
    """With no secret, no broken character and no more text than a save may have."""
    from crossmem.text import secrets

    def clean(text: str) -> str:
        # It is cut after masking, as a cut could leave a part of a secret that no rule knows.
        kept = secrets.mask(limits.ends(text, 2 * limits.SAVE_BYTES))[0]
        return limits.ends(kept, limits.SAVE_BYTES).encode(errors="replace").decode()

    text = (
        record.text.encode(errors="replace").decode()
        if record.kind == "place"
        else clean(record.text)
    )
    return record._replace(text=text, detail=record.detail and clean(record.detail))
