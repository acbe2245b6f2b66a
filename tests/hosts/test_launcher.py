import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crossmem.hosts import launcher
from crossmem.hosts.launcher import Launcher
from crossmem.hosts.table import HOSTS
from tests.support.home import Home, context_of, write

WINDOWS_PYTHON = "C:\\Users\\O'Neil Smith\\crossmem\\Scripts\\python.exe"


def run_as_a_host_would(home, command, cwd):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(cwd)})
    env = {"HOME": str(home.path), "PATH": "/usr/bin:/bin"}
    return subprocess.run(
        ["/bin/sh", "-c", command], input=event, env=env, cwd=cwd, text=True, capture_output=True
    )


def test_the_command_runs_from_an_awkward_path_and_carries_the_state_folder(home, repo):
    link = home / "it's my $tools"
    link.symlink_to(sys.prefix)
    python = sys.executable.replace(sys.prefix, str(link))
    state = str(home / "my state")
    home.save("The kiln cools overnight.", cwd=repo, CROSSMEM_HOME=state)
    write(repo / "json.py", "raise SystemExit('a project must not stand in for a module')")

    command = Launcher.on(home.machine(CROSSMEM_HOME=state), python).hook_command("claude")

    assert "kiln" in context_of(run_as_a_host_would(home, command, repo).stdout)


@pytest.mark.parametrize("python_version", ["the same", "another"])
def test_the_command_survives_being_synced_to_another_home(home, tmp_path, python_version):
    laptop = Home(tmp_path / "lap top")
    repo = laptop.repo("billing")
    laptop.save("The kiln cools overnight.", cwd=repo)
    (laptop / "my tools").symlink_to(sys.prefix)
    python = sys.executable.replace(sys.prefix, str(home / "my tools"))

    command = Launcher.on(home.machine(), python).hook_command("claude")
    if python_version == "another":
        command = command.replace("client.py", "gone.py")

    assert "kiln" in context_of(run_as_a_host_would(laptop, command, repo).stdout)


@pytest.mark.parametrize("versions", [["3.99"], ["3.98", "3.99"]])
def test_the_command_names_no_version_of_python(home, repo, monkeypatch, versions):
    home.save("The kiln cools overnight.", cwd=repo)
    package = Path(launcher.__file__).parents[1]
    for version in versions:
        shutil.copytree(package, home / f"my tools/lib/python{version}/site-packages/crossmem")
    client = home / "my tools/lib/python3.11/site-packages/crossmem/client.py"
    monkeypatch.setattr(launcher, "_CLIENT", str(client))

    command = Launcher.on(home.machine()).hook_command("claude")
    run = run_as_a_host_would(home, command, repo)

    assert "~/'my tools/lib/python3'*/site-packages/crossmem/client.py" in command
    assert ("kiln" in context_of(run.stdout), run.stderr) == (True, "")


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


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
@pytest.mark.parametrize("folder", ["tools", "O'Neil $mith (work)", "gone"])
@pytest.mark.parametrize("host", ["claude", "windsurf"])
def test_on_windows_one_command_runs_in_git_bash_and_in_powershell(home, repo, shell, folder, host):
    program = shutil.which(shell)
    if not program:
        pytest.skip(f"{shell} is not installed")
    if folder != "gone":
        (home / folder).symlink_to(sys.prefix)
    home.claude_note(repo, "The kiln cools overnight.")
    machine = home.machine(platform="win32")
    launcher = Launcher.on(machine, sys.executable.replace(sys.prefix, str(home / folder)))
    wiring = HOSTS[host].wiring(machine, launcher)
    handler = next(entry.handler for entry in wiring if entry.part == "start hook")
    env = home.env | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    env |= {key: value for key, value in os.environ.items() if key.startswith("DOTNET_")}

    run = subprocess.run(
        [program, "-c", handler["command"]],
        input=json.dumps({"cwd": str(repo)}),
        env=env,
        text=True,
        capture_output=True,
    )

    assert "args" not in handler  # Cursor and VS Code would drop that key.
    assert run.returncode == 0
    assert ("kiln" in context_of(run.stdout)) == (folder != "gone")
    assert run.stdout.strip().count("\n") == 0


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
