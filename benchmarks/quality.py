"""How well search and per-prompt recall find the right note.

    python -m benchmarks.quality CORPUS QUERIES [words] [semantic] [prompt]

QUERIES is JSON Lines, each with `kind`, `query` and `relevant` (paths under `projects/`).
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from benchmarks import homes
from crossmem.context.opening import opened
from crossmem.context.view import PERSON
from crossmem.hosts import HOSTS
from crossmem.operations.hooks import events
from crossmem.operations.search.results import Filters, search
from crossmem.semantic import switch

_SMALL_GROUP, _LARGE_GROUP = 20, 10_000
_PROMPT_FIGURES = {"question": "helped", "paraphrase": "on paraphrase", "none": "interrupted"}


@contextmanager
def caller_of(notes, filler=0):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        homes.copy_notes(home, notes)
        homes.recombine(home, notes, filler)
        with opened(homes.machine(home), None, PERSON) as caller:
            caller.indexer.refresh()
            yield caller


def paths_of(caller, query):
    labels = (label.split("/") for label in query["relevant"])
    home = Path(caller.machine.home)
    return {str(homes.memory_folder(home, project) / name) for project, name in labels}


def score_search(caller, queries, outcomes):
    for query in queries:
        hits = search(caller, query["query"], 5, Filters())
        right = [hit.memory.path in paths_of(caller, query) for hit in hits]
        if query["relevant"]:
            outcomes["hit@1"].append(any(right[:1]))
            outcomes["hit@5"].append(any(right))
            outcomes[f"hit@5 {query['kind']}"].append(any(right))
        else:
            outcomes["empty on none"].append(not hits)
    return outcomes


def score_prompts(caller, queries, outcomes):
    paths = {memory.id: memory.path for memory in caller.index.everything()}
    for query in queries:
        relevant = paths_of(caller, query)
        if query["kind"] == "none" or (
            query["kind"] in _PROMPT_FIGURES and relevant & {*paths.values()}
        ):
            event = {"hook_event_name": "UserPromptSubmit", "prompt": query["query"]}
            reply = events.answer(HOSTS["claude"], event, caller.machine)
            shown = {path for memory_id, path in paths.items() if f"[{memory_id}]" in reply}
            outcomes[_PROMPT_FIGURES[query["kind"]]].append(
                bool(shown & relevant if relevant else shown)
            )
    return outcomes


def report(label, outcomes):
    figures = (f"{name} {mean(values):.3f} ({len(values)})" for name, values in outcomes.items())
    print(f"{label}: {', '.join(figures)}", flush=True)


def measure_prompts(notes, queries):
    with caller_of(notes) as caller:
        report("prompt", score_prompts(caller, queries, defaultdict(list)))
    shuffled, outcomes = random.Random(0).sample(notes, len(notes)), defaultdict(list)
    for start in range(0, len(notes), _SMALL_GROUP):
        with caller_of(shuffled[start : start + _SMALL_GROUP]) as caller:
            score_prompts(caller, queries, outcomes)
    report(f"prompt, groups of {_SMALL_GROUP}", outcomes)
    # The filler repeats the notes' own lines, so only interruptions can be judged.
    with caller_of(notes, _LARGE_GROUP - len(notes)) as caller:
        unrelated = [query for query in queries if query["kind"] == "none"]
        report(f"prompt, {_LARGE_GROUP} notes", score_prompts(caller, unrelated, defaultdict(list)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("modes", nargs="*", default=["words", "semantic", "prompt"])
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
    if "prompt" in options.modes:
        measure_prompts(notes, queries)


if __name__ == "__main__":
    main()
