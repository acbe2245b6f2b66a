"""What crossmem needs to know about a coding tool. A host overrides what it has."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from crossmem.hosts import tool_calls
from crossmem.hosts.launcher import Launcher
from crossmem.ingesters import Ingester
from crossmem.model import Memory
from crossmem.projects.repository import Checkout, folders_down_to
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

if TYPE_CHECKING:  # a hook edits no file, so hosts import the editors only where they use them
    from crossmem.editors.entries import Entry

READ_ONLY_TOOLS = ("mem_recall", "mem_search", "mem_get", "mem_history")
ALL_LINES = 10**9


Wiring = list["Entry"]
Payload = Mapping[str, Any]  # a hook's input
EventKind = Literal["start", "prompt", "compaction", "failure", "read", "subagent", "other"]
_EVENT_KINDS: dict[str, EventKind] = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "userpromptsubmitted": "prompt",
    "beforeagent": "prompt",
    "beforesubmitprompt": "prompt",
    "subagentstart": "subagent",
    "precompact": "compaction",
    "precompress": "compaction",
}


class Event(NamedTuple):
    kind: EventKind
    cwd: str
    session: str
    text: str = ""  # the prompt, a command's output, the path that was read, or a subagent's type
    resumed: bool = False
    name: str = ""  # the host's own for it, which a reply repeats


class Host:
    name: str
    title: str
    programs: tuple[str, ...] = ()  # on PATH, any of them shows that it is installed
    clients: tuple[str, ...] = ()  # what its MCP client's name starts with, in lower case
    variables: tuple[str, ...] = ()  # the environment variables that move its files
    passes_environment = True  # to its hooks and servers
    follows_imports = False
    shares_hooks_with = ""  # the host whose hook file is this one's too
    memory: Ingester | None = None
    documents: tuple[str, ...] = ()  # its instruction files and folders inside a project
    prompt_event = "UserPromptSubmit"
    shows_messages = False  # whether it shows the user a hook's `systemMessage`
    prefers_git_bash = False  # to PowerShell, for its hooks on Windows
    after_setup = ""  # what the user still has to do

    def homes(self, machine: Machine) -> list[str]:
        """Folders that exist once the host has been used."""
        return list(self.memory.roots(machine)) if self.memory else []

    def memory_trees(self, machine: Machine) -> list[str]:
        """The folders under which it keeps a folder of notes for each project."""
        return []

    def wiring(self, machine: Machine, launcher: Launcher) -> Wiring:
        """The entries that `setup` keeps in the host's files."""
        return []

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        """Settings of the host's that keep crossmem's hooks from running, each with its cure."""
        return []

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        """The files and folders that the host puts before its model, each up to some line."""
        return {}

    def always_loads(self, memory: Memory) -> bool:
        """False for a rule in those files that waits for a condition."""
        return not memory.condition.paths

    def starts_on_prompt(self, machine: Machine) -> bool:
        """Whether its digest is better given with the first prompt than by the start hook."""
        return False

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        """Whether this host sent the event, to a hook that was installed for another."""
        return False

    def loads_on_read(self, memory: Memory) -> bool:
        """Whether it gives its model this rule by itself, once a file that it is for is read."""
        return False

    def preloads_for(self, agent_type: str) -> bool:
        """Whether a subagent of this type is given the `preloads` too."""
        return True

    def event(self, payload: Payload, machine: Machine) -> Event:
        name = str(payload.get("hook_event_name") or "")
        kind, text = _kind_of(name.lower(), payload)
        # A subagent has none of what its parent was given.
        keys = ("agent_id", "agentId", "session_id", "sessionId")
        session = next(filter(None, (text_of(payload, key) for key in keys)), "")
        cwd, resumed = text_of(payload, "cwd") or machine.cwd, payload.get("source") == "resume"
        return Event(kind, cwd, session, text, resumed, name)

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        usual = {"start": "SessionStart", "prompt": self.prompt_event, "subagent": "SubagentStart"}
        name = usual.get(event.kind, event.name)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def output(self, event: Event, text: str, notice: str, machine: Machine) -> str:
        """What the hook prints. `notice` is a line for the user, where the host can show one."""
        reply = self.reply(event, text, machine)
        reply |= {"systemMessage": notice} if notice and self.shows_messages else {}
        # PowerShell reads a command's output in the console's code page.
        return json.dumps(reply, ensure_ascii=machine.platform == "win32") + "\n"


def _kind_of(name: str, payload: Payload) -> tuple[EventKind, str]:
    if path := tool_calls.file_read(payload):
        return "read", path
    if (output := tool_calls.failure(payload)) is not None:
        return "failure", output
    if name:
        kind = _EVENT_KINDS.get(name, "other")
        return kind, text_of(payload, "agent_type" if kind == "subagent" else "prompt")
    if any(key.startswith("tool") for key in payload):
        return "other", ""
    if "agentName" in payload:  # Copilot CLI does not name this event
        return "subagent", text_of(payload, "agentType")
    return "prompt" if "prompt" in payload else "start", text_of(payload, "prompt")


def text_of(payload: Payload, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def read_settings(path: str) -> dict[str, Any]:
    """A host's JSON file; empty if it is missing, or so broken that the host ignores it too."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, CrossmemError):
        return dict(json.loads(files.read_bytes(path)))
    return {}


def text_if_present(path: str) -> str:
    return files.read_text(path) if os.path.exists(path) else ""


def paths_in(folder: str, *names: str) -> list[str]:
    return [os.path.join(folder, *name.split("/")) for name in names]


def all_lines_of(folder: str | None, *names: str) -> dict[str, int]:
    """For `Host.preloads`: files or folders that a host loads in full."""
    return dict.fromkeys(paths_in(folder, *names), ALL_LINES) if folder else {}


def all_lines_down_to(cwd: str, checkout: Checkout | None, *names: str) -> dict[str, int]:
    """Likewise, for files that it loads from each folder between a checkout's root and `cwd`."""
    folders = folders_down_to(cwd, checkout)
    return {path: ALL_LINES for folder in folders for path in paths_in(folder, *names)}


def lines_within(path: str, byte_count: int) -> int:
    """How many whole lines of a file a host gets from its first `byte_count` bytes."""
    with suppress(OSError):
        if os.path.getsize(path) > byte_count:
            with open(path, "rb") as file:
                return file.read(byte_count).count(b"\n")
    return ALL_LINES
