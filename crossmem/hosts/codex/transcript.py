"""Codex's transcripts. `rollouts.py` says how they lie in files."""

import json
import math
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache

from crossmem.hosts import written_lines
from crossmem.hosts.codex import rollouts
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import HEADLESS, IMPORTED, INTERRUPTED, UNKNOWN_PARENT, Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    answer_records,
    command_record,
    open_items,
    place,
    texts_of,
)
from crossmem.projects.repository import file_stamp
from crossmem.text import typed

# The types of the lines that each depth needs.
_TYPES_FOR_PROMPTS = (
    rb'"(?:session_meta|turn_context|compacted|UserMessage|user_message|thread_name_updated'
    rb'|SubAgentActivity|collab_agent_spawn_end|thread_goal_updated|request_user_input)"'
    rb'|\\"answers\\"'
)
_TYPES_FOR_WORDS = _TYPES_FOR_PROMPTS + (
    rb'|"(?:AgentMessage|agent_message|Plan|FileChange|patch_apply_end)"'
    rb'|"(?:function_call|custom_tool_call|CommandExecution)"'
    rb"|Process (?:running|exited with code [^0])"
)
# What the editor or the browser has to say comes before the request.
_BEFORE_THE_REQUEST = r"(?s)\A\s*(?=[#<])(?:.*\n)?## My request(?: for Codex)?:"
_REPLIES = r"(?s)\s*<(send_user_message_question_reply)>(.*?)(?:</\1>|\Z)"
_BEFORE_A_SUMMARY = r"\AAnother language model .*"
_IMPORTED_TOOL = "[external_agent_tool_"
# Threads that Codex runs for itself, such as the review of an approval, only quote another.
_OWN_THREAD = r'guardian|memory_consolidation|"(?:compact|internal)"'
# `step: "Fix it", status: "pending"`, in JSON or JavaScript. The groups are the two values.
_PLAN_STEP = r"""step"?: *("(?:[^"\\]|\\.)*"), *"?status"?: *"(\w+)\""""
# A command's result. The groups are its exit code and its output.
_COMMAND_RESULT = r"(?s)(?:[^\n]*\n){0,3}Process exited with code (-?\d+)\n.*?Output:\n(.*)"
_STILL_RUNNING = r"(?:[^\n]*\n){0,3}Process running with session ID (\d+)"


