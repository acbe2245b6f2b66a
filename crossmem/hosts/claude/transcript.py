"""Claude Code's transcripts: `projects/FOLDER/ID.jsonl`, and its subagents' below `ID/`."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from crossmem.hosts import written_lines
from crossmem.hosts.base import read_settings
from crossmem.hosts.claude import rewinds
from crossmem.hosts.claude.notes import FOLDER_NAME_LENGTH, folder_name
from crossmem.hosts.pipes import may_hide_failure
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import HEADLESS, INTERRUPTED, UNKNOWN_PARENT, Record, seconds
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

_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELL_TOOLS = ("Bash", "PowerShell")
_RESULT_START_BYTES = 3000
# In a tool's result, what the user typed on refusing the tool, or in answer to its questions.
_REFUSAL = (
    r"(?s)The user doesn't want to proceed.{0,300}?the user said:(?!\s*The user wants to)(.*?)"
    r"(?:\s+Note: The user's next message may.*)?\Z"
)
_ANSWERS = (
    r"(?s)(?:User has answered your questions|Your questions have been answered|The user answered):"
    r"(.*?)(?:\. (?:You can now|Read the answers).*)?\Z"
)
_QUESTION_AND_ANSWER = r'(?s)"(.*?)"="(.*?)(?:", (?=".*"=")|"\s*\Z|\Z)'
_TASK_CREATED = r"Task #(\d+) created successfully: (.*)"
_INTERRUPTION = "[Request interrupted by user"
_AFTER_A_PLAN = "If you need specific details from before exiting plan mode"
# The groups are a slash command's name and its arguments.
_SLASH_COMMAND = r"(?s)<command-name>(.*?)</command-name>(?:.*?<command-args>(.*?)</command-args>)?"
# The host runs these by itself, and then prompts the model with their arguments.
_COMMAND_WITH_A_TASK = r"/(?:goal|plan|loop) (?!(?:clear|stop|off|reset|none|cancel|open)$)"
_COMPARED_CHARACTERS = FOLDER_NAME_LENGTH // 2  # A long name ends in a hash.
_NOTICE_CHARACTERS = 300
_TOLERANCE_SECONDS = 3
_END_BYTES = 1_000_000
_OWN_COMMAND = "<bash-input>"  # The user has run it, with `!`.
# The host's own words before and after the summary of a compaction.
_AROUND_A_SUMMARY = (
    r"(?s)\A.*?\nSummary:\s*|\n\n(?:If you need specific details|Please continue the conv).*"
)


class ClaudeReader(Reader):
    host = "claude"
    resume_command = "claude --resume {}"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    follows_branch = True
    usual_retention_days = 30

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.id = self.id.partition(".")[0]  # A file that was set aside has a further suffix.
        if self.id.startswith("agent-"):
            self.id = self.id.removeprefix("agent-")
            self.parent = self._parent_id() or UNKNOWN_PARENT

        self._folder_and_branch = ("", "")
        # Both are by the id of the tool call. An edit waits here until it is known not to fail.
        self._edits: dict[str, Record] = {}
        self._commands: dict[str, str] = {}
        self._piped: set[bytes] = set()  # The ids of the running commands that may hide a failure.
        self._tasks: dict[str, tuple[str, str]] = {}  # Each one's subject and status, by its id.

    def _parent_id(self) -> str:
        above, marker, _ = self.path.rpartition(f"{os.sep}subagents{os.sep}")
        if marker:
            return os.path.basename(above)
        return str(self.header().get("sessionId") or "")

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        names = [folder_name(wsl.without_drive(folder)) for folder in folders]
        names = [name[:_COMPARED_CHARACTERS].lower() for name in names]
        for project in entries(os.path.join(profile, "projects")):
            filed_under = project.rpartition(os.sep)[2].lower()
            if names and not any(name in filed_under for name in names):
                continue

            for path in entries(project):
                if path.endswith(".jsonl"):
                    yield path
                elif not folders:
                    yield from _agents_in(f"{path}{os.sep}subagents")

    @classmethod
    def retention_days(cls, profile: str) -> float:
        days = read_settings(os.path.join(profile, "settings.json")).get("cleanupPeriodDays")
        return days if isinstance(days, int | float) else cls.usual_retention_days

    def wants(self, line: bytes, depth: Depth) -> bool:
        result_start = line.find(b'"tool_result"')
        if result_start >= 0:
            result = line[result_start : result_start + _RESULT_START_BYTES]
            if b" answered" in result or b'_error":true' in result or b'_error": true' in result:
                return True
            if self._piped and any(call_id in line for call_id in self._piped):
                return depth >= Depth.WORDS
            return b',{"type":"text"' in line  # The user typed while the tool ran.

        if b'"assistant"' in line:
            return depth >= Depth.WORDS
        if b'"filename"' in line and b'"attachment"' in line and b'"queued_command"' not in line:
            return depth >= Depth.WORDS
        return b'"user"' in line or b'-title"' in line or b'"queued_command"' in line

    def parse(self, line: Json) -> Iterator[Record]:
        kind = line["type"]
        time = line.get("timestamp", "")
        key = line.get("uuid", "")

        if "cwd" in line:
            folder_and_branch = (line["cwd"], line.get("gitBranch", ""))
            if folder_and_branch != self._folder_and_branch:
                self._folder_and_branch = folder_and_branch
                yield place(*folder_and_branch, time)

        if line.get("isSidechain") and not self.parent:
            return

        if kind == "custom-title":
            yield Record("name", line["customTitle"])
        elif kind == "ai-title":
            yield Record("title", line["aiTitle"])
        elif kind == "attachment":
            yield self._attachment_record(line["attachment"])._replace(time=time, key=key)
        elif kind == "user" and not line.get("isMeta"):
            if not _has_results(line):
                yield from self.finish()
            for number, record in enumerate(self._user_records(line)):
                yield record._replace(time=time, key=numbered_key(key, number))
        elif kind == "assistant" and not _is_a_notice(line):
            yield from self._assistant_records(line["message"]["content"], time, key)

    def finish(self) -> list[Record]:
        edits = list(self._edits.values())
        self._edits = {}
        return edits

    def taken_back(self) -> list[range]:
        return [] if self.parent else rewinds.taken_back(self.all_lines())

    def plan(self) -> str | None:
        profile = self.path.rpartition(f"{os.sep}projects{os.sep}")[0]
        paths = entries(os.path.join(profile, "tasks", self.id), ".json")
        if not paths:
            return None

        paths.sort(key=lambda path: (len(path), path))  # So that `10.json` follows `9.json`.
        tasks = [read_settings(path) for path in paths]
        with suppress(KeyError, AttributeError):
            return open_items((task["subject"], task["status"]) for task in tasks)
        return None

    def _is_prompt(self, message: Json) -> bool:
        if self.parent:  # A subagent's prompts all come from an agent, and count nevertheless.
            return True
        if message.get("promptSource") == "system" or message.get("isMeta"):
            return False
        return bool((message.get("origin") or {}).get("kind", "human") == "human")

    def _attachment_record(self, attachment: Json) -> Record:
        if attachment["type"] == "queued_command" and self._is_prompt(attachment):
            return Record("user", _typed_text(texts_of(attachment["prompt"])))
        return Record("path", attachment.get("filename", ""))

    def _user_records(self, line: Json) -> Iterator[Record]:
        content = line["message"]["content"]
        texts = texts_of(content)
        if line.get("isCompactSummary"):
            yield Record("summary", re.sub(_AROUND_A_SUMMARY, "", "\n".join(texts)))
        elif self._is_prompt(line) and (text := _typed_text(texts)):
            if _is_from_a_script(line):
                yield Record("event", HEADLESS)
            yield Record("user", text)

        for text in texts:
            if text.startswith(_OWN_COMMAND):
                yield from paths_given({"command": text.removeprefix(_OWN_COMMAND)})
            elif text.startswith(_INTERRUPTION):
                yield Record("event", INTERRUPTED)

        if isinstance(content, list):
            for part in content:
                if part["type"] == "tool_result":
                    yield from self._result_records(part)

    def _result_records(self, result: Json) -> Iterator[Record]:
        text = "\n".join(texts_of(result.get("content")))
        call_id = result["tool_use_id"]
        command = self._commands.pop(call_id, "")
        self._piped.discard(str(call_id).encode(errors="replace"))

        if refusal := re.match(_REFUSAL, text):
            yield Record("user", typed.words_of_the_user(refusal[1]).strip())
        elif answers := re.match(_ANSWERS, text):
            for question, answer in re.findall(_QUESTION_AND_ANSWER, answers[1]):
                yield from answer_records(question, answer)
        elif not command and (task := re.match(_TASK_CREATED, text)):
            self._tasks[task[1]] = task[2], "pending"
            yield Record("plan", open_items(self._tasks.values()))

        if not result.get("is_error"):
            if edit := self._edits.pop(call_id, None):
                yield edit
            yield command_record(command, text, has_failed=False)
        elif call_id in self._edits:
            del self._edits[call_id]
        elif text.startswith("Exit code"):
            yield Record("failure", command, text)

    def _assistant_records(
        self, content: str | list[Json], time: str, key: str
    ) -> Iterator[Record]:
        texts = texts_of(content)
        if texts:
            yield from self.finish()

        if isinstance(content, list):
            for part in content:
                yield from self._call_records(part, time)
                if part.get("name") == "ExitPlanMode":
                    plans = texts_of(part.get("input", {}).get("plan"))
                    texts += [f"(It submitted this plan for approval.)\n{plan}" for plan in plans]
        yield Record("assistant", "\n\n".join(texts), time=time, key=key)

    def _call_records(self, call: Json, time: str) -> Iterator[Record]:
        name = call.get("name")
        arguments = call.get("input", {})
        yield from paths_given(arguments)

        if name in _EDIT_TOOLS:
            if path := arguments.get("file_path") or arguments.get("notebook_path"):
                lines = written_lines.of_edit(arguments)
                self._edits[call["id"]] = Record("edit", path, lines, time, call["id"])
        elif name in _SHELL_TOOLS:
            self._commands[call["id"]] = arguments.get("command", "")
            yield Record("command", self._commands[call["id"]], time=time, key=call["id"])
            if may_hide_failure(self._commands[call["id"]]):
                self._piped.add(call["id"].encode(errors="replace"))
        elif name == "TodoWrite":
            items = ((todo["content"], todo["status"]) for todo in arguments["todos"])
            yield Record("plan", open_items(items))
        elif name == "TaskUpdate" and (task_id := arguments.get("taskId")) in self._tasks:
            subject, status = self._tasks[task_id]
            self._tasks[task_id] = (
                arguments.get("subject", subject),
                arguments.get("status", status),
            )
            yield Record("plan", open_items(self._tasks.values()))


def last_answered_at(folder: str, time: float) -> str:
    """Return the transcript in a folder whose last reply came at about this time, if one did."""
    distances = {}
    for path in entries(folder, ".jsonl"):
        with suppress(OSError, ValueError, LookupError):
            if os.path.getmtime(path) > time - _TOLERANCE_SECONDS:
                distances[path] = abs(seconds(_last_reply(path)["timestamp"]) - time)

    near = [path for path in distances if distances[path] < _TOLERANCE_SECONDS]
    return min(near, key=distances.__getitem__, default="")


def _last_reply(path: str) -> Any:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _END_BYTES, 0))
        replies = [line for line in file if b'"type":"assistant"' in line]
    return json.loads(replies[-1])


def _agents_in(folder: str) -> Iterator[str]:
    """Yield the subagents' transcripts in a folder, and those of workflows' agents below it."""
    for path in entries(folder):
        if not path.endswith((".json", ".jsonl")):
            yield from _agents_in(path)
        elif path.endswith(".jsonl") and os.path.basename(path).startswith("agent-"):
            yield path


def _has_results(line: Json) -> bool:
    content = line["message"]["content"]
    return isinstance(content, list) and any(part["type"] == "tool_result" for part in content)


def _is_a_notice(line: Json) -> bool:
    """The host writes its own short messages as the model's, and so it does a reply cut short."""
    message = line["message"]
    if message.get("model") != "<synthetic>":
        return False
    length = sum(map(len, texts_of(message["content"])))
    return bool(line.get("isApiErrorMessage")) or length < _NOTICE_CHARACTERS


def _is_from_a_script(line: Json) -> bool:
    """The editors and the desktop app prompt through the SDK too, but have entry points."""
    entry_point = line.get("entrypoint", "cli")
    is_by_sdk = entry_point == "cli" and line.get("promptSource") == "sdk"
    return bool(is_by_sdk or entry_point == "sdk-cli")


def _typed_text(texts: list[str]) -> str:
    """Return what the user typed in a message.

    A slash command that prompts the model counts, unlike one that the host runs by itself.
    """
    whole = "\n\n".join(texts)
    if whole.startswith("<command-"):
        parts = re.search(_SLASH_COMMAND, whole)
        command = f"{parts[1]} {parts[2] or ''}".strip() if parts else ""
        is_prompt = whole.startswith("<command-message>") or re.match(_COMMAND_WITH_A_TASK, command)
        return command if is_prompt else ""

    kept = []
    for text in texts:
        if words := typed.words_of_the_user(text.partition(_AFTER_A_PLAN)[0]).strip():
            kept.append(words)
    return "\n\n".join(kept)
