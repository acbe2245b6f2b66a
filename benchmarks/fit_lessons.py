"""Fit the weights that tell lessons from rules, and cross-validate them by project.

    python -m benchmarks.fit_lessons CORPUS... [--write]

Each corpus has `kinds` labels: JSON Lines with a `note`, and a `kind` of lesson, rule, permission
or local. Local notes are not fitted to: one that crosses does no harm. `short-notes.jsonl` adds
invented one-line notes, of which the corpora have none. A model wrote those, and all the labels.
"""

import argparse
import json
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import fitting
from crossmem.text import front_matter, lessons, words

# The words of a class share a weight besides their own, so that rare ones have some.
CLASSES = (
    "always never must should prefer avoid only don every ever forbidden banned mandatory",
    "user owner maintainer he she his her i me my we our team claude wants prefers asked said told"
    " likes corrected please",
    "pr prs branch commit merge push review plan workflow convention policy rule approve approval"
    " todo docs process scope staging release deploy ticket main master style",
    "error exception fail failure crash break broke silently gotcha pitfall quirk caveat workaround"
    " trap limitation bug hang leak flaky timeout reject throw panic unsupported deprecated fix"
    " err warning dropped stale deadlock",
    "does doesn isn cannot won returns requires needs ignores treats omits skips resolves emits"
    " parses defaults expects accepts because causes otherwise expire",
)
ORDERS = "always never do don use prefer run keep ask avoid only no all every write add put make we"
LEAST_PROJECTS = 4  # A word that so many projects use gets a weight of its own.
WORD_SCALE = 5
HEAD_SCALE = 2.5
CLASS_SCALE = 5
PENALTY = 1
SHORT_SHARE = 0.15  # An invented note counts for less, as it is too easy to classify.
RULES_LET_THROUGH = 0.06


class Note(NamedTuple):
    corpus: str
    name: str
    kind: str
    arguments: tuple  # What `is_lesson` is called with.

    @property
    def project(self):
        return self.name.partition("/")[0]


def notes_of(corpus):
    for label in fitting.labels(corpus, "kinds"):
        document = front_matter.parse(
            Path(corpus, "projects", label["note"]).read_text("utf-8-sig")
        )
        summary = document.fields.get("description", "")
        body = document.body.strip()
        title = document.fields.get("name") or Path(label["note"]).stem
        arguments = document.fields.get("type", ""), title, summary, f"{summary}\n\n{body}".strip()
        yield Note(corpus.name, label["note"], label["kind"], arguments)


def short_notes():
    lines = Path(__file__).with_name("short-notes.jsonl").read_text("utf-8").splitlines()
    for number, note in enumerate(map(json.loads, lines)):
        # A saved memory has the type `project` whatever it says, and a bullet has none.
        arguments = ("project", "")[number % 2], "", "", note["text"]
        yield Note("short", f"{note['topic']}/{number}", note["kind"], arguments)


@cache
def features(note):
    """Return the value of each of a note's features, by the feature's part and name."""
    found = lessons.features(*note.arguments)
    return {(part, name): value for part, names, value in found for name in names}


def columns_for(notes):
    """Return the columns to fit. Each is the features that it adds up, with their scales."""
    projects = defaultdict(set)
    for note in notes:
        for key in features(note):
            projects[key].add(note.project)
    usual = [key for key in sorted(projects) if len(projects[key]) >= LEAST_PROJECTS]
    columns = [{(part, name): 1} for part, name in usual if part not in ("text", "head")]
    stems = (name for part, name in usual if part == "text" and name.isalpha())
    columns += [{("text", stem): WORD_SCALE, ("head", stem): HEAD_SCALE} for stem in stems]
    for listed, part in product(CLASSES, ("text", "head")):
        columns.append({(part, words.stem(word)): CLASS_SCALE for word in listed.split()})
    tools = Path(lessons.__file__).with_name("tool_names.txt").read_text("utf-8")
    return columns + [{("first word", w): 2 for w in listed.split()} for listed in (ORDERS, tools)]


def fitted(notes):
    notes = [note for note in notes if note.kind != "local"]
    columns = columns_for(notes)
    positions = defaultdict(list)
    for position, column in enumerate(columns):
        for name, scale in column.items():
            positions[name].append((position, scale))
    rows = np.zeros((len(notes), len(columns)))
    for row, note in zip(rows, notes, strict=True):
        for name, value in features(note).items():
            for position, scale in positions.get(name, ()):
                row[position] += scale * value
    wanted = np.array([note.kind == "lesson" for note in notes])
    found = fitting.regression(
        rows,
        wanted,
        np.array([SHORT_SHARE if note.corpus == "short" else 1 for note in notes]),
        PENALTY,
    )
    weights = {
        name: sum(found[position] * scale for position, scale in scaled)
        for name, scaled in positions.items()
    }
    return weights, found[-1]


def score(model, note):
    weights, constant = model
    if lessons.grants_leave(note.arguments[-1]):
        return -np.inf
    return constant + sum(weights.get(k, 0) * v for k, v in features(note).items())


def thresholds(scores):
    rules = defaultdict(list)
    for note, value in scores.items():
        if note.kind == "rule":
            rules[lessons.length_of(note.arguments[-1])].append(value)
    return {
        length: sorted(values, reverse=True)[int(RULES_LET_THROUGH * len(values))] + 1e-6
        for length, values in rules.items()
    }


def held_out_scores(notes):
    """Each note's score under weights that were fitted without its project."""
    scores = {}
    for project in sorted({note.project for note in notes}):
        model = fitted([note for note in notes if note.project != project])
        scores |= {note: score(model, note) for note in notes if note.project == project}
    return scores


def crossing(scores):
    """The notes that pass a threshold which was also chosen without their project."""
    projects = {note.project for note in scores}
    bars = {p: thresholds({n: s for n, s in scores.items() if n.project != p}) for p in projects}
    return {
        note
        for note, value in scores.items()
        if value >= bars[note.project][lessons.length_of(note.arguments[-1])]
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    notes = [note for corpus in options.corpora for note in notes_of(corpus)]
    notes += short_notes()
    scores = held_out_scores(notes)
    passed = crossing(scores)
    for corpus in dict.fromkeys(note.corpus for note in notes):
        for kind in ("lesson", "rule", "permission", "local"):
            of_kind = [note for note in notes if (note.corpus, note.kind) == (corpus, kind)]
            print(f"{corpus}, {kind}: {len(passed.intersection(of_kind))} of {len(of_kind)} cross")
    if options.write:
        weights, constant = fitted(notes)
        kept = defaultdict(dict)
        for (part, name), value in sorted(weights.items()):
            if abs(value) >= 0.05:
                kept[part][name] = round(value, 2)
        bars = {length: round(bar - constant, 2) for length, bar in thresholds(scores).items()}
        model = {"thresholds": bars, "weights": kept}
        text = json.dumps(model, ensure_ascii=False, indent=0, separators=(",", ":"))
        Path(lessons.__file__).with_suffix(".json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
