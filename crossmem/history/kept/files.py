"""The file of a kept conversation: JSON Lines in gzip. `docs/formats.md` describes it."""

import gzip
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from crossmem.history.stored_turn import StoredTurn
from crossmem.hosts.transcript import Record, Transcript
from crossmem.hosts.transcript_reader import UNREADABLE, Depth, Json, Reader
from crossmem.hosts.transcripts import READERS
from crossmem.system import files
from crossmem.text.quotations import Eraser

FORMAT = 1
SUFFIX = ".jsonl.gz"
HASHED_KEY = "#"  # It starts a record's key that is the index's own number already.

_OF_THE_HEADER = ("id", "parent", "started", "updated", "folder", "branch", "remote")
_LEVEL = 4  # A higher one takes twice as long to save a tenth.


class KeptReader(Reader):
    """It gives nothing of a file whose header is damaged, or is in a later format."""

    has_message_ids = False
    is_kept = True

    def __init__(self, path: str) -> None:
        super().__init__(path)
        header = self.header()
        self.host = host_of(path)
        self.source = str(header.get("source", ""))
        self.is_blank = bool(header.get("blank"))
        self.modified = 0.0  # When its transcript was last written.
        self._opening = Transcript(self.host, self.id)
        self.is_readable = False
        with suppress(LookupError, TypeError, ValueError):
            if header["format"] == FORMAT:
                self._opening = _transcript(self.host, header)
                self.modified = float(header["modified"])
                self.is_readable = True
        self.id = self._opening.id
        self.parent = self._opening.parent

    def opening(self) -> Transcript:
        return self._opening

    def has_source(self) -> bool:
        """Whether its host still has the transcript."""
        with suppress(OSError):
            return bool(self.source and READERS[self.host](self.source).status())
        return False

    def wants(self, line: bytes, depth: Depth) -> bool:
        return True

    def parse(self, line: Json) -> Iterator[Record]:
        if self.is_readable:
            yield Record(
                line["kind"],
                line["text"],
                detail=line.get("lines", ""),
                time=line.get("time", ""),
                key=HASHED_KEY + line["key"] if "key" in line else "",
                subagent=line.get("subagent", ""),
            )


@cache
def name_for(host: str, source: str) -> str:
    import hashlib

    return f"{host}-{hashlib.blake2b(os.fsencode(source), digest_size=10).hexdigest()}{SUFFIX}"


def host_of(path: str) -> str:
    return os.path.basename(path).rpartition("-")[0]


def write(
    path: str,
    source: str,
    modified: float,
    transcripts: list[tuple[Transcript, list[StoredTurn]]],
) -> None:
    """The first transcript is the file's own, and the others are its subagents'."""
    main = transcripts[0][0]
    header = {"format": FORMAT, "host": main.host, "source": source, "modified": modified}
    header |= {name: getattr(main, name) for name in (*_OF_THE_HEADER, "projects", "touched")}

    lines: list[Json] = [header]
    for transcript, turns in transcripts:
        lines += _lines(transcript, turns, subagent="" if transcript is main else transcript.id)
    # The transcript is still there, and the system flushes long before its host deletes it.
    _replace(path, map(_encoded, lines), modified, durable=False)


def erase_in(path: str, eraser: Eraser) -> None:
    """Write a file again if it holds a purged text."""
    lines = []
    has_changed = False
    for line, _ in KeptReader(path).all_lines():
        erased = line
        with suppress(ValueError, LookupError, TypeError):
            record = json.loads(line)
            if (text := eraser.erase(record["text"])) != record["text"]:
                erased = _encoded(record | {"text": text})
                has_changed = True
        lines.append(erased)
    if has_changed:
        _replace(path, lines, os.path.getmtime(path), durable=True)


def blank(path: str) -> None:
    """Leave only the keys of a file's messages, so that no fork's copies bring them back."""
    reader = KeptReader(path)
    lines = [reader.header() | {"blank": True, "branch": ""}]
    for record in reader.records(Depth.ALL):
        if record.key:
            key = record.key.removeprefix(HASHED_KEY)
            lines.append({"kind": record.kind, "text": "[forgotten]", "key": key})
    _replace(path, map(_encoded, lines), os.path.getmtime(path), durable=True)


def is_sound(path: str) -> bool:
    with suppress(OSError, *UNREADABLE), gzip.open(path) as file:
        file.read()
        return KeptReader(path).is_readable
    return False


def _transcript(host: str, header: Json) -> Transcript:
    texts = [header[name] for name in ("id", "parent", "folder", "branch", "remote")]
    places = [tuple(header["projects"]), tuple(header["touched"])]
    if not all(isinstance(text, str) for text in (*texts, *places[0], *places[1])):
        raise TypeError
    fields = {name: header[name] for name in _OF_THE_HEADER}
    fields |= {"started": float(header["started"]), "updated": float(header["updated"])}
    return Transcript(host, **fields, projects=places[0], touched=places[1])


def _lines(transcript: Transcript, turns: list[StoredTurn], subagent: str) -> Iterator[Json]:
    from crossmem.model import timestamp

    for kind, text, key, written in turns:
        line = {"kind": transcript.title_source if kind == "title" else kind, "text": text}
        if subagent:  # The header has no time for it.
            line |= {"subagent": subagent, "time": timestamp(transcript.updated)}
        if key:
            line["key"] = f"{key:x}"
        if written:
            line["lines"] = written.hex(" ", 4)
        yield line


def _encoded(line: Json) -> bytes:
    return json.dumps(line).encode() + b"\n"


def _replace(path: str, lines: Iterable[bytes], modified: float, *, durable: bool) -> None:
    """A file has its transcript's time, by which its age is known without opening it."""
    data = gzip.compress(b"".join(lines), _LEVEL, mtime=0)
    files.replace(path, data, durable=durable, modified=modified)
