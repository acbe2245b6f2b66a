"""A throw-away home folder, and the ways of running crossmem in it."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from click.testing import CliRunner

from crossmem import cli
from crossmem.hosts.claude.notes import folder_name
from crossmem.hosts.table import HOSTS
from crossmem.recall import events
from crossmem.startup import current_machine
from crossmem.system.machine import Machine

CROSSMEM = [sys.executable, "-m", "crossmem"]
IS_WINDOWS = sys.platform == "win32"
VSCODE = f"{'AppData/Roaming' if IS_WINDOWS else '.config'}/Code/User"


class Result(NamedTuple):
    status: int
    out: str
    err: str


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def fact(text, name="note", description="", kind="project"):
    return f"---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n\n{text}\n"


def context_of(reply):
    """The text in a hook's reply, whichever host's shape it has."""
    found = json.loads(reply.splitlines()[-1]) if reply else {}
    found = found.get("hookSpecificOutput", found)
    return found.get("additionalContext") or found.get("additional_context", "")


class Home:
    def __init__(self, path, user="Ada"):
        self.path = Path(path).resolve()
        self.state = self.path / ".crossmem"
        self.command = CROSSMEM
        self.env = {"HOME": str(self.path), "PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        if "LD_PRELOAD" in os.environ:  # CI loads an old SQLite with it
            self.env["LD_PRELOAD"] = os.environ["LD_PRELOAD"]
        if IS_WINDOWS:
            self.env |= {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TEMP")}
            self.env["USERPROFILE"] = str(self.path)
        write(self.path / ".gitconfig", f"[user]\nname = {user}\nemail = {user}@example.com\n")

    def __truediv__(self, name):
        return self.path / name

    def git(self, folder, *arguments):
        command = ["git", "-C", folder, *arguments]
        return subprocess.run(
            command, env=self.env, check=True, capture_output=True
        ).stdout.decode()

    def repo(self, name, remote="acme"):
        """`remote` is a URL, an owner on GitHub, or None."""
        folder = self.path / "code" / name
        folder.mkdir(parents=True, exist_ok=True)
        if IS_WINDOWS:  # Wine has no git, so a project there has no remote
            write(folder / ".git/HEAD", "ref: refs/heads/main\n")
            return folder
        self.git(folder, "init", "-q")
        if remote:
            url = remote if "/" in remote else f"git@github.com:{remote}/{folder.name}.git"
            self.git(folder, "remote", "add", "origin", url)
        return folder

    def commit(self, folder):
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-q", "--allow-empty", "-m", "Change")

    def config(self, text):
        write(self.state / "config.toml", text)

    def claude_memory(self, project):
        return self.path / ".claude/projects" / folder_name(str(project)) / "memory"

    def claude_note(self, project, text, name="note", **fields):
        return write(self.claude_memory(project) / f"{name}.md", fact(text, name, **fields))

    def gemini_note(self, project, text, name="facts"):
        folder = self.path / ".gemini/tmp" / project.name
        write(folder / ".project_root", str(project))
        registry = self.path / ".gemini/projects.json"
        known = json.loads(registry.read_text())["projects"] if registry.exists() else {}
        write(registry, {"projects": known | {str(project): project.name}})
        return write(folder / "memory" / f"{name}.md", f"- {text}\n")

    def codex_note(self, project, text):
        block = f"# Task Group: Work\napplies_to: cwd={project}; reuse_rule=safe\n\n"
        return write(
            self.path / ".codex/memories/MEMORY.md", f"{block}## Reusable knowledge\n\n- {text}\n"
        )

    def machine(self, cwd=None, platform=sys.platform, **env):
        return Machine(str(self.path), str(cwd or self.path), platform, self.env | env, {})

    @contextmanager
    def entered(self, cwd=None, **env):
        with mock.patch.dict(os.environ, self.env | env, clear=True), chdir(cwd or self.path):
            yield

    def attempt(self, *arguments, cwd=None, stdin=None, **env):
        """Run a command in this process, which is ten times as quick as `spawn`."""
        with self.entered(cwd, **env), CliRunner().isolation(stdin) as (out, err, _):
            try:
                cli.main([str(argument) for argument in arguments])
            except SystemExit as stop:
                sys.stdout.flush()
                sys.stderr.flush()
                return Result(stop.code or 0, out.getvalue().decode(), err.getvalue().decode())

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.status == 0, result.out + result.err
        return result.out

    def fail(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.status == 1, result.out + result.err
        return result.err

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    def save(self, text, *arguments, **options):
        return self.json("save", text, *arguments, **options)["id"]

    def search(self, query, *arguments, **options):
        return json.loads(self.run("search", "--json", *arguments, "--", query, **options))

    def found(self, query, *arguments, **options):
        return [hit["text"] for hit in self.search(query, *arguments, **options)]

    def recall(self, cwd, *arguments, **options):
        return self.run("recall", *arguments, cwd=cwd, **options)

    def setup(self, *arguments, **options):
        return self.run("setup", "--no-semantic", *arguments, **options)

    def event(self, host, payload, **env):
        """Return a hook's reply, with its deadlines lifted. Use `spawn` to keep them."""
        unhurried = mock.patch.multiple(events, _START_SECONDS=60, _PROJECT_SECONDS=60)
        with self.entered(**env), unhurried:
            return events.answer(HOSTS[host], payload, current_machine(), events.Attempt())

    def start(self, host, cwd, env=None, **fields):
        payload = {"hook_event_name": "SessionStart", "cwd": str(cwd), **fields}
        return context_of(self.event(host, payload, **(env or {})))

    def prompt(self, cwd, prompt, host="claude", **fields):
        payload = {"hook_event_name": "UserPromptSubmit", "cwd": str(cwd), "prompt": prompt}
        return context_of(self.event(host, payload | fields))

    def popen(self, *arguments, cwd=None, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self.command, *map(str, arguments)]
        environment = self.env | (env or {})
        return subprocess.Popen(command, cwd=cwd or self.path, env=environment, **pipes | options)

    def spawn(self, *arguments, stdin=b"", **options):
        with self.popen(*arguments, **options) as process:
            out, err = process.communicate(stdin, timeout=120)
        return Result(process.returncode, out.decode(), err.decode())

    def in_terminal(self, *arguments, typed="", cwd=None, pager="cat"):
        """Run a command in a terminal, and return all that it shows, escapes included."""
        screen, terminal = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        with self.popen(*arguments, cwd=cwd, env={"TERM": "xterm", "PAGER": pager}, **streams):
            os.close(terminal)
            os.write(screen, typed.encode())
            shown = b""
            with suppress(OSError):  # how Linux says that the other side has closed
                while chunk := os.read(screen, 4096):
                    shown += chunk
        os.close(screen)
        return shown.decode()

    def holding(self, word):
        """Return crossmem's own files that hold a word, in any case, even packed."""
        holders = set()
        for path, data in self.files(self.state).items():
            content = gzip.decompress(data) if path.suffix == ".gz" else data
            if word.lower().encode() in content.lower():
                holders.add(path)
        return holders

    def files(self, folder=None):
        """The bytes of every file, by default of those that are not crossmem's own."""
        # Reading a database that this process has open would drop its locks on it.
        self.machine().bookkeeping.close()
        found = (path for path in Path(folder or self.path).rglob("*") if path.is_file())
        return {
            path: path.read_bytes() for path in found if folder or self.state not in path.parents
        }
