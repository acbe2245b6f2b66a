"""Fit the weights of recall on a prompt and on a failure, and cross-validate them by project.

    python -m benchmarks.fit_relevance CORPUS... --unrelated FOLDER [--write]

Each corpus has `tasks` and `queries` labels. FOLDER has `prompts.jsonl` and `failures.jsonl` from
an unrelated project, with a `query` or an `output` a line. Which notes are lessons is
cross-validated too.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks import fit_lessons, fitting, homes
from crossmem.caller.opening import opened
from crossmem.caller.projects import Target
from crossmem.hosts.table import HOSTS
from crossmem.recall import failures, prompt, relevance
from crossmem.recall.audience import Audience
from crossmem.text import lessons

MOMENTS = {"prompt": prompt, "failure": failures}
# The share of prompts or failures with no relevant note that each threshold lets through.
INTERRUPTED = {"prompt": 0.07, "failure": 0.04}
INTERRUPTED_BY_OTHERS = 0.015
QUESTION_SHARE = 0.3  # of a direct question on a project's own note, which is easy
PROMPT_SHARE = 0.3  # of a prompt among failures, of which there are too few to fit to alone
UNUSED = {"prompt": ("rarest run", "quoted")}  # people reword what they ask; programs do not
FIGURES = {
    "task": "helped on task and error",
    "error": "helped on task and error",
    "amid": "helped on an error amid other failures' output",
    "sibling": "helped on a task that a sibling's lesson bears on",
    "lesson": "helped on a direct question about a sibling's lesson",
    "question": "helped on a direct question about its own note",
    "none": "interrupted on none",
    "unrelated": "interrupted in a project with no notes",
}


class Case(NamedTuple):
    corpus: str
    moment: str
    fold: str
    kind: str
    candidates: list
    relevant: set  # paths


def inputs_of(corpus, unrelated):
    """Each as its moment, text, relevant notes, kind, project and fold."""
    kinds = {label["note"]: label["kind"] for label in fitting.labels(corpus, "kinds")}
    tasks = fitting.labels(corpus, "tasks")
    for task in tasks:
        for moment in MOMENTS if task["kind"] == "error" else ["prompt"]:
            yield moment, task["query"], task["relevant"], task["kind"], *[task["project"]] * 2
    others = (failed["output"] for failed in fitting.labels(unrelated, "failures"))
    for task in (task for task in tasks if task["kind"] == "error"):
        amid = f"{next(others)}\n{task['query']}\n{next(others)}"
        yield "failure", amid, task["relevant"], "amid", *[task["project"]] * 2
    for query in fitting.labels(corpus, "queries"):
        if query["kind"] == "question":
            project, asked = (
                query["relevant"][0].partition("/")[0],
                (query["query"], query["relevant"]),
            )
            yield "prompt", *asked, "question", project, project
            if any(kinds.get(note) == "lesson" for note in query["relevant"]):
                yield "prompt", *asked, "lesson", "newcomer", project
    projects = cycle(sorted({task["project"] for task in tasks}))
    for typed, project in zip(fitting.labels(unrelated, "prompts"), projects, strict=False):
        yield "prompt", typed["query"], [], "unrelated", "newcomer", project
    for failed, project in zip(fitting.labels(unrelated, "failures"), projects, strict=False):
        yield "failure", failed["output"], [], "unrelated", "newcomer", project
        yield "failure", failed["output"], [], "none", project, project


def cases_of(corpus, unrelated, is_lesson):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(lessons, "is_lesson", is_lesson),
    ):
        home = Path(folder).resolve()
        homes.copy_notes(home, homes.notes_of(corpus))
        with opened(homes.machine(home)) as caller:
            caller.indexer.refresh()
        for moment, text, relevant, kind, project, fold in inputs_of(corpus, unrelated):
            with opened(homes.machine(home, project), HOSTS["claude"]) as caller:
                audience = Audience(caller, Target(caller.project, caller.checkout))
                found = MOMENTS[moment].candidates(audience, text)
                loaded = audience.loaded_hashes([candidate.memory for candidate in found])
            found = [candidate for candidate in found if candidate.memory.hash not in loaded]
            yield Case(corpus.name, moment, fold, kind, found, homes.paths_of(home, relevant))


def held_out_lessons(corpora):
    """A stand-in for `is_lesson` that judges each labelled note as if its project were unseen."""
    notes = [note for corpus in corpora for note in fit_lessons.notes_of(corpus)]
    crossing = fit_lessons.crossing(
        fit_lessons.held_out_scores([*notes, *fit_lessons.short_notes()])
    )
    verdicts = {note.arguments[2]: note in crossing for note in notes if note.arguments[2]}
    shipped = lessons.is_lesson
    return lambda *arguments: verdicts.get(arguments[2], shipped(*arguments))


def share_of(case, moment):
    if case.moment != moment:
        return PROMPT_SHARE if moment == "failure" else 0
    return QUESTION_SHARE if case.kind == "question" else 1


def fitted(cases, moment):
    pairs = [(case, candidate) for case in cases for candidate in case.candidates]
    names = [name for name in pairs[0][1].features if name not in UNUSED.get(moment, ())]
    found = fitting.regression(
        np.array([[candidate.features[name] for name in names] for _, candidate in pairs]),
        np.array([candidate.memory.path in case.relevant for case, candidate in pairs]),
        np.array([share_of(case, moment) for case, _ in pairs]),
        1,
    )
    model = {"weights": dict(zip(names, found.round(2).tolist(), strict=False))}

    def bar(kind, is_foreign, share):
        own = (case.candidates for case in cases if (case.moment, case.kind) == (moment, kind))
        scores = (
            [relevance.score(c, model) for c in found if c.is_foreign == is_foreign]
            for found in own
        )
        return round(
            float(np.quantile([max(found, default=-99) for found in scores], 1 - share)), 2
        )

    model["threshold"] = bar("none", False, INTERRUPTED[moment])
    return model | {"foreign threshold": bar("unrelated", True, INTERRUPTED_BY_OTHERS)}


def cross_validate(cases, moment):
    outcomes = defaultdict(list)
    for fold in sorted({case.fold for case in cases}):
        model = fitted([case for case in cases if case.fold != fold], moment)
        for case in (case for case in cases if (case.fold, case.moment) == (fold, moment)):
            given = relevance.relevant(case.candidates, model, 0)[: MOMENTS[moment].MOST_MEMORIES]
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
    parser.add_argument("--unrelated", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    is_lesson = held_out_lessons(options.corpora)
    cases = [
        case for own in options.corpora for case in cases_of(own, options.unrelated, is_lesson)
    ]
    for moment in MOMENTS:
        for (corpus, figure), values in sorted(cross_validate(cases, moment).items()):
            print(
                f"{moment}, {corpus}, {figure}: {mean(values):.2f} ({sum(values)} of {len(values)})"
            )
    if options.write:
        models = {moment: fitted(cases, moment) for moment in MOMENTS}
        Path(relevance.__file__).with_suffix(".json").write_text(
            json.dumps(models, indent=2) + "\n", "utf-8"
        )


if __name__ == "__main__":
    main()
