"""Codex: its hooks, and what it loads by itself."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from crossmem.hosts.base import (
    ALL_LINES,
    Event,
    Host,
    Payload,
    TranscriptPart,
    Wiring,
    Worktree,
    lines_within,
    text_of,
)
from crossmem.hosts.codex import notes
from crossmem.projects.repository import Checkout, folders_down_to
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.headless import Reply, Request
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_INSTRUCTION_BYTES = 32 * 1024  # How much of an instruction file it loads.
_MEMORIES_ON = rb"(?m)^ *(?:features\.)?memories *= *true"
# It makes a worktree of `shop` at `worktrees/x/shop`, and removes it after the task.
_WORKTREE = r"[/\\]worktrees[/\\][^/\\]+[/\\]([^/\\]+)"


class Codex(Host):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    clients = ("codex",)
    connect_command = "codex mcp add team --url URL --bearer-token-env-var CROSSMEM_TOKEN"
    variables = ("CODEX_HOME",)
    own_tools = (
        r"\b(?:apply_patch|update_plan|spawn_agent|exec_command)\b|\.codex/(?:agents|skills)"
    )
    passes_environment = False
    memory = notes.CodexMemory()
    documents = ("AGENTS.md",)
    after_setup = "Codex runs each new hook only once you approve it: start codex and type /hooks."
    shows_messages = True
    writes_cards = True
    account_variables = ("OPENAI_", "CODEX_API_KEY")
    compaction_marker = b'"type":"compacted"'

    def temporary_worktree(self, path: str) -> Worktree | None:
        if found := re.search(_WORKTREE, path):
            return Worktree(path[: found.end()], repository_name=found[1])
        return None

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.codex.transcript import CodexReader

        return CodexReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.codex.wiring import entries

        return entries(machine, launcher)

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        from crossmem.hosts.codex.wiring import obstacles

        return obstacles(machine)

    def ask_model(self, machine: Machine, request: "Request") -> "Reply":
        from crossmem.hosts.codex.headless import ask

        return ask(machine, request)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        profile = notes.profile(machine)

        loaded = {}
        for folder in [profile, *folders_down_to(machine.cwd, checkout)]:
            path = notes.instruction_file(folder)
            loaded[path] = lines_within(path, _INSTRUCTION_BYTES)

        with suppress(*EXPECTED):
            if re.search(_MEMORIES_ON, files.read_bytes(notes.config_file(machine))):
                loaded[os.path.join(profile, "memories", notes.SUMMARY)] = ALL_LINES
        return loaded

    def transcript_parts(self, payload: Payload, machine: Machine) -> Iterable[TranscriptPart]:
        from crossmem.hosts.codex.rollouts import with_originals

        return with_originals(text_of(payload, "transcript_path"), notes.profile(machine))

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)

        # An agent consolidates Codex's memories in their folder. What it is told ends up in them.
        memories = os.path.realpath(os.path.join(notes.profile(machine), "memories"))
        if files.is_inside(os.path.realpath(event.cwd), memories):
            return event._replace(kind="other")
        return event
