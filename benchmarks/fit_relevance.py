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
from functools import partial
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

MODELS = Path(relevance.__file__).with_suffix(".json")
MOMENTS = {"prompt": prompt, "failure": failures}
# The share of prompts or failures with no relevant note that each threshold lets through.
INTERRUPTED = {"prompt": 0.07, "failure": 0.04}
INTERRUPTED_BY_OTHERS = 0.015
# A direct question on a project's own note is easy, so it counts for less in the fit.
QUESTION_SHARE = 0.3

# People reword what they ask, so exact phrases are evidence only in a program's output.
UNUSED = {"prompt": ("rarest run", "quoted")}
RIDGE_PENALTY = 1
NO_SCORE = -99  # This is below every threshold.
NEWCOMER = "newcomer"  # A project that has no notes.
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


class Input(NamedTuple):
    moment: str
    text: str
    relevant: list  # Notes, as `project/file.md`.
    kind: str
    project: str  # Where the prompt is typed, or the command fails.
    fold: str


class Case(NamedTuple):
    corpus: str
    moment: str
    fold: str
    kind: str
    candidates: list
    relevant: set  # The paths of notes.
    text: str = ""
    quoted: tuple = ()  # The notes whose cards quote a part of the text.


def task_inputs(tasks):
    for task in tasks:
        moments = MOMENTS if task["kind"] == "error" else ["prompt"]
        project = task["project"]
        for moment in moments:
            yield Input(moment, task["query"], task["relevant"], task["kind"], project, project)


def buried_error_inputs(tasks, unrelated):
    """Yield each error between the outputs of two unrelated failures."""
    outputs = (failure["output"] for failure in fitting.labels(unrelated, "failures"))
    for task in tasks:
        if task["kind"] == "error":
            text = f"{next(outputs)}\n{task['query']}\n{next(outputs)}"
            yield Input("failure", text, task["relevant"], "amid", task["project"], task["project"])


def question_inputs(corpus):
    """Yield each question in its note's project, and one on a lesson in a sibling too."""
    kinds = {label["note"]: label["kind"] for label in fitting.labels(corpus, "kinds")}
    for query in fitting.labels(corpus, "queries"):
        if query["kind"] != "question":
            continue
        relevant = query["relevant"]
        project = relevant[0].partition("/")[0]
        yield Input("prompt", query["query"], relevant, "question", project, project)
        if any(kinds.get(note) == "lesson" for note in relevant):
            yield Input("prompt", query["query"], relevant, "lesson", NEWCOMER, project)


def unrelated_inputs(tasks, unrelated):
    """Yield prompts and failures on which no note bears, spread over the projects' folds."""
    projects = cycle(sorted({task["project"] for task in tasks}))
    for typed in fitting.labels(unrelated, "prompts"):
        yield Input("prompt", typed["query"], [], "unrelated", NEWCOMER, next(projects))
    for failure in fitting.labels(unrelated, "failures"):
        project = next(projects)
        yield Input("failure", failure["output"], [], "unrelated", NEWCOMER, project)
        yield Input("failure", failure["output"], [], "none", project, project)


def inputs_of(corpus, unrelated):
    tasks = fitting.labels(corpus, "tasks")
    yield from task_inputs(tasks)
    yield from buried_error_inputs(tasks, unrelated)
    yield from question_inputs(corpus)
    yield from unrelated_inputs(tasks, unrelated)


def candidates_for(home, given):
    """Return the candidates for an input, without those that Claude Code loads by itself."""
    with opened(homes.machine(home, given.project), HOSTS["claude"]) as caller:
        audience = Audience(caller, Target(caller.project, caller.checkout))
        found = MOMENTS[given.moment].candidates(audience, given.text)
        loaded = audience.loaded_hashes([candidate.memory for candidate in found])
    return [candidate for candidate in found if candidate.memory.hash not in loaded]


def cases_of(corpus, unrelated, is_lesson):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(lessons, "is_lesson", is_lesson),
    ):
        home = Path(folder).resolve()
        homes.copy_notes(home, homes.notes_of(corpus))
        with opened(homes.machine(home)) as caller:
            caller.indexer.refresh()

        for given in inputs_of(corpus, unrelated):
            candidates = candidates_for(home, given)
            relevant = homes.paths_of(home, given.relevant)
            yield Case(corpus.name, given.moment, given.fold, given.kind, candidates, relevant)


