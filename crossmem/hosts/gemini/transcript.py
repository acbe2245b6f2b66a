"""Gemini CLI's transcripts: `tmp/PROJECT/chats/`. Each is a log of changes to its messages."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts import tool_calls
from crossmem.hosts.transcript import Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    entries,
    open_items,
    paths_given,
    place,
    texts_of,
)
from crossmem.text import typed

_INJECTED = r"(?s)<(hook_context|loaded_context)>.*?(?:</\1>|\Z)"
_FILES_FOLLOW = "--- Content from referenced files ---"
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


class GeminiReader(Reader):
    host = "gemini"
    resume_command = "gemini --resume {}"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._project, _, name = path.rpartition(f"{os.sep}chats{os.sep}")
        self.id, self.parent = str(self.header().get("sessionId", self.id)), os.path.dirname(name)

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterator[str]:
        for project in entries(os.path.join(profile, "tmp")):
            if checkout is None or _folder_of(project).lower().startswith(checkout.lower()):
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
        time, key = line.get("timestamp", ""), line.get("id", "")
        if "startTime" in line:
            yield place(_folder_of(self._project), None, line["startTime"])
        elif "$rewindTo" in line:
            yield Record("rewind", line["$rewindTo"])
        elif "$set" in line and not self.parent:
            yield Record("title", line["$set"].get("summary", ""))
        elif line.get("type") == "user":
            text = "\n\n".join(texts_of(line["content"])).partition(_FILES_FOLLOW)[0]
            if summary := re.match(r"(?s)\s*<state_snapshot>(.*)</state_snapshot>", text):
                yield Record("summary", summary[1], "", time, key)
            else:
                text = typed.words_of_the_user(re.sub(_INJECTED, "", text)).strip()
                yield Record("user", text, "", time, key)
        elif line.get("type") == "gemini":
            if (text := "\n\n".join(texts_of(line["content"]))) != _ACKNOWLEDGEMENT:
                yield Record("assistant", text, "", time, key)
            for call in line.get("toolCalls", ()):
                yield from (own._replace(time=time, key=call["id"]) for own in _called(call))


def _called(call: Json) -> Iterator[Record]:
    name, given = call["name"], call["args"]
    yield from paths_given(given)
    if name == "run_shell_command" and call["status"] in ("success", "error"):
        response = call["result"][0]["functionResponse"]["response"]
        output = response.get("output") or response.get("error", "")
        if "error" in response or tool_calls.has_failed_in_gemini(output):
            yield Record("failure", given["command"], output)
        else:
            yield Record("success", given["command"])
    elif call["status"] != "success":
        return
    elif name in ("replace", "write_file"):
        yield Record("edit", given["file_path"])
    elif name == "write_todos":
        yield Record("plan", open_items((t["description"], t["status"]) for t in given["todos"]))
    elif name == "complete_task":  # a subagent's answer
        results = (own.values() if isinstance(own, dict) else [own] for own in given.values())
        yield Record("assistant", "\n\n".join(texts_of([text for own in results for text in own])))


def _folder_of(project: str) -> str:
    with suppress(OSError), open(os.path.join(project, ".project_root"), "rb") as file:
        return file.read(4096).decode("utf-8-sig", "replace").strip()
    return ""
