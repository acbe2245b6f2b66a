"""Claude Code: its hooks, and what it loads by itself."""

import os
import re
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from crossmem.hosts.base import (
    TOKEN_HEADER,
    Event,
    Host,
    Payload,
    TranscriptPart,
    Wiring,
    all_lines_down_to,
    all_lines_of,
    lines_within,
    paths_in,
    text_if_present,
    text_of,
)
from crossmem.hosts.claude import notes
from crossmem.ingesters import Ingester
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.headless import Reply, Request
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md")
_IMPORTS_AGENTS_FILE = r"@(?:\./)?AGENTS\.md"
# How much of `MEMORY.md` it loads.
_INDEX_LINES = 200
_INDEX_BYTES = 25_000


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    programs = ("claude",)
    clients = ("claude-code",)
    workspace_variables = ("CLAUDE_PROJECT_DIR",)
    keeps_servers = True
    connect_command = f"claude mcp add --scope user --transport http team URL {TOKEN_HEADER}"
    variables = ("CLAUDE_CONFIG_DIR",)
    own_tools = (
        r"\b(?:Bash|PowerShell|Read|Edit|Write|Grep|Glob|Task|Agent|Skill|Monitor)`? tools?\b"
        r"|TodoWrite|AskUserQuestion|(?:Enter|Exit)(?:PlanMode|Worktree)|WebFetch|subagent_type"
        r"|run_in_background|ScheduleWakeup|CronCreate|SendUserMessage"
        r"|\.claude/(?:memory|agents)"
    )
    memory = notes.ClaudeMemory()
    documents = (
        "CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules/",
        ".claude/agent-memory/",
        ".claude/agent-memory-local/",
    )
    follows_imports = True
    prefers_git_bash = True
    shows_messages = True
    writes_cards = True
    account_variables = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_")
    compaction_marker = b'"subtype":"compact_boundary"'

    def memory_trees(self, machine: Machine) -> list[str]:
        return paths_in(notes.profile(machine), "projects")

    def relocated_memory(self, checkouts: list[str]) -> Ingester:
        return notes.RelocatedMemory(checkouts)

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.claude.transcript import ClaudeReader

        return ClaudeReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.claude.wiring import entries

        return entries(machine, launcher)

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        from crossmem.hosts.claude.wiring import obstacles

        return obstacles(machine)

    def ask_model(self, machine: Machine, request: "Request") -> "Reply":
        from crossmem.hosts.claude.headless import ask

        return ask(machine, request)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        loaded = all_lines_of(notes.profile(machine), "CLAUDE.md", "rules")
        if checkout is None:
            return loaded

        instructions = all_lines_down_to(machine.cwd, checkout, *_INSTRUCTIONS)
        if not any(map(os.path.exists, instructions)):
            instructions = all_lines_down_to(machine.cwd, checkout, "AGENTS.md")
        loaded |= instructions
        loaded |= all_lines_down_to(machine.cwd, checkout, "CLAUDE.local.md", ".claude/rules")

        if folder := notes.active_folder(machine, checkout):
            index = os.path.join(folder, "MEMORY.md")
            loaded[index] = min(_INDEX_LINES, lines_within(index, _INDEX_BYTES))
        return loaded

    def preloads_for(self, agent_type: str) -> bool:
        return agent_type not in ("Explore", "Plan")

    def loads_on_read(self, memory: Memory) -> bool:
        if memory.subfolder:
            name = os.path.basename(memory.file_name)
            if name == "AGENTS.md":
                return _loads_agents_file(memory)
            return name.startswith("CLAUDE.")
        if memory.place.is_doc:
            return memory.file_name.startswith(".claude/rules/")
        return memory.place.is_kept_by(self.name)

    def transcript_parts(self, payload: Payload, machine: Machine) -> Iterable[TranscriptPart]:
        path = text_of(payload, "transcript_path")
        idle_seconds = payload.get("seconds_since_last_response")
        # A fork's file is written only after its first prompt.
        if path and not os.path.exists(path) and isinstance(idle_seconds, int | float):
            from crossmem.hosts.claude.transcript import last_answered_at

            path = last_answered_at(os.path.dirname(path), time.time() - idle_seconds)
        return [TranscriptPart(path)] if path else []

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        return event._replace(cwd=_users_folder(event.cwd, payload, machine))


def _users_folder(cwd: str, payload: Payload, machine: Machine) -> str:
    """Return the folder that the user started in, or has moved to with `/cd`.

    The event's `cwd` follows the agent's own `cd`, which must not take it past a seal. The
    variable stays as it was at the start. Only the transcript's folder follows the user.
    """
    started_in = machine.environment.get("CLAUDE_PROJECT_DIR") or cwd
    transcripts = os.path.dirname(text_of(payload, "transcript_path"))
    return notes.folder_of(transcripts, likely=[started_in, cwd]) or started_in


def _loads_agents_file(memory: Memory) -> bool:
    """Whether it loads a subfolder's AGENTS.md, which is only a stand-in for CLAUDE.md."""
    root = memory.place.root
    beside = f"{root}/{memory.subfolder}/CLAUDE.md"
    if not os.path.exists(beside):
        return not any(map(os.path.exists, paths_in(root, *_INSTRUCTIONS)))

    if os.path.realpath(beside) == os.path.realpath(memory.path):
        return True
    return bool(re.search(_IMPORTS_AGENTS_FILE, text_if_present(beside)))
