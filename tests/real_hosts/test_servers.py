"""How the real hosts start the server."""

import sys

import pytest

from tests.real_hosts.asking import ask, crossmem_tool, needs_hosts
from tests.support.home import write

pytestmark = needs_hosts

_SETTINGS = {
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/mcp-config.json",
}


def run_before_the_server(home, host, command):
    script = write(home / "python", f'#!/bin/sh\n{command}\nexec {sys.executable} "$@"\n')
    script.chmod(0o755)
    settings = home / _SETTINGS[host]
    write(settings, settings.read_text().replace(f'"{sys.executable}"', f'"{script}"'))


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_the_server_gets_the_ssh_agent(home, repo, host):
    home.setup("--host", host)
    run_before_the_server(home, host, f'echo "$SSH_AUTH_SOCK" > {home.path}/seen')

    ask(home, host, repo, env={"SSH_AUTH_SOCK": "/an/agent"})

    assert (home / "seen").read_text() == "/an/agent\n"


def test_copilot_cli_keeps_a_server_that_starts_slowly(home, repo):
    home.save("The kiln cools overnight.", cwd=repo)
    home.setup("--host", "copilot")
    home.run("install-hook", "--uninstall")
    run_before_the_server(home, "copilot", "sleep 11")

    run = ask(home, "copilot", repo, tool_call=crossmem_tool("copilot", "mem_search", query="kiln"))

    assert "cools overnight" in run.texts[-1]
