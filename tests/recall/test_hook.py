import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.home import context_of, write
from tests.support.tool_events import command_event, subagent_event
from tests.support.waiting import eventually

# Each import costs every prompt time, so think before adding one.
CHEAP_MODULES = (
    "_socket, bisect, contextlib, dataclasses, errno, fnmatch, gc, heapq, json, math, runpy,"
    " sqlite3, threading, typing, unicodedata, zlib"
)
TEXT = "Arrows → emoji 🚀 and 茶叶 pass."


@pytest.mark.parametrize(
    ("host", "env", "keys"),
    [
        ("claude", {}, ["hookSpecificOutput"]),
        ("gemini", {}, ["hookSpecificOutput"]),
        ("codex", {}, ["hookSpecificOutput"]),
        ("copilot", {"COPILOT_CLI": "1"}, ["additionalContext"]),
        ("copilot", {}, ["additionalContext", "hookSpecificOutput"]),
        ("cursor", {}, ["additional_context"]),
    ],
)
def test_one_object_of_the_hosts_shape_under_10000_bytes(home, repo, host, env, keys):
    home.config("[recall]\nbudget = 50000\nannounce = false\n")
    for number in range(60):
        home.claude_note(repo, f"{number} " + '"茶"\n' * 90, f"n{number}")

    reply = home.event(host, {"cwd": str(repo), "workspace_roots": [str(repo)]}, **env)

    assert list(json.loads(reply)) == keys
    assert 7000 < len(reply.encode()) < 10_000


@pytest.mark.parametrize("stdin", [b"", b"not json", b"[1]", b"\xef\xbb\xbf{}", b'{"cwd": 5}'])
def test_odd_input_still_gets_an_answer(home, repo, stdin):
    home.claude_note(repo, TEXT)

    result = home.spawn(
        "hook", "claude", stdin=stdin, cwd=repo, env={"PYTHONIOENCODING": "cp1252", "LANG": "C"}
    )

    assert (result.status, result.err) == (0, "")
    assert TEXT in context_of(result.out)


def test_input_that_is_held_open_is_not_waited_for(home, repo):
    home.claude_note(repo, TEXT)

    with home.popen("hook", "claude", cwd=repo) as process:
        process.stdin.write(b'{"hook_event_name": "SessionStart"}')
        process.stdin.flush()
        assert TEXT in context_of(process.stdout.read())


@pytest.mark.slow
@pytest.mark.parametrize("sent", [b"", b'{"hook_event_name": "UserPromptSubmit", "prompt": "Hel'])
def test_an_event_that_has_not_come_is_not_taken_for_a_start(home, repo, sent):
    home.claude_note(repo, TEXT)

    with home.popen("hook", "claude", cwd=repo) as process:
        process.stdin.write(sent)
        process.stdin.flush()
        assert (process.stdout.read(), process.wait()) == (b"", 0)


@pytest.mark.slow
def test_an_event_that_comes_late_is_answered_as_what_it_is(home, repo):
    home.claude_note(repo, TEXT)

    with home.popen("hook", "claude", cwd=repo) as process:
        time.sleep(1.5)
        out, _ = process.communicate(json.dumps(subagent_event("claude")).encode())

    assert json.loads(out)["hookSpecificOutput"]["hookEventName"] == "SubagentStart"


@pytest.mark.parametrize("arguments", [[], ["nobody"], ["claude", "--what"], ["claude"]])
def test_whatever_is_wrong_it_exits_0_and_prints_nothing(home, repo, arguments):
    home.claude_note(repo, TEXT)
    home.config("broken")

    result = home.spawn("hook", *arguments, cwd=repo)

    assert (result.status, result.out) == (0, "")
    assert result.err.startswith("crossmem: ")


