"""Bringing `history.db` up to date with the hosts' transcripts."""

import math
import os
import re
import time
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history.database import SCHEMA, TITLE, HistoryReader, HistoryWriter, Progress
from crossmem.history.workplaces import Workplaces
from crossmem.hosts.transcript import SPOKEN, TURN_BITS, Record, Transcript
from crossmem.hosts.transcript_reader import Depth, Reader
from crossmem.hosts.transcripts import READERS, files_of, masked
from crossmem.system.machine import Machine
from crossmem.text import words

_BATCH_BYTES = 16_000_000  # are read between two commits
_CHECKED_BYTES, _OPENING_BYTES = 2048, 32_000
_MOST_WORDS = 100_000


class _File(NamedTuple):
    host: str
    path: str
    status: os.stat_result

    @property
    def stamp(self) -> int:
        return _stamp(self.status)


class _Open:
    """A transcript that is being added to."""

    def __init__(self, row: int, transcript: Transcript, writer: HistoryWriter) -> None:
        self.row, self.transcript = row, transcript
        self.last_turn, self.edits = writer.last_turn(row), writer.edits(row)


def is_current(caller: Caller) -> bool:
    """It needs no lock, which takes longer to get than this takes."""
    found = (status for host in READERS for _, status in files_of(host, caller.machine))
    return set(map(_stamp, found)) == HistoryReader(caller.cache(SCHEMA)).stamps()


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def _present(machine: Machine) -> dict[bytes, _File]:
    return {
        os.fsencode(path): _File(host, path, status)
        for host in READERS
        for path, status in files_of(host, machine)
    }


