"""Which turns of a Claude Code transcript were taken back.

Each line names the line before it. A prompt after a rewind names an earlier one, so the turns form
a tree, and those stand that lead to the last line. Lines within a turn branch for other reasons,
such as parallel tool calls.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from crossmem.hosts.transcript_reader import Line

_PARENT = re.compile(rb'"parentUuid": ?(?:null|"([^"]*)")')
_UUID = re.compile(rb'"uuid": ?"([^"]*)"')
_SPEAKER = re.compile(rb'"role": ?"(user|assistant)"')
_NO_PROMPT = re.compile(rb'"tool_result"|"is(?:Meta|CompactSummary)": ?true')
_OF_A_SUBAGENT = re.compile(rb'"isSidechain": ?true|"type": ?"progress"')
_HEAD_BYTES = 1000
_BEGINNING = 0  # The turn that comes before the first prompt.


def taken_back(lines: Iterable[Line]) -> list[range]:
    tree = _Tree()
    placed = [(line.span, tree.add(line.data)) for line in lines]
    standing = tree.standing()
    return [span for span, turn in placed if turn not in standing]


class _Tree:
    def __init__(self) -> None:
        self._earlier_turn = [_BEGINNING]  # By a turn's number.
        self._turn_of: dict[bytes, int] = {}  # By a line's id.
        self._current = _BEGINNING

    def add(self, line: bytes) -> int:
        """Return the number of the turn that a line is part of."""
        parent = _PARENT.search(line)
        if parent is None:
            self._follow_rewind(line)
            return _BEGINNING

        head = line[:_HEAD_BYTES]
        speaker = None if _OF_A_SUBAGENT.search(head) else _SPEAKER.search(head)
        ids = _UUID.findall(line)
        turn = self._turn_of.get(parent[1], self._current)

        if speaker and ids and ids[-1] in self._turn_of:  # The line was written twice.
            return self._turn_of[ids[-1]]
        if speaker and speaker[1] == b"user" and not _NO_PROMPT.search(line):
            self._earlier_turn.append(turn if parent[1] else _BEGINNING)
            turn = len(self._earlier_turn) - 1

        for line_id in ids:
            self._turn_of.setdefault(line_id, turn)
        if speaker:
            self._current = turn
        return turn

    def standing(self) -> set[int]:
        turn = self._current
        turns = {turn}
        while turn != _BEGINNING:
            turn = self._earlier_turn[turn]
            turns.add(turn)
        return turns

    def _follow_rewind(self, line: bytes) -> None:
        """A line of its own records a rewind, even if no prompt has followed yet."""
        if b'"rewound"' not in line:
            return

        with suppress(ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(line)
            leaf = record["leafUuid"]
            if record["rewound"]:
                self._current = self._turn_of[leaf.encode()] if leaf else _BEGINNING
