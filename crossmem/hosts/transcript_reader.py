"""What all transcript readers share: reading lines of JSON from an offset."""

import json
import math
import os
import re
import stat
import sys
import zlib
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from functools import partial
from typing import Any, BinaryIO, NamedTuple, cast

from crossmem.hosts.pipes import has_failed_in_pipe
from crossmem.hosts.tool_paths import paths_mentioned
from crossmem.hosts.transcript import Record, Transcript
from crossmem.system import wsl

Json = dict[str, Any]
_Opener = Callable[[], BinaryIO]

UNREADABLE = (EOFError, zlib.error)
_BAD_STREAM = ("BadGzipFile", "ZstdError")

_BUFFER_BYTES = 1 << 18
_LINE_BYTES = 2_000_000  # A longer line may lose its middle.
_ESCAPE_BYTES = 6  # The longest escape in JSON, such as `\u00e9`.
_END_BYTES = 16_000  # The part of a file in which its last time is looked for.
_FIRST_BYTES = 2_000_000
_LAST_BYTES = 64_000
_TIME_BYTES = 39
_CHECKED_BYTES = 2048
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_SAID_OR_DONE = ("user", "assistant", "summary", "command", "success", "failure", "plan", "event")
_CLOSED_STATUSES = ("completed", "done", "cancelled", "deleted")

# `"cwd": "/a/b"`. The groups are the whole field and its value.
_CWD_FIELD = rb'\A("cwd":\s*("(?:[^"\\]|\\.)+"))'
_CWD_FIELD_BYTES = 2000


class Depth(IntEnum):
    """The least that a caller needs. Most of a transcript's bytes need not be parsed."""

    PROMPTS = 1  # The user's words, and places, titles and summaries.
    WORDS = 2  # Also the assistant's words, edits, commands and failures.
    ALL = 3


class Line(NamedTuple):
    data: bytes
    span: range  # Its bytes in the file.


