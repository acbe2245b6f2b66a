import json
import subprocess
import sys

import pytest

from crossmem.hosts import HOSTS
from crossmem.hosts.launcher import Launcher
from tests.support.home import context_of, write

WINDOWS_PYTHON = "C:\\Users\\O'Neil Smith\\crossmem\\Scripts\\python.exe"


def run_as_a_host_would(home, command, cwd):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(cwd)})
    env = {"HOME": str(home.path), "PATH": "/usr/bin:/bin"}
    return subprocess.run(
        ["/bin/sh", "-c", command], input=event, env=env, cwd=cwd, text=True, capture_output=True
    )


def test_the_command_runs_from_an_awkward_path_and_carries_the_state_folder(home, repo):
    (link := home / "it's my $tools").symlink_to(sys.prefix)
    python = sys.executable.replace(sys.prefix, str(link))
    state = str(home / "my state")
    home.save("The kiln cools overnight.", cwd=repo, CROSSMEM_HOME=state)
    write(repo / "json.py", "raise SystemExit('a project must not stand in for a module')")

    command = Launcher.on(home.machine(CROSSMEM_HOME=state), python).hook_command("claude")

    assert "kiln" in context_of(run_as_a_host_would(home, command, repo).stdout)


def test_the_command_succeeds_when_crossmem_is_gone(home, repo):
    run = run_as_a_host_would(
        home, Launcher.on(home.machine(), "/gone/python").hook_command("gemini"), repo
    )

    assert (run.returncode, run.stdout) == (0, "")


def test_on_windows_powershell_gets_quotes_and_forward_slashes(home):
    launcher = Launcher.on(home.machine(platform="win32"), WINDOWS_PYTHON)

    assert launcher.hook_command("gemini") == (
        "& 'C:/Users/O''Neil Smith/crossmem/Scripts/python.exe' -EP -m crossmem hook gemini; exit 0"
    )


def test_on_windows_claude_code_gets_arguments_and_no_shell(home):
    machine = home.machine(platform="win32")

    handler = HOSTS["claude"].wiring(machine, Launcher.on(machine, WINDOWS_PYTHON))[0].handler

    assert handler["command"] == WINDOWS_PYTHON.replace("\\", "/")
    assert handler["args"][-2:] == ["hook", "claude"]


@pytest.mark.parametrize(
    ("host", "platform", "path"),
    [
        (
            "claude-desktop",
            "darwin",
            "Library/Application Support/Claude/claude_desktop_config.json",
        ),
        ("claude-desktop", "win32", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("vscode", "darwin", "Library/Application Support/Code/User/mcp.json"),
        ("vscode", "win32", "AppData/Roaming/Code/User/mcp.json"),
        ("windsurf", "win32", "AppData/Roaming/devin/mcp_config.json"),
        ("windsurf", "darwin", ".config/devin/mcp_config.json"),
        ("opencode", "darwin", ".config/opencode/opencode.json"),
        ("cursor", "win32", ".cursor/mcp.json"),
    ],
)
def test_where_the_server_is_registered(home, host, platform, path):
    machine = home.machine(platform=platform)

    entries = HOSTS[host].wiring(machine, Launcher.on(machine))

    assert [entry.path for entry in entries if entry.part == "server"] == [str(home / path)]
