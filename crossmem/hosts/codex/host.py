"""Codex."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from crossmem.hosts.base import (
    ALL_LINES,
    Event,
    Host,
    Payload,
    Wiring,
    lines_within,
    paths_in,
    text_if_present,
)
from crossmem.hosts.launcher import Launcher
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item, Record
from crossmem.projects.repository import Checkout, folders_down_to
from crossmem.system import files
from crossmem.system.errors import EXPECTED
from crossmem.system.machine import Machine
from crossmem.text import words
from crossmem.text.blocks import INSTRUCTIONS

if TYPE_CHECKING:
    from crossmem.editors.entries import JsonHook, Part

_AGENTS_BYTES = 32 * 1024
_SUMMARY = "memory_summary.md"
_GLOBAL_HEADINGS = ("user preferences", "general tips")
_RESTATED_SHARE = 0.8  # of a bullet's words
_EVENTS: "dict[str, tuple[Part, str]]" = {
    "SessionStart": ("start hook", "session_start"),
    "UserPromptSubmit": ("prompt hook", "user_prompt_submit"),
    "PostToolUse": ("tool hook", "post_tool_use"),
    "SubagentStart": ("tool hook", "subagent_start"),
}
_MATCHERS = {"PostToolUse": {"matcher": "Bash"}}


def _profile(machine: Machine) -> str:
    return machine.folder("CODEX_HOME", ".codex")


def _instructions(folder: str) -> str:
    override, usual = paths_in(folder, "AGENTS.override.md", "AGENTS.md")
    return override if os.path.isfile(override) and os.path.getsize(override) else usual


class CodexMemory:
    name = "codex"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [_profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        # The raw memories and the rollouts only restate these.
        memories = os.path.join(root, "memories")
        yield Folder(memories, "project", only=("MEMORY.md", _SUMMARY), label="codex")
        yield Folder(
            os.path.join(memories, "extensions", "ad_hoc", "notes"),
            "everywhere",
            moved_by_name="file",
        )
        yield Folder(root, "everywhere", only=(os.path.basename(_instructions(root)),))

    def read(self, file: File) -> Iterator[Item]:
        if file.name.startswith("AGENTS"):
            yield from read_document(file)
        elif file.name.lower() == _SUMMARY:
            yield from _summary(file)
        else:
            for block in re.split(r"(?m)^(?=# Task Group:)", file.text):
                part = file._replace(text=block)
                is_group = block.startswith("# Task Group:")
                yield from _task_group(part) if is_group else read_notes(part, bullets=True)


class Codex(Host):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    clients = ("codex",)
    variables = ("CODEX_HOME",)
    passes_environment = False
    shows_messages = True
    memory = CodexMemory()
    documents = ("AGENTS.md",)
    after_setup = "Codex runs each new hook only once you approve it: start codex and type /hooks."

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import MarkdownBlock
        from crossmem.editors.toml_text import TomlServer

        config = os.path.join(_profile(machine), "config.toml")
        # Not `required = true`, with which a broken crossmem would keep Codex from starting.
        return [
            *self._hooks(machine, launcher),
            TomlServer(config, ("mcp_servers", "crossmem"), launcher.server()),
            MarkdownBlock(_instructions(_profile(machine)), INSTRUCTIONS),
        ]

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        from crossmem.editors import toml_text
        from crossmem.editors.json_text import JsonText

        config = os.path.join(_profile(machine), "config.toml")
        approvals = toml_text.get(text_if_present(config), ("hooks", "state")) or {}
        waiting = []
        for hook in self._hooks(machine, Launcher.on(machine)):
            document = JsonText(text_if_present(hook.path), "strict")
            if keys := hook.position(document):
                event = _EVENTS[hook.event][1]
                approval = approvals.get(f"{hook.path}:{event}:{keys[2]}:{keys[-1]}", {})
                own = trust_hash(event, document.get(keys), document.get(keys[:3]).get("matcher"))
                is_current = approval.get("trusted_hash") == own
                if not is_current or not approval.get("enabled", True):
                    waiting.append(
                        (f"the {hook.part} needs approval", "start codex and type /hooks")
                    )
        return list(dict.fromkeys(waiting))

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        folders = [_profile(machine), *folders_down_to(machine.cwd, checkout)]
        loaded = {path: lines_within(path, _AGENTS_BYTES) for path in map(_instructions, folders)}
        config, summary = paths_in(_profile(machine), "config.toml", f"memories/{_SUMMARY}")
        with suppress(*EXPECTED):
            if re.search(rb"(?m)^ *(?:features\.)?memories *= *true", files.read_bytes(config)):
                loaded[summary] = ALL_LINES
        return loaded

    def event(self, payload: Payload, machine: Machine) -> Event:
        event = super().event(payload, machine)
        # What the agent that consolidates Codex's memories is told would end up in them.
        memories = os.path.realpath(os.path.join(_profile(machine), "memories"))
        is_consolidation = files.is_inside(os.path.realpath(event.cwd), memories)
        return event._replace(kind="other") if is_consolidation else event

    def _hooks(self, machine: Machine, launcher: Launcher) -> "list[JsonHook]":
        from crossmem.editors.entries import JsonHook

        path, handler = os.path.join(_profile(machine), "hooks.json"), launcher.handler(self.name)
        return [
            JsonHook(
                path, "strict", event, handler, part, _MATCHERS.get(event, {}), keeps_positions=True
            )
            for event, (part, _) in _EVENTS.items()
        ]


def trust_hash(event: str, handler: Mapping[str, Any], matcher: str | None = None) -> str:
    """What Codex records when the user approves a hook. It is only ever compared, never written."""
    import hashlib

    identity = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **handler}]}
    identity |= {"matcher": matcher} if matcher else {}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def _task_group(file: File) -> Iterator[Record]:
    """One project's block of `MEMORY.md`: its lessons, without the bookkeeping of its tasks."""
    group = file.text.partition("\n")[0].removeprefix("# Task Group:").strip()
    applies = re.search(r"(?m)^applies_to:.*", file.text)
    folder = " and ".join(
        map(_folder_named, re.findall("cwd=([^;]*)", applies[0] if applies else ""))
    )
    records = [item for item in read_notes(file, bullets=True) if isinstance(item, Record)]
    keywords = " ".join(record.text for record in records if record.title.lower() == "keywords")
    for record in records:
        headings = record.section.split(" > ")
        if len(headings) > 1 and not re.match(r"Task \d", headings[1]):
            yield record._replace(
                title=f"{group}: {record.title}",
                text=re.sub(r" ?\[Task \d[\d, ]{0,30}\]", "", record.text),
                keywords=keywords[:500],
                written_in=(group, folder),
            )


def _summary(file: File) -> Iterator[Record]:
    """Its preferences and tips, less those that restate one project's in `MEMORY.md`."""
    full = text_if_present(os.path.join(os.path.dirname(file.path), "MEMORY.md"))
    stated = [set(words.content_words(line)) for line in re.findall(r"(?m)^ *[-*] .*", full)]
    for record in read_notes(file, bullets=True):
        if isinstance(record, Record) and record.title.lower() in _GLOBAL_HEADINGS:
            own = set(words.content_words(record.text))
            if all(len(own & line) < _RESTATED_SHARE * len(own) for line in stated):
                yield record._replace(is_global=True)


def _folder_named(value: str) -> str:
    """`cwd=` may be quoted, followed by a remark in brackets, or not a path at all."""
    value = value[:2000].strip()
    if not os.path.isdir(value):
        value = re.sub(r" [(\[][^()\[\]]*[)\]]$", "", value)
    return value.strip("`\"' ").removeprefix("\\\\?\\")
