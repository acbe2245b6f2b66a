"""Codex's files of a conversation: `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`.

After a rewind, a conversation goes on in `rollout-TIME-ID_PART.jsonl`. Like a fork's, that file
holds only new turns, and its first line says how much of which other file comes before them.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from crossmem.hosts.base import TranscriptPart, read_settings
from crossmem.hosts.transcript_reader import Json, Line, entries, first_line

_ID_LENGTH = 36
_COMPRESSED = ".zst"
_MOST_ORIGINALS = 100
# The last `sessions` or `archived_sessions` folder in a path.
_SESSIONS_FOLDER = r"[/\\](?:archived_)?sessions[/\\](?!.*sessions)"

TYPE_BYTES = 400  # A line names its types at its start.
IMPORT_MARKER = "<EXTERNAL SESSION IMPORTED>"
_IMPORT_LEDGER = "external_agent_session_imports.json"
_PROMPT = re.compile(rb'"(?:UserMessage|user_message)"')
_ROLLBACK = re.compile(rb'"thread_rolled_back".*?"num_turns": ?(\d{1,9})')


def profile_of(path: str) -> str:
    return re.split(_SESSIONS_FOLDER, path)[0]


def conversation_of(path: str) -> str:
    name = os.path.basename(path).partition(".")[0]
    return name.partition("_")[0][-_ID_LENGTH:]


def latest_files(profile: str) -> Iterator[str]:
    """Yield one file for each conversation: the one in which it goes on."""
    paths = list(_all_files(profile))
    later_parts = [path for path in paths if "_" in os.path.basename(path)]
    latest = {conversation_of(path): path for path in sorted(later_parts, key=_age)}
    for path in paths:
        if not latest or latest.get(conversation_of(path), path) == path:
            yield path


def base_of(meta: Json, profile: str) -> TranscriptPart | None:
    """Return what comes before a file, given the payload of its first line."""
    with suppress(LookupError, TypeError, ValueError):
        base = meta["history_base"]
        ending = f"{base['thread_id']}.jsonl"
        found = [
            path for path in _all_files(profile) if path.removesuffix(_COMPRESSED).endswith(ending)
        ]
        return TranscriptPart(found[0], int(base["end_byte_offset"]))
    return None


def with_originals(path: str, profile: str) -> Iterator[TranscriptPart]:
    """Yield a file and all that comes before it, the latest first."""
    part: TranscriptPart | None = TranscriptPart(path)
    for _ in range(_MOST_ORIGINALS):
        if part is None:
            return
        yield part
        part = base_of(first_line(part.path).get("payload", {}), profile)


def rolled_back(lines: Iterable[Line]) -> list[range]:
    """Earlier releases stay in one file, and record how many turns a rewind took back."""
    starts = []
    spans = []
    for line in lines:
        head = line.data[:TYPE_BYTES]
        if _PROMPT.search(head):
            starts.append(line.span.start)
        elif (rollback := _ROLLBACK.search(head)) and (count := int(rollback[1])) and starts:
            spans.append(range(starts[-count:][0], line.span.stop))
            del starts[-count:]
    return spans


def imported(lines: Iterable[Line]) -> list[range]:
    """Return the start of a file, if it is a copy of another tool's conversation."""
    marker = f'"{IMPORT_MARKER}"'.encode()
    return [range(line.span.stop) for line in lines if marker in line.data[: 2 * TYPE_BYTES]]


def has_lost_its_source(conversation: str, profile: str) -> bool:
    """Whether a conversation was imported from a transcript that is gone."""
    with suppress(LookupError, TypeError, ValueError):
        for record in read_settings(os.path.join(profile, _IMPORT_LEDGER))["records"]:
            if record["imported_thread_id"] == conversation:
                return not os.path.exists(record["source_path"])
    return False


def _all_files(profile: str) -> Iterator[str]:
    for year in entries(os.path.join(profile, "sessions")):
        for month in entries(year):
            for day in entries(month):
                yield from _files_in(day)
    yield from _files_in(os.path.join(profile, "archived_sessions"))


def _files_in(folder: str) -> Iterator[str]:
    """While Codex compresses a file, both forms exist."""
    paths = set(entries(folder))
    for path in paths:
        plain = path.removesuffix(_COMPRESSED)
        if plain.endswith(".jsonl") and (path == plain or plain not in paths):
            yield path


def _age(path: str) -> tuple[str, float]:
    """The name has the time of its start, to the second."""
    started = os.path.basename(path).partition("_")[0]
    with suppress(OSError):
        return started, os.path.getmtime(path)
    return started, 0
