"""Short conversations of Antigravity, VS Code, Cursor and OpenCode, with one interface."""

import json
import re
import sqlite3
import time
import uuid
from contextlib import closing

from crossmem.model import timestamp
from tests.support.home import write

_OPENCODE_TABLES = """
CREATE TABLE IF NOT EXISTS session (
    id, parent_id, directory, title, revert, permission, time_updated
);
CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, data);
"""


def append(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        print(json.dumps(line), file=file)


class _Talk:
    def __init__(self, home, project, *said):
        self.id = str(uuid.uuid4())
        self.time = time.time() - 60
        self.begin(home, project)
        self.say(*said)

    def say(self, *said):
        for number, text in enumerate(said):
            (self.answer if number % 2 else self.prompt)(text)
        return self


class AntigravityTalk(_Talk):
    host = "antigravity"

    def begin(self, home, project):
        self.data = home / ".gemini/antigravity-cli"
        self.path = self.data / "brain" / self.id / ".system_generated/logs/transcript.jsonl"
        self.steps = 0
        if project:
            prompt = {"display": "", "workspace": str(project), "conversationId": self.id}
            append(self.data / "history.jsonl", prompt)

    def step(self, source, kind, **fields):
        head = {"step_index": self.steps, "source": source, "type": kind, "status": "DONE"}
        append(self.path, head | {"created_at": timestamp(self.time)} | fields)
        self.steps += 1
        return self

    def prompt(self, text):
        metadata = "<ADDITIONAL_METADATA>\nThe user has quokka.py open.\n</ADDITIONAL_METADATA>"
        content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{metadata}"
        self.step("USER_EXPLICIT", "USER_INPUT", content=content)
        self.step("SYSTEM", "EPHEMERAL_MESSAGE", content="Remember the quokka.")

    def answer(self, text):
        self.step("MODEL", "PLANNER_RESPONSE", content=text)

    def call(self, tool, result, **arguments):
        call = {"name": tool, "args": {key: json.dumps(each) for key, each in arguments.items()}}
        self.step("MODEL", "PLANNER_RESPONSE", tool_calls=[call])
        return self.step("MODEL", "GENERIC", content=f"Created At: now\n\n{result}")

    def run(self, command, output="", status=0):
        result = f"The command exited with code {status}.\nOutput:\n{output}"
        return self.call("run_command", result, CommandLine=command)

    def edit(self, path, text):
        return self.call("write_to_file", "Created.", TargetFile=str(path), CodeContent=text)


class VSCodeTalk(_Talk):
    host = "vscode"

    def begin(self, home, project):
        storage = home / ".config/Code/User/workspaceStorage" / uuid.uuid4().hex
        write(storage / "workspace.json", {"folder": project.as_uri()})
        self.path = storage / f"chatSessions/{self.id}.jsonl"
        self.last = -1
        append(self.path, {"kind": 0, "v": {"requests": [], "inputState": {"inputText": ""}}})

    def change(self, kind, keys, value, **more):
        append(self.path, {"kind": kind, "k": keys, "v": value, **more})
        return self

    def prompt(self, text):
        request = {"requestId": str(uuid.uuid4()), "timestamp": self.time * 1000, "response": []}
        self.change(2, ["requests"], [request | {"message": {"text": text}}])
        self.change(1, ["inputState", "inputText"], "An unsent quokka.")
        self.last += 1

    def respond(self, *parts):
        return self.change(2, ["requests", self.last, "response"], list(parts))

    def answer(self, text):
        self.respond({"value": text})

    def run(self, command, output="", status=0):
        details = {
            "kind": "terminal",
            "commandLine": {"original": command},
            "terminalCommandState": {"exitCode": status},
            "terminalCommandOutput": {"text": output},
        }
        return self.respond({"kind": "toolInvocationSerialized", "toolSpecificData": details})

    def edit(self, path, text):
        uri = {"scheme": "file", "path": str(path)}
        edit = {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": text}], []]}
        return self.respond({"value": "\n```\n"}, edit, {"value": "\n```\n"})


class CursorTalk(_Talk):
    host = "cursor"

    def begin(self, home, project):
        slug = re.sub(r"[\W_]+", "-", str(project)).strip("-")
        self.path = home / f".cursor/projects/{slug}/agent-transcripts/{self.id}/{self.id}.jsonl"

    def add(self, role, part):
        append(self.path, {"role": role, "message": {"content": [part]}})
        return self

    def prompt(self, text):
        when = time.strftime("%A, %b %d, %Y, %I:%M %p (UTC+2)", time.gmtime(self.time + 7200))
        context = f"<timestamp>{when}</timestamp>\n<open_files>quokka.py</open_files>"
        self.add(
            "user", {"type": "text", "text": f"{context}\n<user_query>\n{text}\n</user_query>"}
        )

    def answer(self, text):
        self.add("assistant", {"type": "text", "text": f"{text}\n\n[REDACTED]"})

    def call(self, tool, **arguments):
        return self.add("assistant", {"type": "tool_use", "name": tool, "input": arguments})

    def run(self, command, output="", status=0):
        return self.call("Shell", command=command)

    def edit(self, path, text):
        return self.call("Write", path=str(path), contents=text)


class OpenCodeTalk(_Talk):
    host = "opencode"

    def begin(self, home, project):
        self.id = f"ses_{uuid.uuid4().hex[:26]}"
        self.path = home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(_OPENCODE_TABLES)
        session = (self.id, str(project), "New session - 2026", int(self.time * 1000))
        self.execute("INSERT INTO session VALUES (?, NULL, ?, ?, NULL, NULL, ?)", *session)

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(statement, values)

    def add(self, role, *parts):
        self.time += 0.01
        self.last = f"msg_{time.time_ns()}"
        now = int(self.time * 1000)
        message = (self.last, self.id, now, now, json.dumps({"role": role}))
        self.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", *message)
        for part in parts:
            row = (f"prt_{time.time_ns()}", self.last, self.id, json.dumps(part))
            self.execute("INSERT INTO part VALUES (?, ?, ?, ?)", *row)
        return self

    def prompt(self, text):
        injected = {"type": "text", "text": "Remember the quokka.", "synthetic": True}
        self.add("user", {"type": "text", "text": text}, injected)

    def answer(self, text):
        self.add("assistant", {"type": "text", "text": text})

    def call(self, tool, metadata, **arguments):
        state = {"status": "completed", "input": arguments, "metadata": metadata}
        return self.add("assistant", {"type": "tool", "tool": tool, "state": state})

    def run(self, command, output="", status=0):
        return self.call("bash", {"output": output, "exit": status}, command=command)

    def edit(self, path, text):
        return self.call("write", {}, filePath=str(path), content=text)


TALKS = (AntigravityTalk, VSCodeTalk, CursorTalk, OpenCodeTalk)
