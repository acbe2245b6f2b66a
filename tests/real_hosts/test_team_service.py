"""Real hosts that have only the service's URL and a token."""

import shlex

import pytest

from tests.real_hosts import rig
from tests.real_hosts.asking import ask, crossmem_tool, needs_hosts

pytestmark = needs_hosts

_APPROVING = {
    "claude": ["--allowedTools", "mcp__team"],
    "gemini": ["--yolo"],
    "copilot": ["--allow-all-tools"],
    "codex": ["-c", 'mcp_servers.team.default_tools_approval_mode="approve"'],
}


@pytest.mark.parametrize("host", _APPROVING)
def test_the_printed_line_lets_it_save_and_recall(home, repo, tmp_path, host):
    _, token, advice = home.attempt("team", "invite", tmp_path / "served", "Ada")
    [command] = [line for line in advice.splitlines() if line.split()[0] == host]
    assert rig.configure(home.path, shlex.split(command)).returncode == 0
    note = {"content": "The kiln cools overnight.", "kind": "shared", "project": "acme/billing"}

    run = ask(
        home,
        host,
        repo,
        args=_APPROVING[host],
        env={"CROSSMEM_TOKEN": token.strip(), "MCP_CONNECTION_NONBLOCKING": "0"},
        server=[*home.command, "team", "serve", tmp_path / "served"],
        tool_call=[
            crossmem_tool(host, "mem_save", "team", **note),
            crossmem_tool(host, "mem_recall", "team", project="git@github.com:acme/billing.git"),
        ],
    )

    assert "overnight. (by Ada)" in run.text
