"""Cursor's transcripts. They record no tool's result, and their folder only by a slug."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from crossmem.hosts import written_lines
from crossmem.hosts.tool_paths import paths_given
from crossmem.hosts.transcript import INTERRUPTED, Record
from crossmem.hosts.transcript_reader import (
    Depth,
    Json,
    Reader,
    entries,
    open_items,
    place,
    texts_of,
)

_TRANSCRIPTS = "agent-transcripts"
_QUERY = r"(?s)<user_query>(.*)</user_query>"
# As in `<timestamp>Sunday, Aug 2, 2026, 3:51 AM (UTC-7)</timestamp>`.
_TIME = r"<timestamp>\w+, (.+?) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)"
_REDACTED = "[REDACTED]"
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)"
_RECORDED_PATH = rb'"(?:path|working_directory)": ?"([^"]+)"'


class CursorReader(Reader):
    host = "cursor"
    resume_command = "cursor-agent --resume {}"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        project, _, name = path.rpartition(f"{os.sep}{_TRANSCRIPTS}{os.sep}")
        self._slug = _slug(os.path.basename(project))
        if f"{os.sep}subagents{os.sep}" in name:
            self.parent = name.partition(os.sep)[0]
        self._is_placed = False
        self._time = ""  # Only prompts have one.
        self._todos: dict[str, Json] = {}

    @staticmethod
    def paths(profile: str, folders: Collection[str]) -> Iterator[str]:
        starts = tuple(map(_slug, folders))
        for project in entries(os.path.join(profile, "projects")):
            if starts and not _slug(os.path.basename(project)).startswith(starts):
                continue

            for path in entries(os.path.join(project, _TRANSCRIPTS)):
                yield from [path] if path.endswith(".jsonl") else entries(path, ".jsonl")
                if not folders:
                    yield from entries(os.path.join(path, "subagents"), ".jsonl")

    @staticmethod
    def alias_of(folder: str) -> str:
        return _slug(folder)

    def wants(self, line: bytes, depth: Depth) -> bool:
        return depth >= Depth.WORDS or b"<user_query>" in line or not self._is_placed

    def parse(self, line: Json) -> Iterator[Record]:
        if not self._is_placed:
            self._is_placed = True
            yield from self._places()

        if line.get("type") == "turn_ended" and line["status"] in ("error", "aborted"):
            yield Record("event", INTERRUPTED)
        elif line.get("role") == "user":
            yield from self._user_records("\n".join(texts_of(line["message"]["content"])))
        elif line.get("role") == "assistant":
            content = line["message"]["content"]
            texts = [text.strip().removesuffix(_REDACTED).strip() for text in texts_of(content)]
            yield Record("assistant", "\n\n".join(filter(None, texts)), time=self._time)
            for part in content if isinstance(content, list) else ():
                if part.get("name") == "TodoWrite":
                    yield self._plan_record(part["input"])
                elif part["type"] == "tool_use":
                    yield from _call_records(part["name"], part["input"])

    def _user_records(self, text: str) -> Iterator[Record]:
        """What stands outside the query is the editor's, but may name attached files."""
        self._time = _time_in(text) or self._time
        if query := re.search(_QUERY, text):
            yield Record("user", query[1].strip(), time=self._time)
        elif not text.lstrip().startswith("<"):
            yield Record("user", text.strip(), time=self._time)
        for path in re.findall(r'\bpath="([^"\n]+)"', text):
            yield Record("path", path)

    def _places(self) -> list[Record]:
        """Without a recorded path, every folder with the slug counts, also a deleted one."""
        for line, _ in self.all_lines():
            for recorded in re.findall(_RECORDED_PATH, line):
                path = os.fsdecode(recorded).replace("\\\\", "\\")
                if folder := _folder_above(path, self._slug):
                    return [place(folder)]

        drive = self._slug.partition("-")[0]
        root = f"{drive.upper()}:\\" if os.name == "nt" else os.sep
        return [*map(place, _existing_folders(root, self._slug)), Record("alias", self._slug)]

    def _plan_record(self, arguments: Json) -> Record:
        """A call that merges names only the items and the fields that have changed."""
        if not arguments.get("merge"):
            self._todos = {}
        for item in arguments["todos"]:
            key = item.get("id") or item["content"]
            self._todos[key] = self._todos.get(key, {}) | item
        items = [todo for todo in self._todos.values() if "content" in todo]
        return Record("plan", open_items((item["content"], item["status"]) for item in items))


def _slug(path: str) -> str:
    return re.sub(r"[\W_]+", "-", path).strip("-").lower()


def _existing_folders(folder: str, slug: str) -> Iterator[str]:
    if _slug(folder) == slug:
        yield folder
        return

    with suppress(OSError):
        for name in os.listdir(folder):
            child = os.path.join(folder, name)
            if _slug(name) and f"{slug}-".startswith(f"{_slug(child)}-") and os.path.isdir(child):
                yield from _existing_folders(child, slug)


def _folder_above(path: str, slug: str) -> str | None:
    """Return the folder with this slug that a path is, or is in."""
    while path != os.path.dirname(path):
        if _slug(path) == slug:
            return path
        path = os.path.dirname(path)
    return None


def _time_in(text: str) -> str:
    if found := re.search(_TIME, text):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError):
            zone = timezone(-offset if found[2] == "-" else offset)
            time = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone)
            return time.isoformat()
    return ""


def _call_records(name: str, arguments: Json | str) -> Iterator[Record]:
    if isinstance(arguments, str):  # A patch.
        for path in re.findall(_PATCHED_FILE, arguments):
            yield Record("edit", path, written_lines.of_edit(arguments))
        return

    yield from paths_given({"cwd": arguments.get("working_directory")} | arguments)
    if name == "Shell":
        yield Record("command", arguments.get("command", ""))
    elif name == "Write":
        yield Record("edit", arguments["path"], written_lines.of_texts(arguments.get("contents")))
    elif name in ("StrReplace", "Delete"):
        yield Record("edit", arguments["path"], written_lines.of_edit(arguments))
