"""Antigravity's transcripts, in `brain/ID/.system_generated/logs`."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from crossmem.hosts import written_lines
from crossmem.hosts.antigravity import conversations, steps
from crossmem.hosts.antigravity.steps import Call, Step
from crossmem.hosts.base import text_if_present, text_of
from crossmem.hosts.replayed_reader import MOST_BYTES, ReplayedReader, skipping_misshapen
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import Record, seconds
from crossmem.hosts.transcript_reader import (
    command_record,
    entries,
    first_line,
    is_in_any,
    open_items,
    place,
)
from crossmem.system import files
from crossmem.system.errors import EXPECTED, CrossmemError

_EDIT_TOOLS = (
    "replace_file_content",
    "multi_replace_file_content",
    "write_to_file",
    "edit_file",
    "write_file",
)
_OBJECTIVE = r"# USER Objective:\s*(.+)"
_SUBAGENT = rf'conversationId\\?":\s*\\?"({conversations.ID})'
_TASK = r"(?m)^\s*[-*] `?\[([ /xX])\]`? (.+?)(?: <!--.*)?$"
_TASK_STATUSES = {" ": "pending", "/": "in_progress"}
_FIRST_BYTES = 200_000
_STARTING_SECONDS = 600  # A first prompt may wait so long for a login or a model.
_SLACK_SECONDS = 60  # Between the times that two files give for one event.


class AntigravityReader(ReplayedReader):
    host = "antigravity"
    resume_command = "agy --conversation {}"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._folder = path.rpartition(f"{os.sep}.system_generated{os.sep}")[0]
        brain, self.id = os.path.split(self._folder)
        self._data = os.path.dirname(brain)
        self._summary = conversations.summary_of(self._data, self.id)

        self.parent = self._summary.parent or ""
        if self._summary.parent is None and not self._summary.folders:
            self.parent = _starter_of(brain, self.id, _start_of(path))
        if not self._data.endswith("-cli"):
            self.resume_command = ""  # The CLI would have to import it first.

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        summaries = conversations.catalogue(profile).summaries if folders else {}
        for folder in entries(os.path.join(profile, "brain")):
            summary = summaries.get(os.path.basename(folder))
            if not (summary and summary.folders) or is_in_any(summary.folders, folders):
                yield steps.transcript_in(folder)

    def title(self) -> str:
        return self._summary.title

    def plan(self) -> str | None:
        with suppress(*EXPECTED):
            tasks = re.findall(_TASK, text_if_present(os.path.join(self._folder, "task.md")))
            return open_items((text, _TASK_STATUSES.get(mark, "done")) for mark, text in tasks)
        return None

    def preamble(self) -> Iterator[Record]:
        """A conversation that was resumed in another folder has several."""
        with open(self.path, "rb") as file:
            first_steps = steps.in_order(file.read(_FIRST_BYTES).split(b"\n"))
        folders = [*self._typed_in(first_steps), *self._summary.folders]
        yield from map(place, dict.fromkeys(folders or self._worked_in(first_steps)))

    def replay(self) -> Iterator[Record]:
        if not any(self.preamble()):
            yield from map(place, self._worked_in(self._steps))
        for position, step in enumerate(self._steps):
            with skipping_misshapen():
                time = text_of(step, "created_at")
                yield from (each._replace(time=time) for each in self._records_at(position))

    @cached_property
    def _steps(self) -> list[Step]:
        with suppress(CrossmemError):
            return steps.in_order(files.read_bytes(self.path, MOST_BYTES).split(b"\n"))
        return []

    def _records_at(self, position: int) -> Iterator[Record]:
        step = self._steps[position]
        content = text_of(step, "content")
        if steps.is_prompt(step):
            yield Record("user", steps.typed_text(content))
        elif steps.is_reply(step):
            yield Record("assistant", content)
            for call in steps.calls_of(self._steps, position):
                yield from _call_records(call)
        elif step.get("type") == "CHECKPOINT" and (objective := re.search(_OBJECTIVE, content)):
            yield Record("title", objective[1])

    def _typed_in(self, known: list[Step]) -> list[str]:
        """Return where the first prompt was typed. It is recorded before there is an id."""
        prompt = next(filter(steps.is_prompt, known), {})
        started = seconds(text_of(prompt, "created_at"))
        text = steps.typed_text(text_of(prompt, "content"))
        typed = conversations.catalogue(self._data).prompts.get(text, ())
        distance, folder = min(((abs(t - started), where) for t, where in typed), default=(0, ""))
        return [folder] if folder and distance < _STARTING_SECONDS else []

    def _worked_in(self, known: list[Step]) -> list[str]:
        """Return the folder of the first command or edit that was not in its own folders."""
        for position in range(len(known)):
            for call in steps.calls_of(known, position):
                folder = text_of(call.arguments, "Cwd") or os.path.dirname(_edited_path(call))
                if folder and not files.is_inside(folder, os.path.dirname(self._data)):
                    return [folder]
        return []


def _call_records(call: Call) -> Iterator[Record]:
    given = call.arguments
    command = text_of(given, "CommandLine")
    yield from paths_given({"cwd": given.get("Cwd"), "command": command} | given)
    yield Record("command", command)
    if call.result is None or call.result.get("status") == "ERROR":
        return

    if outcome := steps.outcome_of(call):
        yield command_record(command, outcome.output, has_failed=outcome.has_failed)
    elif path := _edited_path(call):
        chunks = given.get("ReplacementChunks")
        chunks = chunks if isinstance(chunks, list) else [given]
        new = [
            text_of(each, "ReplacementContent") or text_of(each, "CodeContent") for each in chunks
        ]
        old = [text_of(each, "TargetContent") for each in chunks]
        yield Record("edit", path, written_lines.of_texts("\n".join(new), "\n".join(old)))
    elif call.name == "invoke_subagent":
        for subagent in re.findall(_SUBAGENT, text_of(call.result, "content")):
            yield Record("subagent", subagent)


def _edited_path(call: Call) -> str:
    if call.name not in _EDIT_TOOLS:
        return ""
    return text_of(call.arguments, "TargetFile") or text_of(call.arguments, "Path")


def _starter_of(brain: str, conversation: str, started: float) -> str:
    """Without the table of summaries, only a parent's transcript tells that it is one."""
    with suppress(OSError):
        for folder, begin, end in _spans(brain, os.stat(brain).st_mtime_ns):
            other = os.path.basename(folder)
            is_at_work = begin <= started <= end + _SLACK_SECONDS
            if is_at_work and other != conversation and conversation in _started_by(folder, end):
                return other
    return ""


@lru_cache(maxsize=4)
def _spans(brain: str, _changed: int) -> list[tuple[str, float, float]]:
    """Return each conversation's folder, with the times of its first step and its last."""
    spans = []
    for folder in entries(brain):
        path = steps.transcript_in(folder)
        with suppress(OSError):
            spans.append((folder, _start_of(path), os.path.getmtime(path)))
    return spans


@lru_cache(maxsize=1000)
def _started_by(folder: str, _changed: float) -> list[str]:
    with suppress(*EXPECTED):
        data = files.read_bytes(steps.transcript_in(folder), MOST_BYTES)
        lines = [line for line in data.split(b"\n") if b"following subagents" in line]
        return re.findall(_SUBAGENT, b"".join(lines).decode(errors="replace"))
    return []


def _start_of(path: str) -> float:
    return seconds(text_of(first_line(path), "created_at"))
