"""All that is known of a host is in its own module or folder, and is reached through the table."""

import ast
import json
import sys
from pathlib import Path

import pytest

import crossmem
from crossmem.hosts.table import HOST_SOURCES, HOSTS
from tests.support.tool_events import command_event

PACKAGE = Path(crossmem.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_loaded_by_hook(home, event):
    home.command = [sys.executable, "-X", "importtime", "-m", "crossmem"]
    result = home.spawn("hook", "claude", stdin=json.dumps(event).encode())
    return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}


def test_no_module_outside_hosts_imports_a_particular_host():
    host_modules = [type(host).__module__.removesuffix(".host") for host in HOSTS.values()]
    prefixes = tuple(f"{module}." for module in host_modules)

    for path in PACKAGE.rglob("*.py"):
        if PACKAGE / "hosts" not in path.parents:
            names = [name for name in imported_names(path) if f"{name}.".startswith(prefixes)]
            assert names == [], path


@pytest.mark.parametrize("name", sorted(HOST_SOURCES))
def test_the_settings_reserve_the_name_of_every_hosts_source(home, name):
    home.config(f'[sources.{name}]\npath = "~/wiki"\n')

    assert "is the name of a built-in source" in home.fail("list")


@pytest.mark.parametrize("installed_for", ["claude", "codex"])
@pytest.mark.parametrize(
    ("payload", "kind", "session"),
    [
        ({"hook_event_name": "BeforeAgent", "session_id": "a"}, "prompt", "a"),
        ({"hook_event_name": "userPromptSubmitted", "sessionId": "a"}, "prompt", "a"),
        ({"hook_event_name": "beforeSubmitPrompt"}, "prompt", ""),
        ({"hook_event_name": "PreCompress"}, "compaction", ""),
        ({"agentName": "explore", "agentId": "b", "session_id": "a"}, "subagent", "b"),
        (command_event(None, "gemini", "Broken.", 1), "failure", ""),
        (command_event(None, "copilot", "Broken.", 1), "failure", ""),
    ],
)
def test_a_hook_understands_the_events_of_other_hosts(home, installed_for, payload, kind, session):
    event = HOSTS[installed_for].event(payload, home.machine())

    assert event.kind == kind
    assert event.session == session


def test_a_prompt_hook_loads_nothing_for_setup_transcripts_or_tool_calls(home):
    modules = modules_loaded_by_hook(home, {"prompt": "Does the kiln cool overnight?"})

    loaded = {name.rpartition(".")[2] for name in modules if name.startswith("crossmem.hosts.")}
    assert "table" in loaded
    assert loaded.isdisjoint({"launcher", "wiring", "transcript", "tool_shape"})


def test_the_hook_loads_no_host_after_a_successful_command(home):
    modules = modules_loaded_by_hook(home, command_event(home, "claude", "Done.", 0))

    assert "crossmem.hosts.tool_calls" in modules
    assert modules.isdisjoint({"typing", "dataclasses", "crossmem.hosts.base"})
