"""Codex's transcripts: `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from crossmem.hosts.base import TranscriptPart
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import UNKNOWN_PARENT, Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    entries,
    open_items,
    place,
    texts_of,
)
from crossmem.projects.repository import file_stamp
from crossmem.text import typed

_ID_LENGTH = 36
_MOST_ORIGINALS = 10
_TYPE_BYTES = 400  # A line names its types at its start.
# The types of the lines that each depth needs.
_TYPES_FOR_PROMPTS = (
    rb'"(?:session_meta|turn_context|compacted|UserMessage|user_message|thread_name_updated'
    rb'|SubAgentActivity|collab_agent_spawn_end)"'
)
_TYPES_FOR_WORDS = _TYPES_FOR_PROMPTS + (
    rb'|"(?:AgentMessage|agent_message|FileChange|patch_apply_end|function_call|custom_tool_call)"'
)
_TYPES_OF_COMMANDS = rb'"(?:CommandExecution|exec_command_end)"'
_REQUEST_FOLLOWS = "## My request for Codex:"  # The editor's context comes before it.
_BEFORE_A_SUMMARY = r"\AAnother language model .*"
# The last `sessions` or `archived_sessions` folder in a path.
_SESSIONS_FOLDER = r"[/\\](?:archived_)?sessions[/\\](?!.*sessions)"
# `step: "Fix it", status: "pending"`, in JSON or JavaScript. The groups are the two values.
_PLAN_STEP = r"""step"?: *("(?:[^"\\]|\\.)*"), *"?status"?: *"(\w+)\""""
# A command's result. The groups are its exit code and its output.
_COMMAND_RESULT = r"(?s)(?:[^\n]*\n){0,3}Process exited with code (-?\d+)\n.*?Output:\n(.*)"


class CodexReader(Reader):
    host = "codex"
    resume_command = "codex resume {}"
    session_variable = "CODEX_THREAD_ID"
    has_message_ids = False

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.id = self.id[-_ID_LENGTH:]
        self._original = self.id  # For a fork, the conversation that it was forked from.
        self._commands: dict[str, str] = {}  # By the id of the tool call.
        with suppress(LookupError, TypeError, AttributeError):
            self._read_ancestry(self.header()["payload"])

    def _read_ancestry(self, meta: Json) -> None:
        self._original = meta.get("forked_from_id") or self.id
        if "history_base" in meta:
            self.continues = self._original

        if meta.get("thread_source") == "subagent" or isinstance(meta["source"], dict):
            self.parent = str(meta.get("parent_thread_id") or UNKNOWN_PARENT)
            # If these keys are missing, the value above stands.
            self.parent = str(meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"])

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterator[str]:
        for year in entries(os.path.join(profile, "sessions")):
            for month in entries(year):
                for day in entries(month):
                    yield from entries(day, ".jsonl")
        yield from entries(os.path.join(profile, "archived_sessions"), ".jsonl")

    def wants(self, line: bytes, depth: Depth) -> bool:
        types = _TYPES_FOR_WORDS if depth >= Depth.WORDS else _TYPES_FOR_PROMPTS
        start = line[:_TYPE_BYTES]
        if depth >= Depth.WORDS and re.search(_TYPES_OF_COMMANDS, start):
            return b'"user_shell"' in line  # No call comes before the user's own command.
        return bool(re.search(types, start))

    def parse(self, line: Json) -> Iterator[Record]:
        kind = line["type"]
        payload = line["payload"]
        time = line.get("timestamp", "")

        if kind in ("session_meta", "turn_context"):
            git = payload.get("git") or {}
            yield place(payload["cwd"], git.get("branch"), time)
            yield Record("remote", git.get("repository_url") or "")
        elif kind == "compacted":
            yield Record("summary", re.sub(_BEFORE_A_SUMMARY, "", payload["message"]).strip())
        elif kind == "event_msg":
            for record in self._event_records(payload.get("item", payload)):
                # Older forks repeat their original's messages, with new times and no ids.
                key = "" if self.continues else f"{self._original}/{record.text}"
                yield record._replace(time=time, key=key)
        elif kind == "response_item":
            yield from self._call_records(payload)

    def title(self) -> str:
        profile = re.split(_SESSIONS_FOLDER, self.path)[0]
        index = os.path.join(profile, "session_index.jsonl")
        return _names_by_id(index, file_stamp(index)).get(self.id, "")

    def _event_records(self, item: Json) -> Iterator[Record]:
        kind = item["type"]
        text = "\n\n".join(texts_of(item.get("content") or item.get("message")))

        if kind in ("UserMessage", "user_message"):
            request = text.split(_REQUEST_FOLLOWS)[-1]
            yield Record("user", typed.words_of_the_user(request).strip())
        elif kind in ("AgentMessage", "agent_message"):
            yield Record("assistant", text)
        elif kind in ("SubAgentActivity", "collab_agent_spawn_end"):
            yield Record("subagent", item.get("agent_thread_id") or item["new_thread_id"])
        elif kind == "thread_name_updated":
            yield Record("name", item["thread_name"])
        elif kind in ("FileChange", "patch_apply_end"):
            is_applied = item.get("success", item.get("status") == "completed")
            if is_applied:
                for path in item["changes"]:
                    yield Record("edit", path)
        elif kind in ("CommandExecution", "exec_command_end"):
            yield place(item.get("cwd", ""))
            self._commands.pop(item.get("call_id", ""), None)
            command = _command_line(item["command"])
            if item.get("source") == "user_shell":
                yield from paths_given({"command": command})
            yield _command_record(command, item["exit_code"], item.get("aggregated_output") or "")

    def _call_records(self, item: Json) -> Iterator[Record]:
        """Yield what no event tells: the plan, and in some of Codex's releases the commands."""
        name = item.get("name")
        arguments = item.get("arguments") or item.get("input") or ""
        if name not in ("apply_patch", "update_plan"):  # An event tells what a patch has edited.
            yield from paths_given(arguments)

        if name == "update_plan" or (name == "exec" and "update_plan(" in arguments):
            steps = re.findall(_PLAN_STEP, arguments)
            yield Record("plan", open_items((json.loads(step), status) for step, status in steps))
        elif name == "exec_command":
            self._commands[item["call_id"]] = json.loads(arguments)["cmd"]
        elif "output" in item and (result := re.match(_COMMAND_RESULT, item["output"])):
            command = self._commands.pop(item["call_id"])
            yield _command_record(command, int(result[1]), result[2])


def with_originals(path: str, profile: str) -> Iterator[TranscriptPart]:
    """Yield a transcript and, as a fork holds only its own turns, what it was forked from."""
    part = TranscriptPart(path)
    with suppress(LookupError, TypeError):
        for _ in range(_MOST_ORIGINALS):
            yield part
            base = CodexReader(part.path).header()["payload"]["history_base"]
            ending = f"{base['thread_id']}.jsonl"
            originals = [each for each in CodexReader.paths(profile, None) if each.endswith(ending)]
            part = TranscriptPart(originals[0], int(base["end_byte_offset"]))


def _command_line(argv: list[str]) -> str:
    """Return a command as the model wrote it, without the `bash -lc` that ran it."""
    if argv[1:2] in (["-lc"], ["-c"]):
        return argv[-1]
    return " ".join(argv)


def _command_record(command: str, exit_code: int | None, output: str) -> Record:
    if exit_code:
        return Record("failure", command, output)
    return Record("success", command)


@lru_cache(maxsize=1)
def _names_by_id(index: str, _stamp: int) -> dict[str, str]:
    names = {}
    with suppress(OSError), open(index, "rb") as file:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                names[entry["id"]] = str(entry["thread_name"])
    return names
