"""Gemini CLI's transcripts: `tmp/PROJECT/chats/`. Each is a log of changes to its messages."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts.gemini.tool_calls import shows_failure
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    entries,
    open_items,
    place,
    texts_of,
)
from crossmem.text import typed

# A block that the host or a hook put into a prompt. Its closing tag may be missing.
_INJECTED = r"(?s)<(hook_context|loaded_context)>.*?(?:</\1>|\Z)"
_SUMMARY = r"(?s)\s*<state_snapshot>(.*)</state_snapshot>"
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

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterator[str]:
        for project in entries(os.path.join(profile, "tmp")):
            if checkout and not _folder_of(project).lower().startswith(checkout.lower()):
                continue

            for path in entries(os.path.join(project, "chats")):
                if path.endswith(".jsonl"):
                    yield path
                elif not checkout:
                    yield from entries(path, ".jsonl")

    def wants(self, line: bytes, depth: Depth) -> bool:
        if b'"toolCalls"' in line:
            return depth >= Depth.WORDS
        return b'"functionResponse"' not in line and not line.startswith(b'{"$patch"')

    def parse(self, line: Json) -> Iterator[Record]:
        time = line.get("timestamp", "")
        key = line.get("id", "")

        if "startTime" in line:
            yield place(_folder_of(self._project), time=line["startTime"])
        elif "$rewindTo" in line:
            yield Record("rewind", line["$rewindTo"])
        elif "$set" in line and not self.parent:
            yield Record("title", line["$set"].get("summary", ""))
        elif line.get("type") == "user":
            yield _user_record(line)._replace(time=time, key=key)
        elif line.get("type") == "gemini":
            text = "\n\n".join(texts_of(line["content"]))
            if text != _ACKNOWLEDGEMENT:
                yield Record("assistant", text, time=time, key=key)

            for call in line.get("toolCalls", ()):
                for record in _call_records(call):
                    yield record._replace(time=time, key=call["id"])


def _user_record(line: Json) -> Record:
    text = "\n\n".join(texts_of(line["content"])).partition(_FILES_FOLLOW)[0]
    if summary := re.match(_SUMMARY, text):
        return Record("summary", summary[1])
    return Record("user", typed.words_of_the_user(re.sub(_INJECTED, "", text)).strip())


def _call_records(call: Json) -> Iterator[Record]:
    name = call["name"]
    arguments = call["args"]
    status = call["status"]
    yield from paths_given(arguments)

    if name == "run_shell_command" and status in ("success", "error"):
        response = call["result"][0]["functionResponse"]["response"]
        yield _command_record(arguments["command"], response)
    elif status != "success":
        return
    elif name in ("replace", "write_file"):
        yield Record("edit", arguments["file_path"])
    elif name == "write_todos":
        items = ((todo["description"], todo["status"]) for todo in arguments["todos"])
        yield Record("plan", open_items(items))
    elif name == "complete_task":
        yield Record("assistant", _subagent_answer(arguments))


def _command_record(command: str, response: Json) -> Record:
    output = response.get("output") or response.get("error", "")
    if "error" in response or shows_failure(output):
        return Record("failure", command, output)
    return Record("success", command)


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
