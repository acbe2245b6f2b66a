"""Fit recall by cards on one corpus, and judge it on the other.

    python -m benchmarks.fit_cards A B --unrelated FOLDER [--write] [--fired FILE]

Each corpus has `tasks`, `queries`, `cards` and `commands` labels. FOLDER is as for
`fit_relevance` and `history`. Its `prompts.jsonl` is only judged: the typed prompts that are fitted
to are the others in its conversations.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from benchmarks import fit_relevance, fitting, history, homes
from benchmarks.fit_relevance import NEWCOMER, Case, Input
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.caller.projects import Target
from crossmem.editing import carding
from crossmem.hosts.table import HOSTS
from crossmem.hosts.transcript_reader import Depth
from crossmem.hosts.transcripts import READERS, files_of
from crossmem.recall import commands, failures, prompt, relevance
from crossmem.recall.audience import Audience
from crossmem.recall.card_errors import quoting
from crossmem.semantic import phrases, switch
from crossmem.text import cards

MODELS = ("card", "card and meaning")
# The share of the prompts of each kind that a threshold may let through.
INTERRUPTED = {"none": 0.06, "other typed": 0.06}
INTERRUPTED_BY_OTHERS = 0.01
# How much a case counts in the fit. Some note does bear on a typed prompt now and then.
SHARES = {"question": 0.3, "lesson": 0.3, "other typed": 0.2, "other unrelated": 0.3}
JUDGED_ONLY = ("typed", "unrelated")
PROJECTS_FOR_OTHER_PROMPTS = 3
LONGEST_TYPED_CHARACTERS = 1000
RIDGE_PENALTY = 0.3
FIGURES = fit_relevance.FIGURES | {"typed": "fired on a typed prompt, in a project with cards"}


def label_of(memory):
    return f"{memory.place.project.rpartition('/')[2]}/{memory.base_name}"


def furnish(home, corpus):
    """Give a home a corpus's notes and their cards, and embed them."""
    homes.copy_notes(home, homes.notes_of(corpus))
    give_cards(home, corpus)
    with opened(homes.machine(home), None, PERSON) as caller:
        switch.turn_on(caller.machine, caller.config.model, print)
        caller.embeddings().embed_all(lambda _done, _total: None)


def give_cards(home, corpus):
    # A card names its note, and with a digest one section of it.
    written = {(each["note"], each.get("digest")): each for each in fitting.labels(corpus, "cards")}

    with opened(homes.machine(home), None, PERSON) as caller:
        caller.indexer.refresh()
        carded = []
        for memory in caller.index.everything():
            fields = written.get((label_of(memory), None if memory.is_whole_file else memory.hash))
            if fields:
                carded.append((memory, cards.checked(fields)))
        carding.attach(caller, carded)


def other_typed_prompts(folder):
    """Return what people typed in a folder's conversations, except what is to be judged."""
    found = set()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        history.build(folder, home, size=0)
        for host in ("claude", "codex"):
            for path, _ in files_of(host, homes.machine(home)):
                records = READERS[host](path).records(Depth.PROMPTS)
                found.update(record.text.strip() for record in records if record.kind == "user")

    found -= {label["query"].strip() for label in fitting.labels(folder, "prompts")}
    return sorted(text for text in found if len(text) <= LONGEST_TYPED_CHARACTERS)


def inputs_of(corpus, typed, other_typed):
    tasks = fitting.labels(corpus, "tasks")
    yield from (each for each in fit_relevance.task_inputs(tasks) if each.moment == "prompt")
    yield from fit_relevance.question_inputs(corpus)

    projects = sorted({note.parent.name for note in homes.notes_of(corpus)})
    for text in typed:
        yield Input("prompt", text, [], "unrelated", NEWCOMER, NEWCOMER)
        yield from (Input("prompt", text, [], "typed", each, each) for each in projects)

    in_turn = cycle(projects)
    for text in other_typed:
        yield Input("prompt", text, [], "other unrelated", NEWCOMER, NEWCOMER)
        for each in islice(in_turn, PROJECTS_FOR_OTHER_PROMPTS):
            yield Input("prompt", text, [], "other typed", each, each)


def in_project(home, project, work):
    with opened(homes.machine(home, project), HOSTS["claude"]) as caller:
        return work(Audience(caller, Target(caller.project, caller.checkout)))


def not_loaded(audience, found):
    """Leave out what Claude Code loads by itself."""
    loaded = audience.loaded_hashes([each.memory for each in found])
    return [each for each in found if each.memory.hash not in loaded]


def cases_for(given, corpus, audience):
    relevant = homes.paths_of(Path(audience.caller.machine.home), given.relevant)
    by_meaning = partial(phrases.comparison, audience.caller.embeddings())

    cases = []
    for model, meaning in zip(MODELS, (None, by_meaning), strict=True):
        found = not_loaded(audience, prompt.candidates(audience, given.text, meaning))
        quoted = tuple(quoting(audience, given.text, [each.memory for each in found]))
        case = Case(corpus.name, model, given.project, given.kind, found, relevant)
        cases.append(case._replace(text=given.text, quoted=quoted))
    return cases


