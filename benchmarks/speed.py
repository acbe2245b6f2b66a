"""Speed and memory at several sizes, as medians of interleaved runs.

    python -m benchmarks.speed CORPUS [--sizes 1000 10000 100000] [--keep DIR] [--release PYTHON]

F is the time of `python -c "import sqlite3, json"`. CORPUS supplies the lines that notes are made
of; its `*/projects` folders are used if it has none of its own. A figure over its target is bold.
"""

import argparse
import itertools
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import fitting, homes
from benchmarks.timing import CROSSMEM, Bench, interleaved, timed
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.editing import carding
from crossmem.model import id_from
from crossmem.semantic import switch
from crossmem.semantic.embeddings import embedded
from crossmem.stores import notes
from crossmem.text import cards

FLOOR = [sys.executable, "-c", "import sqlite3, json"]
EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
ECHO_SERVER = [
    sys.executable,
    "-c",
    "from mcp.server import MCPServer; server = MCPServer('echo');"
    " server.add_tool(lambda query: query, 'mem_search', structured_output=False); server.run()",
]
PROMPT = (
    "The release workflow failed again after I bumped the version, so please find out why the tag"
    " was not created, fix the check in CI and add a regression test"
)
FAILURE = (
    "Output: error: failed to push some refs to 'origin'\n"
    "hint: Updates were rejected because the tip of your current branch is behind\nExit Code: 1"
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
QUESTIONS = Path(__file__).with_name("queries-b.jsonl")
_EMBEDDED = 300
_SHARED = 200
_SETTLING_SECONDS = 6  # A server has then looked at every file, and loaded the model.

# The most that a figure's first number should be, with each of SIZES notes.
SIZES = (1000, 10_000, 100_000)
TARGETS = {
    "Start hook, nothing indexed": (2, 2, 2),
    "First ingest, against the release": (None, 0.5, None),
    "First ingest, peak memory": (300, 300, 300),
    "Start, with a server": (1.5, 1.5, 3),
    "Prompt of 30 words, with a server": (1, 1, None),
    "Prompt of 30 words, with cards, with a server": (1.3, 1.3, None),
    "Successful command, with a server": (0.7, 0.7, None),
    "Read with nothing to say, with a server": (0.7, 0.7, None),
    "Failed command, with a server": (1, 1, None),
    "`search` with meaning, with a server": (4, 4, None),
    "Start, alone": (5.5, 5.5, None),
    "Prompt of 30 words, alone": (3.8, 3.8, None),
    "`tools/list`, against an empty server": (1.15, 1.15, 1.15),
    "Warm `mem_search` by words": (25, 25, 50),
    "Warm `mem_search` with meaning": (25, 25, 100),
}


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
    with opened(homes.machine(bench.home), None, PERSON) as caller:
        while caller.index.size() < size:  # the hook has left the rest to the background
            time.sleep(1)
    time.sleep(3)
    peaks = []

    def ingest():
        seconds, peak, _ = bench.first_ingest()
        peaks.append(peak)
        return seconds

    rounds = 7 if size <= 10_000 else 3
    trials = {"bare": lambda: timed(bare_ingest, bench.home), "ours": ingest}
    if bench.release:
        trials = {"release": lambda: bench.first_ingest(bench.release)[0], **trials}
    times = interleaved(rounds, **trials)
    if bench.release:
        yield "First ingest, against the release", f"{times['ours'] / times['release']:.2f} ×"
    yield "First ingest", f"{times['ours'] / times['bare']:.1f} × bare, {times['ours']:.1f} s"
    yield "First ingest, peak memory", f"{max(peaks):.0f} MB"


def furnish(bench):
    """Set up every default feature, a seal, a team store and one project's cards."""
    bench.crossmem("setup", "--no-semantic", "--host", "claude", "--host", "gemini")
    seal = '[groups.client]\nremotes = ["github.com/example/project-3"]\nsealed = true\n'
    (bench.home / ".crossmem/config.toml").write_text(seal)
    bench.run(["git", "init", "-q", "--bare", remote := bench.home / "team.git"])
    bench.crossmem("store", "join", remote)
    with opened(homes.machine(bench.home), None, PERSON) as caller:
        store = caller.store("team")
        for number in range(_SHARED):
            fields = {"id": (memory_id := id_from(str(number))), "author": "A teammate"}
            fields["project"] = f"github.com/example/project-{number % 20}"
            notes.create(store, memory_id, f"Job {number} needs a second approval.", fields)
        caller.indexer.refresh()
        switch.turn_on(caller.machine, caller.config.model, print)
        rows = caller.index.fingerprints()
        real = caller.index.at_rows(list(rows.values())[:_EMBEDDED])
        embeddings = caller.embeddings()
        samples = itertools.cycle([embedded(embeddings.encoder(), memory) for memory in real])
        embeddings.vectors.add([next(samples)._replace(fingerprint=key) for key in rows])

        written = map(cards.checked, fitting.labels("a", "cards"))
        own = caller.index.in_project("github.com/example/project-1")
        carding.attach(caller, list(zip(own, written, strict=False)))
    bench.crossmem("ingest")  # embeds the sealed project's notes and the cards too


@contextmanager
def by_words(bench):
    bookkeeping = homes.machine(bench.home).bookkeeping
    model = bookkeeping.get("semantic", "model")
    bookkeeping.save("semantic", {"model": None})
    yield
    bookkeeping.save("semantic", {"model": model})


def search(bench, query, *, meaning):
    with nullcontext() if meaning else by_words(bench):
        return bench.crossmem("search", query)[0]


def hook_trials(bench):
    def after(tool, output, cwd=None, **arguments):
        event = {
            "cwd": cwd,
            "tool_name": tool,
            "tool_input": arguments,
            "tool_response": {"llmContent": output},
        }
        return lambda: bench.hook("gemini", hook_event_name="AfterTool", **event)[0]

    questions = iter(labelled_questions())
    queries = itertools.cycle(QUERIES)
    with_cards = str(bench.home / "code/project-1")
    return {
        "Start": lambda: bench.hook()[0],
        "Prompt of 30 words": lambda: bench.hook(prompt=PROMPT)[0],
        "Labelled prompts, each asked once": lambda: bench.hook(prompt=next(questions))[0],
        "Prompt of 30 words, with cards": lambda: bench.hook(prompt=PROMPT, cwd=with_cards)[0],
        "Successful command": after("run_shell_command", "Output: 12 passed", command="ls src"),
        "Command that a card names": after(
            "run_shell_command", "Output: done", with_cards, command="gh pr create --fill"
        ),
        "Read with nothing to say": after("read_file", "", file_path="src/ledger.py"),
        "Failed command": after("run_shell_command", FAILURE),
        "A subagent starts": lambda: bench.hook(hook_event_name="SubagentStart")[0],
        "`search` with meaning": lambda: bench.crossmem("search", next(queries))[0],
    }


def in_floors(bench, trials, label, rounds=31, pause=0):
    def paused(trial):
        time.sleep(pause)
        return trial()

    trials = {"F": lambda: bench.run(FLOOR)[0], **trials}
    times = interleaved(rounds, **{name: partial(paused, trial) for name, trial in trials.items()})
    floor = times.pop("F")
    for name, seconds in times.items():
        yield f"{name}, {label}", f"{seconds / floor:.2f} F, {seconds * 1000:.0f} ms"


def heavy_trials(bench):
    """These leave a server with work to do, so they are timed apart."""
    event = {
        "hook_event_name": "AfterTool",
        "tool_name": "run_shell_command",
        "tool_response": {"llmContent": "built a.o\n" * 500_000 + FAILURE},
    }
    return {
        "Start, one note changed": lambda: bench.hook_after_a_change()[0],
        "Failure with 5 MB of output": lambda: bench.hook("gemini", **event)[0],
    }


def alone(bench, _size):
    bench.hook()
    yield "F", f"{median(bench.run(FLOOR)[0] for _ in range(21)) * 1000:.0f} ms"
    trials = hook_trials(bench)
    trials["`search` by words"] = lambda: search(bench, QUERIES[0], meaning=False)
    yield from in_floors(bench, trials, "alone")
    yield from in_floors(bench, heavy_trials(bench), "alone", rounds=11)


def with_a_server(bench, _size):
    with bench.server([*CROSSMEM, "serve"]):
        time.sleep(_SETTLING_SECONDS)
        yield from in_floors(bench, hook_trials(bench), "with a server")
        yield from in_floors(bench, hook_trials(bench), "with an idle server", rounds=9, pause=0.4)
        yield from in_floors(bench, heavy_trials(bench), "with a server", rounds=11, pause=1)


def ten_servers(bench, _size):
    with ExitStack() as stack:
        servers = [stack.enter_context(bench.server([*CROSSMEM, "serve"])) for _ in range(10)]
        time.sleep(_SETTLING_SECONDS)
        for ask, _ in servers:
            ask("tools/call", name="mem_search", arguments={"query": QUERIES[0]})
        megabytes = sum(status_of(pid, "smaps_rollup", "Pss") for _, pid in servers)
    yield "Ten servers that have searched with meaning", f"{megabytes:.0f} MB"


def status_of(pid, file, field):
    """Return a figure of Linux's on a process's memory, in megabytes."""
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def labelled_questions():
    return [json.loads(line)["query"] for line in QUESTIONS.read_text("utf-8").splitlines()]


def transcripts(bench, size):
    def beside_transcripts(trial):
        with homes.transcripts(bench.home):
            return trial()[0]

    trials = {"start hook, one note changed": (21, bench.hook_after_a_change)}
    if size <= 10_000:
        trials["first ingest"] = 5, bench.first_ingest
    for name, (rounds, trial) in trials.items():
        times = interleaved(
            rounds, without=lambda t=trial: t()[0], beside=partial(beside_transcripts, trial)
        )
        yield f"With transcripts: {name}", f"{times['beside'] / times['without']:.2f} ×"


def warm_search(bench, label):
    """Rounds are a second apart, as the machine's speed drifts."""
    questions = labelled_questions()

    def asking(ask, queries):
        calls = ({"name": "mem_search", "arguments": {"query": query}} for query in queries)
        return median(timed(ask, "tools/call", **call) for call in calls)

    with (
        bench.server([*CROSSMEM, "serve"]) as (ask, pid),
        bench.server(ECHO_SERVER) as (echo, _),
    ):
        ask("tools/list")
        time.sleep(_SETTLING_SECONDS)
        idle = status_of(pid, "status", "VmHWM")
        unasked = iter(questions)
        times = interleaved(
            len(questions) // len(QUERIES),
            pause=lambda: timed(time.sleep, 1),
            echo=lambda: asking(echo, QUERIES),
            short=lambda: asking(ask, QUERIES),
            long=lambda: asking(ask, itertools.islice(unasked, len(QUERIES))),
        )
    yield f"Warm `mem_search` {label}", f"{times['short'] * 1000:.1f} ms"
    yield f"Warm `mem_search` {label}, labelled queries", f"{times['long'] * 1000:.1f} ms"
    yield f"Idle server, {label}", f"{idle:.0f} MB"
    if label == "by words":
        yield "A tool that only echoes", f"{times['echo'] * 1000:.1f} ms"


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
    with by_words(bench):
        yield from warm_search(bench, "by words")
    yield from warm_search(bench, "with meaning")


PARTS = {
    part.__name__: part
    for part in (first_sight, transcripts, alone, with_a_server, servers, ten_servers)
}
FROM_NOTHING = ("first_sight", "transcripts")  # they erase crossmem's state


def judged(name, size, figure):
    target = dict(zip(SIZES, TARGETS.get(name, ()), strict=False)).get(size)
    is_missed = target is not None and float(figure.split()[0]) > target
    return f"**{figure}** (target {target})" if is_missed else figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    parser.add_argument(
        "--release", metavar="PYTHON", help="compare a first ingest with this one's"
    )
    options = parser.parse_args()
    corpus = homes.notes_of(options.corpus) or sorted(options.corpus.glob("*/projects/*/*.md"))
    table = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        benches = {size: Bench(folder / str(size), options.release) for size in options.sizes}
        for size, bench in benches.items():
            if not bench.home.exists():
                homes.recombine(bench.home, corpus, size)
            bench.crossmem("ingest")
        # A child's peak memory includes this process's, so the model is loaded last.
        for part, (size, bench) in itertools.product(options.parts, benches.items()):
            if part not in FROM_NOTHING and not (bench.home / ".crossmem/stores/team").exists():
                furnish(bench)
            for name, figure in PARTS[part](bench, size):
                print(f"{size:,} notes: {name}: {figure}", file=sys.stderr, flush=True)
                table.setdefault(name, {})[size] = judged(name, size, figure)
    print(f"| Work | {' | '.join(f'{size:,}' for size in options.sizes)} |")
    print("|---" * (len(options.sizes) + 1) + "|")
    for name, figures in table.items():
        print(f"| {name} | {' | '.join(figures.get(size, '') for size in options.sizes)} |")


if __name__ == "__main__":
    main()
