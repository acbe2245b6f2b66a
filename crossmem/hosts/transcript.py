"""A past conversation: the records that a transcript yields, and what they say of the whole."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from crossmem.system import limits

Kind = Literal[
    "user",
    "assistant",
    "summary",  # of what came before a compaction
    "title",  # made by the host
    "name",  # a title that the user gave
    "place",  # a working folder; its detail is the branch
    "remote",  # the repository's URL
    "edit",  # a path
    "path",  # one that any tool was given
    "subagent",  # the id of one that it started, where their files' paths do not tell
    "success",  # a command
    "failure",  # a command; its detail is the output
    "plan",  # the open items, one a line
    "rewind",  # to before the message whose key is the text
]

TURN_BITS = 20  # in the index, a turn's row is its transcript's row followed by its own number
SPOKEN = ("user", "assistant", "summary")
_TITLE_SOURCES = ("", "assistant", "user", "title", "name")  # the weakest first
_TITLE_BYTES = 80


class Record(NamedTuple):
    kind: Kind
    text: str
    detail: str = ""
    time: str = ""  # ISO 8601
    key: str = ""  # the same in a fork's copy
    subagent: str = ""  # its id, where subagents share their parent's file


class Turn(NamedTuple):
    number: int
    kind: str
    text: str


class Transcript(NamedTuple):
    host: str
    id: str  # the host's own
    parent: str = ""  # of a subagent
    title: str = ""
    title_source: str = ""
    started: float = 0
    updated: float = 0  # zero until something is said
    folder: str = ""  # where it began
    branch: str = ""  # the last
    remote: str = ""
    projects: tuple[str, ...] = ()  # all that it worked in; a folder stands for an unknown one
    touched: tuple[str, ...] = ()  # other folders that its tools were pointed at

    def after(self, record: Record) -> "Transcript":
        """The record's text must have been masked."""
        own, kind = self, record.kind
        if kind in SPOKEN and (time := seconds(record.time)):
            own = own._replace(started=own.started or time, updated=max(own.updated, time))
        if kind == "place":
            return own._replace(
                folder=own.folder or record.text, branch=record.detail or own.branch
            )
        if kind == "remote":
            return own._replace(remote=own.remote or record.text)
        if kind in _TITLE_SOURCES and record.text:
            lead = _TITLE_SOURCES.index(kind) - _TITLE_SOURCES.index(own.title_source)
            if lead > 0 or (lead == 0 and kind not in SPOKEN):
                title = limits.clip(" ".join(record.text[:1000].split()), _TITLE_BYTES)
                return own._replace(title=title, title_source=kind)
        return own

    def child(self, subagent: str) -> "Transcript":
        return Transcript(self.host, subagent, self.id, folder=self.folder, branch=self.branch)

    def short_path(self, path: str) -> str:
        return path.removeprefix(self.folder + os.sep) if self.folder else path


def seconds(time: str) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(time).timestamp()
    return 0
