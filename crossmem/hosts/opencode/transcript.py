"""OpenCode's conversations. Of its database, only `session`, `message` and `part` are opened.

A conversation has no file, so its path is the database's, followed by its id.
"""

import json
import os
import re
import stat
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import groupby

from crossmem.hosts import written_lines
from crossmem.hosts.base import rows_in, text_of
from crossmem.hosts.replayed_reader import ReplayedReader, skipping_misshapen
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import HEADLESS, INTERRUPTED, Record
from crossmem.hosts.transcript_reader import (
    Json,
    answer_records,
    command_record,
    is_in_any,
    open_items,
    place,
    sifted,
)
from crossmem.model import timestamp

# A reply changes only its own message, so the latest one tells when a session last changed.
_SESSIONS = """
SELECT id, directory, coalesce(parent_id, ''), max(time_updated, coalesce((
    SELECT time_updated FROM message WHERE session_id = session.id
    ORDER BY time_created DESC, id DESC LIMIT 1
), 0)), (SELECT count(*) FROM part WHERE session_id = session.id) FROM session
"""
_PARTS = """
SELECT message.id, message.time_created, message.data, part.data
FROM message JOIN part ON part.message_id = message.id WHERE message.session_id = ?
ORDER BY message.time_created, message.id, part.id
"""
_QUOTED = r'(?s)"((?:[^"]|\\")*)"'  # `opencode run` quotes a prompt that has spaces.
_COMPACTION = r'\{"type": ?"compaction"'
_UNNAMED = r"(?:New|Child) session - \d"
_NO_QUESTIONS = {"permission": "question", "pattern": "*", "action": "deny"}  # As `run` sets it.


class OpenCodeReader(ReplayedReader):
    host = "opencode"
    resume_command = "opencode --session {}"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._database, self.id = os.path.split(path)
        self.parent = text_of(self._session, "parent_id")

    @classmethod
    def files(cls, profile: str, folders: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        database = os.path.join(profile, "opencode.db")
        for session, folder, parent, milliseconds, parts in rows_in(database, _SESSIONS):
            if not folders or (not parent and is_in_any([folder], folders)):
                yield os.path.join(database, session), _status(milliseconds, parts)

    def status(self) -> os.stat_result:
        for *_, milliseconds, parts in rows_in(
            self._database, f"{_SESSIONS} WHERE id = ?", self.id
        ):
            return _status(milliseconds, parts)
        raise FileNotFoundError(self.path)

    def title(self) -> str:
        title = text_of(self._session, "title")
        return "" if re.match(_UNNAMED, title) else title

    def preamble(self) -> Iterator[Record]:
        yield place(text_of(self._session, "directory"))
        if _NO_QUESTIONS in json.loads(self._session.get("permission") or "[]"):
            yield Record("event", HEADLESS)

    def replay(self) -> Iterator[Record]:
        folder = text_of(self._session, "directory")
        # What was undone stays in the database until the next prompt.
        first_undone = json.loads(self._session.get("revert") or "{}").get("messageID")
        is_undone = False
        is_summary = False  # The reply to a request for a compaction is one.
        rows = rows_in(self._database, _PARTS, self.id)
        for (message_id, created, message), parts in groupby(rows, key=lambda row: row[:3]):
            is_undone = is_undone or message_id == first_undone
            texts = [row[3] for row in parts]
            records = _message_records(message, texts, created, folder)
            if is_summary:
                records = [_as_summary(record) for record in records]
            is_summary = any(re.match(_COMPACTION, text) for text in texts)
            yield from sifted(records, is_skipped=True) if is_undone else records

    @cached_property
    def _session(self) -> Json:
        for row in rows_in(self._database, "SELECT * FROM session WHERE id = ?", self.id):
            return dict(row)
        return {}


def _status(milliseconds: int, parts: int) -> os.stat_result:
    """Return what a file's status would be. Its size is the number of its parts."""
    seconds = milliseconds // 1000
    fields = (stat.S_IFREG, 0, 0, 1, 0, 0, parts, seconds, seconds, seconds)
    exact = {"st_mtime": milliseconds / 1000, "st_mtime_ns": milliseconds * 10**6}
    return os.stat_result(fields, exact)


def _message_records(data: str, parts: list[str], created: int, folder: str) -> list[Record]:
    records: list[Record] = []
    with skipping_misshapen():
        message = json.loads(data)
        for part in parts:
            with skipping_misshapen():
                records += _part_records(message, json.loads(part), folder)
        if (message.get("error") or {}).get("name") == "MessageAbortedError":
            records.append(Record("event", INTERRUPTED))

        # A fork gives its copies new ids, but keeps their times.
        time = timestamp(created / 1000)
        return [each._replace(time=time, key=f"{created}/{each.text}") for each in records]
    return []


def _as_summary(record: Record) -> Record:
    return record._replace(kind="summary") if record.kind == "assistant" else record


def _part_records(message: Json, part: Json, folder: str) -> Iterator[Record]:
    if part["type"] == "tool":
        yield from _tool_records(part["tool"], part["state"], folder)
    elif part["type"] == "file":
        yield from paths_given({"url": part["url"]})
    elif part["type"] != "text" or part.get("synthetic") or part.get("ignored"):
        return
    elif message["role"] == "user":
        quoted = re.fullmatch(_QUOTED, part["text"].strip())
        yield Record("user", quoted[1].replace('\\"', '"') if quoted else part["text"])
    else:
        yield Record("assistant", part["text"])


def _tool_records(tool: str, state: Json, folder: str) -> Iterator[Record]:
    given = state.get("input") or {}
    details = state.get("metadata") or {}
    yield from paths_given(given)
    if tool == "bash":
        yield Record("command", given.get("command", ""))
    if state["status"] != "completed":
        return

    if tool == "bash" and details.get("exit") is not None:
        # The output that the model got may also hold what hooks have added.
        output = text_of(details, "output") or text_of(state, "output")
        yield command_record(given["command"], output, has_failed=details["exit"] != 0)
    elif tool in ("edit", "write", "multiedit"):
        new = given.get("newString", given.get("content"))
        lines = written_lines.of_texts(new, given.get("oldString"))
        yield Record("edit", os.path.join(folder, given["filePath"]), lines)
    elif tool == "apply_patch":
        for file in details["files"]:
            yield Record("edit", file["filePath"], written_lines.of_edit(given["patchText"]))
    elif tool == "todowrite":
        yield Record(
            "plan", open_items((item["content"], item["status"]) for item in given["todos"])
        )
    elif tool == "task":
        yield Record("subagent", details["sessionId"])
    elif tool == "question":
        for asked, answers in zip(given["questions"], details["answers"], strict=False):
            yield from answer_records(asked["question"], ", ".join(answers))
