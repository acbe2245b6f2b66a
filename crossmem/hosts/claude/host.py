"""Claude Code."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice

from crossmem.hosts.base import (
    READ_ONLY_TOOLS,
    Event,
    Host,
    Payload,
    Wiring,
    all_lines_down_to,
    all_lines_of,
    lines_within,
    paths_in,
    read_settings,
    text_if_present,
)
from crossmem.hosts.launcher import Launcher
from crossmem.ingesters.listing import subfolders
from crossmem.ingesters.notes import read_document, read_notes
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import Memory
from crossmem.projects import repository
from crossmem.projects.repository import Checkout
from crossmem.system.machine import Machine

_AGENT_NOTES = (".claude/agent-memory/", ".claude/agent-memory-local/")
_LOCAL_SETTINGS = ".claude/settings.local.json"
_TOOL_EVENTS = {
    "PostToolUseFailure": {"matcher": "Bash|PowerShell"},
    "PostToolUse": {"matcher": "Read|Bash"},  # a pipe hides a failure from the event above
    "SubagentStart": {},
}
_KEY_LENGTH = 200
_INDEX_LINES, _INDEX_BYTES = 200, 25_000


def _profile(machine: Machine) -> str:
    return machine.folder("CLAUDE_CONFIG_DIR", ".claude")


class ClaudeMemory:
    name = "claude"

    def roots(self, machine: Machine) -> Iterable[str]:
        return [_profile(machine)]

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        for project in subfolders(os.path.join(root, "projects")):
            locate = partial(_launch_folders, project, machine.home)
            label = project.rpartition(os.sep)[2]
            yield Folder(project + os.sep + "memory", "project", locate=locate, label=label)
        yield Folder(root, "everywhere", only=("CLAUDE.md", "rules/"))
        # These two pool what was learned in every project.
        yield Folder(os.path.join(root, "agent-memory"), label="agent-memory")
        if pooled := _chosen_folder(os.path.join(root, "settings.json"), machine):
            yield Folder(pooled, label=os.path.basename(pooled))

    def read(self, file: File) -> Iterable[Item]:
        if file.name.lower() == "claude.md" or file.name.startswith("rules/"):
            return read_document(file)
        return read_notes(file)


class RelocatedMemory(ClaudeMemory):
    """The folders that projects' own settings move their notes to."""

    def __init__(self, checkouts: list[str]) -> None:
        self._checkouts = checkouts

    def folders(self, root: str, machine: Machine) -> Iterator[Folder]:
        users: dict[str, list[str]] = {}
        for checkout in self._checkouts:
            if folder := _local_folder(checkout, machine):
                users.setdefault(folder, []).append(checkout)
        for folder, own in users.items():
            locate, label = partial(_given, own), folder_name(own[0])
            yield Folder(folder, "project", locate=locate, confined=True, label=label)


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    programs = ("claude",)
    clients = ("claude-code",)
    variables = ("CLAUDE_CONFIG_DIR",)
    follows_imports = shows_messages = prefers_git_bash = True
    memory = ClaudeMemory()
    documents = (
        "CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules/",
        *_AGENT_NOTES,
    )

    def memory_trees(self, machine: Machine) -> list[str]:
        return paths_in(_profile(machine), "projects")

    def settings(self, machine: Machine) -> str:
        return os.path.join(_profile(machine), "settings.json")

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        from crossmem.editors.entries import JsonHook, JsonItems, JsonServer

        settings = self.settings(machine)
        servers = os.path.join(machine.folder("CLAUDE_CONFIG_DIR"), ".claude.json")
        # Not `args`: Cursor and VS Code run these hooks too, and drop that key.
        handler = launcher.handler(self.name, any_shell=True)
        sources = {"matcher": "startup|resume|clear|compact"}
        approved = tuple(f"mcp__crossmem__{tool}" for tool in READ_ONLY_TOOLS)
        server = {"type": "stdio", **launcher.server()}
        return [
            JsonHook(settings, "strict", "SessionStart", handler, "start hook", sources),
            JsonHook(settings, "strict", self.prompt_event, handler, "prompt hook", {}),
            *(
                JsonHook(settings, "strict", e, handler, "tool hook", own)
                for e, own in _TOOL_EVENTS.items()
            ),
            JsonItems(settings, "strict", ("permissions", "allow"), approved, "approval"),
            JsonServer(servers, "strict", ("mcpServers", "crossmem"), server),
        ]

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        if read_settings(self.settings(machine)).get("disableAllHooks"):
            return [
                ("hooks are switched off", f"remove disableAllHooks from {self.settings(machine)}")
            ]
        return []

    def loads_on_read(self, memory: Memory) -> bool:
        root, name = memory.place.root, os.path.basename(memory.file_name)
        if memory.subfolder and name == "AGENTS.md":  # it is only a stand-in for CLAUDE.md
            beside = f"{root}/{memory.subfolder}/CLAUDE.md"
            if os.path.exists(beside):
                is_link = os.path.realpath(beside) == os.path.realpath(memory.path)
                return is_link or bool(re.search(r"@(?:\./)?AGENTS\.md", text_if_present(beside)))
            return not any(map(os.path.exists, paths_in(root, "CLAUDE.md", ".claude/CLAUDE.md")))
        if memory.subfolder:
            return name.startswith("CLAUDE.")
        if memory.place.is_doc:
            return memory.file_name.startswith(".claude/rules/")
        return memory.place.is_kept_by(self.name)

    def preloads_for(self, agent_type: str) -> bool:
        return agent_type not in ("Explore", "Plan")

    def event(self, payload: Payload, machine: Machine) -> Event:
        # The event's folder follows the agent's `cd`, which must not take it past a seal.
        event = super().event(payload, machine)
        return event._replace(cwd=machine.environment.get("CLAUDE_PROJECT_DIR") or event.cwd)

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        profile = _profile(machine)
        loaded = all_lines_of(profile, "CLAUDE.md", "rules")
        if checkout is None:
            return loaded
        own = all_lines_down_to(machine.cwd, checkout, "CLAUDE.md", ".claude/CLAUDE.md")
        if not any(map(os.path.exists, own)):
            own = all_lines_down_to(machine.cwd, checkout, "AGENTS.md")
        loaded |= own | all_lines_down_to(machine.cwd, checkout, "CLAUDE.local.md", ".claude/rules")
        settings = read_settings(self.settings(machine))
        is_off = machine.variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
        if not is_off and settings.get("autoMemoryEnabled", True):
            folder = (
                _local_folder(checkout.root, machine)
                or _chosen_folder(self.settings(machine), machine)
                or os.path.join(profile, "projects", folder_name(checkout.main), "memory")
            )
            index = os.path.join(folder, "MEMORY.md")
            loaded[index] = min(_INDEX_LINES, lines_within(index, _INDEX_BYTES))
        return loaded


