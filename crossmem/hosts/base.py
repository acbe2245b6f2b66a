"""What crossmem needs to know about a coding tool, and the helpers that hosts share."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from crossmem.ingesters import Ingester
from crossmem.model import Memory
from crossmem.projects.repository import Checkout, folders_down_to
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.machine import Machine

# A prompt hook needs none of these, so hosts import them only in the methods that use them.
if TYPE_CHECKING:
    import sqlite3

    from crossmem.editors.entries import Entry
    from crossmem.hosts.headless import Reply, Request
    from crossmem.hosts.launcher import Launcher
    from crossmem.hosts.transcript_reader import Reader

READ_ONLY_TOOLS = ("mem_recall", "mem_search", "mem_get", "mem_history")
ALL_LINES = 10**9

_DATABASE_SECONDS = 0.2
_SLASH_BEFORE_DRIVE = r"^/(?=[A-Za-z]:)"  # As in `/c:/code`.

Wiring = list["Entry"]
Payload = Mapping[str, Any]  # A hook's input.
EventKind = Literal[
    "start", "prompt", "compaction", "failure", "command", "read", "subagent", "other"
]


class Event(NamedTuple):
    kind: EventKind
    cwd: str
    session: str
    text: str = ""  # The prompt, a command's output, the path that was read, or a subagent's type.
    resumed: bool = False  # Or forked.
    name: str = ""  # The host's name for the event, which a reply repeats.
    command: str = ""  # The one that has run or failed.


class TranscriptPart(NamedTuple):
    path: str
    end: int = 0  # The offset at which a fork left it; 0 for the whole file.


class Worktree(NamedTuple):
    path: str
    repository_name: str


TOKEN_HEADER = "--header 'Authorization: Bearer ${CROSSMEM_TOKEN}'"


class Host:
    """A coding tool. A subclass overrides the members that apply to it."""

    name: str
    title: str
    programs: tuple[str, ...] = ()  # Any of these on PATH shows that it is installed.
    clients: tuple[str, ...] = ()  # What its MCP client's name starts with, in lower case.
    variables: tuple[str, ...] = ()  # The environment variables that move its files.
    workspace_variables: tuple[str, ...] = ()  # Those in which it tells a server its open folders.
    # Whether it keeps its servers when the user moves to another folder, which is its first root.
    keeps_servers = False
    passes_environment = True  # Whether its hooks and servers inherit its environment.

    memory: Ingester | None = None
    documents: tuple[str, ...] = ()  # Its instruction files and folders inside a project.
    own_tools = ""  # A pattern for how a note names the tools that only its model has.
    follows_imports = False  # Whether it loads the files that an instruction file imports.
    remote_prefixes: tuple[str, ...] = ()  # How its names for other machines' folders start.

    shares_hooks_with = ""  # The host whose hook file is this one's too.
    has_one_hook = False  # Whether its start hook also does the work of the other two.
    prefers_git_bash = False  # Whether it runs hooks in Git Bash on Windows, if that is there.
    repository_instructions = ""  # The file in a repository that `--repo` writes to.
    connect_command = ""  # Adds a team's service at `URL`, with the token in CROSSMEM_TOKEN.
    account_variables: tuple[str, ...] = ()  # The starts of those that choose whose model it asks.
    writes_cards = False  # Whether it has `ask_model`.
    after_setup = ""  # What the user still has to do.

    # The words in its hooks' input, with event names in lower case. Every host's words are tried
    # on every event, so a subclass names only those in which it differs from these usual ones.
    event_kinds: ClassVar[Mapping[str, EventKind]] = {
        "sessionstart": "start",
        "userpromptsubmit": "prompt",
        "subagentstart": "subagent",
        "precompact": "compaction",
    }
    session_key = "session_id"
    subagent_key = "agent_id"
    prompt_event = "UserPromptSubmit"
    shows_messages = False  # Whether it shows the user a hook's `systemMessage`.
    empty_output = ""  # What its hook prints when it has nothing to say.

    keeps_digest_on_resume = True
    compaction_marker = b""  # What a transcript has on the line of a compaction.

    def __init__(self, read_event: Callable[[Payload, Machine], Event]) -> None:
        """`read_event` knows every host's words, as one host may run the hooks of another."""
        self._read_event = read_event

    # Where its files are

    def homes(self, machine: Machine) -> list[str]:
        """Return the folders that exist once the host has been used."""
        return list(self.memory.roots(machine)) if self.memory else []

    def signs_of_use(self, machine: Machine) -> list[str]:
        """Return the paths of which any one shows that the host has been used."""
        return self.homes(machine)

    def memory_trees(self, machine: Machine) -> list[str]:
        """Return the folders under which it keeps a folder of notes for each project."""
        return []

    def relocated_memory(self, checkouts: list[str]) -> Ingester | None:
        """Return an ingester for the notes that these checkouts' settings move elsewhere."""
        return None

    def temporary_worktree(self, path: str) -> Worktree | None:
        """Return the worktree around a path, if it is of a kind that the host makes and removes."""
        return None

    def transcript_reader(self) -> "type[Reader] | None":
        return None

    # Setting it up

    def wiring(self, machine: Machine, launcher: "Launcher") -> Wiring:
        """Return the entries that `setup` keeps in the host's files."""
        return []

    def obstacles(self, machine: Machine) -> list[tuple[str, str]]:
        """Return the settings that keep crossmem's hooks from running, each with its remedy."""
        return []

    def ask_model(self, machine: Machine, request: "Request") -> "Reply":
        """Have its model answer one request, under the user's account."""
        raise NotImplementedError

    # What it gives its model by itself

    def preloads(self, machine: Machine, checkout: Checkout | None) -> dict[str, int]:
        """Return the files and folders that it loads at the start, each with the last line."""
        return {}

    def preloads_for(self, agent_type: str) -> bool:
        """Whether a subagent of this type is given the `preloads` too."""
        return True

    def always_loads(self, memory: Memory) -> bool:
        """Whether a memory in the `preloads` is loaded without waiting for a condition."""
        return not memory.condition.paths

    def loads_on_read(self, memory: Memory) -> bool:
        """Whether it loads a rule as soon as a file that the rule covers is read."""
        return False

    # Its hooks

    def is_running(self, payload: Payload, machine: Machine) -> bool:
        """Whether this host sent the event, even if the hook was installed for another."""
        return False

    def starts_on_prompt(self, machine: Machine) -> bool:
        """Whether its digest is better given with the first prompt than by the start hook."""
        return False

    def transcript_parts(self, payload: Payload, machine: Machine) -> Iterable[TranscriptPart]:
        """Return the files that hold the conversation so far, the latest first."""
        return []

    @staticmethod
    def unnamed_event(payload: Payload) -> tuple[EventKind, str] | None:
        """Return the kind and the text of an event that this host sends without a name."""
        return None

    def event(self, payload: Payload, machine: Machine) -> Event:
        return self._read_event(payload, machine)

    def reply(self, event: Event, text: str, machine: Machine) -> dict[str, Any]:
        usual = {"start": "SessionStart", "prompt": self.prompt_event, "subagent": "SubagentStart"}
        name = usual.get(event.kind, event.name)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def output(self, event: Event, text: str, notice: str, machine: Machine) -> str:
        """Return what the hook prints. `notice` is for the user, if the host can show it."""
        reply = self.reply(event, text, machine)
        if notice and self.shows_messages:
            reply["systemMessage"] = notice
        # PowerShell reads a command's output in the console's code page.
        return json.dumps(reply, ensure_ascii=machine.platform == "win32") + "\n"


