"""Fit the prompt hook's weights, and cross-validate them by project.

    python -m benchmarks.fit_prompts CORPUS... --typed PROMPTS [--write]

Each corpus has `tasks` and `queries` labels. PROMPTS is JSON Lines, each with a `query` that a
person typed in an unrelated project. Which notes are lessons is cross-validated too.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks import fit_lessons, fitting, homes
from crossmem.context.opening import opened
from crossmem.context.projects import Target
from crossmem.hosts import HOSTS
from crossmem.operations.recall import prompt, relevance
from crossmem.operations.recall.audience import Audience
from crossmem.text import lessons

INTERRUPTED, TYPED_INTERRUPTED = 0.07, 0.015  # the shares that set the two thresholds
QUESTION_SHARE = 0.3  # of a direct question on a project's own note, which is easy
FIGURES = {
    "task": "helped on task and error",
    "error": "helped on task and error",
    "sibling": "helped on a task that a sibling's lesson bears on",
    "lesson": "helped on a direct question about a sibling's lesson",
    "question": "helped on a direct question about its own note",
    "none": "interrupted on none",
    "typed": "interrupted on typed prompts",
}


class Case(NamedTuple):
    corpus: str
    fold: str
    kind: str
    candidates: list
    relevant: set  # paths


def prompts_of(corpus, typed):
    """Each with its kind, the project that it is typed in, and the one that it is held out with."""
    kinds = {label["note"]: label["kind"] for label in fitting.labels(corpus, "kinds")}
    tasks = fitting.labels(corpus, "tasks")
    yield from ((task, task["kind"], task["project"], task["project"]) for task in tasks)
    for query in fitting.labels(corpus, "queries"):
        if query["kind"] == "question":
            project = query["relevant"][0].partition("/")[0]
            yield query, "question", project, project
            if any(kinds.get(note) == "lesson" for note in query["relevant"]):
                yield query, "lesson", "newcomer", project
    projects = sorted({task["project"] for task in tasks})
    for number, query in enumerate(typed):
        yield query | {"relevant": []}, "typed", "newcomer", projects[number % len(projects)]


def cases_of(corpus, typed, is_lesson):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(lessons, "is_lesson", is_lesson),
    ):
        home = Path(folder).resolve()
        homes.copy_notes(home, homes.notes_of(corpus))
        with opened(homes.machine(home)) as caller:
            caller.indexer.refresh()
        for query, kind, project, fold in prompts_of(corpus, typed):
            with opened(homes.machine(home, project), HOSTS["claude"]) as caller:
                audience = Audience(caller, Target(caller.project, caller.checkout))
                found = prompt.not_loaded(audience, prompt.candidates(audience, query["query"]))
            yield Case(corpus.name, fold, kind, found, homes.paths_of(home, query["relevant"]))


def held_out_lessons(corpora):
    """A stand-in for `is_lesson` that judges each labelled note as if its project were unseen."""
    notes = [note for corpus in corpora for note in fit_lessons.notes_of(corpus)]
    crossing = fit_lessons.crossing(
        fit_lessons.held_out_scores([*notes, *fit_lessons.short_notes()])
    )
    verdicts = {note.arguments[2]: note in crossing for note in notes if note.arguments[2]}
    shipped = lessons.is_lesson
    return lambda *arguments: verdicts.get(arguments[2], shipped(*arguments))


def fitted(cases):
    pairs = [(case, candidate) for case in cases for candidate in case.candidates]
    found = fitting.regression(
        np.array([list(candidate.features.values()) for _, candidate in pairs]),
        np.array([candidate.memory.path in case.relevant for case, candidate in pairs]),
        np.array([QUESTION_SHARE if case.kind == "question" else 1 for case, _ in pairs]),
        1,
    )
    model = {"weights": dict(zip(pairs[0][1].features, found.round(2).tolist(), strict=False))}

    def bar(kind, is_foreign, share):
        own = (
            [c for c in case.candidates if c.is_foreign == is_foreign]
            for case in cases
            if case.kind == kind
        )
        best = [max((relevance.score(c, model) for c in found), default=-99) for found in own]
        return round(float(np.quantile(best, 1 - share)), 2)

    model["threshold"] = bar("none", False, INTERRUPTED)
    return model | {"foreign threshold": bar("typed", True, TYPED_INTERRUPTED)}


def cross_validate(cases):
    outcomes = defaultdict(list)
    for fold in sorted({case.fold for case in cases}):
        model = fitted([case for case in cases if case.fold != fold])
        for case in (case for case in cases if case.fold == fold):
            given = relevance.relevant(case.candidates, model, 0)[: prompt.MOST_MEMORIES]
            right = [candidate.memory.path in case.relevant for candidate in given]
            outcomes[case.corpus, FIGURES[case.kind]].append(
                any(right) if case.relevant else bool(given)
            )
            if case.kind in ("task", "error", "sibling", "none"):
                outcomes[case.corpus, "precision"] += right
    return outcomes


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--typed", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    typed = [json.loads(line) for line in options.typed.read_text("utf-8").splitlines()]
    is_lesson = held_out_lessons(options.corpora)
    cases = [case for corpus in options.corpora for case in cases_of(corpus, typed, is_lesson)]
    for (corpus, figure), values in sorted(cross_validate(cases).items()):
        print(f"{corpus}, {figure}: {mean(values):.2f} ({sum(values)} of {len(values)})")
    if options.write:
        path = Path(relevance.__file__).with_suffix(".json")
        path.write_text(json.dumps(fitted(cases), indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
