"""Bringing `history.db` up to date with the hosts' transcripts."""

import math
import os
import re
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from crossmem.caller.caller import Caller
from crossmem.history.indexing.database import (
    LAST_TURN,
    SCHEMA,
    TITLE_TURN,
    HistoryReader,
    HistoryWriter,
    Progress,
    turn_row,
)
from crossmem.history.kept import files as kept_files
from crossmem.history.kept.keeper import Keeper
from crossmem.history.references import SHORTEST_ID
from crossmem.history.stored_turn import StoredTurn
from crossmem.history.workplaces import Workplaces
from crossmem.hosts.transcript import SPOKEN, Record, Transcript
from crossmem.hosts.transcript_reader import Depth, Reader
from crossmem.hosts.transcripts import READERS, TranscriptFile, all_files, masked
from crossmem.system import files, limits
from crossmem.text import signatures, words
from crossmem.text.quotations import Eraser

_BATCH_BYTES = 16_000_000  # So much is read between two commits.
_OPENING_BYTES = 32_000
_MAX_LEXICON_WORDS = 100_000
_STEP_CHARACTERS = 600  # Of a command or an error, so much is indexed.
_MASKED_STEP_CHARACTERS = 3000
_MASKED_OUTPUT_CHARACTERS = 10_000
_KEY_BYTES = 7  # This fits in one of SQLite's integers.
_NO_KEY = 0
_UNFINISHED = 0  # The stamp of a file that has not been read to its end.

_STEP_KINDS = ("edit", "command", "error")
_TURN_KINDS = (*SPOKEN, *_STEP_KINDS)
_INDEXED_KINDS = (*_TURN_KINDS, "title", "name", "place", "remote")

_TIMESTAMP = rb'"timestamp": ?"([^"]+)'
_AFTER_ALL_TIMESTAMPS = b"~"


class _OpenTranscript:
    """A transcript that is being added to."""

    def __init__(self, row: int, transcript: Transcript, writer: HistoryWriter) -> None:
        self.row = row
        self.transcript = transcript
        self.last_turn = writer.last_turn(row)
        self.last_message = writer.last_message(row)
        self.steps = writer.steps_since_prompt(row)  # A repeated one makes no new turn.


def is_current(caller: Caller, eraser: Eraser) -> bool:
    """Return whether all is indexed. It takes no lock, since that would cost more than it does."""
    keeper = Keeper(caller.machine)
    sources = all_files(caller.machine)
    copies = keeper.standing_in(sources)
    stored = HistoryReader(caller.cache(SCHEMA))
    if set(map(_stamp, sources + copies)) != stored.stamps() or any(map(keeper.is_expired, copies)):
        return False
    if _due_a_copy(keeper, sources, stored):
        return False
    return eraser.marks == stored.erased() and stored.is_scrubbed()


