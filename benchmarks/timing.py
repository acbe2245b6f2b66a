"""Running crossmem in a home folder, and timing it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from statistics import median

import crossmem
from benchmarks import homes
from crossmem.hosts.launcher import Launcher

CROSSMEM = [sys.executable, "-EP", "-m", "crossmem"]


def _require_this_checkout_installed():
    """Otherwise other code would be timed, and its server would refuse our hooks."""
    command = [sys.executable, "-EP", "-c", "import crossmem; print(crossmem.__file__)"]
    installed = subprocess.check_output(command, text=True).strip()
    if not os.path.samefile(installed, crossmem.__file__):
        sys.exit(f"This Python runs {installed}. Install this checkout: pip install -e .")


class Bench:
    def __init__(self, home, release=None):
        _require_this_checkout_installed()
        self.home = home
        self.release = release  # The Python of an installed release, to compare with.
        self.options = {"cwd": home / "code/project-0", "env": homes.environment(home)}

    def run(self, command, stdin=b""):
        """Run a command, and return its seconds, its peak megabytes and its output."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
            given.write(stdin)
            given.seek(0)
            started = time.perf_counter()
            process = subprocess.Popen(command, stdin=given, stdout=printed, **self.options)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            assert process.returncode == 0, command
            printed.seek(0)
            return seconds, usage.ru_maxrss / 1024, printed.read()

    def crossmem(self, *arguments):
        return self.run([*CROSSMEM, *arguments])

    def hook(self, host="claude", **event):
        """Run the command that `setup` installs, in a conversation of its own."""
        command = Launcher.on(homes.machine(self.home)).hook_command(host)
        event["session_id"] = str(time.time_ns())
        return self.run(["/bin/sh", "-c", command], json.dumps(event).encode())

    def hook_after_a_change(self):
        with open(homes.memory_folder(self.home, "project-0") / "note_0.md", "a") as note:
            note.write(f"Changed at {time.time()}.\n")
        time.sleep(0.05)
        return self.hook()

    def first_ingest(self, python=sys.executable):
        self.erase_state()
        return self.run([python, *CROSSMEM[1:], "ingest"])

    def erase_state(self):
        shutil.rmtree(self.home / ".crossmem", ignore_errors=True)

    @contextmanager
    def server(self, command):
        """Start a server, and talk bare JSON-RPC to it, so that no client's work is timed."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, **pipes, **self.options) as process:

            def ask(method, **params):
                message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                process.stdin.write(json.dumps(message).encode() + b"\n")
                process.stdin.flush()
                result = json.loads(process.stdout.readline())["result"]
                assert not result.get("isError"), result

            client = {"name": "benchmark", "version": "1"}
            ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
            process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
            yield ask, process.pid


def interleaved(rounds, **trials):
    times = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            times[name].append(trial())
    return {name: median(values) for name, values in times.items()}


def timed(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started
