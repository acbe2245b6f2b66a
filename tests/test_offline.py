"""Once the model is downloaded, nothing uses the network. Native libraries are traced too."""

import json
import os
import shutil
import signal

import pytest

from crossmem import cli
from tests.support.client import serving
from tests.support.model import MODEL_CACHE
from tests.support.transcripts import Talk

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


@pytest.fixture
def traced(home, repo, model, tmp_path):
    """Trace sockets, which looking up a name needs too, and refuse each, so nothing is sent."""
    log = tmp_path / "sockets.log"
    options = ["-f", "--seccomp-bpf", "-qq", "-A", "-o", str(log), "-e", "signal=none"]
    sockets = ["-e", "trace=socket", "-e", "inject=socket:error=EACCES"]
    home.command = [shutil.which("strace"), *options, *sockets, *home.command]
    home.env |= {"HF_HOME": MODEL_CACHE}
    home.claude_note(repo, "The automobile would not start because its battery was flat.")
    assert "by words and meaning" in home.spawn("setup", "--host", "claude").out
    yield
    # The leader's socket is a file, and no way to the network.
    calls = [line for line in log.read_text().splitlines() if "socket(" in line]
    assert [call for call in calls if "AF_UNIX" not in call] == []
    assert not (home / ".cache").exists()  # where onnxruntime would keep a device id


@pytest.mark.slow
def test_no_command_opens_a_network_socket(home, repo, traced):
    saved = home.save("The kiln cools overnight.", "--about", "Kiln", cwd=repo)
    Talk(home, repo, "Is the kiln cold?", "Yes.")
    commands = [
        ["semantic", "on"],
        ["search", "car engine dead"],
        ["recall", "-q", "car engine dead"],
        ["get", saved],
        ["about", "Kiln"],
        ["save", "The kiln is hot."],
        ["link", "Kiln", "stands in", "Shed"],
        ["update", saved, "The kiln is cold."],
        ["edit", saved],
        ["forget", saved, "--confirm"],
        ["restore", saved],
        ["graph", "--no-open"],
        ["export", "-o", home / "all.jsonl"],
        ["import", home / "all.jsonl"],
        ["cards", "export", "--missing"],
        ["store", "list"],
        ["seal", "github.com/client"],
        ["completion", "zsh"],
        ["history", "on"],
        ["history", "search", "kiln"],
        ["handoff"],
        ["team", "invite", home / "served", "Ada"],
        *(
            [name]
            for name in ("doctor", "list", "review", "projects", "stats", "log", "ingest", "init")
        ),
        *([name] for name in ("install-hook", "install-instructions", "sync")),
    ]

    for command in commands:
        assert home.spawn(*command, cwd=repo, env={"VISUAL": "true"}).status == 0, command
    assert "no team store" in home.spawn("promote", saved, cwd=repo).err
    with home.popen("sync-watch", start_new_session=True) as watching:
        assert b"Watching" in watching.stderr.readline()
        os.killpg(watching.pid, signal.SIGTERM)  # strace itself ignores it

    run = {"setup", "promote", "sync-watch", "hook", "serve", *(command[0] for command in commands)}
    assert run == {name for section in cli.SECTIONS.values() for name in section}


@pytest.mark.slow
def test_neither_a_hook_nor_a_server_opens_a_network_socket(home, repo, traced):
    for event in ({}, {"prompt": "Why would the automobile not start? Is the battery flat?"}):
        hook = home.spawn("hook", "claude", stdin=json.dumps(event).encode(), cwd=repo)
        assert "battery" in hook.out

    with serving(home, repo) as server:
        server.call("mem_save", content="Our puppy chews the office cables.")
        assert "puppy" in server.call("mem_search", query="dog bites wires")
