"""GitHub Copilot CLI. VS Code reads its hook and instruction files too."""

import json
import os
from collections.abc import Iterable
from typing import Any

from crossmem.hosts.base import Event, Host, Payload, Wiring, all_lines_down_to, all_lines_of
from crossmem.hosts.launcher import HOOK_SECONDS, Launcher
from crossmem.ingesters.notes import read_document
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

REPOSITORY_INSTRUCTIONS = ".github/copilot-instructions.md"
REPOSITORY_FILES = (
    REPOSITORY_INSTRUCTIONS,
    ".github/instructions",
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/rules",
)


def _profile(machine: Machine) -> str:
    return machine.folder("COPILOT_HOME", ".copilot")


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
    variables = ("COPILOT_HOME",)
    memory = CopilotInstructions()
    documents = (REPOSITORY_INSTRUCTIONS, ".github/instructions/")

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import JsonServer

        servers = os.path.join(_profile(machine), "mcp-config.json")
        return [
            *hooks_and_instructions(_profile(machine), launcher),
            JsonServer(servers, "comments", ("mcpServers", "crossmem"), launcher.server()),
        ]

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        own = all_lines_of(_profile(machine), "copilot-instructions.md", "instructions")
        return own | all_lines_down_to(machine.cwd, checkout, *REPOSITORY_FILES, "GEMINI.md")

    def always_loads(self, memory: Memory) -> bool:
        return super().always_loads(memory) and memory.condition.apply_to in ("", "**")

    def loads_on_read(self, memory: Memory) -> bool:
        if not memory.place.is_doc:
            return memory.place.is_kept_by(self.name)
        folders = (".claude/rules/", ".github/instructions/")
        return bool(memory.subfolder) or memory.file_name.startswith(folders)

    def preloads_for(self, agent_type: str) -> bool:
        return agent_type == "general-purpose"

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        return bool(machine.environment.get("COPILOT_CLI")) and "timestamp" in payload

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        flat = {"additionalContext": text}
        if machine.environment.get("COPILOT_CLI"):
            return flat
        # It may be VS Code, which reads only the nested shape.
        return flat | super().reply(event, text, machine)

    def output(self, event: Event, text: str, notice: str, machine: Machine) -> str:
        has_line = (
            notice
            and event.kind in ("start", "failure", "read")
            and machine.environment.get("COPILOT_CLI")
        )
        progress = json.dumps({"type": "progress", "message": notice}) + "\n" if has_line else ""
        return progress + super().output(event, text, notice, machine)


def hooks_and_instructions(profile: str, launcher: Launcher) -> Wiring:
    from crossmem.editors.entries import JsonHook, MarkdownBlock, Part

    hooks = os.path.join(profile, "hooks", "crossmem.json")
    shell = "powershell" if launcher.windows else "command"
    handler = {
        "type": "command",
        shell: launcher.hook_command("copilot"),
        "timeoutSec": HOOK_SECONDS,
    }
    events: dict[str, Part] = {
        "SessionStart": "start hook",
        "UserPromptSubmit": "prompt hook",
        "PreCompact": "prompt hook",
        "subagentStart": "tool hook",
    }
    return [
        *(
            JsonHook(hooks, "strict", e, handler, part, versioned=True)
            for e, part in events.items()
        ),
        JsonHook(
            hooks,
            "strict",
            "PostToolUse",
            handler | {"matcher": "Bash|Read"},
            "tool hook",
            versioned=True,
        ),
        MarkdownBlock(
            os.path.join(profile, "instructions", "crossmem.instructions.md"),
            INSTRUCTIONS,
            header='---\napplyTo: "**"\n---\n',
        ),
    ]
