"""How many of each project's notes the start digest names.

    python -m benchmarks.digest CORPUS...

It is the digest for Codex, which has none of Claude Code's notes by itself. A note is a file.
"""

import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import homes
from crossmem.caller.opening import opened
from crossmem.delivery.message import deliver, tokens
from crossmem.hosts.table import HOSTS
from crossmem.recall.recalling import recall


class Result(NamedTuple):
    named: int
    notes: int
    tokens: int


def measure(home, project):
    with opened(homes.machine(home, project), HOSTS["codex"]) as caller:
        caller.indexer.refresh()
        text = deliver(recall(caller, as_hook=True).message())
        memories = caller.index.in_project(caller.project)

    starts = tuple(re.findall(r"(?m)^- \[(\w+)\]", text))
    named_hashes = {memory.hash for memory in memories if memory.id.startswith(starts)}
    named_paths = {memory.path for memory in memories if memory.hash in named_hashes}
    paths = {memory.path for memory in memories}
    return Result(len(named_paths), len(paths), tokens(text))


def measure_corpus(corpus):
    notes = homes.notes_of(corpus)
    projects = sorted({note.parent.name for note in notes})
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        homes.copy_notes(home, notes)
        return [measure(home, project) for project in projects]


def main(*corpora):
    for corpus in corpora:
        results = measure_corpus(corpus)
        named = sum(result.named for result in results)
        notes = sum(result.notes for result in results)
        worst = min(result.named / result.notes for result in results)
        sizes = [result.tokens for result in results]
        print(
            f"{corpus}: {named} of {notes} named, {worst:.0%} in the worst project;"
            f" {min(sizes)} to {max(sizes)} tokens"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