class Reader:
    """Reads one file. The formats are internal, so a record of an unknown shape is skipped."""

    host: str
    resume_command = ""  # With `{}` for the id, if the host has such a command.
    session_variable = ""  # The variable in which the host tells commands the conversation's id.
    follows_branch = False  # Whether the host records a change of branch.
    usual_retention_days = math.inf  # When the host deletes a conversation, unless told otherwise.
    is_kept = False  # Whether the file is crossmem's copy, whose projects are settled.
    has_message_ids = True  # If so, a later record in the file replaces one with the same key.

    def __init__(self, path: str) -> None:
        self.path = path
        self.offset = 0
        self.id = os.path.splitext(os.path.basename(path))[0]
        self.parent = ""  # For a subagent, the id of the conversation that started it.
        self.continues = ""  # For a fork that holds only its own turns, the id of its original.
        self._skipped_bounds: list[int] = []  # Where skipping starts and stops, in turns.

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterable[str]:
        """List the transcripts in one of the host's folders, as `files_of` describes."""
        raise NotImplementedError

    @classmethod
    def files(cls, profile: str, folders: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each of the `paths` with its status."""
        for path in cls.paths(profile, folders):
            try:
                status = os.stat(path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                yield path, status

    @classmethod
    def retention_days(cls, profile: str) -> float:
        """Return after how many days the host deletes a conversation, as it is set now."""
        return cls.usual_retention_days

    @staticmethod
    def alias_of(folder: str) -> str:
        """Return the host's name for a folder, if it records such names in place of paths."""
        return ""

    def status(self) -> os.stat_result:
        return os.stat(self.path)

    def last_time(self) -> str:
        """Return the last timestamp, if reading only the file's end can tell it."""
        with open(self.path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _END_BYTES, 0))
            value = file.read().rpartition(b'"timestamp":')[2].lstrip()

        if not value.startswith(b'"'):
            return ""
        time = value[1 : 1 + _TIME_BYTES].partition(b'"')[0]
        return time.decode(errors="replace")

    def may_have_grown(self, offset: int) -> bool:
        """Whether a change may have been an addition, so that reading can go on at `offset`."""
        return self.path.endswith(".jsonl") and self.status().st_size > offset

    def checksum(self, offset: int) -> int:
        """Return a checksum of the file up to `offset`: its ends, its inode and what is skipped."""
        length = min(offset, _CHECKED_BYTES)
        with open(self.path, "rb") as file:
            start = file.read(length)
            file.seek(offset - length)
            end = file.read(length)
        skipped = [bound for bound in self._skipped_bounds if bound < offset]
        return zlib.crc32(start + end + str([self.status().st_ino, skipped]).encode())

    def open_lines(self) -> BinaryIO:
        """Open the file as lines of JSON."""
        return _open(self.path)

    def wants(self, line: bytes, depth: Depth) -> bool:
        """Whether a line may hold a record of this depth, and so is worth parsing."""
        raise NotImplementedError

    def parse(self, line: Json) -> Iterable[Record]:
        raise NotImplementedError

    def finish(self) -> Iterable[Record]:
        """Return the records that were held back in case a later line changed them."""
        return ()

    def taken_back(self) -> list[range]:
        """Return the bytes of the turns that the user has rewound. This reads the whole file."""
        return []

    def copied(self) -> list[range]:
        """Return the bytes that repeat another tool's transcript."""
        return []

    def skip(self, spans: Iterable[range]) -> None:
        """Have `records` tell of these bytes only where they worked, which a seal must know."""
        bounds: list[int] = []
        for span in sorted(spans, key=lambda span: span.start):
            if bounds and span.start <= bounds[-1]:
                bounds[-1] = max(bounds[-1], span.stop)
            else:
                bounds += [span.start, span.stop]
        self._skipped_bounds = bounds

    def title(self) -> str:
        """Return the title, if the host keeps it outside the transcript."""
        return ""

    def plan(self) -> str | None:
        """Return the open items, if the host keeps them outside the transcript."""
        return None

    def opening(self) -> Transcript:
        """Return what is known before the first record."""
        return Transcript(self.host, self.id, self.parent)

    def header(self) -> Json:
        return _first_line(self.open_lines)

    def originals(self) -> list["Reader"]:
        """For a fork that holds only its own turns, return what precedes them, the latest first."""
        return []

    def all_lines(self, *, if_it_has: bytes = b"") -> Iterator[Line]:
        """Yield every line, or none if a quick search shows that the file is of no interest."""
        if not if_it_has or _holds(self.open_lines, if_it_has):
            yield from _lines(self.open_lines, 0, math.inf)

    def first_records(self) -> list[Record]:
        """Return what comes before the first prompt, or nothing if there is no prompt."""
        records: list[Record] = []
        for record in self.records(Depth.PROMPTS, _FIRST_BYTES):
            if record.kind == "user":
                return records
            records.append(record)
        # In a longer file, the prompt may come later.
        return records if self.status().st_size > _FIRST_BYTES else []

    def last_records(self) -> list[Record]:
        """Return what the end of the file tells of where the work went on."""
        self.offset = max(self.offset, self.status().st_size - _LAST_BYTES)
        return list(self.records(Depth.PROMPTS))

    def records(self, depth: Depth, until: float = math.inf) -> Iterator[Record]:
        """Yield the records of the lines that start between `offset` and `until`."""
        last_cwd_field = b"none"
        was_skipped = False
        for line, span in _lines(self.open_lines, self.offset, until):
            self.offset = span.stop
            is_skipped = bisect(self._skipped_bounds, span.start) % 2 == 1
            if is_skipped != was_skipped:
                yield from sifted(self.finish(), is_skipped=was_skipped)
                was_skipped = is_skipped

            try:
                if depth is Depth.ALL or self.wants(line, depth):
                    records = list(self.parse(_parsed(line)))  # All of a line, or none.
                    yield from sifted(records, is_skipped=is_skipped)
                    continue

                # A move to another owner's project may show in any line.
                start = line.rfind(b'"cwd":')
                if start > 0 and not line.startswith(last_cwd_field, start):
                    rest = line[start : start + _CWD_FIELD_BYTES]
                    last_cwd_field, folder = re.findall(_CWD_FIELD, rest)[0]
                    yield place(json.loads(folder))
            except MISSHAPEN:
                continue
        yield from sifted(self.finish(), is_skipped=was_skipped)


def first_line(path: str) -> Json:
    """Return a file's first line, or nothing if that is not an object."""
    return _first_line(partial(_open, path))


def is_in_any(recorded: Iterable[str], folders: Collection[str]) -> bool:
    """Whether one of some recorded folders may be in one of `folders`."""
    starts = tuple(folder.lower() for folder in folders)
    return any(
        wsl.local_path(folder).replace("/", os.sep).lower().startswith(starts)
        for folder in recorded
    )


def place(folder: str, branch: str | None = None, time: str = "") -> Record:
    if folder.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(folder.removeprefix("file://"))
        folder = re.sub(r"^/(?=[A-Za-z]:)", "", path)  # `/c:/code` is `c:/code`.

    if not branch or branch == "HEAD":
        branch = ""
    return Record("place", wsl.local_path(folder), branch, time)


def command_record(command: str, output: str, *, has_failed: bool) -> Record:
    if has_failed or has_failed_in_pipe(command, output):
        return Record("failure", command, output)
    return Record("success", command)


def answer_records(question: str, answer: str) -> list[Record]:
    """Return a question that the agent asked through a tool, and the user's answer."""
    return [Record("assistant", question), Record("user", answer, detail=question)]