class HistoryIndexer:
    """Its caller holds the lock. Turns and offsets are committed together, so a kill loses none."""

    def __init__(self, caller: Caller, forgotten: Collection[str], eraser: Eraser) -> None:
        self._machine = caller.machine
        self._forgotten = forgotten
        self._eraser = eraser
        self._database = caller.cache(SCHEMA)
        self._stored = HistoryReader(self._database)
        self._writer = HistoryWriter(self._database)
        self._workplaces = Workplaces(caller)
        self._keeper = Keeper(caller.machine)
        self._lexicon = words.Lexicon()

    def refresh(
        self, seconds: float = math.inf, advance: Callable[[int, int], None] | None = None
    ) -> bool:
        """Read what is new for at most `seconds`, and return whether that was all of it."""
        deadline = time.monotonic() + seconds
        sources = all_files(self._machine)
        self._keeper.settle(sources)
        copies = self._keeper.standing_in(sources)
        present = {os.fsencode(file.path): file for file in sources + copies}
        self._remove_outdated(present)
        self.follow_purges()
        known = self._writer.files()

        waiting = [
            file
            for path, file in present.items()
            if path not in known or known[path].stamp != _stamp(file)
        ]
        # A forgotten conversation comes first, so that no copy of its messages is kept.
        waiting.sort(key=lambda file: (not self._may_be_forgotten(file), _start_time(file)))

        is_done = self._read_all(waiting, known, deadline, advance)
        self._copy(sources)
        return is_done

    def remove(self, conversation: str) -> None:
        """Remove a conversation's files from the index. The next refresh reads them again."""
        with self._database.transaction():
            self._writer.remove_files(self._writer.files_of(conversation))
        self._writer.scrub()

    def follow_purges(self) -> list[str]:
        """Remove the files that hold a newly purged text, and leave no trace of any removed file.

        Returns their paths. The next refresh reads them again, without that text.
        """
        self._keeper.erase(self._eraser)
        erased = self._stored.erased()
        paths = {progress.row: path for path, progress in self._writer.files().items()}
        holders: set[int] = set()
        if erased != self._eraser.marks:
            new = Eraser(self._eraser.marks - erased)
            holders = {file for file, text in self._stored.texts() if new.erase(text) != text}
            with self._database.transaction():
                self._writer.remove_files(holders)
                self._writer.set_erased(self._eraser.marks)

        if not self._stored.is_scrubbed():
            self._writer.scrub()
        return [os.fsdecode(paths[file]) for file in holders]

    def _copy(self, sources: list[TranscriptFile]) -> None:
        """Bring these transcripts' copies up to date with the index."""
        if self._database.in_memory:  # The disk is full or read-only.
            return

        for source, file_row in _due_a_copy(self._keeper, sources, self._stored):
            transcripts = [
                (transcript, self._stored.stored_turns(row))
                for row, transcript in sorted(self._stored.in_file(file_row).items())
            ]
            path = self._keeper.path_for(source)
            if any(turns for _, turns in transcripts):
                kept_files.write(path, source.path, source.status.st_mtime, transcripts)
                self._keeper.replace_kept(source)
                self._writer.mark_copy(file_row, "written")
                continue

            if not kept_files.KeptReader(path).is_blank:
                files.remove(path)
            self._writer.mark_copy(file_row, "none")

    def _remove_outdated(self, present: dict[bytes, TranscriptFile]) -> None:
        """Remove the files that are gone or were rewritten."""
        known = self._writer.files()
        outdated = [
            progress.row
            for path, progress in known.items()
            if path not in present or _was_rewritten(present[path], progress)
        ]
        if outdated:
            with self._database.transaction():
                self._writer.remove_files(outdated)

    def _may_be_forgotten(self, file: TranscriptFile) -> bool:
        if file.is_kept:
            return bool(self._forgotten) and _reader(file).id in self._forgotten
        return any(conversation[:SHORTEST_ID] in file.path for conversation in self._forgotten)

    def _read_all(
        self,
        waiting: list[TranscriptFile],
        known: dict[bytes, Progress],
        deadline: float,
        advance: Callable[[int, int], None] | None,
    ) -> bool:
        for done, file in enumerate(waiting, start=1):
            with suppress(OSError):  # Its host may have just deleted it.
                if not self._read(file, known.get(os.fsencode(file.path)), deadline):
                    return False
            if advance:
                advance(done, len(waiting))
        return True

    def _read(self, file: TranscriptFile, progress: Progress | None, deadline: float) -> bool:
        """Read on in a file until the deadline, and return whether its end was reached."""
        reader = _reader(file)
        while time.monotonic() < deadline:
            with self._database.transaction():
                if progress is None:
                    progress = self._writer.add_file(os.fsencode(file.path))
                reader.offset = progress.offset
                self._read_batch(reader, file, progress.row)

                is_at_end = reader.offset < progress.offset + _BATCH_BYTES
                stamp = _stamp(file) if is_at_end else _UNFINISHED
                checksum = reader.checksum(reader.offset)
                progress = Progress(progress.row, stamp, reader.offset, checksum)
                self._writer.advance(progress)
            if is_at_end:
                return True
        return False

    def _read_batch(self, reader: Reader, file: TranscriptFile, file_row: int) -> None:
        # A file has several transcripts where subagents share their parent's file.
        by_id = {
            transcript.id: _OpenTranscript(row, transcript, self._writer)
            for row, transcript in self._stored.in_file(file_row).items()
        }

        def opened(transcript: Transcript) -> _OpenTranscript:
            if transcript.id not in by_id:
                row = self._writer.put(None, file_row, transcript)
                by_id[transcript.id] = _OpenTranscript(row, transcript, self._writer)
            return by_id[transcript.id]

        main = opened(reader.opening())
        unspoken = []
        for record in _next_batch(reader):
            target = opened(main.transcript.child(record.subagent)) if record.subagent else main
            if record.kind not in SPOKEN and not reader.is_kept:
                unspoken.append(record)
            if record.kind == "failure":
                self._add(target, _error_of(record), reader, file_row)
            elif record.kind in _INDEXED_KINDS:
                self._add(target, record, reader, file_row)

        placed = self._workplaces.add(main.transcript, unspoken, file.status.st_mtime_ns)
        if reader.continues:  # A fork knows all that its original had seen.
            for original in self._stored.with_id(reader.continues).values():
                touched = {*placed.touched, *original.touched, *original.projects}
                placed = placed._replace(touched=tuple(sorted(touched)))
        for target in by_id.values():
            transcript = target.transcript._replace(
                projects=placed.projects, touched=placed.touched
            )
            if target.last_turn and not transcript.updated:
                transcript = transcript._replace(updated=file.status.st_mtime)
            self._store(target.row, file_row, transcript)
        self._share_places(reader.id)

    def _cleaned(self, record: Record, target: _OpenTranscript) -> Record:
        """Return a record with no secret and no purged text."""
        if record.kind in ("command", "error"):
            # The last cut comes after masking, as it could leave a part of a secret.
            text = masked(
                record._replace(text=limits.ends(record.text, _MASKED_STEP_CHARACTERS))
            ).text
            return record._replace(text=limits.ends(self._eraser.erase(text), _STEP_CHARACTERS))

        record = masked(record, after=target.last_message)
        if record.kind in ("user", "assistant"):
            target.last_message = record.text
        if record.kind in ("place", "remote"):
            return record
        return record._replace(text=self._eraser.erase(record.text))

    def _store(self, row: int, file_row: int, transcript: Transcript) -> None:
        self._writer.put(row, file_row, transcript)
        if transcript.title_source in ("title", "name"):
            title = transcript.title
            self._writer.replace_turn(
                turn_row(row, TITLE_TURN), StoredTurn("title", title), self._extra(title)
            )

    def _share_places(self, member: str) -> None:
        """Give a conversation and its subagents the same places: what one saw reaches the rest."""
        family = self._stored.family(member)
        if len(family) <= 1:
            return

        projects: list[str] = []
        touched: set[str] = set()
        for transcript in family.values():
            projects += transcript.projects
            touched.update(transcript.touched)

        for row, transcript in family.items():
            places = tuple(dict.fromkeys([*transcript.projects, *projects])), tuple(sorted(touched))
            if places != (transcript.projects, transcript.touched):
                self._writer.set_places(row, *places)

    def _add(self, target: _OpenTranscript, record: Record, reader: Reader, file_row: int) -> None:
        record = self._cleaned(record, target)
        key = _message_key(reader.host, record)
        stored = None if key == _NO_KEY else self._writer.message(key)
        if stored and stored.file != file_row:
            self._writer.add_fork(stored.file, file_row)
            return

        if target.transcript.id in self._forgotten or target.transcript.parent in self._forgotten:
            # Only the key is kept, so that no fork brings the message back.
            self._writer.add_message(key, file_row, turn=None)
            return

        target.transcript = target.transcript.after(record)
        if stored and stored.turn and reader.has_message_ids and record.kind in SPOKEN:
            turn = StoredTurn(record.kind, record.text, key)
            self._writer.replace_turn(stored.turn, turn, self._extra(record.text))
        elif stored and reader.has_message_ids and record.kind in _STEP_KINDS:
            return  # A call that was written again.
        elif record.kind in _TURN_KINDS:
            self._writer.add_message(key, file_row, self._append(target, record, key))

    def _append(self, target: _OpenTranscript, record: Record, key: int) -> int | None:
        """Add a turn and return its row. Return None for a repeated step, or if it is full."""
        text = record.text
        written = None
        if record.kind == "edit":
            text = target.transcript.short_path(text)
            with suppress(ValueError):
                written = bytes.fromhex(record.detail)

        if earlier := target.steps.get((record.kind, text)):
            if written:
                self._writer.add_written(earlier, written)
            return None
        if target.last_turn == LAST_TURN or not text:
            return None

        target.last_turn += 1
        row = turn_row(target.row, target.last_turn)
        self._writer.add_turn(row, StoredTurn(record.kind, text, key, written), self._extra(text))
        if record.kind == "user":
            target.steps.clear()
        elif record.kind in _STEP_KINDS:
            target.steps[record.kind, text] = row
        return row

    def _extra(self, text: str) -> str:
        """Return the words of a text that SQLite's tokenizer would not find by itself."""
        if len(self._lexicon) > _MAX_LEXICON_WORDS:
            self._lexicon.clear()
        return self._lexicon.spell_out(text)


