"""Gemini CLI's transcripts: `tmp/PROJECT/chats/`. Each is a log of changes to its messages."""

import io
import json
import math
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import BinaryIO

from crossmem.hosts import written_lines
from crossmem.hosts.base import text_if_present
from crossmem.hosts.gemini.notes import settings_file
from crossmem.hosts.gemini.tool_calls import shows_failure
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import INTERRUPTED, Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    answer_records,
    command_record,
    entries,
    is_in_any,
    numbered_key,
    open_items,
    place,
    texts_of,
)
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError
from crossmem.text import typed

# A block that the host or a hook put into a prompt. Its closing tag may be missing.
_INJECTED = r"(?s)<(hook_context|loaded_context)>.*?(?:</\1>|\Z)"
# The model may think aloud before it gives its summary.
_SUMMARY = (
    r"(?s)\s*(?:<scratchpad>.*</scratchpad>\s*)?(?:```\w*\s*)?"
    r"<state_snapshot>(.*)</state_snapshot>"
)
# The user has run it, with `!`. What follows is the command's output.
_OWN_COMMAND = r"(?s)\s*I ran the following shell command:\s*```sh\n(.*?)\n```"
_STEERING = r"(?s)\AUser steering update:\s*<user_input>(.*)</user_input>.*"
_MESSAGE_ID = re.compile(rb'"id": ?"([^"]*)"')
_REWIND = re.compile(rb'\{"\$rewindTo": ?"([^"]*)"')
_FILES_FOLLOW = "--- Content from referenced files ---"
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # The host's, not the model's.
_PATH_BYTES = 4096
_DOCUMENT_BYTES = 100_000_000
_DAYS_BY_UNIT = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class GeminiReader(Reader):
    host = "gemini"
    resume_command = "gemini --resume {}"
    usual_retention_days = 30

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._document: bytes | None = None
        self._project, _, name = path.rpartition(f"{os.sep}chats{os.sep}")
        self.id = str(self.header().get("sessionId", self.id))
        self.parent = os.path.dirname(name)  # A subagent's file is in `chats/PARENT/`.
        self._rewound_ids: set[str] = set()
        self._said: set[int] = set()  # The hashes of the texts that were read.

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        for project in entries(os.path.join(profile, "tmp")):
            if folders and not is_in_any([_folder_of(project)], folders):
                continue

            for path in entries(os.path.join(project, "chats")):
                # On a resume, an earlier release's file is written again as lines.
                is_earlier = path.endswith(".json") and not os.path.exists(f"{path}l")
                if path.endswith(".jsonl") or is_earlier:
                    yield path
                elif not folders:
                    yield from entries(path, ".jsonl")

    @classmethod
    def retention_days(cls, profile: str) -> float:
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            setting = _settings(profile)["general"]["sessionRetention"]
            if not setting.get("enabled", True):
                return math.inf
            if "maxCount" in setting:  # That may take a conversation of any age.
                return 0
            return int(setting["maxAge"][:-1]) * _DAYS_BY_UNIT[setting["maxAge"][-1]]
        return cls.usual_retention_days

    def open_lines(self) -> BinaryIO:
        """Earlier releases wrote one document, which is the header with a list of messages."""
        if not self.path.endswith(".json"):
            return super().open_lines()

        if self._document is None:
            self._document = b""
            with suppress(CrossmemError, ValueError, LookupError, TypeError, RecursionError):
                header = dict(json.loads(files.read_bytes(self.path, _DOCUMENT_BYTES)))
                lines = [header, *header.pop("messages")]
                self._document = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        return io.BytesIO(self._document)

    def wants(self, line: bytes, depth: Depth) -> bool:
        if line.startswith(b'{"$set"') or b'"ask_user"' in line:
            return True
        if b'"toolCalls"' in line:
            return depth >= Depth.WORDS
        return b'"functionResponse"' not in line and not line.startswith(b'{"$patch"')

    def taken_back(self) -> list[range]:
        starts: dict[bytes, int] = {}  # Where each message was first written.
        spans = []
        for line, span in self.all_lines(if_it_has=b'"$rewindTo"'):
            if rewind := _REWIND.match(line):
                spans.append(range(starts.get(rewind[1], 0), span.stop))
                self._rewound_ids.add(rewind[1].decode(errors="replace"))
            elif line.startswith(b'{"$set"'):  # `parse` cuts its list at a rewound message.
                starts = dict.fromkeys(_MESSAGE_ID.findall(line), span.stop) | starts
            elif message := _MESSAGE_ID.search(line):
                starts.setdefault(message[1], span.start)
        return spans

    def parse(self, line: Json) -> Iterator[Record]:
        if "startTime" in line:
            yield place(_folder_of(self._project), time=line["startTime"])
        elif "$set" in line:
            if not self.parent:
                yield Record("title", line["$set"].get("summary", ""))
            yield from self._listed_records(line["$set"].get("messages", ()))
        else:
            for record in _message_records(line):
                self._said.add(hash(record.text))
                yield record

    def _listed_records(self, messages: list[Json]) -> Iterator[Record]:
        """A resume or a compaction lists all messages that are kept, the latter under new ids."""
        for message in messages:
            if message.get("id") in self._rewound_ids:
                return
            for record in _message_records(message):
                if hash(record.text) not in self._said:
                    self._said.add(hash(record.text))
                    yield record