def numbered_key(line_key: str, number: int) -> str:
    """Return a key for one of several records in a line, if the line has a key."""
    if not line_key:
        return line_key
    return f"{line_key}/{number}"


def texts_of(content: Any) -> list[str]:
    """Return the texts of a message, which is a text or a list of parts, without its thoughts."""
    parts = content if isinstance(content, list) else [content]

    texts = []
    for part in parts:
        text = part
        if isinstance(part, dict) and not part.get("thought"):
            text = part.get("text")
        if isinstance(text, str) and text.strip():
            texts.append(text)
    return texts


def open_items(items: Iterable[tuple[str, str]]) -> str:
    """Return a line for each open item of a plan. An item is a text and its status."""
    from crossmem.text import secrets

    lines = []
    for text, status in items:
        if status in _CLOSED_STATUSES:
            continue

        line = secrets.on_one_line(text)
        if status != "pending":
            line += f" ({status.replace('_', ' ')})"
        lines.append(line)
    return "\n".join(lines)


def entries(folder: str, suffix: str = "") -> list[str]:
    """Return the paths in a folder, or none if it cannot be listed."""
    with suppress(OSError):
        return [folder + os.sep + name for name in os.listdir(folder) if name.endswith(suffix)]
    return []


def _open(path: str) -> BinaryIO:
    if path.endswith(".gz"):
        import gzip

        return cast("BinaryIO", gzip.open(path))
    if not path.endswith(".zst"):
        return open(path, "rb", buffering=_BUFFER_BYTES)

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return cast("BinaryIO", zstd.open(path))


def _first_line(open_file: _Opener) -> Json:
    with suppress(OSError, *MISSHAPEN), _up_to_damage(), open_file() as file:
        return dict(_parsed(file.readline(_LINE_BYTES)))
    return {}


def _lines(open_file: _Opener, offset: int, until: float) -> Iterator[Line]:
    """Yield the lines that start between `offset` and `until`, up to one that is half written."""
    with _up_to_damage(), open_file() as file:
        file.seek(offset)
        while offset < until:
            line = file.readline(_LINE_BYTES)
            end = offset + len(line)
            if len(line) == _LINE_BYTES and not line.endswith(b"\n"):
                line = _shortened(line, file)
                end = file.tell()
            if not line.endswith(b"\n") and not _is_whole(line):
                return

            yield Line(line, range(offset, end))
            offset = end


@contextmanager
def _up_to_damage() -> Iterator[None]:
    """What comes before the damage in a compressed file can still be read."""
    try:
        yield
    except Exception as error:
        # Naming the decompressors' errors would load them for every plain file.
        if not isinstance(error, UNREADABLE) and type(error).__name__ not in _BAD_STREAM:
            raise


def _holds(open_file: _Opener, mark: bytes) -> bool:
    with _up_to_damage(), open_file() as file:
        overlap = b""
        while block := file.read(_BUFFER_BYTES):
            if mark in block or mark in overlap + block[: len(mark)]:
                return True
            overlap = block[-len(mark) :]
    return False


def sifted(records: Iterable[Record], *, is_skipped: bool) -> Iterator[Record]:
    """Yield the sound records, and the paths that the user mentions."""
    for record in filter(_is_sound, records):
        if record.kind == "edit":
            yield Record("path" if is_skipped else "edit", wsl.local_path(record.text), *record[2:])
        elif not is_skipped or record.kind not in _SAID_OR_DONE:
            yield record
        if record.kind == "user":
            yield from paths_mentioned(record.text)


def _parsed(line: bytes) -> Any:
    return json.loads(line.decode(errors="replace").removeprefix("\ufeff"))


def _is_whole(line: bytes) -> bool:
    with suppress(*MISSHAPEN):
        return isinstance(_parsed(line), dict)
    return False


def _is_sound(record: Record) -> bool:
    """Whether all of a record's fields are texts, and it says something. A plan may be empty."""
    if set(map(type, record)) != {str}:
        return False
    return record.kind == "plan" or bool(record.text.strip())


def _shortened(start: bytes, file: BinaryIO) -> bytes:
    """Read the rest of a huge line, and return the line without its middle.

    The middle is nearly always inside one string, such as an image, so the rest still parses.
    """
    second_last = b""
    last = b""
    is_cut = False
    while not last.endswith(b"\n"):
        chunk = file.readline(_LINE_BYTES)
        if not chunk:
            break
        is_cut = bool(second_last)
        second_last = last
        last = chunk

    ending = second_last + last
    if not is_cut:
        return start + ending

    # No escape may be cut in two.
    start = start[:-_ESCAPE_BYTES] + re.sub(rb"\\.*", b"", start[-_ESCAPE_BYTES:])
    return start.rstrip(b"\\") + b" " + ending.lstrip(b'\\"')