def held_out_lessons(corpora):
    """Return a stand-in for `is_lesson` that judges a note as if its project were unseen."""
    notes = [note for corpus in corpora for note in fit_lessons.notes_of(corpus)]
    scores = fit_lessons.held_out_scores([*notes, *fit_lessons.short_notes()])
    crossing = fit_lessons.crossing(scores)

    verdicts = {}
    for note in notes:
        _, _, summary, _ = note.arguments
        if summary:
            verdicts[summary] = note in crossing
    shipped = lessons.is_lesson

    def is_lesson(note_type, title, summary, text):
        return verdicts.get(summary, shipped(note_type, title, summary, text))

    return is_lesson


def share_of(case, moment):
    """Return how much a case counts in the fit for a moment."""
    if case.moment != moment:
        # There are too few failures to fit to them alone, so prompts count among them.
        return 1 if moment == "failure" else 0
    return QUESTION_SHARE if case.kind == "question" else 1


def fit_weights(cases, share_of_case, penalty, unused=()):
    pairs = [(case, candidate) for case in cases for candidate in case.candidates]
    _, example = pairs[0]
    names = [name for name in example.features if name not in unused]

    rows = []
    wanted = []
    shares = []
    for case, candidate in pairs:
        rows.append([candidate.features[name] for name in names])
        wanted.append(candidate.memory.path in case.relevant)
        shares.append(share_of_case(case))

    found = fitting.regression(np.array(rows), np.array(wanted), np.array(shares), penalty)
    *weights, _constant = found.round(2).tolist()
    return dict(zip(names, weights, strict=True))


def fit_threshold(cases, model, share, *, is_foreign):
    """Return the score that the best candidate exceeds in only that share of the cases."""
    best_scores = []
    for case in cases:
        scores = [
            relevance.score(candidate, model)
            for candidate in case.candidates
            if candidate.is_foreign == is_foreign
        ]
        best_scores.append(max(scores, default=NO_SCORE))
    return round(float(np.quantile(best_scores, 1 - share)), 2)


def fit(cases, moment):
    share = partial(share_of, moment=moment)
    model = {"weights": fit_weights(cases, share, RIDGE_PENALTY, UNUSED.get(moment, ()))}
    of_moment = [case for case in cases if case.moment == moment]

    unanswerable = [case for case in of_moment if case.kind == "none"]
    model["threshold"] = fit_threshold(unanswerable, model, INTERRUPTED[moment], is_foreign=False)

    unrelated = [case for case in of_moment if case.kind == "unrelated"]
    model["foreign threshold"] = fit_threshold(
        unrelated, model, INTERRUPTED_BY_OTHERS, is_foreign=True
    )
    return model


def cross_validate(cases, moment):
    """Return the outcomes for each corpus and figure. Each is from a fit to the other folds."""
    outcomes = defaultdict(list)
    for fold in sorted({case.fold for case in cases}):
        model = fit([case for case in cases if case.fold != fold], moment)
        held_out = [case for case in cases if case.fold == fold and case.moment == moment]
        for case in held_out:
            best = relevance.above_threshold(moment, case.candidates, {moment: model}, 0)
            sent = best[: MOMENTS[moment].MAX_MEMORIES]
            right = [candidate.memory.path in case.relevant for candidate in sent]

            outcome = any(right) if case.relevant else bool(sent)
            outcomes[case.corpus, FIGURES[case.kind]].append(outcome)
            if case.kind in ("task", "error", "sibling", "none"):
                outcomes[case.corpus, "precision"] += right
    return outcomes


def shipped_models():
    return json.loads(MODELS.read_text("utf-8"))


def write_models(models):
    MODELS.write_text(json.dumps(shipped_models() | models, indent=2) + "\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--unrelated", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()

    is_lesson = held_out_lessons(options.corpora)
    cases = []
    for corpus in options.corpora:
        cases += cases_of(corpus, options.unrelated, is_lesson)

    for moment in MOMENTS:
        for (corpus, figure), values in sorted(cross_validate(cases, moment).items()):
            result = f"{mean(values):.2f} ({sum(values)} of {len(values)})"
            print(f"{moment}, {corpus}, {figure}: {result}")

    if options.write:
        write_models({moment: fit(cases, moment) for moment in MOMENTS})


if __name__ == "__main__":
    main()
