"""Choose the constants of ranking, and cross-validate that choice by project.

    python -m benchmarks.fit_search CORPUS... [--keep DIR]

Each corpus has `queries` and `tasks` labels, and may have `paraphrases`. A task is searched from
inside its project. A query is searched from a project with no notes, and again from an unrelated
one, which is what a preference for the current project could harm.
"""

import argparse
import tempfile
from contextlib import ExitStack
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest import mock

from benchmarks import fitting, homes
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.search import weights
from crossmem.search.results import Filters, search
from crossmem.semantic import switch
from crossmem.semantic.encoder import Encoder

# The first value of each is its absence, from which the choice starts.
BY_WORDS = {
    "synonyms": (0, 0.3, 0.6),
    "pairs": (False, True),
    "literal": (0, 1),
    "own_by_words": (0, 0.3, 0.6),
}
WITH_MEANING = {
    "words": (0, 0.2, 0.3),
    "whole": (0, 0.5),
    "synonyms_by_meaning": (0, 0.1),
    "own_by_meaning": (0, 0.05, 0.1),
    "noise": (0, 0.25, 0.35),
}
FOLDS = 5
SILENCE = 0.25  # what no result is worth where no note is relevant, beside a first hit


class Case(NamedTuple):
    home: Path
    project: str
    fold: int
    figures: tuple
    query: str
    relevant: frozenset


def cases_of(corpus, home):
    projects = sorted({note.parent.name for note in homes.notes_of(corpus)})
    others = cycle(projects)
    for name in ("queries", "paraphrases", "tasks"):
        for label in fitting.labels(corpus, name):
            paths = frozenset(homes.paths_of(home, label["relevant"]))
            held = [note.partition("/")[0] for note in label["relevant"]]
            other = next(own for own in others if own not in held)
            fold = projects.index(label.get("project") or [*held, other][0]) % FOLDS
            figure = f"{corpus.name} {name}" if paths else f"{corpus.name} no result for none"
            kind = [f"{corpus.name} {label['kind']}"] * (name == "queries" and bool(paths))
            if name != "tasks":
                yield Case(home, "newcomer", fold, (figure, *kind), label["query"], paths)
            if paths:
                figure += " from elsewhere" * (name != "tasks")
                yield Case(
                    home, label.get("project", other), fold, (figure,), label["query"], paths
                )


def outcome(caller, case):
    """Whether it is right, and its worth: hit@5, with ties broken by the rank."""
    paths = [hit.memory.path for hit in search(caller, case.query, 5, Filters())]
    if not case.relevant:
        return not paths, SILENCE * (not paths)
    rank = next((n for n, path in enumerate(paths, 1) if path in case.relevant), 0)
    return bool(rank), rank and 0.9 + 0.1 / rank


def choose(start, values, outcomes, training):
    """One constant after another, twice over, each changed only if that wins."""
    chosen = start._replace(**{name: own[0] for name, own in values.items()})
    for name, own in 2 * list(values.items()):
        trials = (chosen._replace(**{name: value}) for value in own)
        chosen = max(trials, key=lambda trial: sum(outcomes(trial)[n][1] for n in training))
    return chosen


def report(label, cases, callers, starts, values):
    """Returns the choice without each fold, and then the one from all cases."""

    @cache
    def outcomes(trial):
        with mock.patch.object(weights, "CHOSEN", trial):
            return [outcome(callers[case.home, case.project], case) for case in cases]

    chosen = [
        choose(start, values, outcomes, [n for n, case in enumerate(cases) if case.fold != fold])
        for fold, start in enumerate(starts)
    ]
    for name in values:
        *folds, final = (getattr(own, name) for own in chosen)
        print(f"{label}, {name}: {final}; without each fold {folds}", flush=True)
    for figure in sorted({figure for case in cases for figure in case.figures}):
        own = [(n, case) for n, case in enumerate(cases) if figure in case.figures]
        share = mean(outcomes(chosen[case.fold])[n][0] for n, case in own)
        print(f"{label}, {figure}: {share:.3f} of {len(own)}", flush=True)
    return chosen


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder, cases = (options.keep or Path(scratch)).resolve(), []
        for corpus in options.corpora:
            homes.copy_notes(folder / corpus.name, homes.notes_of(corpus))
            cases += cases_of(corpus, folder / corpus.name)
        callers = {
            place: stack.enter_context(opened(homes.machine(*place), None, PERSON))
            for place in {(case.home, case.project) for case in cases}
        }
        newcomers = [callers[folder / corpus.name, "newcomer"] for corpus in options.corpora]
        for caller in newcomers:
            caller.indexer.refresh()
        with mock.patch.object(switch, "active", return_value=None):
            chosen = report("words", cases, callers, [weights.CHOSEN] * (FOLDS + 1), BY_WORDS)
        for caller in newcomers:
            switch.turn_on(caller.machine, caller.config.model, print)
            caller.embeddings().embed_all(lambda _done, _total: None)
        encode = cache(Encoder.encode)
        with mock.patch.object(Encoder, "encode", lambda own, texts: encode(own, tuple(texts))):
            report("meaning", cases, callers, chosen, WITH_MEANING)


if __name__ == "__main__":
    main()
