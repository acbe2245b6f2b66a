"""How many of each project's notes the start digest names, and how many rules it states.

    python -m benchmarks.digest CORPUS...

It is the digest for Codex, which has none of Claude Code's notes by itself. A note is a file.
A rule is a memory whose card says so.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import fit_cards, homes
from crossmem.caller.opening import opened
from crossmem.delivery.message import deliver
from crossmem.hosts.table import HOSTS
from crossmem.recall import summaries
from crossmem.recall.recalling import recall


def measure(home, project):
    with opened(homes.machine(home, project), HOSTS["codex"]) as caller:
        caller.indexer.refresh()
        text = deliver(recall(caller, as_hook=True).message())
        memories = caller.index.in_project(caller.project)

    starts = tuple(re.findall(r"(?m)^- \[(\w+)\]", text))
    named_hashes = {memory.hash for memory in memories if memory.id.startswith(starts)}
    named_paths = {memory.path for memory in memories if memory.hash in named_hashes}
    rules = [memory for memory in memories if memory.card and memory.card.kind == "rule"]
    return Counter(
        notes=len({memory.path for memory in memories}),
        named=len(named_paths),
        rules=len(rules),
        stated=sum(is_stated(rule, text) for rule in rules),
    )


def is_stated(rule, digest):
    """Whether the digest has the rule's gist, its description or its text."""
    wordings = (rule.card.gist, summaries.statement(rule).removesuffix(" …"), rule.text)
    digest = " ".join(digest.split())
    return any(" ".join(wording.split()) in digest for wording in wordings if wording)


def measure_all(home, projects):
    return sum((measure(home, project) for project in projects), Counter())


def main(*corpora):
    for corpus in corpora:
        notes = homes.notes_of(corpus)
        projects = sorted({note.parent.name for note in notes})
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder).resolve()
            homes.copy_notes(home, notes)
            plain = measure_all(home, projects)
            fit_cards.give_cards(home, corpus)
            carded = measure_all(home, projects)

        print(
            f"{corpus}: {plain['named']} of {plain['notes']} notes named."
            f" With cards: {carded['named']} named,"
            f" {carded['stated']} of {carded['rules']} rules stated."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