class SyncedHost(Host):
    """The host into whose files `crossmem sync` writes the other hosts' memories."""

    def global_file(self, machine: Machine) -> str:
        """Return the file that it loads in every project."""
        raise NotImplementedError

    def project_files(self, machine: Machine) -> dict[str, str]:
        """Return each folder that it has been started in, with the private file that it loads."""
        raise NotImplementedError

    def without_imports(self, text: str) -> str:
        """Escape whatever it would take for the name of a further file to load."""
        raise NotImplementedError


def text_of(payload: Payload, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def read_settings(path: str) -> dict[str, Any]:
    """Read a host's JSON file. One that is missing or broken is empty, as it is for the host."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, CrossmemError):
        return dict(json.loads(files.read_bytes(path)))
    return {}


def rows_in(database: str, query: str, *values: object) -> "list[sqlite3.Row]":
    """Query a host's database, read-only. One that is missing or broken gives nothing."""
    if not os.path.isfile(database):
        return []

    import sqlite3
    from pathlib import Path

    address = f"{Path(database).as_uri()}?mode=ro"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(address, timeout=_DATABASE_SECONDS, uri=True)) as connection,
    ):
        connection.row_factory = sqlite3.Row
        return connection.execute(query, values).fetchall()
    return []


def text_if_present(path: str) -> str:
    return files.read_text(path) if os.path.exists(path) else ""


def paths_in(folder: str, *names: str) -> list[str]:
    """Join a folder with each name. The names have forward slashes on every system."""
    return [os.path.join(folder, *name.split("/")) for name in names]


def path_from_uri(uri: str) -> str:
    """Return the path in a URI, if it is on this machine or in WSL.

    A folder on another machine stays a URI, which matches no project here.
    """
    from urllib.parse import unquote, urlsplit

    parts = urlsplit(uri)
    if parts.scheme != "file" and not unquote(parts.netloc).startswith("wsl+"):
        return uri
    return without_slash_before_drive(unquote(parts.path))


def without_slash_before_drive(path: str) -> str:
    return re.sub(_SLASH_BEFORE_DRIVE, "", path)


# These build the value of `Host.preloads`.


def all_lines_of(folder: str, *names: str) -> dict[str, int]:
    """Mark some of a folder's files or subfolders as loaded in full."""
    return dict.fromkeys(paths_in(folder, *names), ALL_LINES)


def all_lines_at_root(checkout: Checkout | None, *names: str) -> dict[str, int]:
    """Mark the names in a checkout's root as loaded in full."""
    return all_lines_of(checkout.root, *names) if checkout else {}


def all_lines_down_to(cwd: str, checkout: Checkout | None, *names: str) -> dict[str, int]:
    """Mark the names in each folder from a checkout's root to `cwd` as loaded in full."""
    loaded: dict[str, int] = {}
    for folder in folders_down_to(cwd, checkout):
        loaded |= all_lines_of(folder, *names)
    return loaded


def lines_within(path: str, byte_count: int) -> int:
    """Return how many whole lines a host gets from the first `byte_count` bytes of a file."""
    with suppress(OSError):
        if os.path.getsize(path) > byte_count:
            with open(path, "rb") as file:
                return file.read(byte_count).count(b"\n")
    return ALL_LINES
