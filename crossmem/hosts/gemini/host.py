"""Gemini CLI."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from crossmem.hosts.base import (
    READ_ONLY_TOOLS,
    Event,
    Host,
    Payload,
    Wiring,
    all_lines_down_to,
    all_lines_of,
    paths_in,
    read_settings,
    text_if_present,
)
from crossmem.hosts.launcher import HOOK_SECONDS, Launcher
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import Memory
from crossmem.projects.repository import Checkout
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine
from crossmem.text.blocks import INSTRUCTIONS

_POLICY = f"""\
# Written by `crossmem setup`: the tools that only read need no approval.
[[rule]]
toolName = {json.dumps([f"mcp_crossmem_{tool}" for tool in READ_ONLY_TOOLS])}
decision = "allow"
priority = 100
"""


def _profile(machine: Machine) -> str:
    return os.path.join(machine.folder("GEMINI_CLI_HOME"), ".gemini")


class GeminiMemory:
    name = "gemini"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [_profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        sandboxed = os.path.join(os.path.dirname(root), ".cache", ".gemini")
        for base in (root, sandboxed):
            for project in subfolders(os.path.join(base, "tmp")):
                yield _project_folder(os.path.join(project, "memory"), project, base)
        for project in subfolders(os.path.join(root, "memory")):
            yield _project_folder(project, project, root)
        # Gemini CLI saves facts among the user's instructions, and nothing tells them apart.
        names = tuple({"GEMINI.md", *_instruction_names(root)})
        yield Folder(root, "everywhere", only=names, moved_by_name="record")

    def read(self, file: File) -> Iterable[Item]:
        if file.name.startswith("skills/") or file.name.endswith("SKILL.md"):
            return []  # drafts that the user has not approved
        is_global = os.path.basename(os.path.dirname(file.path)) == ".gemini"
        return (read_document if is_global else read_notes)(file, bullets=True)


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)
    clients = ("gemini-cli",)
    variables = ("GEMINI_CLI_HOME",)
    follows_imports = shows_messages = True
    memory = GeminiMemory()
    documents = ("GEMINI.md",)
    prompt_event = "BeforeAgent"

    def memory_trees(self, machine: Machine) -> list[str]:
        return paths_in(_profile(machine), "tmp", "memory")

    def global_file(self, machine: Machine) -> str:
        return os.path.join(_profile(machine), _instruction_names(_profile(machine))[0])

    def project_files(self, machine: Machine) -> dict[str, str]:
        """For each folder that Gemini CLI has been started in, the private file that it loads."""
        profile = _profile(machine)
        return {path: _project_file(profile, slug) for path, slug in _slugs(profile).items()}

    def without_imports(self, text: str) -> str:
        """In an instruction file, Gemini CLI would take an @path for a file to load."""
        return re.sub(r"(?<!\S)@", r"\\@", text)

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import JsonHook, JsonServer, MarkdownBlock, OwnFile

        profile = _profile(machine)
        settings = os.path.join(profile, "settings.json")
        handler = launcher.handler(self.name, timeout=HOOK_SECONDS * 1000)
        # PreCompress also fires on most turns as "auto", whether or not anything is compressed.
        compressed = {"matcher": "manual"}
        tools = {"matcher": "^(run_shell_command|read_file)$"}
        return [
            JsonHook(settings, "comments", "SessionStart", handler, "start hook", {}),
            JsonHook(settings, "comments", self.prompt_event, handler, "prompt hook", {}),
            JsonHook(settings, "comments", "PreCompress", handler, "prompt hook", compressed),
            JsonHook(settings, "comments", "AfterTool", handler, "tool hook", tools),
            JsonServer(settings, "comments", ("mcpServers", "crossmem"), launcher.server()),
            OwnFile(os.path.join(profile, "policies", "crossmem.toml"), _POLICY, "approval"),
            MarkdownBlock(self.global_file(machine), INSTRUCTIONS),
        ]

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        from crossmem.editors.entries import handlers, starts_crossmem
        from crossmem.editors.json_text import JsonText

        path = os.path.join(_profile(machine), "settings.json")
        settings = JsonText(text_if_present(path), "comments")
        allowed, excluded = (settings.get(("mcp", key)) for key in ("allowed", "excluded"))
        start = next(
            (keys for keys, found in handlers(settings, "SessionStart") if starts_crossmem(found)),
            (),
        )
        found = {
            "hooksConfig.enabled": settings.get(("hooksConfig", "enabled")) is False,
            "mcp.excluded": isinstance(excluded, list) and "crossmem" in excluded,
            "mcp.allowed": isinstance(allowed, list) and "crossmem" not in allowed,
            # Gemini CLI compares a matcher as text, so `a|b` never matches.
            "the start hook's matcher": "|" in str(settings.get((*start[:3], "matcher"))),
        }
        return [
            (f"{key} keeps crossmem out", f"change it in {path}") for key in found if found[key]
        ]

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        profile = _profile(machine)
        names = _instruction_names(profile)
        loaded = all_lines_of(profile, *names) | all_lines_down_to(machine.cwd, checkout, *names)
        slugs = _slugs(profile)
        cwd = machine.cwd.lower() if machine.platform == "win32" else machine.cwd  # as it does
        if slug := slugs.get(cwd) or slugs.get(machine.cwd):
            loaded |= all_lines_of(*os.path.split(_project_file(profile, slug)))
        return loaded

    def starts_on_prompt(self, machine: Machine) -> bool:
        # It puts a start hook's text before a prompt from `-p`, and on resume drops both.
        parts = machine.bookkeeping.get("hosts", self.name, {}).get("parts", ())
        is_wired = "start hook" in parts and "prompt hook" in parts
        return is_wired and "GEMINI_SESSION_ID" in machine.environment

    def loads_on_read(self, memory: Memory) -> bool:
        return bool(memory.subfolder) and memory.path.endswith("GEMINI.md")

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        # What hooks added comes back as part of the prompt.
        if event.kind == "prompt" and "hook_context>" in event.text:
            event = event._replace(text=re.sub(r"</?hook_context>", " ", event.text))
        return event._replace(kind="other") if payload.get("trigger") == "auto" else event


def _project_folder(path: str, project: str, profile: str) -> Folder:
    locate = partial(_launch_folders, project, profile)
    return Folder(path, "project", locate=locate, label=os.path.basename(project))


def _project_file(profile: str, slug: str) -> str:
    current, older = paths_in(
        os.path.join(profile, "tmp", slug, "memory"), "MEMORY.md", "GEMINI.md"
    )
    return older if os.path.exists(older) and not os.path.exists(current) else current


def _slugs(profile: str) -> dict[str, str]:
    projects = read_settings(os.path.join(profile, "projects.json")).get("projects")
    found = projects.items() if isinstance(projects, dict) else ()
    return {path: slug for path, slug in found if isinstance(slug, str)}


def _launch_folders(project: str, profile: str, known: Collection[str]) -> list[str]:
    import hashlib

    with suppress(*EXPECTED):
        if root := files.read_text(os.path.join(project, ".project_root")).strip():
            return [root]
    name, slugs = os.path.basename(project), _slugs(profile)
    return [
        path
        for path in {*slugs, *known}
        if name in (slugs.get(path), hashlib.sha256(os.fsencode(path)).hexdigest())
    ]


def _instruction_names(profile: str) -> list[str]:
    with suppress(*EXPECTED):
        settings = files.read_bytes(os.path.join(profile, "settings.json"))
        if b"fileName" in settings:
            from crossmem.editors.json_text import JsonText

            text = settings.decode("utf-8-sig", "replace")
            chosen = JsonText(text, "comments").get(("context", "fileName"))
            names = chosen if isinstance(chosen, list) else [chosen]
            return [name for name in names if isinstance(name, str)] or ["GEMINI.md"]
    return ["GEMINI.md"]
