"""How many of each project's notes the start digest names.

    python -m benchmarks.digest CORPUS...

It is the digest for Codex, which has none of Claude Code's notes by itself. A note is a file.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import homes
from crossmem.caller.opening import opened
from crossmem.delivery.message import deliver, tokens
from crossmem.hosts.table import HOSTS
from crossmem.recall.recalling import recall


def measure(home, project):
    with opened(homes.machine(home, project), HOSTS["codex"]) as caller:
        caller.indexer.refresh()
        text = deliver(recall(caller, as_hook=True).message())
        own = caller.index.in_project(caller.project)
    named = {memory.hash for memory in own if f"[{memory.id}]" in text}
    return len({m.path for m in own if m.hash in named}), len({m.path for m in own}), tokens(text)


def main(*corpora):
    for corpus in corpora:
        with tempfile.TemporaryDirectory() as folder:
            home, notes = Path(folder).resolve(), homes.notes_of(corpus)
            homes.copy_notes(home, notes)
            rows = [
                measure(home, project) for project in sorted({note.parent.name for note in notes})
            ]
        named, total, sizes = zip(*rows, strict=True)
        least = min(own / count for own, count, _ in rows)
        print(
            f"{corpus}: {sum(named)} of {sum(total)} named, {least:.0%} in the worst project;",
            end=" ",
        )
        print(f"{min(sizes)} to {max(sizes)} tokens")


if __name__ == "__main__":
    main(*sys.argv[1:])
