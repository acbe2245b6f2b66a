"""Search and hand-off on real conversations: quality, and speed once they are replicated.

    python -m benchmarks.history FOLDER [--gigabytes 2] [--keep DIR]

FOLDER has `conversations.tar.xz`, laid out as a home folder whose projects are in /home/dev/code,
and `queries.jsonl`, with a `query` and the `relevant` ids a line.
"""

import argparse
import itertools
import json
import random
import re
import resource
import tarfile
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks import homes
from benchmarks.speed import FLOOR
from benchmarks.timing import CROSSMEM, Bench, interleaved, timed
from crossmem import settings
from crossmem.hosts.claude.notes import folder_name

_UUID_FOURTH_GROUP = rb"-[\da-f]{4}(?=-[\da-f]{12})"
_LINES = 20
_SETTLING_SECONDS = 6
_LONG_BYTES = 200_000_000


def transcripts(corpus, home):
    """Yield the name and the content of each transcript, with its folders moved to `home`."""
    with tarfile.open(corpus / "conversations.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            name = member.name.replace("-home-dev", folder_name(str(home)))
            data = archive.extractfile(member).read()
            yield name, data.replace(b"/home/dev", bytes(home))


def renamed(data, copy):
    """Give a numbered copy other ids, so that it is not taken for a fork."""
    if copy == 0:
        return data
    data = re.sub(_UUID_FOURTH_GROUP, b"-%04x" % copy, data)
    return data.replace(b"toolu_", b"toolu%d" % copy)


def build(corpus, home, size):
    """Fill a home with about `size` bytes of copies of the transcripts, and at least one."""
    for name in ("cli", "git-sync", "project-0"):
        homes.add_project(home, name)

    total = sum(len(data) for _, data in transcripts(corpus, home))
    copies = max(round(size / total), 1)
    for name, data in transcripts(corpus, home):
        for copy in range(copies):
            path = home / renamed(name.encode(), copy).decode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(renamed(data, copy))


def quality(bench, queries, label):
    results = []
    for query in queries:
        _, _, output = bench.crossmem("history", "search", "--json", query["query"])
        results.append([hit["id"] in query["relevant"] for hit in json.loads(output)])

    for count in (1, 5):
        found = mean(any(is_relevant[:count]) for is_relevant in results)
        yield f"hit@{count}, {label}", f"{found:.2f}"


def edits_in(home):
    """Yield the conversation, the path, the new text and the old of each edit in Claude Code."""
    for transcript in sorted(home.glob(".claude/projects/*/*.jsonl")):
        for line in transcript.read_bytes().splitlines():
            content = json.loads(line).get("message", {}).get("content")
            for block in content if isinstance(content, list) else ():
                if block.get("name") in ("Edit", "Write"):
                    given = block["input"]
                    text = given.get("new_string", given.get("content", ""))
                    yield (
                        transcript.stem,
                        Path(given["file_path"]),
                        text,
                        given.get("old_string", ""),
                    )


def written_lines(bench):
    """Put back what some edits wrote, and ask for a line of each that the edit added."""
    chance = random.Random(0)
    by_conversation = defaultdict(list)
    for conversation, path, text, old in edits_in(bench.home):
        lines = enumerate(text.split("\n"), start=1)
        added = [number for number, line in lines if line.strip() not in old]
        if added and path.is_relative_to(bench.home / "code/cli"):
            by_conversation[conversation].append((path, text, chance.choice(added)))

    asking = Bench(bench.home)
    asking.options["cwd"] = bench.home / "code/cli"
    right = 0
    for conversation in chance.sample(sorted(by_conversation), _LINES):
        path, text, number = chance.choice(by_conversation[conversation])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        _, _, output = asking.crossmem("history", "search", "--json", f"{path}:{number}")
        right += [hit["id"] for hit in json.loads(output)[:1]] == [conversation]
        path.unlink()
    yield "Lines whose conversation comes first", f"{right} of {_LINES}"


def with_meaning(bench, queries):
    bench.crossmem("semantic", "on")
    bench.crossmem("history", "off")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.crossmem("history", "on")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    yield "CPU to index and embed", f"{seconds:.1f} s"

    with leader(bench):
        yield from quality(bench, queries, "with meaning")
    bench.crossmem("semantic", "off")


@contextmanager
def leader(bench):
    with bench.server([*CROSSMEM, "serve"]):
        time.sleep(_SETTLING_SECONDS)
        yield


def parse_only(paths):
    """Do the least that any indexer must do, as a baseline."""
    for path in paths:
        with open(path, "rb") as file:
            for line in file:
                json.loads(line)


def indexing(bench):
    paths = list(bench.home.glob(".c*/**/*.jsonl"))
    peaks = []

    def index_afresh():
        bench.crossmem("history", "off")
        seconds, peak, _ = bench.crossmem("history", "on")
        peaks.append(peak)
        return seconds

    times = interleaved(3, bare=lambda: timed(parse_only, paths), ours=index_afresh)
    size = sum(path.stat().st_size for path in paths)
    state = bench.home / ".crossmem"
    stored = [*state.glob("history.db*"), *state.glob("conversations/*/*")]
    yield "Transcripts", f"{len(paths):,} files, {size / 1e9:.1f} GB"
    yield "First indexing", f"{times['ours'] / times['bare']:.1f} × bare, {times['ours']:.0f} s"
    yield "First indexing, peak memory", f"{max(peaks):.0f} MB"
    yield "The index and the copies", f"{sum(path.stat().st_size for path in stored) / size:.1%}"


def in_floors(seconds, floor):
    return f"{seconds / floor:.2f} F, {seconds * 1000:.0f} ms"


def processes(bench, queries):
    texts = itertools.cycle(query["query"] for query in queries)

    def start_hook(*, is_on):
        settings.change(homes.machine(bench.home), "history", "enabled", is_on)
        seconds, _, _ = bench.hook("gemini", cwd=str(bench.home / "code/cli"))
        return seconds

    trials = {
        "floor": lambda: bench.run(FLOOR)[0],
        "search": lambda: bench.crossmem("history", "search", next(texts))[0],
    }
    with leader(bench):
        times = interleaved(len(queries), **trials)
    yield "`history search`, with a server", in_floors(times["search"], times["floor"])

    times = interleaved(
        len(queries),
        without=lambda: start_hook(is_on=False),
        start=lambda: start_hook(is_on=True),
        **trials,
    )
    yield "`history search`, alone", in_floors(times["search"], times["floor"])
    yield "The start hook gains", in_floors(times["start"] - times["without"], times["floor"])


def long_handoff(bench):
    sources = sorted(bench.home.glob(".claude/projects/*-cli/*.jsonl"))
    path = sources[0].with_name("00000000-0000-0000-0000-000000000000.jsonl")
    try:
        with open(path, "wb") as file:
            for source in itertools.cycle(sources):
                if file.tell() >= _LONG_BYTES:
                    break
                # A prompt with no parent would take back all before it.
                file.write(source.read_bytes().replace(b'"parentUuid":null', b'"parentUuid":"-"'))
        times = interleaved(5, ours=lambda: bench.crossmem("handoff", path.stem)[0])
    finally:
        path.unlink()
    yield "A hand-off from 200 MB", f"{times['ours']:.2f} s"


def figures(corpus, folder, queries, gigabytes):
    """Yield the name and the value of each figure. The homes are built in `folder`."""

    def bench_with(size):
        home = folder / f"{size:g}"
        if not home.exists():
            build(corpus, home, size * 1e9)
        return Bench(home)

    small = bench_with(0)
    small.crossmem("history", "on")
    yield from quality(small, queries, "by words")
    yield from written_lines(small)
    yield from with_meaning(small, queries)
    if gigabytes:
        large = bench_with(gigabytes)
        yield from indexing(large)
        yield from processes(large, queries)
        yield from long_handoff(large)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gigabytes", type=float, default=2, help="0 measures only quality")
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    parser.add_argument("--queries", type=Path, help="in place of the folder's own")
    options = parser.parse_args()

    labels = options.queries or options.corpus / "queries.jsonl"
    queries = [json.loads(line) for line in labels.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        for name, figure in figures(options.corpus, folder, queries, options.gigabytes):
            print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