@pytest.mark.parametrize(
    "event",
    [
        {},
        {"prompt": "Do arrows and emoji pass?"},
        command_event(None, "claude", f"Error: {TEXT}", 1),
        subagent_event("claude"),
    ],
)
def test_with_nothing_changed_it_imports_only_a_few_standard_modules(home, repo, event):
    home.claude_note(repo, TEXT)
    write(repo / "README.md", "Billing.")
    home.config("[recall]\nbudget = 900\n")
    home.run("ingest", cwd=repo)

    def run_python(*command):
        """Return the output, and the top-level packages that were imported."""
        run = subprocess.run(
            [sys.executable, "-X", "importtime", *command],
            input=json.dumps(event),
            env=home.env,
            cwd=repo,
            text=True,
            capture_output=True,
        )
        modules = [line.rpartition("|")[2].strip() for line in run.stderr.splitlines()]
        return run.stdout, {module.partition(".")[0] for module in modules}

    reply, packages = run_python("-m", "crossmem", "hook", "claude")
    _, cheap_packages = run_python("-c", f"import {CHEAP_MODULES}")

    assert TEXT in context_of(reply)
    assert packages - cheap_packages == {"crossmem"}


@pytest.mark.parametrize(
    "event", [{"hook_event_name": "Stop"}, {"hook_event_name": 5}, {"toolName": "bash"}]
)
def test_an_unknown_event_does_nothing(home, repo, event):
    home.claude_note(repo, TEXT)

    assert home.spawn("hook", "claude", stdin=json.dumps(event).encode(), cwd=repo) == (0, "", "")
    assert not home.state.exists()


@pytest.mark.parametrize("stalled", ["state.db", "projects.json"])
@pytest.mark.slow
def test_its_time_limit_holds_when_a_file_stalls_and_input_stays_open(home, repo, stalled):
    home.state.mkdir()
    os.mkfifo(home.state / stalled)

    with home.popen("hook", "claude", cwd=repo) as process:
        try:
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_what_would_take_long_is_finished_later(home, repo):
    home.claude_note(repo, TEXT)
    home.claude_note(repo, "Zanzibar.\n" + "A long note. " * 40_000, "long")

    assert "Zanzibar" not in home.start("claude", repo)
    eventually(
        lambda: b"Zanzibar" in b"".join(path.read_bytes() for path in home.state.glob("index.db"))
    )


def test_a_host_that_also_runs_claudes_hooks_gets_its_memory_once(home, repo):
    home.claude_note(repo, TEXT)
    event = {
        "hook_event_name": "sessionStart",
        "cursor_version": "3",
        "workspace_roots": [str(repo)],
    }
    home.setup("--host", "claude")
    assert TEXT in home.event("claude", event)

    home.setup("--host", "cursor")

    assert home.event("claude", event) == ""
    assert TEXT in home.event("cursor", event)


def test_cursor_gets_a_note_on_a_prompt_once(home, repo):
    home.claude_note(repo, "Zanzibar tokens expire daily.")
    event = {
        "hook_event_name": "beforeSubmitPrompt",
        "prompt": "Do zanzibar tokens expire?",
        "cursor_version": "3",
        "conversation_id": "a",
        "workspace_roots": [str(repo)],
    }

    assert "expire daily" in json.loads(home.event("cursor", event))["additional_context"]
    assert home.event("cursor", event) == ""


def test_codexs_consolidation_agent_is_given_nothing(home):
    home.save(TEXT, "--everywhere")
    folder = home / ".codex/memories"
    folder.mkdir(parents=True)

    assert home.start("codex", folder) == ""


def test_the_user_is_told_in_one_line_what_was_recalled(home, repo):
    home.claude_note(repo, "Zanzibar tokens expire daily.", "tokens")
    start = {"cwd": str(repo)}
    prompt = {"cwd": str(repo), "prompt": "Do zanzibar tokens expire?"}

    def notice(host, event):
        return json.loads(home.event(host, event))["systemMessage"]

    for host in ("claude", "gemini", "codex"):
        assert notice(host, start).startswith("crossmem recalled 1")
        assert notice(host, prompt) == "crossmem recalled: tokens"

    progress, reply = home.event("copilot", start, COPILOT_CLI="1").splitlines()
    assert json.loads(progress)["type"] == "progress"
    assert list(json.loads(reply)) == ["additionalContext"]
