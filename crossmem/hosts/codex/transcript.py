"""Codex's transcripts: `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from crossmem.hosts.transcript import Kind, Record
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
from crossmem.projects.repository import file_stamp
from crossmem.text import typed

_ID_LENGTH = 36
_TYPE_BYTES = 400  # a record's types stand at its start
_FOR_PROMPTS = (
    rb'"(?:session_meta|turn_context|compacted|UserMessage|user_message|thread_name_updated'
    rb'|SubAgentActivity|collab_agent_spawn_end)"'
)
_FOR_WORDS = (
    rb'"(?:AgentMessage|agent_message|FileChange|patch_apply_end|function_call|custom_tool_call)"'
)
_REQUEST_FOLLOWS = "## My request for Codex:"  # after the editor's context
_STEP = r"""step"?: *("(?:[^"\\]|\\.)*"), *"?status"?: *"(\w+)\""""
_EXIT = r"(?s)(?:[^\n]*\n){0,3}Process exited with code (-?\d+)\n.*?Output:\n(.*)"


class CodexReader(Reader):
    host = "codex"
    resume_command = "codex resume {}"
    session_variable = "CODEX_THREAD_ID"
    has_message_ids = False

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.id = self.id[-_ID_LENGTH:]
        self._original, self._commands = self.id, dict[str, str]()
        with suppress(LookupError, TypeError, AttributeError):
            meta = self.header()["payload"]
            self._original = meta.get("forked_from_id") or self.id
            self.continues = self._original if "history_base" in meta else ""
            if meta.get("thread_source") == "subagent" or isinstance(meta["source"], dict):
                self.parent = str(meta.get("parent_thread_id") or "unknown")
                self.parent = str(meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"])

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterator[str]:
        days = [os.path.join(profile, "sessions")]
        for _ in ("year", "month", "day"):
            days = [path for folder in days for path in entries(folder)]
        for folder in [*days, os.path.join(profile, "archived_sessions")]:
            yield from entries(folder, ".jsonl")

    def wants(self, line: bytes, depth: Depth) -> bool:
        marks = b"|".join([_FOR_PROMPTS, _FOR_WORDS][:depth])
        return bool(re.search(marks, line[:_TYPE_BYTES]))

    def parse(self, line: Json) -> Iterator[Record]:
        kind, payload, time = line["type"], line["payload"], line.get("timestamp", "")
        if kind in ("session_meta", "turn_context"):
            git = payload.get("git") or {}
            yield place(payload["cwd"], git.get("branch"), time)
            yield Record("remote", git.get("repository_url") or "")
        elif kind == "compacted":
            yield Record(
                "summary", re.sub(r"\AAnother language model .*", "", payload["message"]).strip()
            )
        elif kind == "event_msg":
            for record in self._event(payload.get("item", payload)):
                # Older forks repeat their original's messages, with new times and no ids.
                key = "" if self.continues else f"{self._original}/{record.text}"
                yield record._replace(time=time, key=key)
        elif kind == "response_item":
            yield from self._call(payload)

    def title(self) -> str:
        profile = re.split(r"[/\\](?:archived_)?sessions[/\\](?!.*sessions)", self.path)[0]
        index = os.path.join(profile, "session_index.jsonl")
        return _names(index, file_stamp(index)).get(self.id, "")

    def _event(self, item: Json) -> Iterator[Record]:
        kind, text = item["type"], "\n\n".join(texts_of(item.get("content") or item.get("message")))
        if kind in ("UserMessage", "user_message"):
            yield Record("user", typed.words_of_the_user(text.split(_REQUEST_FOLLOWS)[-1]).strip())
        elif kind in ("AgentMessage", "agent_message"):
            yield Record("assistant", text)
        elif kind in ("SubAgentActivity", "collab_agent_spawn_end"):
            yield Record("subagent", item.get("agent_thread_id") or item["new_thread_id"])
        elif kind == "thread_name_updated":
            yield Record("name", item["thread_name"])
        elif kind in ("FileChange", "patch_apply_end"):
            is_applied = item.get("success", item.get("status") == "completed")
            yield from (Record("edit", path) for path in item["changes"] if is_applied)
        elif kind in ("CommandExecution", "exec_command_end"):
            yield place(item.get("cwd", ""))
            self._commands.pop(item.get("call_id", ""), None)
            words = item["command"]
            command = words[-1] if words[1:2] in (["-lc"], ["-c"]) else " ".join(words)
            yield _ended(command, item["exit_code"], item.get("aggregated_output") or "")

    def _call(self, item: Json) -> Iterator[Record]:
        """A plan is only in the call, and so are some releases' commands."""
        name, given = item.get("name"), item.get("arguments") or item.get("input") or ""
        yield from paths_given(given if name in ("exec", "exec_command", "shell") else None)
        if name == "update_plan" or (name == "exec" and "update_plan(" in given):
            steps = re.findall(_STEP, given)
            yield Record("plan", open_items((json.loads(step), status) for step, status in steps))
        elif name == "exec_command":
            self._commands[item["call_id"]] = json.loads(given)["cmd"]
        elif "output" in item and (ended := re.match(_EXIT, item["output"])):
            yield _ended(self._commands.pop(item["call_id"]), int(ended[1]), ended[2])


def _ended(command: str, code: int | None, output: str) -> Record:
    kind: Kind = "failure" if code else "success"
    return Record(kind, command, output if code else "")


@lru_cache(maxsize=1)
def _names(index: str, _stamp: int) -> dict[str, str]:
    names = {}
    with suppress(OSError), open(index, "rb") as file:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                names[entry["id"]] = str(entry["thread_name"])
    return names
