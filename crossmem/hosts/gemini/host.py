"""Gemini CLI: its hooks, and what it loads by itself."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from crossmem.hosts.base import (
    ALL_LINES,
    TOKEN_HEADER,
    Event,
    EventKind,
    Payload,
    SyncedHost,
    Wiring,
    all_lines_down_to,
    all_lines_of,
    paths_in,
)
from crossmem.hosts.gemini import notes
from crossmem.ingesters.listing import subfolders
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

_IMPORT_SIGN = r"(?<!\S)@"  # In an instruction file, it takes an @path for a file to load.


class Gemini(SyncedHost):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)
    clients = ("gemini-cli",)
    connect_command = f"gemini mcp add --scope user --transport http team URL {TOKEN_HEADER}"
    variables = ("GEMINI_CLI_HOME",)
    own_tools = r"\b(?:run_shell_command|save_memory|write_todos|read_many_files)\b"
    memory = notes.GeminiMemory()
    documents = ("GEMINI.md",)
    follows_imports = True
    event_kinds: ClassVar[Mapping[str, EventKind]] = {
        "beforeagent": "prompt",
        "precompress": "compaction",
    }
    prompt_event = "BeforeAgent"
    shows_messages = True

    def signs_of_use(self, machine: Machine) -> list[str]:
        """Its folder shows nothing once another of Google's tools has moved in."""
        profile = notes.profile(machine)
        if any(os.path.basename(path).startswith("antigravity") for path in subfolders(profile)):
            return paths_in(profile, "settings.json", "projects.json", "tmp")
        return [profile]

    def memory_trees(self, machine: Machine) -> list[str]:
        return paths_in(notes.profile(machine), "tmp", "memory")

    def transcript_reader(self) -> "type[Reader]":
        from crossmem.hosts.gemini.transcript import GeminiReader

        return GeminiReader

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        from crossmem.hosts.gemini.wiring import entries

        return entries(machine, launcher)

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        from crossmem.hosts.gemini.wiring import obstacles

        return obstacles(machine)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        profile = notes.profile(machine)
        names = notes.instruction_names(profile)
        loaded = all_lines_of(profile, *names) | all_lines_down_to(machine.cwd, checkout, *names)

        slugs = notes.slugs_by_path(profile)
        # On Windows it records paths in lower case.
        cwd = machine.cwd.lower() if machine.platform == "win32" else machine.cwd
        if slug := slugs.get(cwd) or slugs.get(machine.cwd):
            loaded[notes.project_file(profile, slug)] = ALL_LINES
        return loaded

    def loads_on_read(self, memory: Memory) -> bool:
        return bool(memory.subfolder) and memory.path.endswith("GEMINI.md")

    def starts_on_prompt(self, machine: Machine) -> bool:
        # It puts a start hook's text before a prompt from `-p`, and on resume drops both.
        parts = machine.bookkeeping.get("hosts", self.name, {}).get("parts", ())
        is_wired = "start hook" in parts and "prompt hook" in parts
        return is_wired and "GEMINI_SESSION_ID" in machine.environment

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)

        # What hooks added comes back as part of the prompt.
        if event.kind == "prompt" and "hook_context>" in event.text:
            event = event._replace(text=re.sub(r"</?hook_context>", " ", event.text))

        # It announces an automatic compaction on most turns, whether or not one follows.
        if payload.get("trigger") == "auto":
            event = event._replace(kind="other")
        return event

    def global_file(self, machine: Machine) -> str:
        return notes.global_file(notes.profile(machine))

    def project_files(self, machine: Machine) -> dict[str, str]:
        profile = notes.profile(machine)
        slugs = notes.slugs_by_path(profile)
        return {path: notes.project_file(profile, slug) for path, slug in slugs.items()}

    def without_imports(self, text: str) -> str:
        return re.sub(_IMPORT_SIGN, r"\\@", text)
