"""`config.toml`. It holds the seals, so a file that is wrong in any way stops everything."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from crossmem.model import DOC, SAVED
from crossmem.system import files
from crossmem.system.errors import CrossmemError, describe
from crossmem.system.layout import CONFIG, PARSED_CONFIG
from crossmem.system.machine import Machine

MINIMUM_BUDGET = 100
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# "*" stands for a name that the user chooses.
_SCHEMA: dict[str, Any] = {
    "recall": {"budget": int, "announce": bool},
    "semantic": {"model": str},
    "sync": {"background": bool},
    "groups": {"*": {"remotes": list, "paths": list, "sealed": bool, "open": bool, "store": str}},
    "sources": {"*": {"path": str, "project": str}},
}
_EXPECTED = {int: "a whole number", str: "text", bool: "true or false", list: "a list of texts"}
_RESERVED_SOURCES = (SAVED, DOC, "claude", "gemini", "copilot", "codex", "vscode", "windsurf")


class Group(NamedTuple):
    name: str
    remotes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    sealed: bool = False
    store: str | None = None
    open: bool = False


class SourceSetting(NamedTuple):
    name: str
    path: str
    project: str | None = None


class Config(NamedTuple):
    budget: int
    announce: bool
    model: str
    background_sync: bool
    groups: tuple[Group, ...]
    sources: tuple[SourceSetting, ...]


class _SettingError(Exception):
    def __init__(self, keys: tuple[str, ...], problem: str) -> None:
        super().__init__(f"`{'.'.join(keys)}` {problem}")
        self.keys = keys


def load(machine: Machine) -> Config:
    data = _read(machine)
    return Config(
        budget=data.get("recall", {}).get("budget", 2000),
        announce=data.get("recall", {}).get("announce", True),
        model=data.get("semantic", {}).get("model", DEFAULT_MODEL),
        background_sync=data.get("sync", {}).get("background", True),
        groups=tuple(
            Group(name, **group | {key: tuple(group.get(key, ())) for key in ("remotes", "paths")})
            for name, group in data.get("groups", {}).items()
        ),
        sources=tuple(
            SourceSetting(name, **keys) for name, keys in data.get("sources", {}).items()
        ),
    )


def _read(machine: Machine) -> Any:
    """The checked settings, cached so that the hook need not load a decoder and a parser."""
    path, cache_path = machine.state_path(CONFIG), machine.state_path(PARSED_CONFIG)
    try:
        content = files.read_bytes(path)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise CrossmemError(f"{describe(error)}. Nothing is shown until it can be read.") from error
    cache = files.read_cache(cache_path)
    if cache.get("content") != content.hex() or not _is_valid(cache.get("data")):
        cache = {"content": content.hex(), "data": _parse(files.decode(content, path)[0], path)}
        files.write_cache(cache_path, cache)
    return cache["data"]


def _is_valid(data: Any) -> bool:
    try:
        _check_table(data, _SCHEMA, ())
        _check_meaning(data)
    except _SettingError:
        return False
    return True


def _parse(text: str, path: str) -> dict[str, Any]:
    import tomllib

    text = files.with_plain_line_ends(text)
    try:
        data = tomllib.loads(text)
        _check_table(data, _SCHEMA, ())
        _check_meaning(data)
    except tomllib.TOMLDecodeError as error:
        last_line = text.rstrip().count("\n") + 1
        problem = str(error).replace("at end of document", f"at line {last_line}")
    except _SettingError as error:
        problem = f"{error} (at line {_line_of(error.keys, text)})"
    else:
        return data
    raise CrossmemError(f"{path}: {problem}. No memory is shown until this is mended.")


def _check_table(table: Any, schema: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    if not isinstance(table, dict):
        raise _SettingError(keys, "must be a table")
    for key, value in table.items():
        expected = schema.get(key, schema.get("*"))
        if expected is None:
            raise _SettingError((*keys, key), f"is not a setting; choose from {', '.join(schema)}")
        if isinstance(expected, dict):
            _check_table(value, expected, (*keys, key))
        elif type(value) is not expected or (
            expected is list and not all(isinstance(item, str) and item for item in value)
        ):
            raise _SettingError((*keys, key), f"must be {_EXPECTED[expected]}")


def _check_meaning(data: Mapping[str, Any]) -> None:
    if data.get("recall", {}).get("budget", MINIMUM_BUDGET) < MINIMUM_BUDGET:
        raise _SettingError(("recall", "budget"), f"must be at least {MINIMUM_BUDGET}")
    for name, group in data.get("groups", {}).items():
        if not group.get("remotes") and not group.get("paths"):
            raise _SettingError(("groups", name), "needs `remotes` or `paths`")
        if group.get("open") and group.get("sealed"):
            raise _SettingError(("groups", name, "open"), "cannot be true for a sealed group")
        if not all(map(_is_anchored, group.get("paths", ()))):
            raise _SettingError(("groups", name, "paths"), "must start with ~, / or a drive")
    for name, source in data.get("sources", {}).items():
        if name in _RESERVED_SOURCES:
            raise _SettingError(("sources", name), "is the name of a built-in source")
        if not _is_anchored(source.get("path", "")):
            raise _SettingError(
                ("sources", name), "needs a `path` that starts with ~, / or a drive"
            )


def _is_anchored(path: str) -> bool:
    return bool(re.match(r"[~/\\]|[A-Za-z]:", path))


def _line_of(keys: tuple[str, ...], text: str) -> int:
    """tomllib keeps no positions, so look for each key in turn, outside comments."""
    text, position = re.sub(r"(?m)^[ \t]*#.*", "", text), 0
    for key in keys:
        found = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]").search(text, position)
        position = found.end() if found else position
    return text.count("\n", 0, position) + 1
