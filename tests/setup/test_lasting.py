"""Installations and layouts that must not go silent."""

import json
import sys
import tomllib

import pytest

from tests.support.home import write

RELEASED_MATCHER = "startup|resume|clear|compact"
GIT_SETTINGS = """
[clone]
defaultRemoteName = upstream
[core]
safecrlf = true
autocrlf = true
attributesFile = ~/attributes
[color]
ui = always
[push]
default = nothing
[status]
showUntrackedFiles = no
"""


@pytest.mark.parametrize(
    ("prefix", "is_warned"),
    [
        (".cache/uv/archive-v0/Ab3dE", True),
        ("tagged/archive-v0/Ab3dE", True),
        (".local/share/uv/tools/crossmem", False),
    ],
)
def test_setup_says_that_a_runners_cache_will_be_pruned(home, monkeypatch, prefix, is_warned):
    write(home / "tagged/CACHEDIR.TAG", "")
    write(home / prefix / "CACHEDIR.TAG", "")  # uv marks every environment so.
    monkeypatch.setattr(sys, "prefix", str(home / prefix))

    for said in (home.setup("--host", "claude"), home.attempt("doctor").out):
        assert ("uv tool install 'crossmem[semantic] @ " in said) == is_warned


def test_a_block_in_a_file_that_two_hosts_link_to_stays_for_the_other(home):
    shared = write(home / "dotfiles/AGENTS.md", "Prefer early returns.\n")
    for name in (".codex/AGENTS.md", ".gemini/GEMINI.md"):
        (home / name).parent.mkdir()
        (home / name).symlink_to(shared)
    home.setup()

    home.setup("--uninstall", "--host", "codex")
    assert "mem_recall" in shared.read_text()

    home.setup("--uninstall", "--host", "gemini")
    assert shared.read_text() == "Prefer early returns.\n"


def test_a_linked_file_keeps_its_relative_imports(home, repo):
    write(home / "dotfiles/commits.md", "Subjects start with a kestrel ticket.\n")
    (home / ".claude").mkdir()
    (home / ".claude/CLAUDE.md").symlink_to(write(home / "dotfiles/a/b.md", "@../commits.md\n"))
    write(repo / "docs/style.md", "Name each heron.\n")
    write(home / "private.md", "The quokka is private.\n")
    imports = "@style.md\n@../../../private.md\n"
    (repo / "CLAUDE.md").symlink_to(write(repo / "docs/rules.md", imports))

    for_gemini = home.start("gemini", repo)

    assert ("kestrel" in for_gemini, "heron" in for_gemini) == (True, True)
    assert "kestrel" not in home.start("claude", repo)
    assert home.found("quokka") == []


def test_opencodes_global_rules_reach_the_other_hosts(home, repo):
    write(home / ".config/opencode/AGENTS.md", "Subjects start with a kestrel ticket.\n")

    assert "kestrel" in home.start("claude", repo)
    assert "kestrel" not in home.start("opencode", repo)


def test_the_servers_of_codex_and_gemini_cli_get_the_ssh_agent(home):
    home.setup("--host", "codex", "--host", "gemini")
    path = home / ".gemini/settings.json"

    codex = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["crossmem"]
    gemini = json.loads(path.read_text())["mcpServers"]["crossmem"]

    assert codex["env_vars"] == ["SSH_AUTH_SOCK"]
    assert gemini["env"] == {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}

    write(path, path.read_text().replace("$SSH_AUTH_SOCK", "/my/agent"))
    home.setup("--host", "gemini")
    assert "/my/agent" in path.read_text()


@pytest.mark.parametrize(
    ("matcher", "others", "expected"),
    [
        (RELEASED_MATCHER, [], ["startup|resume|fork|clear|compact"]),
        (
            RELEASED_MATCHER,
            [{"command": "x"}],
            [RELEASED_MATCHER, "startup|resume|fork|clear|compact"],
        ),
        ("startup", [], ["startup"]),
    ],
)
def test_setup_updates_a_releases_matcher_but_not_the_users(home, matcher, others, expected):
    ours = {"type": "command", "command": "python -m crossmem hook claude"}
    groups = [{"matcher": matcher, "hooks": [ours, *others]}]
    path = write(home / ".claude/settings.json", {"hooks": {"SessionStart": groups}})

    home.setup("--host", "claude")

    groups = json.loads(path.read_text())["hooks"]["SessionStart"]
    assert [group["matcher"] for group in groups] == expected
    assert [str(group).count("'command': '") for group in groups[-1:]] == [1]
    assert "crossmem" in str(groups[-1])


def test_the_users_git_settings_do_not_break_a_store(home, tmp_path):
    write(home / "attributes", "* text=auto eol=crlf\n")
    with open(home / ".gitconfig", "a") as config:
        config.write(GIT_SETTINGS)
    home.git(tmp_path, "init", "--bare", "remote.git")

    home.run("store", "join", tmp_path / "remote.git", "--personal")
    home.save("Prefer kestrel commits.", "--everywhere")
    home.run("store", "sync")

    assert "kestrel" in home.git(tmp_path / "remote.git", "log", "-p", "--all")


def test_a_host_that_has_stopped_waiting_for_discovery_can_initialize(home):
    client = {"name": "slow", "version": "1"}
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    requests = [
        {"id": 1, "method": "server/discover", "params": {"_meta": envelope}},
        {"id": 2, "method": "initialize", "params": greeting},
    ]

    with home.popen("serve") as server:
        lines = (json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
        server.stdin.write("".join(lines).encode())
        server.stdin.flush()
        reply = next(each for each in map(json.loads, server.stdout) if each["id"] == 2)

    assert reply["result"]["serverInfo"]["name"] == "crossmem"