class HistoryIndexer:
    """Its caller holds the lock. Turns and offsets are committed together, so a kill loses none."""

    def __init__(self, caller: Caller, forgotten: Collection[str]) -> None:
        self._machine, self._database = caller.machine, caller.cache(SCHEMA)
        self._writer, self._workplaces = HistoryWriter(self._database), Workplaces(caller)
        self._forgotten, self._lexicon = forgotten, words.Lexicon()

    def refresh(
        self, seconds: float = math.inf, advance: Callable[[int, int], None] | None = None
    ) -> bool:
        """Returns whether it has come to the end."""
        deadline = time.monotonic() + seconds
        present, known = _present(self._machine), self._writer.files()
        if gone := [own.row for path, own in known.items() if _is_void(own, present.get(path))]:
            with self._database.transaction():
                self._writer.remove_files(gone)
            known = self._writer.files()
        waiting = [f for p, f in present.items() if p not in known or known[p].stamp != f.stamp]
        # A forgotten one comes first, so that no copy of its messages is kept.
        forgotten = [own[:8] for own in self._forgotten]
        waiting.sort(key=lambda file: (not any(own in file.path for own in forgotten), _age(file)))
        for done, file in enumerate(waiting):
            with suppress(OSError):  # its host may have just deleted it
                if not self._read(file, known.get(os.fsencode(file.path)), deadline):
                    return False
            if advance:
                advance(done + 1, len(waiting))
        return True

    def remove(self, conversation: str) -> None:
        """Its files are read again by the next refresh."""
        with self._database.transaction():
            self._writer.remove_files(self._writer.files_of(conversation))
        self._writer.scrub()

    def _read(self, file: _File, progress: Progress | None, deadline: float) -> bool:
        reader = READERS[file.host](file.path)
        while time.monotonic() < deadline:
            with self._database.transaction():
                progress = progress or self._writer.add_file(os.fsencode(file.path))
                reader.offset = progress.offset
                self._read_batch(reader, file, progress.row)
                is_at_end = reader.offset < progress.offset + _BATCH_BYTES
                checksum = _checksum(file, reader.offset)
                progress = Progress(progress.row, file.stamp * is_at_end, reader.offset, checksum)
                self._writer.advance(progress)
            if is_at_end:
                return True
        return False

    def _read_batch(self, reader: Reader, file: _File, row: int) -> None:
        stored = HistoryReader(self._database).in_file(row).items()
        opened = {own.id: _Open(key, own, self._writer) for key, own in stored}

        def open_one(new: Transcript) -> _Open:
            if new.id not in opened:
                opened[new.id] = _Open(self._writer.put(None, row, new), new, self._writer)
            return opened[new.id]

        main, places = open_one(reader.opening()), list[Record]()
        records = reader.records(Depth.WORDS, reader.offset + _BATCH_BYTES)
        for record in chain(records, [Record("name", reader.title())]):
            own = open_one(main.transcript.child(record.subagent)) if record.subagent else main
            places += [] if record.kind in SPOKEN else [record]
            if record.kind in (*SPOKEN, "edit", "title", "name", "place", "remote"):
                self._add(own, masked(record), reader, row)
        placed = self._workplaces.add(main.transcript, places, file.status.st_mtime_ns)
        for own in opened.values():
            transcript = own.transcript._replace(projects=placed.projects, touched=placed.touched)
            if own.last_turn > own.row << TURN_BITS and not transcript.updated:
                transcript = transcript._replace(updated=file.status.st_mtime)
            self._writer.put(own.row, row, transcript)
            if transcript.title_source in ("title", "name"):
                turn = own.row << TURN_BITS | TITLE
                self._writer.replace_turn(turn, "title", *self._spelt(transcript.title))
        self._share_places(reader.parent or reader.id)

    def _share_places(self, parent: str) -> None:
        """What a subagent saw reaches its parent, and the other way round."""
        family = HistoryReader(self._database).family(parent)
        projects = [project for own in family.values() for project in own.projects]
        touched = tuple(sorted({folder for own in family.values() for folder in own.touched}))
        for row, own in family.items() if len(family) > 1 else ():
            self._writer.set_places(row, tuple(dict.fromkeys([*own.projects, *projects])), touched)

    def _add(self, own: _Open, record: Record, reader: Reader, file: int) -> None:
        is_turn = record.kind in (*SPOKEN, "edit")
        key = _key(reader.host, record) if is_turn else 0
        holder, turn = (key and self._writer.message(key)) or (file, None)
        if holder != file:
            self._writer.add_fork(holder, file)
        elif own.transcript.id in self._forgotten or own.transcript.parent in self._forgotten:
            self._writer.add_message(key, file, None)  # so that no fork brings it back
        else:
            own.transcript = own.transcript.after(record)
            if turn and reader.has_message_ids and record.kind != "edit":
                self._writer.replace_turn(turn, record.kind, *self._spelt(record.text))
            elif is_turn:
                self._writer.add_message(key, file, self._append(own, record))

    def _append(self, own: _Open, record: Record) -> int | None:
        text = record.text
        if record.kind == "edit":
            if (text := own.transcript.short_path(text)) in own.edits:
                return None
            own.edits.add(text)
        if (own.last_turn + 1) >> TURN_BITS != own.row:
            return None
        own.last_turn += 1
        self._writer.add_turn(own.last_turn, record.kind, *self._spelt(text))
        return own.last_turn

    def _spelt(self, text: str) -> tuple[str, str]:
        if len(self._lexicon) > _MOST_WORDS:
            self._lexicon.clear()
        return text, self._lexicon.spell_out(text)


def _key(host: str, record: Record) -> int:
    """Zero for a record that has none."""
    import hashlib

    name = record.key and f"{host} {record.kind} {record.key}"
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=7).digest()
    return int.from_bytes(digest) if name else 0


def _is_void(progress: Progress, file: _File | None) -> bool:
    """Whether the file is gone, or has changed other than by growing."""
    if file is None or progress.stamp == file.stamp:
        return file is None
    with suppress(OSError):
        has_grown = file.status.st_size > progress.offset or not progress.stamp
        return not has_grown or progress.checksum != _checksum(file, progress.offset)
    return True


def _checksum(file: _File, offset: int) -> int:
    with open(file.path, "rb") as opened:
        start = opened.read(min(offset, _CHECKED_BYTES))
        opened.seek(max(offset - _CHECKED_BYTES, 0))
        end = opened.read(min(offset, _CHECKED_BYTES))
    return zlib.crc32(start + end + str(file.status.st_ino).encode())


def _age(file: _File) -> tuple[bytes, int]:
    """By its first time, so that an original is read before its forks."""
    with suppress(OSError), open(file.path, "rb") as opened:
        if first := re.search(rb'"timestamp": ?"([^"]+)', opened.read(_OPENING_BYTES)):
            return first[1], file.status.st_mtime_ns
    return b"~", file.status.st_mtime_ns