def cases_of(home, corpus, unrelated):
    typed = [label["query"] for label in fitting.labels(unrelated, "prompts")]
    for given in inputs_of(corpus, typed, other_typed_prompts(unrelated)):
        yield from in_project(home, given.project, partial(cases_for, given, corpus))


def fit(cases, name):
    cases = [
        case._replace(candidates=[each for each in case.candidates if each.model == name])
        for case in cases
        if case.moment == name and case.kind not in JUDGED_ONLY
    ]
    weights = fit_relevance.fit_weights(cases, lambda case: SHARES.get(case.kind, 1), RIDGE_PENALTY)
    model = {"weights": weights}

    def threshold(kind, share, *, is_foreign):
        of_kind = [case for case in cases if case.kind == kind]
        return fit_relevance.fit_threshold(of_kind, model, share, is_foreign=is_foreign)

    own = [threshold(kind, share, is_foreign=False) for kind, share in INTERRUPTED.items()]
    model["threshold"] = max(own)
    model["foreign threshold"] = threshold(
        "other unrelated", INTERRUPTED_BY_OTHERS, is_foreign=True
    )
    return model


def judge(cases, name):
    """Yield each case, with the memories that a model fitted to the other corpora would send."""
    for corpus in sorted({case.corpus for case in cases}):
        fitted = fit([case for case in cases if case.corpus != corpus], name)
        models = fit_relevance.shipped_models() | {name: fitted}
        for case in cases:
            if (case.corpus, case.moment) == (corpus, name) and case.kind in FIGURES:
                best = relevance.above_threshold("prompt", case.candidates, models, 0)
                memories = [*case.quoted, *(candidate.memory for candidate in best)]
                sent = list({memory.row: memory for memory in memories}.values())
                yield case, sent[: prompt.MAX_MEMORIES]


def prompt_outcomes(judged, corpora):
    kinds = {
        (corpus.name, label["note"]): label["kind"]
        for corpus in corpora
        for label in fitting.labels(corpus, "kinds")
    }
    outcomes = defaultdict(list)
    for case, sent in judged:
        right = [memory.path in case.relevant for memory in sent]
        outcomes[case.corpus, FIGURES[case.kind]].append(
            any(right) if case.relevant else bool(sent)
        )
        if case.kind in ("task", "error", "sibling", "none"):
            outcomes[case.corpus, "precision"] += right
        if case.kind in JUDGED_ONLY:
            brought = [kinds.get((case.corpus, label_of(memory))) for memory in sent]
            outcomes[case.corpus, "a typed prompt brought a permission"].append(
                "permission" in brought
            )
    return outcomes


def tool_outcomes(home, corpus, unrelated):
    """Judge recall after a command, in which nothing is fitted, and on a failure."""
    outcomes = defaultdict(list)

    def record(project, find, text, relevant, figures):
        found = in_project(home, project, lambda each: not_loaded(each, find(each, text)))
        paths = {each.memory.path for each in found[: commands.MAX_MEMORIES]}
        outcome = paths & homes.paths_of(home, relevant) if relevant else paths
        outcomes[corpus.name, figures[0] if relevant else figures[1]].append(bool(outcome))

    for label in fitting.labels(corpus, "commands"):
        figures = "a command brought its note", "another command brought anything"
        record(label["project"], commands.naming, label["command"], label["relevant"], figures)

    for given in fit_relevance.inputs_of(corpus, unrelated):
        if given.moment == "failure":
            figures = [f"failure, {FIGURES[given.kind]}"] * 2
            record(given.project, failures.explaining, given.text, given.relevant, figures)
    return outcomes


def measure(unrelated, corpus):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        furnish(home, corpus)
        return list(cases_of(home, corpus, unrelated)), tool_outcomes(home, corpus, unrelated)


def report(title, outcomes):
    for (corpus, figure), values in sorted(outcomes.items()):
        print(f"{title}, {corpus}, {figure}: {mean(values):.2f} ({sum(values)} of {len(values)})")


def write_fired(path, judged):
    with path.open("w", encoding="utf-8") as file:
        for case, sent in judged:
            if sent and case.kind in JUDGED_ONLY:
                notes = [label_of(memory) for memory in sent]
                record = {"project": case.fold, "prompt": case.text, "notes": notes}
                print(json.dumps(record, ensure_ascii=False), file=file)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs=2)
    parser.add_argument("--unrelated", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--fired", type=Path, help="list here the typed prompts that fire")
    options = parser.parse_args()

    cases = []
    with ProcessPoolExecutor() as pool:
        for found, outcomes in pool.map(partial(measure, options.unrelated), options.corpora):
            cases += found
            report("tools", outcomes)

    for name in MODELS:
        judged = list(judge(cases, name))
        report(name, prompt_outcomes(judged, options.corpora))
    if options.fired:
        write_fired(options.fired, judged)
    if options.write:
        fit_relevance.write_models({name: fit(cases, name) for name in MODELS})


if __name__ == "__main__":
    main()
