"""How well search finds the right note.

    python -m benchmarks.quality CORPUS QUERIES [words] [semantic]

QUERIES is JSON Lines, each with `kind`, `query` and `relevant` (paths under `projects/`).
"""

import argparse
import json
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks import homes
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.search.results import Filters, search
from crossmem.semantic import switch


@contextmanager
def caller_of(notes):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        homes.copy_notes(home, notes)
        with opened(homes.machine(home), None, PERSON) as caller:
            caller.indexer.refresh()
            yield caller


def score_search(caller, queries, outcomes):
    for query in queries:
        hits = search(caller, query["query"], 5, Filters())
        relevant = homes.paths_of(Path(caller.machine.home), query["relevant"])
        right = [hit.memory.path in relevant for hit in hits]
        if query["relevant"]:
            outcomes["hit@1"].append(any(right[:1]))
            outcomes["hit@5"].append(any(right))
            outcomes[f"hit@5 {query['kind']}"].append(any(right))
        else:
            outcomes["empty on none"].append(not hits)
    return outcomes


def report(label, outcomes):
    figures = (f"{name} {mean(values):.3f} ({len(values)})" for name, values in outcomes.items())
    print(f"{label}: {', '.join(figures)}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("modes", nargs="*", default=["words", "semantic"])
    options = parser.parse_args()
    notes = homes.notes_of(options.corpus)
    queries = [json.loads(line) for line in options.queries.read_text("utf-8").splitlines()]
    with caller_of(notes) as caller:
        if "words" in options.modes:
            report("words", score_search(caller, queries, defaultdict(list)))
        if "semantic" in options.modes:
            switch.turn_on(caller.machine, caller.config.model, print)
            caller.embeddings().embed_all(lambda _done, _total: None)
            report("semantic", score_search(caller, queries, defaultdict(list)))


if __name__ == "__main__":
    main()
