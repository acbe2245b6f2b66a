"""What all transcript readers share: reading lines of JSON from an offset."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any, BinaryIO

from crossmem.hosts.transcript import Record, Transcript

Json = dict[str, Any]

_LINE_BYTES, _END_BYTES = 2_000_000, 16_000
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_PATH_ARGUMENTS = ("command", "cmd", "file_path", "path", "dir_path", "workdir")
_PATH, _COMMAND_CHARACTERS = r"(?<![^\s=\"'(])(?:~|\.\.|[A-Za-z]:)?[/\\][\w.@/\\-]{2,300}", 2000
_FOLDER = rb'\A("cwd":\s*("(?:[^"\\]|\\.)+"))'


class Depth(IntEnum):
    """The least that a caller needs. Most of a transcript's bytes need not be parsed."""

    PROMPTS = 1  # and places, titles and summaries
    WORDS = 2  # the assistant's too, and edits
    ALL = 3


class Reader:
    """Reads one file. The formats are internal, so a record of an unknown shape is skipped."""

    host: str
    resume_command: str
    session_variable = ""  # in which the host tells its commands the conversation's id
    has_message_ids = True  # so a later record in the file replaces one with the same key

    def __init__(self, path: str) -> None:
        self.path, self.offset = path, 0
        self.id = os.path.splitext(os.path.basename(path))[0]
        self.parent = ""  # of a subagent
        self.continues = ""  # the original of a fork that holds only its own turns

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterable[str]:
        raise NotImplementedError

    def wants(self, line: bytes, depth: Depth) -> bool:
        raise NotImplementedError

    def parse(self, line: Json) -> Iterable[Record]:
        raise NotImplementedError

    def finish(self) -> Iterable[Record]:
        """What was held back in case a later line changed it."""
        return ()

    def title(self) -> str:
        """One that the host keeps outside the transcript."""
        return ""

    def plan(self) -> str | None:
        """The open items, if the host keeps them outside the transcript."""
        return None

    def opening(self) -> Transcript:
        """What is known before the first record."""
        return Transcript(self.host, self.id, self.parent)

    def header(self) -> Json:
        with suppress(OSError, *_MISSHAPEN), open(self.path, "rb") as file:
            return dict(_parsed(file.readline(_LINE_BYTES)))
        return {}

    def records(self, depth: Depth, until: float = float("inf")) -> Iterator[Record]:
        """Those of the lines from `offset` on. It stays before a line that is half written."""
        last_folder = b"none"
        with open(self.path, "rb", buffering=1 << 18) as file:
            file.seek(self.offset)
            while self.offset < until and (line := file.readline(_LINE_BYTES)):
                if len(line) == _LINE_BYTES and not line.endswith(b"\n"):
                    line = _shortened(line, file)
                if not line.endswith(b"\n") and not _is_whole(line):
                    break
                self.offset = file.tell()
                try:
                    if depth is Depth.ALL or self.wants(line, depth):
                        yield from filter(_is_sound, list(self.parse(_parsed(line))))
                    # A move between owners may show in any line.
                    elif (at := line.rfind(b'"cwd":')) > 0 and not line.startswith(last_folder, at):
                        last_folder, folder = re.findall(_FOLDER, line[at : at + 2000])[0]
                        yield place(json.loads(folder))
                except _MISSHAPEN:
                    continue
        yield from filter(_is_sound, self.finish())


def last_time(path: str) -> str:
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        after = file.read().rpartition(b'"timestamp":')[2].lstrip()
    return after[1:40].partition(b'"')[0].decode(errors="replace") if after[:1] == b'"' else ""


def place(folder: str, branch: str | None = None, time: str = "") -> Record:
    if folder.startswith("file://"):
        from urllib.parse import unquote

        folder = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(folder.removeprefix("file://")))
    return Record("place", folder, "" if branch in (None, "HEAD") else branch or "", time)


def paths_given(arguments: object) -> Iterator[Record]:
    """Those that may lead out of the working folder, in a tool's command or path arguments."""
    given = arguments if isinstance(arguments, dict) else {"command": arguments}
    for text in map(given.get, _PATH_ARGUMENTS):
        found = re.findall(_PATH, text[:_COMMAND_CHARACTERS]) if isinstance(text, str) else ()
        yield from (Record("path", path) for path in found)


def texts_of(content: Any) -> list[str]:
    """Of a message, which is a text or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text") if isinstance(part, dict) and not part.get("thought") else part
        for part in parts
    )
    return [text for text in texts if isinstance(text, str) and text.strip()]


def open_items(items: Iterable[tuple[str, str]]) -> str:
    """Each is a text and its status."""
    closed = ("completed", "done", "cancelled", "deleted")
    return "\n".join(
        " ".join(text.split()) + f" ({status.replace('_', ' ')})" * (status != "pending")
        for text, status in items
        if status not in closed
    )


def entries(folder: str, suffix: str = "") -> list[str]:
    with suppress(OSError):
        return [folder + os.sep + name for name in os.listdir(folder) if name.endswith(suffix)]
    return []


def _parsed(line: bytes) -> Any:
    return json.loads(line.decode(errors="replace").removeprefix("\ufeff"))


def _is_whole(line: bytes) -> bool:
    with suppress(*_MISSHAPEN):
        return isinstance(_parsed(line), dict)
    return False


def _is_sound(record: Record) -> bool:
    is_typed = all(isinstance(field, str) for field in record)
    return is_typed and (record.kind == "plan" or bool(record.text.strip()))


def _shortened(start: bytes, file: BinaryIO) -> bytes:
    """A huge line less its middle, which is nearly always inside one string, such as an image."""
    before = last = b""
    is_cut = False
    while not last.endswith(b"\n") and (more := file.readline(_LINE_BYTES)):
        is_cut, before, last = bool(before), last, more
    if not is_cut:
        return start + before + last
    start = start[:-6] + re.sub(rb"\\.*", b"", start[-6:])  # no escape is to be cut in two
    return start.rstrip(b"\\") + b" " + (before + last).lstrip(b'\\"')