def _message_records(message: Json) -> Iterator[Record]:
    time = message.get("timestamp", "")
    key = message.get("id", "")
    text = "\n\n".join(texts_of(message.get("content")))

    if message.get("type") == "user":
        yield from (record._replace(time=time, key=key) for record in _user_records(text))
    elif message.get("type") == "info" and text == "Request cancelled.":
        yield Record("event", INTERRUPTED, key=key)
    elif message.get("type") == "gemini":
        if text != _ACKNOWLEDGEMENT:
            yield Record("assistant", text, time=time, key=key)
        for call in message.get("toolCalls", ()):
            for number, record in enumerate(_call_records(call)):
                yield record._replace(time=time, key=numbered_key(call["id"], number))


def _user_records(text: str) -> Iterator[Record]:
    text = re.sub(_INJECTED, "", text.partition(_FILES_FOLLOW)[0])
    if summary := re.match(_SUMMARY, text):
        yield Record("summary", summary[1])
    elif command := re.match(_OWN_COMMAND, text):
        yield from paths_given({"command": command[1]})
    else:
        yield Record("user", typed.words_of_the_user(re.sub(_STEERING, r"\1", text)).strip())


def _call_records(call: Json) -> Iterator[Record]:
    name = call["name"]
    arguments = call["args"]
    status = call["status"]
    yield from paths_given(arguments)

    if name == "run_shell_command" and status in ("success", "error"):
        response = _response(call)
        output = response.get("output") or response.get("error", "")
        has_failed = "error" in response or shows_failure(output)
        yield Record("command", arguments["command"])
        yield command_record(arguments["command"], output, has_failed=has_failed)
    elif status != "success":
        return
    elif name in ("replace", "write_file"):
        yield Record("edit", arguments["file_path"], written_lines.of_edit(arguments))
    elif name == "write_todos":
        items = ((todo["description"], todo["status"]) for todo in arguments["todos"])
        yield Record("plan", open_items(items))
    elif name == "ask_user" and _response(call)["output"].startswith("{"):  # Or it was dismissed.
        for number, answer in json.loads(_response(call)["output"])["answers"].items():
            yield from answer_records(arguments["questions"][int(number)]["question"], answer)
    elif name == "complete_task":
        yield Record("assistant", _subagent_answer(arguments))


def _settings(profile: str) -> Json:
    """Gemini CLI allows comments in its settings."""
    from crossmem.editors.json_text import JsonText

    with suppress(*EXPECTED):
        return dict(JsonText(text_if_present(settings_file(profile)), "comments").data)
    return {}


def _response(call: Json) -> Json:
    return dict(call["result"][0]["functionResponse"]["response"])


def _subagent_answer(arguments: Json) -> str:
    """Join the texts that a subagent hands back, each alone or in an object."""
    values: list[object] = []
    for value in arguments.values():
        if isinstance(value, dict):
            values.extend(value.values())
        else:
            values.append(value)
    return "\n\n".join(texts_of(values))


def _folder_of(project: str) -> str:
    """Return the working folder that a folder under `tmp` stands for."""
    with suppress(OSError), open(os.path.join(project, ".project_root"), "rb") as file:
        return file.read(_PATH_BYTES).decode("utf-8-sig", "replace").strip()
    return ""
