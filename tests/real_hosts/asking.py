"""Prompting a real host, and the tool calls that its mock model can be told to make."""

import os

import pytest

from tests.real_hosts import rig

needs_hosts = pytest.mark.skipif(
    not os.environ.get("HOSTS_DIR"),
    reason="the real hosts are absent: see tests/real_hosts/install-hosts",
)

# Codex's first switch is for automation; a person approves the hooks in /hooks.
_ALWAYS = {
    "codex": ["--dangerously-bypass-hook-trust", "-c", "mcp_optional_startup_grace_ms=30000"]
}
_ALLOW_COMMANDS = {
    "claude": ["--allowedTools", "Bash,Write"],
    "gemini": ["--yolo"],
    "copilot": ["--allow-all-tools"],
    "codex": ["--sandbox", "danger-full-access"],  # Its sandbox cannot start inside the rig's.
    "opencode": [],
}
# These are the hosts whose tool calls and transcripts crossmem reads.
WITH_COMMANDS = list(_ALLOW_COMMANDS)


def ask(home, host, cwd, prompt="hello", *, allow_commands=False, args=(), **options):
    arguments = list(_ALWAYS.get(host, ()))
    if allow_commands:
        arguments += _ALLOW_COMMANDS[host]
    arguments += args

    run = rig.HOSTS[host](home.path, cwd, prompt, args=arguments, **options)
    assert run.returncode == 0, run.stderr
    return run


def command(host, line):
    if host == "codex":
        script = f"text(await tools.exec_command({{cmd: {line!r}}}))"
        return {"name": "exec", "namespace": "functions", "input": script}
    name = {"claude": "Bash", "gemini": "run_shell_command"}.get(host, "bash")
    return {"name": name, "arguments": {"command": line, "description": "Run it"}}


def read(host, path):
    name, key = {
        "claude": ("Read", "file_path"),
        "gemini": ("read_file", "file_path"),
        "copilot": ("view", "path"),
        "opencode": ("read", "filePath"),
    }[host]
    return {"name": name, "arguments": {key: str(path)}}


def edit(host, path):
    """Return a call that creates a file."""
    if host == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch"
        script = f"text(await tools.apply_patch({patch!r}))"
        return {"name": "exec", "namespace": "functions", "input": script}
    if host == "copilot":
        return {"name": "create", "arguments": {"path": str(path), "file_text": "x = 1"}}
    if host == "opencode":
        return {"name": "write", "arguments": {"filePath": str(path), "content": "x = 1"}}
    name = {"claude": "Write", "gemini": "write_file"}[host]
    return {"name": name, "arguments": {"file_path": str(path), "content": "x = 1"}}


def subagent(host, task, kind="general-purpose"):
    """Return the calls that start a subagent and wait for it."""
    if host == "codex":
        started = {"task_name": "look", "message": task, "fork_turns": "none"}
        return [
            {"name": "spawn_agent", "namespace": "collaboration", "arguments": started},
            {
                "name": "wait_agent",
                "namespace": "collaboration",
                "arguments": {"timeout_ms": 30000},
            },
        ]
    name, settings = {
        "claude": ("Agent", {"subagent_type": kind, "run_in_background": False}),
        "copilot": ("task", {"name": "look", "agent_type": kind, "mode": "sync"}),
    }[host]
    return [{"name": name, "arguments": {"description": "Look", "prompt": task, **settings}}]


def crossmem_tool(host, tool, server="crossmem", /, **arguments):
    call = {
        "claude": {"name": f"mcp__{server}__{tool}"},
        "gemini": {"name": f"mcp_{server}_{tool}"},
        "copilot": {"name": f"{server}-{tool}"},
        "codex": {"name": tool, "namespace": f"mcp__{server}"},
        "opencode": {"name": f"{server}_{tool}"},
    }[host]
    return call | {"arguments": arguments}