class CodexReader(Reader):
    host = "codex"
    resume_command = "codex resume {}"
    session_variable = "CODEX_THREAD_ID"
    has_message_ids = False

    def __init__(self, path: str, end: int | None = None) -> None:
        """With `end`, it reads this file alone, as far as another file goes on from it."""
        super().__init__(path)
        self._end = end
        self.id = rollouts.conversation_of(path)
        self._profile = rollouts.profile_of(path)
        self._meta: Json = {}
        self._original = self.id  # For a fork, the conversation that it was forked from.
        self._is_own_thread = False

        self._goal = ""
        self._commands: dict[str, str] = {}  # By the id of the tool call, or of a running process.
        self._questions: dict[str, str] = {}  # By their own ids.
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            self._meta = dict(self.header()["payload"])
            self._read_ancestry(self._meta)

    def _read_ancestry(self, meta: Json) -> None:
        self.id = str(meta.get("id") or self.id)
        self._original = str(meta.get("forked_from_id") or self.id)
        if "history_base" in meta and self._original != self.id:
            self.continues = self._original

        source = meta.get("source")
        kind = source.get("subagent", source) if isinstance(source, dict) else None
        if not (isinstance(kind, dict) and "thread_spawn" in kind):
            described = json.dumps([meta.get("thread_source"), kind])
            self._is_own_thread = bool(re.search(_OWN_THREAD, described))

        if meta.get("thread_source") == "subagent" or kind or self._is_own_thread:
            self.parent = str(meta.get("parent_thread_id") or UNKNOWN_PARENT)
            # If these keys are missing, the value above stands.
            self.parent = str(meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"])

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        return rollouts.latest_files(profile)

    def records(self, depth: Depth, until: float = math.inf) -> Iterator[Record]:
        if self._is_own_thread:
            self.offset = max(self.offset, os.path.getsize(self.path))
            return

        if self.offset == 0 < until:
            for earlier in reversed(self._earlier_files()):
                if earlier.id == self.id:
                    earlier.skip(earlier.taken_back())
                    # With its words, a bare answer there is known to follow a question.
                    yield from earlier.records(max(depth, Depth.WORDS))
        yield from super().records(depth, until)

    def taken_back(self) -> list[range]:
        spans = rollouts.rolled_back(self.all_lines(if_it_has=b'"thread_rolled_back"'))
        if self._end is None:
            return spans
        return [*(span for span in spans if span.stop <= self._end), range(self._end, sys.maxsize)]

    def copied(self) -> list[range]:
        spans = rollouts.imported(self.all_lines(if_it_has=rollouts.IMPORT_MARKER.encode()))
        return [] if spans and rollouts.has_lost_its_source(self.id, self._profile) else spans

    def originals(self) -> list[Reader]:
        return [earlier for earlier in self._earlier_files() if earlier.id != self.id]

    def _earlier_files(self) -> list["CodexReader"]:
        if self._end is not None or "history_base" not in self._meta:
            return []
        _, *earlier = rollouts.with_originals(self.path, self._profile)
        return [CodexReader(path, end) for path, end in earlier]

    def wants(self, line: bytes, depth: Depth) -> bool:
        types = _TYPES_FOR_WORDS if depth >= Depth.WORDS else _TYPES_FOR_PROMPTS
        start = line[: rollouts.TYPE_BYTES]
        if depth >= Depth.WORDS and b'"exec_command_end"' in start:
            # A call has told of the command, unless it is the user's own.
            return b'"user_shell"' in line or b'"exit_code":0' not in line or b"| " in start
        return bool(re.search(types, start))

    def parse(self, line: Json) -> Iterator[Record]:
        kind = line["type"]
        payload = line["payload"]
        time = line.get("timestamp", "")

        if kind in ("session_meta", "turn_context"):
            git = payload.get("git") or {}
            yield place(payload["cwd"], git.get("branch"), time)
            yield Record("remote", git.get("repository_url") or "")
            if payload.get("source") == "exec":
                yield Record("event", HEADLESS)
        elif kind == "compacted":
            yield Record("summary", re.sub(_BEFORE_A_SUMMARY, "", payload["message"]).strip())
        elif kind in ("event_msg", "response_item"):
            read = self._event_records if kind == "event_msg" else self._call_records
            for record in read(payload.get("item", payload)):
                # Older forks repeat their original's messages, with new times and no ids.
                key = "" if self.continues else f"{self._original}/{record.text}{record.detail}"
                yield record._replace(time=time, key=key)

    def title(self) -> str:
        index = os.path.join(self._profile, "session_index.jsonl")
        return _names_by_id(index, file_stamp(index)).get(self.id, "")

    def _event_records(self, item: Json) -> Iterator[Record]:
        kind = item["type"]
        content = item.get("content") or item.get("message") or item.get("text")
        text = "\n\n".join(texts_of(content))

        if kind in ("UserMessage", "user_message"):
            yield from _user_records(text)
        elif kind in ("AgentMessage", "agent_message", "Plan"):
            yield _agent_record(text)
        elif kind == "thread_goal_updated":
            yield from self._goal_records(item)
        elif kind == "turn_aborted" and item.get("reason") == "interrupted":
            yield Record("event", INTERRUPTED)
        elif kind in ("SubAgentActivity", "collab_agent_spawn_end"):
            yield Record("subagent", item.get("agent_thread_id") or item["new_thread_id"])
        elif kind == "thread_name_updated":
            yield Record("name", item["thread_name"])
        elif kind in ("FileChange", "patch_apply_end"):
            is_applied = item.get("success", item.get("status") == "completed")
            if is_applied:
                for path, change in item["changes"].items():
                    yield Record("edit", path, written_lines.of_edit(change))
        elif kind in ("CommandExecution", "exec_command_end"):
            yield place(item.get("cwd", ""))
            self._commands.pop(item.get("call_id", ""), None)
            command = _command_line(item["command"])
            if item.get("source") == "user_shell":
                yield from paths_given({"command": command})
            yield Record("command", command)
            output = item.get("aggregated_output") or ""
            yield command_record(command, output, has_failed=bool(item["exit_code"]))

    def _goal_records(self, event: Json) -> Iterator[Record]:
        """The goal is written again as the work goes on. In a turn, it is the model's doing."""
        goal = event["goal"]["objective"]
        if goal != self._goal and not event.get("turnId"):
            yield Record("user", f"/goal {goal}")
        self._goal = goal

    def _call_records(self, item: Json) -> Iterator[Record]:
        """Yield what no event tells: the plan, answers, and in some releases the commands."""
        name = item.get("name")
        arguments = item.get("arguments") or item.get("input") or ""
        if name not in ("apply_patch", "update_plan"):  # An event tells what a patch has edited.
            yield from paths_given(arguments)

        if name == "update_plan" or (name == "exec" and "update_plan(" in arguments):
            steps = re.findall(_PLAN_STEP, arguments)
            yield Record("plan", open_items((json.loads(step), status) for step, status in steps))
        elif name == "exec_command":
            self._commands[item["call_id"]] = json.loads(arguments)["cmd"]
            yield Record("command", self._commands[item["call_id"]])
        elif name == "write_stdin":
            process = str(json.loads(arguments)["session_id"])
            self._commands[item["call_id"]] = self._commands[process]
        elif name == "request_user_input":
            asked = json.loads(arguments)["questions"]
            self._questions = {q["id"]: q["question"] for q in asked if not q.get("isSecret")}
        elif "output" in item:
            yield from self._output_records(item["call_id"], "\n".join(texts_of(item["output"])))

    def _output_records(self, call_id: str, output: str) -> Iterator[Record]:
        if result := re.match(_COMMAND_RESULT, output):
            command = self._commands.pop(call_id)
            yield command_record(command, result[2], has_failed=result[1] != "0")
        elif running := re.match(_STILL_RUNNING, output):
            self._commands[running[1]] = self._commands.pop(call_id)
        elif self._questions and output.startswith('{"answers"'):
            for question_id, given in json.loads(output)["answers"].items():
                if question := self._questions.pop(question_id, ""):
                    yield from answer_records(question, "\n".join(given["answers"]))


def _agent_record(text: str) -> Record:
    if text == rollouts.IMPORT_MARKER:
        return Record("event", IMPORTED)
    return Record("assistant", "" if text.startswith(_IMPORTED_TOOL) else text)


def _user_records(text: str) -> Iterator[Record]:
    request = re.sub(_BEFORE_THE_REQUEST, "", text)
    if replies := re.match(_REPLIES, request):
        for reply in json.loads(replies[2]):
            yield from answer_records(reply["question"], reply["answer"])
    else:
        yield Record("user", typed.words_of_the_user(request).strip())


def _command_line(argv: list[str]) -> str:
    """Return a command as the model wrote it, without the `bash -lc` that ran it."""
    if argv[1:2] in (["-lc"], ["-c"]):
        return argv[-1]
    return " ".join(argv)


@lru_cache(maxsize=1)
def _names_by_id(index: str, _stamp: int) -> dict[str, str]:
    names = {}
    with suppress(OSError), open(index, "rb") as file:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                names[entry["id"]] = str(entry["thread_name"])
    return names
