"""Copying the JSON state files of 0.1.0 and 0.2.0 into `config.toml` and `state.db`.

The old files stay, because a host may still run an old release, and its seals rest on them.
What that adds to a file is copied too. Each step can be repeated, so a kill loses nothing.
"""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crossmem import settings
from crossmem.git import Git
from crossmem.projects.registry import Registry
from crossmem.system import files
from crossmem.system.bookkeeping import Topic
from crossmem.system.errors import EXPECTED, CrossmemError, describe
from crossmem.system.machine import Machine
from crossmem.system.shapes import NULL, Shape, fits

_TEXTS: Shape = {"*": str}
_OPTIONAL_TEXT: Shape = (str, NULL)
_STORE: Shape = {"path": str, "team": bool, "matches": [str]}
_HOST: Shape = {"parts": [str], "profiles": [_TEXTS], "files": [[str, str]], "declined?": [str]}
_CHECKOUT: Shape = {
    "project": str,
    "main": str,
    "remote": _OPTIONAL_TEXT,
    "marks": [str],
    "history": _OPTIONAL_TEXT,
    "visited": bool,
    "remotes?": {
        "origin?": str,
        "upstream?": str,
        "spellings?": [str],
        "addresses?": [str],
        "forges?": [str],
        "inputs?": [str],
    },
    "previous?": str,
}
_PLACEMENT: Shape = {
    "project": _OPTIONAL_TEXT,
    "seen_ns": int,
    "kept?": {"*": [str, int]},
    "suspects?": [str],
}
_PROJECTS: Shape = {
    "projects": {"*": {"paths": [str], "former": [str], "upstream?": str}},
    "checkouts": {"*": _CHECKOUT},
    "placements": {"*": _PLACEMENT},
    "watched?": [str],
}
_DELIVERY: Shape = {
    "conversation": str,
    "host": str,
    "project": _OPTIONAL_TEXT,
    "time": float,
    "moment": str,
    "tokens": int,
    "memories": [{"id": str, "form": str, "why": str, "tokens": int}],
    "marks": [str],
}
# Files whose content is copied as it is. One that is damaged is done without, as it always was.
_COPIED: dict[str, tuple[Topic, Shape]] = {
    "environment.json": ("variables", _TEXTS),
    "synced.json": ("synced", {"*": _TEXTS}),
    "machine.json": ("machine", {"name": str}),
    "kept.json": ("kept findings", _TEXTS),
    "cache/stale.json": ("stale", _TEXTS),
    "cache/purges.json": ("purges", {"done": [str]}),
    "cache/subfolders.json": ("subfolders", {"*": {"stamp": int, "names": [str]}}),
}
_MODEL_KEYS = ("name", "weights", "tokenizer", "key")


def migrate(machine: Machine, stamps: dict[str, str]) -> None:
    """Copy the files whose `stamps` differ from those of the last migration."""
    try:
        with machine.lock("migration"):
            _Migration(machine, stamps).run()
    except EXPECTED as error:
        raise CrossmemError(
            f"{describe(error).removesuffix('.')}. The upgrade of {machine.state} is not finished,"
            " and nothing is shown until it is."
        ) from error


