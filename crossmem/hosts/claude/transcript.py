"""Claude Code's transcripts: `projects/FOLDER/ID.jsonl`, and its subagents' below `ID/`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from crossmem.hosts.base import read_settings
from crossmem.hosts.claude.host import folder_name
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

_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")
_RESULT_BYTES = 3000
# What the user typed on refusing a tool, or in answer to its questions.
_SAID = (
    r"(?s)The user doesn't want to proceed.{0,300}?the user said:(?!\s*The user wants to)(.*)"
    r"|(?:User has answered your questions|Your questions have been answered):(.*)\. You can now"
)
_AFTER_A_PLAN = "If you need specific details from before exiting plan mode"
_COMMAND = r"(?s)<command-name>(.*?)</command-name>(?:\s*<command-args>(.*?)</command-args>)?"
_AROUND_A_SUMMARY = (
    r"(?s)\A.*?\nSummary:\s*|\n\n(?:If you need specific details|Please continue the conv).*"
)


class ClaudeReader(Reader):
    host = "claude"
    resume_command = "claude --resume {}"
    session_variable = "CLAUDE_CODE_SESSION_ID"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        above, marker, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
        if self.id.startswith("agent-"):
            self.id = self.id.removeprefix("agent-")
            parent = os.path.basename(above) if marker else self.header().get("sessionId")
            self.parent = str(parent or "unknown")
        self._place = ("", "")
        self._edits: dict[str, Record] = {}  # by the call's id, until it is known not to fail
        self._commands: dict[str, str] = {}

    @staticmethod
    def paths(profile: str, checkout: str | None) -> Iterator[str]:
        start = folder_name(checkout)[:200].lower() if checkout else ""
        for project in entries(os.path.join(profile, "projects")):
            if project.rpartition(os.sep)[2].lower().startswith(start):
                for path in entries(project):
                    if path.endswith(".jsonl"):
                        yield path
                    elif not checkout:
                        yield from entries(f"{path}{os.sep}subagents", ".jsonl")

    def wants(self, line: bytes, depth: Depth) -> bool:
        if (at := line.find(b'"tool_result"')) >= 0:
            start = line[at : at + _RESULT_BYTES]
            is_telling = (
                b" answered" in start or b'_error":true' in start or b'_error": true' in start
            )
            return is_telling or b',{"type":"text"' in line  # typed while the tool ran
        if b'"assistant"' in line:
            return depth >= Depth.WORDS
        return b'"user"' in line or b'-title"' in line or b'"queued_command"' in line

    def parse(self, line: Json) -> Iterator[Record]:
        kind, time, key = line["type"], line.get("timestamp", ""), line.get("uuid", "")
        if "cwd" in line and self._place != (here := (line["cwd"], line.get("gitBranch", ""))):
            self._place = here
            yield place(*here, time)
        if line.get("isSidechain") and not self.parent:
            return
        if kind == "custom-title":
            yield Record("name", line["customTitle"])
        elif kind == "ai-title":
            yield Record("title", line["aiTitle"])
        elif kind == "attachment" and line["attachment"]["type"] == "queued_command":
            yield Record("user", _typed(texts_of(line["attachment"]["prompt"])), "", time, key)
        elif kind == "user" and not line.get("isMeta"):
            records = enumerate(self._user(line))
            yield from (own._replace(time=time, key=key and f"{key}/{n}") for n, own in records)
        elif kind == "assistant" and line["message"].get("model") != "<synthetic>":
            yield from self._assistant(line["message"]["content"], time, key)

    def finish(self) -> list[Record]:
        edits, self._edits = list(self._edits.values()), {}
        return edits

    def plan(self) -> str | None:
        profile = self.path.rpartition(f"{os.sep}projects{os.sep}")[0]
        paths = entries(os.path.join(profile, "tasks", self.id), ".json")
        tasks = list(map(read_settings, sorted(paths, key=lambda path: (len(path), path))))
        with suppress(KeyError, AttributeError):
            return open_items((own["subject"], own["status"]) for own in tasks) if tasks else None
        return None

    def _user(self, line: Json) -> Iterator[Record]:
        content = line["message"]["content"]
        is_typed = self.parent or line.get("origin", {}).get("kind", "human") == "human"
        if line.get("isCompactSummary"):
            yield Record("summary", re.sub(_AROUND_A_SUMMARY, "", "\n".join(texts_of(content))))
        elif is_typed and (text := _typed(texts_of(content))):
            yield Record("user", text)
        for part in content if isinstance(content, list) else ():
            if part["type"] == "tool_result":
                yield from self._result(part)

    def _result(self, part: Json) -> Iterator[Record]:
        text, call = "\n".join(texts_of(part.get("content"))), part["tool_use_id"]
        command = self._commands.pop(call, "")
        if said := re.match(_SAID, text):
            yield Record("user", typed.words_of_the_user(said[1] or said[2] or "").strip())
        if not part.get("is_error"):
            yield Record("success", command)
        elif self._edits.pop(call, None) is None and text.startswith("Exit code"):
            yield Record("failure", command, text)

    def _assistant(self, content: str | list[Json], time: str, key: str) -> Iterator[Record]:
        if texts := texts_of(content):
            yield from self.finish()
        for call in content if isinstance(content, list) else ():
            name, given = call.get("name"), call.get("input", {})
            yield from paths_given(given)
            if name in _EDITS and (path := given.get("file_path") or given.get("notebook_path")):
                self._edits[call["id"]] = Record("edit", path, "", time, call["id"])
            elif name in _SHELLS:
                self._commands[call["id"]] = given.get("command", "")
            elif name == "TodoWrite":
                yield Record(
                    "plan", open_items((t["content"], t["status"]) for t in given["todos"])
                )
            elif name == "ExitPlanMode":
                texts += texts_of(given.get("plan"))
        yield Record("assistant", "\n\n".join(texts), "", time, key)


def _typed(texts: list[str]) -> str:
    """A command that prompts the model counts, unlike one that the host runs by itself."""
    text = "\n\n".join(texts)
    if text.startswith("<command-message>") and (command := re.search(_COMMAND, text)):
        return f"{command[1]} {command[2] or ''}".strip()
    if text.startswith("<command-"):
        return ""
    texts = [own.partition(_AFTER_A_PLAN)[0] for own in texts]
    return "\n\n".join(filter(None, (typed.words_of_the_user(own).strip() for own in texts)))
