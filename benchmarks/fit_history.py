"""Choose the weights with which conversations are ranked.

    python -m benchmarks.fit_history FOLDER

FOLDER is as for `benchmarks.history`. It prints how many of its queries each choice gets right.
"""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from benchmarks import history, homes
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.history import meaning, ranking, searching, switch_commands
from crossmem.semantic import switch


def hits(home, queries):
    """Return for how many a relevant conversation comes first, and in the first five."""
    first = 0
    top_five = 0
    with opened(homes.machine(home), None, PERSON) as caller:
        for query in queries:
            found = searching.search(caller, query["query"], searching.Scope(), limit=5)
            is_relevant = [each.transcript.id in query["relevant"] for each in found]
            first += any(is_relevant[:1])
            top_five += any(is_relevant)
    return first, top_five


def main(folder):
    corpus = Path(folder)
    lines = (corpus / "queries.jsonl").read_text("utf-8").splitlines()
    queries = [json.loads(line) for line in lines]

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        history.build(corpus, home, size=0)
        with opened(homes.machine(home), None, PERSON) as caller:
            switch_commands.turn_on(caller)
        for share in (0, 0.5, 0.6, 0.75):
            with mock.patch.object(ranking, "GOOD_SHARE", share):
                print(f"By words, GOOD_SHARE {share}: {hits(home, queries)}")

        with opened(homes.machine(home), None, PERSON) as caller:
            switch.turn_on(caller.machine, caller.config.model, print)
        started = time.process_time()
        with opened(homes.machine(home), None, PERSON) as caller:
            switch_commands.turn_on(caller)
        print(f"Embedding took {time.process_time() - started:.1f} s of CPU.")

        for words, whole in itertools.product((0.1, 0.15, 0.2, 0.3), (0, 0.5, 1)):
            with mock.patch.multiple(meaning, WORDS_WEIGHT=words, WHOLE_SHARE=whole):
                print(f"WORDS_WEIGHT {words}, WHOLE_SHARE {whole}: {hits(home, queries)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
