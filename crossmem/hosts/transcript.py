"""A past conversation: the records that a transcript yields, and what they say of the whole."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from crossmem.system import limits

# The comments say what the record's text is.
Kind = Literal[
    "user",  # The detail is the question that it answers, if a tool asked one.
    "assistant",
    "summary",  # A summary of what came before a compaction.
    "title",  # A title that the host made.
    "name",  # A title that the user gave.
    "place",  # A working folder. The detail is the branch.
    "alias",  # A name that stands for any working folder with that `Reader.alias_of`.
    "remote",  # The repository's URL.
    "clone",  # The URL of a repository that it cloned.
    "edit",  # The path of a file that was edited. The detail is as in `written_lines.py`.
    "path",  # A path that any tool was given. It may be relative.
    "cd",  # A folder that a command ran in, or went to.
    "subagent",  # The id of a subagent that it started, where the files' paths do not tell.
    "command",  # A command that was started.
    "success",  # A command that succeeded.
    "failure",  # A command that failed. The detail is the output.
    "error",  # The lines of a failed command's output that tell why.
    "plan",  # The open items, one a line.
    "event",  # One of the three below.
]

HEADLESS = "headless"  # A script started the conversation.
INTERRUPTED = "interrupted"  # The user stopped the agent.
IMPORTED = "imported"  # All before this was copied from another tool.

TURN_BITS = 20  # In the index, a turn's row is its transcript's row followed by its own number.
UNKNOWN_PARENT = "unknown"
SPOKEN = ("user", "assistant", "summary")
_TITLE_SOURCES = ("", "assistant", "user", "title", "name")  # From the weakest to the strongest.
_TITLE_BYTES = 80
_TITLE_SOURCE_CHARACTERS = 1000


class Record(NamedTuple):
    kind: Kind
    text: str
    detail: str = ""
    time: str = ""  # In ISO 8601.
    key: str = ""  # A fork's copy of the record has the same key.
    subagent: str = ""  # The subagent's id, where subagents share their parent's file.


class Turn(NamedTuple):
    number: int
    kind: str
    text: str


class Transcript(NamedTuple):
    host: str
    id: str  # The host's id for it.
    parent: str = ""  # For a subagent, the id of the conversation that started it.
    title: str = ""
    title_source: str = ""
    started: float = 0
    updated: float = 0  # It is zero until something is said.
    folder: str = ""  # Where it began.
    branch: str = ""  # The last that it was on.
    remote: str = ""
    projects: tuple[str, ...] = ()  # All that it worked in. A folder stands for an unknown one.
    touched: tuple[str, ...] = ()  # Other folders and remotes that its tools were pointed at.

    def after(self, record: Record) -> "Transcript":
        """Return what is known after one more record, whose text must have been masked."""
        if record.kind == "place":
            folder = self.folder or record.text
            return self._replace(folder=folder, branch=record.detail or self.branch)
        if record.kind == "remote":
            return self._replace(remote=self.remote or record.text)

        transcript = self
        if record.kind in SPOKEN and (time := seconds(record.time)):
            started = self.started or time
            transcript = transcript._replace(started=started, updated=max(self.updated, time))

        if self._is_better_title(record):
            words = record.text[:_TITLE_SOURCE_CHARACTERS].split()
            title = limits.clip(" ".join(words), _TITLE_BYTES)
            transcript = transcript._replace(title=title, title_source=record.kind)
        return transcript

    def child(self, subagent: str) -> "Transcript":
        return Transcript(self.host, subagent, self.id, folder=self.folder, branch=self.branch)

    def short_path(self, path: str) -> str:
        return path.removeprefix(self.folder + os.sep) if self.folder else path

    def _is_better_title(self, record: Record) -> bool:
        if record.kind not in _TITLE_SOURCES or not record.text:
            return False
        if record.kind == self.title_source:
            # The first message stands, but a later title replaces an earlier one.
            return record.kind not in SPOKEN
        return _TITLE_SOURCES.index(record.kind) > _TITLE_SOURCES.index(self.title_source)


def seconds(time: str) -> float:
    """Return an ISO 8601 time as a timestamp, or 0 if it is not one."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(time).timestamp()
    return 0
