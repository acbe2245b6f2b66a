"""GitHub Copilot CLI. VS Code reads its hook and instruction files too."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from crossmem.hosts.base import (
    TOKEN_HEADER,
    Event,
    EventKind,
    Host,
    Payload,
    TranscriptPart,
    Wiring,
    all_lines_down_to,
    all_lines_of,
    text_of,
)
from crossmem.ingesters.notes import read_document
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_REPOSITORY_INSTRUCTIONS = ".github/copilot-instructions.md"
# What Copilot loads from a repository, both on the command line and in VS Code.
REPOSITORY_FILES = (
    _REPOSITORY_INSTRUCTIONS,
    ".github/instructions",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/rules",
)


def _profile(machine: Machine) -> str:
    return machine.folder("COPILOT_HOME", ".copilot")


def _is_cli(machine: Machine) -> bool:
    """Whether Copilot CLI started this process, and not VS Code."""
    return bool(machine.environment.get("COPILOT_CLI"))


class CopilotInstructions:
    name = "copilot"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [_profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        return [Folder(root, "everywhere", only=("copilot-instructions.md", "instructions/"))]

    def read(self, file: File) -> Iterable[Item]:
        return read_document(file)


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    programs = ("copilot",)
    clients = ("github-copilot", "copilot-cli")
    connect_command = f"copilot mcp add --transport http team URL {TOKEN_HEADER}"
    variables = ("COPILOT_HOME",)
    own_tools = r"\b(?:run_in_terminal|manage_todo_list|replace_string_in_file|report_intent)\b"
    memory = CopilotInstructions()
    documents = (_REPOSITORY_INSTRUCTIONS, ".github/instructions/")
    repository_instructions = _REPOSITORY_INSTRUCTIONS
    event_kinds: ClassVar[Mapping[str, EventKind]] = {"userpromptsubmitted": "prompt"}
    session_key = "sessionId"
    subagent_key = "agentId"
    compaction_marker = b'"type":"session.compaction_complete"'
    keeps_digest_on_resume = False

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.copilot.transcript import CopilotReader

        return CopilotReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.copilot.wiring import entries

        return entries(_profile(machine), launcher)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(_profile(machine), "copilot-instructions.md", "instructions")
        return loaded | all_lines_down_to(machine.cwd, checkout, *REPOSITORY_FILES, "GEMINI.md")

    def preloads_for(self, agent_type: str) -> bool:
        return agent_type == "general-purpose"

    def always_loads(self, memory: Memory) -> bool:
        return super().always_loads(memory) and memory.condition.apply_to in ("", "**")

    def loads_on_read(self, memory: Memory) -> bool:
        if not memory.place.is_doc:
            return memory.place.is_kept_by(self.name)
        if memory.subfolder:
            return True
        return memory.file_name.startswith((".claude/rules/", ".github/instructions/"))

    def transcript_parts(self, payload: Payload, machine: Machine) -> Iterable[TranscriptPart]:
        session = os.path.basename(self.event(payload, machine).session)
        path = os.path.join(_profile(machine), "session-state", session, "events.jsonl")
        return [TranscriptPart(path)]

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        return _is_cli(machine) and "timestamp" in payload

    @staticmethod
    def unnamed_event(payload: Payload) -> tuple[EventKind, str] | None:
        if "agentName" in payload:
            return "subagent", text_of(payload, "agentType")
        return None

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        flat = {"additionalContext": text}
        if _is_cli(machine):
            return flat
        # It may be VS Code, which reads only the nested shape.
        return flat | super().reply(event, text, machine)

    def output(self, event: Event, text: str, notice: str, machine: Machine) -> str:
        reply = super().output(event, text, notice, machine)
        if notice and event.kind in ("start", "failure", "command", "read") and _is_cli(machine):
            progress = json.dumps({"type": "progress", "message": notice})
            return f"{progress}\n{reply}"
        return reply