def _next_batch(reader: Reader) -> Iterator[Record]:
    """Yield the records from the reader's offset on, and then any title that is kept elsewhere."""
    title = Record("name", reader.title())
    yield from reader.records(Depth.WORDS, reader.offset + _BATCH_BYTES)
    yield title


def _message_key(host: str, record: Record) -> int:
    """Return a number that is the same for a message and for its copies in forks."""
    if record.kind not in _TURN_KINDS or not record.key:
        return _NO_KEY

    if record.key.startswith(kept_files.HASHED_KEY):
        with suppress(ValueError):
            return int(record.key[1:], 16) % (1 << 8 * _KEY_BYTES)

    import hashlib

    name = f"{host} {record.kind} {record.key}".encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(name, digest_size=_KEY_BYTES).digest())


def _error_of(failure: Record) -> Record:
    """Masking comes first, as a secret may be known only by a line that tells of no error."""
    output = masked(Record("error", limits.ends(failure.detail, _MASKED_OUTPUT_CHARACTERS))).text
    return failure._replace(kind="error", text="\n".join(signatures.error_lines(output)), detail="")


def _due_a_copy(
    keeper: Keeper, sources: list[TranscriptFile], stored: HistoryReader
) -> list[tuple[TranscriptFile, int]]:
    """Return the transcripts whose copies are out of date, each with the row of its file."""
    rows = stored.with_copy("due")
    if missing := keeper.without_copies(sources):  # Someone may have deleted one.
        written = stored.with_copy("written")
        paths = (os.fsencode(source.path) for source in missing)
        rows |= {path: written[path] for path in paths if path in written}
    if not rows:
        return []

    due = [source for source in sources if os.fsencode(source.path) in rows]
    return [(each, rows[os.fsencode(each.path)]) for each in due if keeper.may_copy(each)]


