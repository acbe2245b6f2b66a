"""Speed and memory at several sizes, as medians of interleaved runs.

    python -m benchmarks.speed CORPUS [--sizes 1000 10000 100000] [--keep DIR]

F is the time of `python -c "import sqlite3, json"`. CORPUS supplies the lines that notes are made
of; its `*/projects` folders are used if it has none of its own.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import homes
from crossmem.operations.library import Library
from crossmem.operations.semantic import embedding, switch

CROSSMEM = [sys.executable, "-EP", "-m", "crossmem"]
FLOOR = [sys.executable, "-c", "import sqlite3, json"]
EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
PROMPT = (
    "The release workflow failed again after I bumped the version, so please find out why the tag"
    " was not created, fix the check in CI and add a regression test"
)
QUERIES = [
    "git worktree per branch",
    "flaky test timeout",
    "docker compose environment",
    "postgres migration lock",
    "why did the release tag not get created",
    "coverage threshold",
    "how should I mock the database in unit tests",
    "pre-commit hook",
    "review comments on a pull request",
]
_EMBEDDED = 1000


class Bench:
    def __init__(self, home):
        self.home = home
        self.options = {"cwd": home / "code/project-0", "env": homes.environment(home)}

    def run(self, command, stdin=b""):
        """Seconds, peak megabytes and output."""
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

    def hook(self, **event):
        return self.run([*CROSSMEM, "hook", "claude"], json.dumps(event).encode())

    def change_a_note(self):
        with open(homes.memory_folder(self.home, "project-0") / "note_0.md", "a") as note:
            note.write(f"Changed at {time.time()}.\n")

    def erase_state(self):
        shutil.rmtree(self.home / ".crossmem", ignore_errors=True)

    @contextmanager
    def server(self, command):
        """Bare JSON-RPC, so that the times hold no client's."""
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


def bare_ingest(home):
    with tempfile.TemporaryDirectory() as folder:
        database = sqlite3.connect(f"{folder}/bare.db")
        database.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize='porter unicode61')")
        texts = ((path.read_text("utf-8"),) for path in home.glob(".claude/projects/*/memory/*.md"))
        with database:
            database.executemany("INSERT INTO notes VALUES (?)", texts)
        database.close()


def first_sight(bench, size):
    bench.erase_state()
    seconds, _, reply = bench.hook()
    assert b"Notes on this project" in reply
    yield "Start hook, nothing indexed", f"{seconds:.2f} s"
    with Library(homes.machine(bench.home)) as library:
        while library.index.size() < size:  # the hook has left the rest to the background
            time.sleep(1)
    time.sleep(3)
    peaks = []

    def ingest():
        bench.erase_state()
        seconds, peak, _ = bench.crossmem("ingest")
        peaks.append(peak)
        return seconds

    times = interleaved(3, bare=lambda: timed(bare_ingest, bench.home), ours=ingest)
    yield "First ingest", f"{times['ours']:.1f} s, {times['ours'] / times['bare']:.1f} × bare"
    yield "First ingest, peak memory", f"{max(peaks):.0f} MB"


def processes(bench, _size):
    queries = random.Random(0)

    def after_a_change():
        bench.change_a_note()
        time.sleep(0.05)
        return bench.hook()[0]

    bench.hook()
    times = interleaved(
        21,
        **{
            "F": lambda: bench.run(FLOOR)[0],
            "Start hook, nothing changed": lambda: bench.hook()[0],
            "Start hook, one note changed": after_a_change,
            "Per-prompt hook, 30 words": lambda: bench.hook(prompt=PROMPT)[0],
            "`search` by words": lambda: bench.crossmem("search", queries.choice(QUERIES))[0],
        },
    )
    floor = times.pop("F")
    yield "F", f"{floor * 1000:.0f} ms"
    yield from ((name, f"{seconds / floor:.1f} F") for name, seconds in times.items())


def warm_search(bench):
    with bench.server([*CROSSMEM, "serve"]) as (ask, pid):
        ask("tools/list")
        time.sleep(6)
        idle = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        calls = [{"name": "mem_search", "arguments": {"query": query}} for query in QUERIES * 8]
        times = [timed(ask, "tools/call", **call) for call in calls]
    return f"{median(times[len(QUERIES) :]) * 1000:.1f} ms", f"{int(idle) / 1024:.0f} MB"


def servers(bench, _size):
    def until_listed(command):
        started = time.perf_counter()
        with bench.server(command) as (ask, _):
            ask("tools/list")
            return time.perf_counter() - started

    times = interleaved(
        9, empty=lambda: until_listed(EMPTY_SERVER), ours=lambda: until_listed([*CROSSMEM, "serve"])
    )
    yield "`tools/list`, against an empty server", f"{times['ours'] / times['empty']:.2f} ×"
    yield from zip(("Warm `mem_search` by words", "Idle server"), warm_search(bench), strict=True)


def meaning(bench, _size):
    """Embedding 100,000 notes takes hours, so most get the vectors of one of the first 1,000."""
    by_words = median(bench.crossmem("search", query)[0] for query in QUERIES)
    with Library(homes.machine(bench.home)) as library:
        model = switch.turn_on(library.machine, library.config.model, print)
        rows = library.index.fingerprints()
        real = library.index.at_rows(list(rows.values())[:_EMBEDDED])
        samples = [embedding.embedded(embedding.encoder(model, 2), memory) for memory in real]
        copies = ((key, *samples[n % len(samples)][1:]) for n, key in enumerate(rows))
        library.vectors(model.key).add(copies)
    with_meaning = median(bench.crossmem("search", query)[0] for query in QUERIES)
    yield "`search` with meaning, extra", f"{with_meaning - by_words:.2f} s"
    yield "Warm `mem_search` with meaning", warm_search(bench)[0]
    bench.crossmem("semantic", "off")


PARTS = {part.__name__: part for part in (first_sight, processes, servers, meaning)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    options = parser.parse_args()
    notes = homes.notes_of(options.corpus) or sorted(options.corpus.glob("*/projects/*/*.md"))
    table = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        benches = {size: Bench(folder / str(size)) for size in options.sizes}
        for size, bench in benches.items():
            if not bench.home.exists():
                homes.recombine(bench.home, notes, size)
            bench.crossmem("ingest")
        # A child's peak memory includes this process's, so the model is loaded last.
        for part, (size, bench) in itertools.product(options.parts, benches.items()):
            for name, figure in PARTS[part](bench, size):
                print(f"{size:,} notes: {name}: {figure}", file=sys.stderr, flush=True)
                table.setdefault(name, []).append(figure)
    print(f"| Work | {' | '.join(f'{size:,}' for size in options.sizes)} |")
    print("|---" * (len(options.sizes) + 1) + "|")
    print("\n".join(f"| {name} | {' | '.join(figures)} |" for name, figures in table.items()))


if __name__ == "__main__":
    main()