def _given(paths: list[str], _known: Collection[str]) -> list[str]:
    return paths


def _local_folder(checkout: str, machine: Machine) -> str | None:
    """A committed file is someone else's, and could point at another client's notes."""
    settings = f"{checkout}/{_LOCAL_SETTINGS}"
    if not os.access(settings, os.F_OK):  # every hook asks this of every checkout
        return None
    with suppress(OSError):
        folder = _chosen_folder(settings, machine)
        if folder:
            from crossmem.projects import worktree

            is_committed = worktree.may_be_tracked(_LOCAL_SETTINGS, checkout, machine)
            return None if is_committed else folder
    return None


def _chosen_folder(settings: str, machine: Machine) -> str | None:
    folder = read_settings(settings).get("autoMemoryDirectory")
    is_anchored = isinstance(folder, str) and (folder.startswith("~") or os.path.isabs(folder))
    return machine.expand(str(folder)) if is_anchored else None


@lru_cache(maxsize=20_000)
def folder_name(path: str) -> str:
    """The name of the folder that Claude Code keeps for `path`."""
    key = _dashed(path)
    if len(key) <= _KEY_LENGTH:
        return key
    number = 0
    for unit in memoryview(path.encode("utf-16", "surrogatepass")[2:]).cast("H"):
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{key[:_KEY_LENGTH]}-{digits}"


def _dashed(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", lambda c: "--" if ord(c[0]) > 0xFFFF else "-", text)


def _launch_folders(project: str, home: str, known: Collection[str]) -> list[str]:
    """A key cannot be decoded, so encode each path that it might be, and compare."""
    key = os.path.basename(project).partition("--claude-worktrees-")[0]  # short-lived
    top, rest = (f"{key[0]}:{os.sep}", key[3:]) if key[1:3] == "--" else (os.sep, key[1:])
    found = {*_paths_below(top, rest), *(path for path in known if folder_name(path) == key)}
    if len(found) != 1:
        # Prefer the repository `shop-api` to the subfolder `shop/api`, unless a session ran there.
        found = {path for path in found if _is_top(path, home)} or found
        found |= {path for path in _transcript_folders(project) if folder_name(path) == key}
    return sorted(found)


def _is_top(path: str, home: str) -> bool:
    checkout = repository.find(path, home)
    return checkout is None or checkout.root == path


def _paths_below(folder: str, key: str) -> Iterator[str]:
    try:
        children = _children_by_key(folder, os.stat(folder).st_mtime_ns)
    except OSError:
        return
    yield from children.get(key, ())
    for end in (n for n, character in enumerate(key) if character == "-"):
        for child in children.get(key[:end], ()):
            yield from _paths_below(child, key[end + 1 :])


@lru_cache(maxsize=256)
def _children_by_key(folder: str, _modified: int) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                children.setdefault(_dashed(entry.name), []).append(entry.path)
    return children


def _transcript_folders(project: str) -> Iterator[str]:
    """Where a few sessions ran, and the folders above. Only a transcript's start is read."""
    with suppress(OSError), os.scandir(project) as entries:
        transcripts = (e.path for e in entries if e.name.endswith(".jsonl") and e.is_file())
        for transcript in islice(transcripts, 8):
            with suppress(OSError, ValueError), open(transcript, "rb") as file:
                found = re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*+")', file.read(200_000))
                path = json.loads(found[1]) if found else ""
                while path != os.path.dirname(path):
                    yield path
                    path = os.path.dirname(path)
