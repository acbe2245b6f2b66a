"""Transcripts for a home: those that the real hosts wrote, and short ones in their formats.

`tests/transcripts` has one conversation of each host, with a failed command, an edit, a plan, a
subagent, a resume and a compaction, and but for Gemini CLI a fork. The replies were scripted.
"""

import json
import os
import re
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path

from crossmem.hosts.claude.notes import folder_name
from crossmem.model import timestamp
from tests.support.home import write

DAY = 24 * 3600
SAMPLES = Path(__file__).parents[1] / "transcripts"
IDS = {
    "claude": "1c9bcda9-2fcb-4b15-82b9-3e095702554c",
    "gemini": "868a1fdc-526f-4bc3-be42-7e1998a21d44",
    "copilot": "07051a4b-7888-448a-9542-8cdd3d3707b9",
    "codex": "01a2cd88-22f6-7951-a8d5-61f7d1f4bfbc",
}
FORKS = {
    "claude": "55612213-0beb-41d0-9c4e-b7b97aa48516",
    "copilot": "401b91f7-8941-4700-97b4-3be663b6885e",
    "codex": "01a2cd88-6ee0-7fa2-b286-1ecb5ca2087f",
}


def copy_sample(home, host, project):
    """Copy a host's sample, as if it had run in `project` within the last two hours."""
    hour = timestamp(time.time() - 3600)[:13]
    for source in filter(Path.is_file, (SAMPLES / host).rglob("*")):
        name = str(source.relative_to(SAMPLES))
        target = home / f".{name}".replace("-home-dev-code-ledger", folder_name(str(project)))
        text = source.read_text("utf-8").replace("/home/dev/code/ledger", str(project))
        text = text.replace("example/ledger", f"acme/{project.name}")
        if source.suffix == ".sql":
            target.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(target.with_suffix(""))) as database:
                database.executescript(text)
        else:
            write(target, re.sub(r"2026-12-31T19(?=:)", hour, text))


class Talk:
    """A conversation in Claude Code."""

    def __init__(self, home, project, *said, age=60):
        self.id = str(uuid.uuid4())
        self.cwd = project
        self.last = None  # The id of the line that the next one follows.
        self._time = time.time() - age
        self.path = write(home.claude_memory(project).with_name(f"{self.id}.jsonl"), "")
        self.say(*said)

    def say(self, *said):
        """The user and the assistant take turns."""
        for number, text in enumerate(said):
            if number % 2:
                self.add("assistant", [{"type": "text", "text": text}])
            else:
                self.add("user", text)
        return self

    def call(self, tool, result="ok", *, fails=False, **arguments):
        call = {"type": "tool_use", "id": str(uuid.uuid4()), "name": tool, "input": arguments}
        ended = {"type": "tool_result", "content": result, "is_error": fails}
        return self.add("assistant", [call]).add("user", [ended | {"tool_use_id": call["id"]}])

    def line(self, kind, content, **fields):
        record = {"type": kind, "message": {"role": kind, "content": content}, "cwd": str(self.cwd)}
        record |= {
            "parentUuid": self.last,
            "uuid": str(uuid.uuid4()),
            "timestamp": timestamp(self._time),
            "gitBranch": "fix",
        }
        self.last = record["uuid"]
        return json.dumps(record | fields).encode() + b"\n"

    def add(self, kind, content, **fields):
        return self.append(self.line(kind, content, **fields))

    def append(self, data):
        with open(self.path, "ab") as file:
            file.write(data)
        if self._time < time.time() - DAY:  # Hosts age a conversation out by its file's time.
            os.utime(self.path, (self._time, self._time))
        return self


class CodexTalk:
    """A conversation in Codex. `meta` goes into its first line."""

    def __init__(self, home, project, *said, rewinds=None, **meta):
        self.part = str(uuid.uuid4())
        self.id = rewinds.id if rewinds else self.part
        ending = f"{self.id}_{self.part}" if rewinds else self.id
        name = f"rollout-2026-12-31T09-00-00-{ending}.jsonl"
        self.path = write(home / ".codex/sessions/2026/12/31" / name, "")
        self.add("session_meta", **{"id": self.id, "cwd": str(project), "source": "cli"} | meta)
        self.say(*said)

    def say(self, *said):
        for number, text in enumerate(said):
            self.event("agent_message" if number % 2 else "user_message", message=text)
        return self

    def event(self, kind, /, **fields):
        return self.add("event_msg", type=kind, **fields)

    def so_far(self):
        """Return the `history_base` of a file that goes on from here."""
        return {"thread_id": self.part, "end_byte_offset": self.path.stat().st_size}

    def add(self, kind, /, **payload):
        line = {"timestamp": timestamp(time.time() - 60), "type": kind, "payload": payload}
        with open(self.path, "a", encoding="utf-8") as file:
            print(json.dumps(line), file=file)
        return self

    def start_agent(self, home, project):
        spawn = {"subagent": {"thread_spawn": {"parent_thread_id": self.id}}}
        agent = CodexTalk(home, project, "Look.", "Done.", source=spawn)
        self.add("event_msg", type="collab_agent_spawn_end", new_thread_id=agent.id)
        return agent


class GeminiTalk:
    def __init__(self, home, project, *said, age=60):
        self.id = str(uuid.uuid4())
        self._time = timestamp(time.time() - age)
        folder = home / ".gemini/tmp" / project.name
        write(folder / ".project_root", str(project))
        self.path = write(folder / f"chats/session-2026-12-31T09-00-{self.id[:8]}.jsonl", "")
        self.add({"sessionId": self.id, "startTime": self._time, "kind": "main"}).say(*said)

    def message(self, kind, text, **fields):
        head = {"id": str(uuid.uuid4()), "timestamp": self._time, "type": kind}
        return head | {"content": [{"text": text}]} | fields

    def say(self, *said):
        for number, text in enumerate(said):
            self.add(self.message("gemini" if number % 2 else "user", text))
        return self

    def call(self, tool, output, **arguments):
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"id": str(uuid.uuid4()), "name": tool, "args": arguments, "status": "success"}
        return self.add(self.message("gemini", "", toolCalls=[call | {"result": result}]))

    def add(self, line):
        with open(self.path, "a", encoding="utf-8") as file:
            print(json.dumps(line, separators=(",", ":")), file=file)
        return self


class CopilotTalk:
    def __init__(self, home, project, *said):
        self.id = str(uuid.uuid4())
        self.path = write(home / f".copilot/session-state/{self.id}/events.jsonl", "")
        self.add("session.start", context={"cwd": str(project)}).say(*said)

    def say(self, *said):
        for number, text in enumerate(said):
            self.add("assistant.message" if number % 2 else "user.message", content=text)
        return self

    def call(self, tool, output, **arguments):
        self.add("tool.execution_start", toolCallId="1", toolName=tool, arguments=arguments)
        result = {"content": output}
        return self.add("tool.execution_complete", toolCallId="1", success=True, result=result)

    def add(self, kind, /, **data):
        line = {"type": kind, "data": data, "id": str(uuid.uuid4())}
        with open(self.path, "a", encoding="utf-8") as file:
            print(json.dumps(line | {"timestamp": timestamp(time.time() - 60)}), file=file)
        return self
