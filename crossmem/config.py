"""Reading `config.toml`. It holds the seals, so any mistake in it stops everything."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from crossmem.system import files
from crossmem.system.errors import CrossmemError, describe
from crossmem.system.layout import CONFIG
from crossmem.system.machine import Machine

MINIMUM_BUDGET = 100
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# Every setting with its default, by table.
DEFAULTS: dict[str, dict[str, Any]] = {
    "recall": {"budget": 2000, "announce": True, "readme": True},
    "history": {"enabled": True, "keep_days": 36_500},
    "semantic": {"enabled": True, "model": DEFAULT_MODEL},
    "cards": {"model": "", "daily_tokens": 200_000},
    "sync": {"background": True},
    "setup": {"no_prompt_recall": [], "no_tool_recall": []},
}
# The type of each setting. "*" stands for a name that the user chooses.
_SCHEMA: dict[str, Any] = {
    **{
        table: {key: type(default) for key, default in defaults.items()}
        for table, defaults in DEFAULTS.items()
    },
    "groups": {"*": {"remotes": list, "paths": list, "sealed": bool, "open": bool, "store": str}},
    "sources": {"*": {"path": str, "project": str}},
}
_TYPE_NAMES = {int: "a whole number", str: "text", bool: "true or false", list: "a list of texts"}
_BUILT_IN_SOURCES = ("saved", "doc")  # `index/scan.py` refuses the hosts' names.


class Group(NamedTuple):
    name: str
    remotes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    sealed: bool = False
    store: str | None = None
    open: bool = False
    hashes: tuple[str, ...] = ()  # Of the patterns of a seal that another machine has set.
    # The seal is only around a folder that holds a sealed repository. It keeps the folder's own
    # notes in, and nothing out.
    is_one_way: bool = False


class SourceSetting(NamedTuple):
    name: str
    path: str
    project: str | None = None


class Config(NamedTuple):
    budget: int
    announce: bool
    readme: bool  # Whether a digest has the commands of a README and a guide for contributors.
    history: bool
    keep_days: int  # How long a conversation is kept after its last message.
    semantic: bool
    model: str
    card_model: str
    daily_tokens: int  # The most that writing cards may take.
    background_sync: bool
    no_prompt_recall: tuple[str, ...]  # The hosts in which `setup` leaves that hook out.
    no_tool_recall: tuple[str, ...]
    groups: tuple[Group, ...]
    sources: tuple[SourceSetting, ...]


class _SettingError(Exception):
    def __init__(self, keys: tuple[str, ...], problem: str) -> None:
        super().__init__(f"`{'.'.join(keys)}` {problem}")
        self.keys = keys


def load(machine: Machine) -> Config:
    data = _read(machine)

    def setting(table: str, key: str) -> Any:
        return data.get(table, {}).get(key, DEFAULTS[table][key])

    groups = data.get("groups", {})
    sources = data.get("sources", {})
    return Config(
        budget=setting("recall", "budget"),
        announce=setting("recall", "announce"),
        readme=setting("recall", "readme"),
        history=setting("history", "enabled"),
        keep_days=setting("history", "keep_days"),
        semantic=setting("semantic", "enabled"),
        model=setting("semantic", "model"),
        card_model=setting("cards", "model"),
        daily_tokens=setting("cards", "daily_tokens"),
        background_sync=setting("sync", "background"),
        no_prompt_recall=tuple(setting("setup", "no_prompt_recall")),
        no_tool_recall=tuple(setting("setup", "no_tool_recall")),
        groups=tuple(_group(name, table) for name, table in groups.items()),
        sources=tuple(SourceSetting(name, **table) for name, table in sources.items()),
    )


def _group(name: str, table: dict[str, Any]) -> Group:
    patterns: dict[str, Any] = {key: tuple(table.get(key, ())) for key in ("remotes", "paths")}
    return Group(name, **(table | patterns))


def _read(machine: Machine) -> Any:
    """Return the checked settings. They are cached, so that a hook loads no decoder or parser."""
    path = machine.state_path(CONFIG)
    try:
        content = files.read_bytes(path)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise CrossmemError(f"{describe(error)}. Nothing is shown until it can be read.") from error

    cached = machine.bookkeeping.all("config")
    if cached.get("content") == content.hex() and _is_valid(cached["data"]):
        return cached["data"]

    text, _ = files.decode(content, path)
    data = _parse(files.with_plain_line_ends(text), path)
    machine.bookkeeping.save("config", {"content": content.hex(), "data": data}, required=False)
    return data


def _is_valid(data: Any) -> bool:
    """Check cached settings again, as another version of crossmem may have parsed them."""
    try:
        _check(data)
    except _SettingError:
        return False
    return True


def _parse(text: str, path: str) -> dict[str, Any]:
    import tomllib

    try:
        data = tomllib.loads(text)
        _check(data)
    except tomllib.TOMLDecodeError as error:
        last_line = text.rstrip().count("\n") + 1
        problem = str(error).replace("at end of document", f"at line {last_line}")
    except _SettingError as error:
        problem = f"{error} (at line {_line_of(error.keys, text)})"
    else:
        return data
    raise CrossmemError(f"{path}: {problem}. No memory is shown until this is mended.")


def _check(data: Any) -> None:
    _check_types(data, _SCHEMA, ())

    if data.get("recall", {}).get("budget", MINIMUM_BUDGET) < MINIMUM_BUDGET:
        raise _SettingError(("recall", "budget"), f"must be at least {MINIMUM_BUDGET}")
    if data.get("history", {}).get("keep_days", 0) < 0:
        raise _SettingError(("history", "keep_days"), "must be at least 0")
    for name, group in data.get("groups", {}).items():
        _check_group(name, group)
    for name, source in data.get("sources", {}).items():
        _check_source(name, source)


def _check_types(table: Any, schema: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    if not isinstance(table, dict):
        raise _SettingError(keys, "must be a table")

    for key, value in table.items():
        expected = schema.get(key, schema.get("*"))
        if expected is None:
            raise _SettingError((*keys, key), f"is not a setting; choose from {', '.join(schema)}")
        if isinstance(expected, dict):
            _check_types(value, expected, (*keys, key))
        elif not _has_type(value, expected):
            raise _SettingError((*keys, key), f"must be {_TYPE_NAMES[expected]}")


def _has_type(value: Any, expected: type) -> bool:
    if isinstance(value, list) and expected is list:
        return all(isinstance(item, str) and item for item in value)
    return type(value) is expected


def _check_group(name: str, group: Mapping[str, Any]) -> None:
    if not group.get("remotes") and not group.get("paths"):
        raise _SettingError(("groups", name), "needs `remotes` or `paths`")
    if group.get("open") and group.get("sealed"):
        raise _SettingError(("groups", name, "open"), "cannot be true for a sealed group")
    if not all(map(_is_anchored, group.get("paths", ()))):
        raise _SettingError(("groups", name, "paths"), "must start with ~, / or a drive")


def _check_source(name: str, source: Mapping[str, Any]) -> None:
    if name in _BUILT_IN_SOURCES:
        raise _SettingError(("sources", name), "is the name of a built-in source")
    if not _is_anchored(source.get("path", "")):
        raise _SettingError(("sources", name), "needs a `path` that starts with ~, / or a drive")


def _is_anchored(path: str) -> bool:
    return bool(re.match(r"[~/\\]|[A-Za-z]:", path))


def _line_of(keys: tuple[str, ...], text: str) -> int:
    """Find a setting's line. tomllib keeps no positions, so each key is looked for in turn."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    position = 0
    for key in keys:
        pattern = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]")
        if found := pattern.search(text, position):
            position = found.end()
    return text.count("\n", 0, position) + 1