class _Migration:
    def __init__(self, machine: Machine, stamps: dict[str, str]) -> None:
        self._machine = machine
        self._bookkeeping = machine.bookkeeping
        self._stamps = stamps
        self._earlier_stamps = self._bookkeeping.all("migrated")

    def run(self) -> None:
        self._copy_stores()
        self._copy_projects()
        self._copy_history()
        self._copy_semantic()
        self._copy_hosts()
        self._copy_last_runs()
        self._copy_deliveries()
        for name, (topic, shape) in _COPIED.items():
            self._add(topic, self._read_if_sound(name, shape))

        if os.path.isdir(self._path("cache")):
            files.remove_tree(self._path("cache"))
        self._bookkeeping.save("migrated", self._stamps)

    def _copy_stores(self) -> None:
        stores = self._read("stores.json", {"*": _STORE})
        default: Any = {"path": os.path.join("stores", "personal"), "team": False, "matches": []}
        for name, store in ({"personal": default} | stores).items():
            # `--with-hosts` was recorded in the store's own Git configuration.
            folder = self._path(store["path"])
            is_git = os.path.exists(os.path.join(folder, ".git"))
            if is_git and Git(folder).maybe("config", "crossmem.withHosts") == "true":
                stores[name] = store | {"with_hosts": True}
        self._add("stores", stores)

    def _copy_projects(self) -> None:
        registry = self._read("projects.json", _PROJECTS)
        if not registry:
            return

        for placement in registry["placements"].values():
            if "suspects" in placement:
                placement["candidates"] = placement.pop("suspects")

        known = Registry(self._machine)
        with known.editing(required=True):
            known.take_over(registry["projects"], registry["checkouts"], registry["placements"])
            known.watch(registry.get("watched", []))

    def _copy_history(self) -> None:
        history = self._read("history.json", {"on?": bool, "forgotten?": [str]})
        self._add("forgotten conversations", dict.fromkeys(history.get("forgotten", ()), True))
        if history.get("on") is True:
            self._add("history", {"indexing": True})
        elif history.get("on") is False:
            self._set("history", "enabled", False)

    def _copy_semantic(self) -> None:
        semantic = self._read_if_sound("semantic.json", dict)
        if semantic.get("on"):
            self._add("semantic", {"model": {key: str(semantic.get(key)) for key in _MODEL_KEYS}})
        elif semantic.get("on") is False:
            self._set("semantic", "enabled", False)
        elif not self._earlier_stamps and "installed.json" in self._stamps:
            self._add("semantic", {"left out": True})  # `--no-semantic` left no record.

    def _copy_hosts(self) -> None:
        hosts = self._read_if_sound("installed.json", {"*": _HOST})
        for part, key in (("prompt hook", "no_prompt_recall"), ("tool hook", "no_tool_recall")):
            if names := [name for name, host in hosts.items() if part in _declined(name, host)]:
                self._set("setup", key, sorted(names))

        for host in hosts.values():
            host.pop("declined", None)
        self._add("hosts", hosts)

    def _copy_last_runs(self) -> None:
        hook_runs = self._read_each("fired-", {"time": float, "problem": _OPTIONAL_TEXT})
        self._add("hook runs", hook_runs)

        syncs = self._read_each("sync-", {"error": _OPTIONAL_TEXT})
        self._add("sync errors", {name: sync["error"] for name, sync in syncs.items()})

    def _copy_deliveries(self) -> None:
        logged = {event["time"] for event in self._bookkeeping.deliveries_since(0)}
        events: list[Any] = []
        for name in glob.glob("cache/conversations/*", root_dir=self._machine.state):
            events += (e for e in _deliveries_in(self._path(name)) if e["time"] not in logged)
        self._bookkeeping.add_deliveries(events)

    def _add(self, topic: Topic, records: dict[str, Any]) -> None:
        """Save the records that `state.db` lacks. Those that it has are newer."""
        present = self._bookkeeping.all(topic)
        self._bookkeeping.save(topic, {k: v for k, v in records.items() if k not in present})

    def _set(self, table: str, key: str, value: Any) -> None:
        try:
            settings.change(self._machine, table, key, value)
        except OSError as error:
            wanted = f"`{key} = {json.dumps(value)}` under `[{table}]`"
            raise CrossmemError(f"{describe(error)}. Put {wanted} there yourself") from error

    def _read(self, name: str, shape: Shape) -> dict[str, Any]:
        return {} if self._is_done(name) else files.read_json(self._path(name), shape)

    def _read_if_sound(self, name: str, shape: Shape) -> dict[str, Any]:
        return {} if self._is_done(name) else files.read_json_if_sound(self._path(name), shape)

    def _is_done(self, name: str) -> bool:
        """Whether a file is unchanged since it was copied. A second copy would undo changes."""
        return name in self._stamps and self._stamps[name] == self._earlier_stamps.get(name)

    def _read_each(self, prefix: str, shape: Shape) -> dict[str, Any]:
        """Read the files `cache/PREFIXNAME.json`, by name."""
        found = {}
        for file in glob.glob(f"{prefix}*.json", root_dir=self._path("cache")):
            if content := self._read_if_sound(f"cache/{file}", shape):
                found[file.removeprefix(prefix).removesuffix(".json")] = content
        return found

    def _path(self, name: str) -> str:
        return os.path.join(self._machine.state, name)


def _declined(name: str, host: dict[str, Any]) -> list[str]:
    """Return the hooks that the user left out of a host."""
    if "declined" in host:
        return list(host["declined"])

    # 0.1.0 recorded no choice. It had no tool hook, and no prompt hook for these two hosts.
    was_offered = "start hook" in host["parts"] and name not in ("cursor", "opencode")
    return ["prompt hook"] if was_offered and "prompt hook" not in host["parts"] else []


def _deliveries_in(path: str) -> Iterator[dict[str, Any]]:
    """Yield a log's events. A line that a killed process left unfinished is skipped."""
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError):
                event = json.loads(line)
                if fits(event, _DELIVERY):
                    yield event
