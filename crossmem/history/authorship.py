"""Which conversation wrote a line of a file, by the edits in transcripts and by `git blame`."""

import math
import os
import re
from contextlib import suppress
from typing import NamedTuple

from crossmem.caller.caller import Caller
from crossmem.history.conversations import History
from crossmem.hosts import written_lines
from crossmem.hosts.transcript import TURN_BITS, Transcript
from crossmem.projects import repository, worktree
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.text import words

_FILE_AND_LINE = r"[`\"']?(.+?)(?::|#L)(\d{1,7})(?:[:-]L?\d+)?[`\"']?"
_NEIGHBOURS = 3  # On each side.
_FEWEST_TELLING_CHARACTERS = 12  # A shorter line, such as `return nil`, is written often.
_FEWEST_NEIGHBOURS = 2  # These make up for that.
_MOST_GUESSES = 3


class Author(NamedTuple):
    row: int  # The transcript's.
    turn: int  # The number of the edit.
    is_guess: bool


class Authorship(NamedTuple):
    name: str  # The file's path in its checkout, or as it was given.
    authors: list[Author]


class _Line(NamedTuple):
    names: list[str]  # The file's path now, and when the line was committed.
    text: str = ""
    neighbours: frozenset[str] = frozenset()  # Their checksums.
    committed: float = math.inf


def of(caller: Caller, history: History, query: str, within: set[int]) -> Authorship | None:
    """Return who wrote the line, the likeliest first, or None unless `query` is `FILE:LINE`."""
    asked = re.fullmatch(_FILE_AND_LINE, query.strip())
    if asked is None:
        return None
    line = _read(caller, asked[1], int(asked[2]))
    if line is None:
        return None

    own = written_lines.checksum(line.text)
    is_telling = len(line.text.strip()) >= _FEWEST_TELLING_CHARACTERS
    edits = _edits(caller, history, line, within & history.rows(caller.project))
    transcripts = history.at_rows({row >> TURN_BITS for row in edits})

    def is_sure(row: int) -> bool:
        is_in_context = len(line.neighbours & edits[row]) >= _FEWEST_NEIGHBOURS
        is_in_time = _is_in_time(transcripts[row >> TURN_BITS], line)
        return own in edits[row] and is_in_time and (is_telling or is_in_context)

    def rank(row: int) -> tuple[bool, bool, bool, int, float, int]:
        transcript = transcripts[row >> TURN_BITS]
        neighbours = min(len(line.neighbours & edits[row]), _FEWEST_NEIGHBOURS)
        in_time = _is_in_time(transcript, line)
        # The first to write a line wrote it; a later one only wrote the whole file again.
        order = -1 if own in edits[row] else 1
        when = order * transcript.updated
        return is_sure(row), in_time, own in edits[row], neighbours, when, order * row

    best: dict[int, Author] = {}
    for row in sorted(edits, key=rank, reverse=True):
        author = Author(row >> TURN_BITS, row % 2**TURN_BITS, is_guess=not is_sure(row))
        best.setdefault(author.row, author)

    authors = list(best.values())
    is_known = bool(authors) and not authors[0].is_guess
    return Authorship(line.names[0], authors[: 1 if is_known else _MOST_GUESSES])


def _is_in_time(transcript: Transcript, line: _Line) -> bool:
    return transcript.started <= line.committed


def _edits(caller: Caller, history: History, line: _Line, within: set[int]) -> dict[int, set[str]]:
    """Return the checksums of what each edit of the file added, by the row of its turn."""
    paths: dict[int, str] = {}
    for name in line.names:
        phrase = words.quoted(" ".join(words.split(os.path.basename(name))))
        naming = [row for row in history.matching(phrase) if row >> TURN_BITS in within]
        paths |= history.edits_of(name, naming)
    transcripts = history.at_rows({row >> TURN_BITS for row in paths})

    rows = []
    for row, path in paths.items():
        transcript = transcripts.get(row >> TURN_BITS)
        if transcript and _may_be_the_file(caller, line, transcript, path):
            rows.append(row)
    return history.written_by(rows)


def _may_be_the_file(caller: Caller, line: _Line, transcript: Transcript, path: str) -> bool:
    """A file of the same name may be in another folder. A checkout that is gone cannot tell."""
    whole = os.path.join(transcript.folder, path)
    checkout = repository.find(os.path.dirname(whole), caller.machine.home)
    if checkout is None or not checkout.is_git:
        return True
    return os.path.relpath(whole, checkout.root).replace(os.sep, "/") in line.names


def _read(caller: Caller, given: str, number: int) -> _Line | None:
    """Only a file of the caller's own checkout is opened."""
    checkout = caller.checkout
    if checkout is None or "\0" in given:
        return None

    for start in (caller.machine.cwd, checkout.root):
        path = os.path.realpath(os.path.join(start, os.path.expanduser(given)))
        name = caller.projects.name_in(checkout, path) if os.path.isfile(path) else None
        if name is None:
            continue

        lines = []
        with suppress(*EXPECTED):
            lines = files.with_plain_line_ends(files.read_text(path)).split("\n")
        if not 0 < number <= len(lines):
            raise CrossmemError(f"{name} has no line {number}.")

        near = lines[max(number - 1 - _NEIGHBOURS, 0) : number + _NEIGHBOURS]
        text = lines[number - 1]
        neighbours = set(map(written_lines.checksum, near)) - {"", written_lines.checksum(text)}
        line = _Line([name], text, frozenset(neighbours))
        if blame := worktree.blame(path, number, caller.machine):
            return line._replace(names=[name, blame.name], committed=blame.time)
        return line
    return None
