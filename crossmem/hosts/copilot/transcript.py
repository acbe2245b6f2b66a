"""Copilot CLI's transcripts: `session-state/ID/events.jsonl`, which its subagents share."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from crossmem.hosts import written_lines
from crossmem.hosts.base import rows_in, text_if_present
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
)
from crossmem.system.errors import EXPECTED
from crossmem.text import typed

# A line that a depth needs holds one of its marks.
_MARKS_FOR_PROMPTS = (
    b'"user.message"',
    b'"session.',
    b'"ask_user"',
    b'"User responded',
    b'"User sel',
)
_MARKS_FOR_WORDS = (
    *_MARKS_FOR_PROMPTS,
    b'"assistant.message"',
    b'"fileEdits"',
    b'"shellExecution"',
    b"exit code",
    b'"content":"Created file',
    b"updated with changes",
    b'"tool.execution_start"',
)
_ANSWER = r"(?s)User (?:responded|selected):\s*(.*)"
_EXIT_CODE = r"exit code (-?\d+)>\s*\Z"  # Earlier releases record it only in the output.
_EDIT_TOOLS = ("edit", "create")


class CopilotReader(Reader):
    host = "copilot"
    resume_command = "copilot --resume={}"
    session_variable = "COPILOT_AGENT_SESSION_ID"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._folder = os.path.dirname(path)
        self.id = os.path.basename(self._folder)
        self._calls: dict[str, Json] = {}  # The start of each tool call, by its id.

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        for folder in entries(os.path.join(profile, "session-state")):
            yield f"{folder}{os.sep}events.jsonl"

    def wants(self, line: bytes, depth: Depth) -> bool:
        marks = _MARKS_FOR_WORDS if depth >= Depth.WORDS else _MARKS_FOR_PROMPTS
        return any(mark in line for mark in marks)

    def parse(self, line: Json) -> Iterator[Record]:
        if line["type"] == "user.message" and not _is_prompt(line):
            return

        for number, record in enumerate(self._event_records(line["type"], line["data"])):
            yield record._replace(
                time=line.get("timestamp", ""),
                key=numbered_key(line.get("id", ""), number),
                subagent=line.get("agentId", ""),
            )

    def title(self) -> str:
        from crossmem.text import front_matter

        with suppress(*EXPECTED):
            settings = text_if_present(os.path.join(self._folder, "workspace.yaml"))
            return front_matter.parse(f"---\n{settings.strip()}\n---\n").fields.get("name", "")
        return ""

    def plan(self) -> str | None:
        query = "SELECT title, status FROM todos ORDER BY rowid"
        todos = rows_in(os.path.join(self._folder, "session.db"), query)
        with suppress(AttributeError):
            return open_items((title, status) for title, status in todos) if todos else None
        return None

    def _event_records(self, kind: str, data: Json) -> Iterator[Record]:
        if kind in ("session.start", "session.resume", "session.context_changed"):
            yield from _context_records(data.get("context", data))
        elif kind == "user.message":
            yield Record("user", typed.words_of_the_user(data["content"]).strip())
        elif kind == "assistant.message":
            yield Record("assistant", data["content"])
        elif kind == "session.task_complete" and data.get("success", True):
            yield Record("assistant", data["summary"])
        elif kind == "abort":
            yield Record("event", INTERRUPTED)
        elif kind == "session.compaction_complete":
            yield Record("summary", data["summaryContent"])
        elif kind == "tool.execution_start":
            self._calls[data["toolCallId"]] = data
            yield from _call_records(data)
        elif kind == "tool.execution_complete":
            yield from self._result_records(data)

    def _result_records(self, data: Json) -> Iterator[Record]:
        call = self._calls.pop(data["toolCallId"], {})
        name = call.get("toolName")
        arguments = call["arguments"] if isinstance(call.get("arguments"), dict) else {}
        output = data.get("result", {}).get("content", "")

        lines = written_lines.of_edit(call.get("arguments"))
        for edit in data.get("fileEdits", ()):
            yield Record("edit", edit["path"], lines)
        if name in _EDIT_TOOLS and data.get("success") and "fileEdits" not in data:
            yield Record("edit", arguments["path"], lines)

        if name == "ask_user" and (answer := re.match(_ANSWER, output)):
            question = arguments.get("question") or arguments.get("message", "")
            yield from answer_records(question, answer[1])

        exit_code = data.get("shellExecution", {}).get("exitCode")
        if exit_code is None and (written := re.search(_EXIT_CODE, output)):
            exit_code = int(written[1])
        if exit_code is not None:
            yield command_record(arguments.get("command", ""), output, has_failed=exit_code != 0)


def _call_records(call: Json) -> Iterator[Record]:
    arguments = call["arguments"]  # A patch is a text, and all others are objects.
    yield from paths_given(arguments)
    if call.get("toolName") == "exit_plan_mode":
        yield Record("assistant", arguments.get("summary", ""))
    elif isinstance(arguments, dict):
        yield Record("command", arguments.get("command", ""))


def _is_prompt(line: Json) -> bool:
    """A subagent's prompts all come from an agent, and count nevertheless."""
    data = line["data"]
    senders = ("user", "agent-") if "agentId" in line else ("user",)
    is_automatic = data.get("isAutopilotContinuation")
    return bool(data.get("source", "user").startswith(senders)) and not is_automatic


def _context_records(context: Json) -> Iterator[Record]:
    yield place(context["cwd"], context.get("branch"))
    if "repositoryHost" in context:
        yield Record("remote", f"https://{context['repositoryHost']}/{context['repository']}")
