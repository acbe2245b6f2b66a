"""VS Code's chats. Only `requests` is read; `inputState` beside it holds unsent drafts."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any

from crossmem.hosts import written_lines
from crossmem.hosts.base import text_of, without_slash_before_drive
from crossmem.hosts.replayed_reader import MOST_BYTES, ReplayedReader, skipping_misshapen
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import INTERRUPTED, Record
from crossmem.hosts.transcript_reader import (
    Json,
    command_record,
    entries,
    is_in_any,
    open_items,
    place,
)
from crossmem.hosts.vscode.notes import workspace_folders
from crossmem.model import timestamp
from crossmem.system import files
from crossmem.system.errors import CrossmemError

# What a line of the log does to the state.
_REPLACE, _SET, _EXTEND, _DELETE = range(4)
_CANCELLED = 2
_TIMES = rb'"(?:timestamp|completedAt)": ?(\d{13})'
_LONE_FENCE = r"\s*`{3,}\w*\s*"  # An edit leaves these behind.


class VSCodeReader(ReplayedReader):
    host = "vscode"

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        for storage in entries(os.path.join(profile, "workspaceStorage")):
            chats = _chats_in(os.path.join(storage, "chatSessions"))
            if chats and (not folders or is_in_any(workspace_folders(storage), folders)):
                yield from chats
        if not folders:
            yield from _chats_in(os.path.join(profile, "globalStorage", "emptyWindowChatSessions"))

    def title(self) -> str:
        return text_of(self._state, "customTitle")

    def last_time(self) -> str:
        """Typing a draft changes the file too, so its own time tells nothing."""
        import mmap

        with (
            suppress(ValueError, OverflowError),  # An empty file cannot be mapped.
            open(self.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            start = max(content.rfind(b'"timestamp":'), 0)
            if times := re.compile(_TIMES).findall(content, start):
                return timestamp(max(map(int, times)) / 1000)
        return ""

    def first_records(self) -> list[Record]:
        return super().first_records() if self.last_time() else []

    def preamble(self) -> Iterator[Record]:
        yield from map(place, workspace_folders(os.path.dirname(os.path.dirname(self.path))))

    def replay(self) -> Iterator[Record]:
        for request in self._state.get("requests", ()):
            with skipping_misshapen():
                # An undone request stays in the file until the next one is sent.
                if not (request.get("shouldBeRemovedOnSend") or request.get("isHidden")):
                    yield from _request_records(request)
            with skipping_misshapen():
                yield from _paths_of(request)

    @cached_property
    def _state(self) -> Json:
        state: Json = {}
        with suppress(CrossmemError), skipping_misshapen():
            text = files.decode(files.read_bytes(self.path, MOST_BYTES), self.path)[0]
            if self.path.endswith(".json"):
                return dict(json.loads(text))
            for line in text.split("\n"):
                with skipping_misshapen():
                    state = _changed(state, json.loads(line))
        return state


def _chats_in(folder: str) -> list[str]:
    """An earlier release's `.json` file gives way to the log that continues it."""
    paths = set(entries(folder))
    earlier = [path for path in paths if path.endswith(".json") and f"{path}l" not in paths]
    return earlier + [path for path in paths if path.endswith(".jsonl")]


def _changed(state: Json, change: Json) -> Json:
    if change["kind"] == _REPLACE:
        return dict(change["v"])

    *way, key = change["k"]
    holder: Any = state
    for step in way:
        holder = holder[step]

    if change["kind"] == _SET:
        holder[key] = change.get("v")
    elif change["kind"] == _EXTEND:
        present = holder.get(key) if isinstance(holder, dict) else holder[key]
        holder[key] = (present or [])[: change.get("i")] + (change.get("v") or [])
    elif change["kind"] == _DELETE:
        holder[key] = None
    return state


def _request_records(request: Json) -> Iterator[Record]:
    time = timestamp(request["timestamp"] / 1000) if request.get("timestamp") else ""
    message = request["message"]
    records = [Record("user", message if isinstance(message, str) else message["text"])]

    for is_prose, parts in groupby(request.get("response") or (), key=_is_prose):
        if is_prose:
            records.append(Record("assistant", "".join(map(_prose, parts)).strip()))
            continue
        for part in parts:
            with skipping_misshapen():
                records += _step_records(part)

    if request.get("isCanceled") or (request.get("modelState") or {}).get("value") == _CANCELLED:
        records.append(Record("event", INTERRUPTED))

    request_id = request.get("requestId")
    for number, record in enumerate(records):
        yield record._replace(time=time, key=f"{request_id}/{number}" if request_id else "")


def _is_prose(part: Json) -> bool:
    return part.get("kind") in (None, "inlineReference")


def _prose(part: Json) -> str:
    """A file or a symbol that a sentence names is a part of its own."""
    if reference := part.get("inlineReference"):
        path = reference.get("uri", reference).get("path", "")
        return f"`{part.get('name') or reference.get('name') or path.rpartition('/')[2]}`"

    text = text_of(part, "value")
    return "" if re.fullmatch(_LONE_FENCE, text) else text


def _step_records(part: Json) -> Iterator[Record]:
    details = part.get("toolSpecificData") or {}
    if part["kind"] in ("textEditGroup", "notebookEditGroup"):
        texts = [text_of(edit, "text") for group in part.get("edits", ()) for edit in group]
        yield Record("edit", _path(part["uri"]), written_lines.of_texts("\n".join(texts)))
    elif details.get("kind") == "terminal":
        yield from _terminal_records(details)
    elif "todoList" in details:
        statuses = {"not-started": "pending", "in-progress": "in_progress"}
        items = [(item["title"], item["status"]) for item in details["todoList"]]
        yield Record("plan", open_items((text, statuses.get(key, key)) for text, key in items))


def _terminal_records(details: Json) -> Iterator[Record]:
    lines = details["commandLine"]
    command = lines.get("userEdited") or lines["original"]
    yield from paths_given({"command": command})
    yield Record("command", command)

    exit_code = (details.get("terminalCommandState") or {}).get("exitCode")
    if exit_code is not None:
        output = text_of(details.get("terminalCommandOutput") or {}, "text")
        yield command_record(command, output, has_failed=exit_code != 0)


def _paths_of(request: Json) -> Iterator[Record]:
    """Yield the files that were attached, read or edited, and those that tools were given."""
    for key in ("variableData", "contentReferences", "response"):
        yield from (Record("path", path) for path in dict.fromkeys(_files_in(request.get(key))))

    for calls in (request.get("result") or {}).get("metadata", {}).get("toolCallRounds", ()):
        for call in calls.get("toolCalls", ()):
            yield from paths_given(call.get("arguments"))


def _files_in(value: object) -> Iterator[str]:
    if isinstance(value, dict) and "scheme" in value and text_of(value, "path"):
        yield _path(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_in(item)


def _path(uri: Json) -> str:
    return os.path.normpath(without_slash_before_drive(uri["path"]))
