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
from crossmem.semantic.onnx_model import OnnxModel

# The first value of each is its absence, from which the choice starts.
BY_WORDS = {
    "synonyms": (0, 0.3, 0.6),
    "head": (1, 2, 4),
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


class Outcome(NamedTuple):
    is_right: bool
    worth: float


def cases_of(corpus, home):
    projects = sorted({note.parent.name for note in homes.notes_of(corpus)})
    rotation = cycle(projects)
    for name in ("queries", "paraphrases", "tasks"):
        for label in fitting.labels(corpus, name):
            query = label["query"]
            paths = frozenset(homes.paths_of(home, label["relevant"]))
            holders = [note.partition("/")[0] for note in label["relevant"]]
            unrelated = next(project for project in rotation if project not in holders)
            fold = projects.index(label.get("project") or [*holders, unrelated][0]) % FOLDS
            figure = f"{corpus.name} {name}"

            if not paths:
                if name != "tasks":
                    figures = (f"{corpus.name} no result for none",)
                    yield Case(home, "newcomer", fold, figures, query, paths)
            elif name == "tasks":
                yield Case(home, label.get("project", unrelated), fold, (figure,), query, paths)
            else:
                by_kind = [f"{corpus.name} {label['kind']}"] if name == "queries" else []
                yield Case(home, "newcomer", fold, (figure, *by_kind), query, paths)
                project = label.get("project", unrelated)
                yield Case(home, project, fold, (f"{figure} from elsewhere",), query, paths)


def outcome(caller, case):
    """A case is right by hit@5. Its worth breaks ties by the rank."""
    paths = [hit.memory.path for hit in search(caller, case.query, 5, Filters())]
    if not case.relevant:
        return Outcome(False, 0) if paths else Outcome(True, SILENCE)
    for rank, path in enumerate(paths, 1):
        if path in case.relevant:
            return Outcome(True, 0.9 + 0.1 / rank)
    return Outcome(False, 0)


def choose(start, values, outcomes, training):
    """Go through the constants twice, and change each only if that wins on the training cases."""

    def worth(trial):
        return sum(outcomes(trial)[number].worth for number in training)

    chosen = start._replace(**{name: choices[0] for name, choices in values.items()})
    for name, choices in 2 * list(values.items()):
        chosen = max((chosen._replace(**{name: value}) for value in choices), key=worth)
    return chosen


def report(label, cases, callers, starts, values):
    """Print the figures. Returns the choice without each fold, and then the one from all cases."""

    @cache
    def outcomes(trial):
        with mock.patch.object(weights, "CHOSEN", trial):
            return [outcome(callers[case.home, case.project], case) for case in cases]

    def held_out(chosen):
        return [outcomes(chosen[case.fold])[number] for number, case in enumerate(cases)]

    chosen = []
    for fold, start in enumerate(starts):
        training = [number for number, case in enumerate(cases) if case.fold != fold]
        chosen.append(choose(start, values, outcomes, training))

    results = held_out(chosen)
    for name, choices in values.items():
        *folds, final = (getattr(choice, name) for choice in chosen)
        without = held_out([choice._replace(**{name: choices[0]}) for choice in chosen])
        gain = sum(result.worth for result in results) - sum(result.worth for result in without)
        print(f"{label}, {name}: {final}; by fold {folds}; held-out gain {gain:+.1f}", flush=True)

    for figure in sorted({figure for case in cases for figure in case.figures}):
        pairs = zip(cases, results, strict=True)
        right = [result.is_right for case, result in pairs if figure in case.figures]
        print(f"{label}, {figure}: {mean(right):.3f} of {len(right)}", flush=True)
    return chosen


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = (options.keep or Path(scratch)).resolve()
        cases = []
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
        encode = cache(OnnxModel.encode)
        with mock.patch.object(OnnxModel, "encode", lambda self, texts: encode(self, tuple(texts))):
            report("meaning", cases, callers, chosen, WITH_MEANING)


if __name__ == "__main__":
    main()
