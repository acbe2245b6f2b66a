"""Gemini CLI's transcripts: `tmp/PROJECT/chats/`. Each is a log of changes to its messages."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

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
    numbered_key,
    open_items,
    place,
    texts_of,
)
from crossmem.system import wsl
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


class GeminiReader(Reader):
    host = "gemini"
    resume_command = "gemini --resume {}"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._project, _, name = path.rpartition(f"{os.sep}chats{os.sep}")
        self.id = str(self.header().get("sessionId", self.id))
        self.parent = os.path.dirname(name)  # A subagent's file is in `chats/PARENT/`.
        self._rewound_ids: set[str] = set()
        self._said: set[int] = set()  # The hashes of the texts that were read.

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        starts = tuple(folder.lower() for folder in folders)
        for project in entries(os.path.join(profile, "tmp")):
            if starts and not wsl.local_path(_folder_of(project)).lower().startswith(starts):
                continue

            for path in entries(os.path.join(project, "chats")):
                if path.endswith(".jsonl"):
                    yield path
                elif not folders:
                    yield from entries(path, ".jsonl")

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
        yield command_record(arguments["command"], output, has_failed=has_failed)
    elif status != "success":
        return
    elif name in ("replace", "write_file"):
        yield Record("edit", arguments["file_path"])
    elif name == "write_todos":
        items = ((todo["description"], todo["status"]) for todo in arguments["todos"])
        yield Record("plan", open_items(items))
    elif name == "ask_user" and _response(call)["output"].startswith("{"):  # Or it was dismissed.
        for number, answer in json.loads(_response(call)["output"])["answers"].items():
            yield from answer_records(arguments["questions"][int(number)]["question"], answer)
    elif name == "complete_task":
        yield Record("assistant", _subagent_answer(arguments))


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