def _reader(file: TranscriptFile) -> Reader:
    """Return a reader that gives nothing which was taken back, or is found elsewhere."""
    if file.is_kept:
        return kept_files.KeptReader(file.path)
    reader = READERS[file.host](file.path)
    reader.skip(reader.taken_back() + reader.copied())
    return reader


def _stamp(file: TranscriptFile) -> int:
    status = file.status
    name = zlib.crc32(os.fsencode(file.path))
    return hash((name, status.st_ino, status.st_size, status.st_mtime_ns))


def _was_rewritten(file: TranscriptFile, progress: Progress) -> bool:
    """Return whether a file has changed in any other way than by gaining turns."""
    if progress.stamp == _stamp(file):
        return False

    try:
        reader = _reader(file)
        if progress.stamp != _UNFINISHED and not reader.may_have_grown(progress.offset):
            return True
        return progress.checksum != reader.checksum(progress.offset)
    except OSError:
        return True


def _start_time(file: TranscriptFile) -> tuple[bytes, int]:
    """Return a key that sorts files by their first timestamp, and an original before its forks."""
    if file.is_kept:
        return b"", file.status.st_mtime_ns
    with suppress(OSError), open(file.path, "rb") as opened:
        if first := re.search(_TIMESTAMP, opened.read(_OPENING_BYTES)):
            return first[1], file.status.st_mtime_ns
    return _AFTER_ALL_TIMESTAMPS, file.status.st_mtime_ns
