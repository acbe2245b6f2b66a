"""Search and hand-off on real conversations: quality, and speed once they are replicated.

    python -m benchmarks.history FOLDER [--gigabytes 2] [--keep DIR]

FOLDER has `conversations.tar.xz`, laid out as a home folder whose projects are in /home/dev/code,
and `queries.jsonl`, with a `query` and the `relevant` ids a line.
"""

import argparse
import itertools
import json
import re
import tarfile
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks import homes
from benchmarks.speed import FLOOR
from benchmarks.timing import Bench, interleaved, timed
from crossmem import settings
from crossmem.hosts.claude.notes import folder_name

_IDS = rb"-[\da-f]{4}(?=-[\da-f]{12})"
_LONG_BYTES = 200_000_000


def transcripts(corpus, home):
    """Each with its path in `home`, and with its folders moved there."""
    with tarfile.open(corpus / "conversations.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            name = member.name.replace("-home-dev", folder_name(str(home)))
            yield name, archive.extractfile(member).read().replace(b"/home/dev", bytes(home))


def renamed(data, copy):
    """With other ids, or it would be taken for a fork."""
    return (
        re.sub(_IDS, b"-%04x" % copy, data).replace(b"toolu_", b"toolu%d" % copy) if copy else data
    )


def build(corpus, home, size):
    for name in ("cli", "git-sync", "project-0"):
        homes.add_project(home, name)
    total = sum(len(data) for _, data in transcripts(corpus, home))
    for name, data in transcripts(corpus, home):
        for copy in range(max(round(size / total), 1)):
            path = home / renamed(name.encode(), copy).decode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(renamed(data, copy))


def quality(bench, queries):
    bench.crossmem("history", "on")
    ranks = []
    for query in queries:
        hits = json.loads(bench.crossmem("history", "search", "--json", query["query"])[2])
        ranks.append(next((n for n, h in enumerate(hits, 1) if h["id"] in query["relevant"]), 99))
    yield from ((f"hit@{k}", f"{mean(rank <= k for rank in ranks):.2f}") for k in (1, 5))


def bare(paths):
    for path in paths:
        with open(path, "rb") as file:
            for line in file:
                json.loads(line)


def indexing(bench):
    paths, peaks = list(bench.home.glob(".c*/**/*.jsonl")), []

    def first():
        bench.crossmem("history", "off")
        seconds, peak, _ = bench.crossmem("history", "on")
        peaks.append(peak)
        return seconds

    times = interleaved(3, bare=lambda: timed(bare, paths), ours=first)
    size = sum(path.stat().st_size for path in paths)
    kept = sum(path.stat().st_size for path in bench.home.glob(".crossmem/history.db*"))
    yield "Transcripts", f"{len(paths):,} files, {size / 1e9:.1f} GB"
    yield "First indexing", f"{times['ours'] / times['bare']:.1f} × bare, {times['ours']:.0f} s"
    yield "First indexing, peak memory", f"{max(peaks):.0f} MB"
    yield "Size of the index", f"{kept / size:.1%}"


def processes(bench, queries):
    texts = itertools.cycle(query["query"] for query in queries)

    def start(is_on):
        settings.change(homes.machine(bench.home), "history", "enabled", is_on)
        return bench.hook("gemini", cwd=str(bench.home / "code/cli"))[0]

    times = interleaved(
        len(queries),
        floor=lambda: bench.run(FLOOR)[0],
        without=lambda: start(False),
        start=lambda: start(True),
        search=lambda: bench.crossmem("history", "search", next(texts))[0],
    )
    yield "`history search`", f"{times['search'] / times['floor']:.1f} F"
    yield "The start hook gains", f"{(times['start'] - times['without']) / times['floor']:.2f} F"


def long_handoff(bench):
    sources = sorted(bench.home.glob(".claude/projects/*-cli/*.jsonl"))
    path = sources[0].with_name("00000000-0000-0000-0000-000000000000.jsonl")
    try:
        with open(path, "wb") as file:
            for source in itertools.takewhile(
                lambda _: file.tell() < _LONG_BYTES, itertools.cycle(sources)
            ):
                file.write(source.read_bytes())
        times = interleaved(5, ours=lambda: bench.crossmem("handoff", path.stem)[0])
    finally:
        path.unlink()
    yield "A hand-off from 200 MB", f"{times['ours']:.2f} s"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gigabytes", type=float, default=2, help="0 measures only quality")
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    parser.add_argument("--queries", type=Path, help="in place of the folder's own")
    options = parser.parse_args()
    labels = (options.queries or options.corpus / "queries.jsonl").read_text("utf-8")
    queries = list(map(json.loads, labels.splitlines()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        for size in {0, options.gigabytes}:
            if not (folder / f"{size:g}").exists():
                build(options.corpus, folder / f"{size:g}", size * 1e9)
        parts, large = (
            [quality(Bench(folder / "0"), queries)],
            Bench(folder / f"{options.gigabytes:g}"),
        )
        if options.gigabytes:
            parts += [indexing(large), processes(large, queries), long_handoff(large)]
        for name, figure in itertools.chain(*parts):
            print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
