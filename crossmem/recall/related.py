"""What the group's other projects know that bears on this one."""

import re
from collections import Counter

from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.recall.audience import Audience
from crossmem.text import words
from crossmem.text.common import is_english, is_tool, rarity

_MAX_LESSONS = 3
_MAX_PROJECTS = 6
_RANKED_ROWS = 200
_CHECKED_LESSONS = 6 * _MAX_LESSONS
_WEIGHT_SCALE = 100  # The index ranks rows by whole numbers.
_MIN_NAME_CHARACTERS = 4
_HEAD_CHARACTERS = 300
_SUBJECT_CHARACTERS = 100

# Signs that a note is about its own project: a path, "this repo", "our", or an issue's number.
_LOCAL = r"\w/[\w.-]+/\w|\bthis (?:repo|project|codebase)|\bour\b|#\d"
# A dash, a semicolon, an opening parenthesis or a full stop.
_CLAUSE_END = r" [—–-] |[;(]|\. "


def lessons(audience: Audience) -> list[Memory]:
    """Return the siblings' lessons that are about one of this project's dependencies."""
    siblings = set(audience.siblings())
    if not siblings:
        return []
    dependencies = _dependencies(audience)
    if not dependencies:
        return []

    index = audience.index.narrowed(
        lambda place: place.project in siblings and not place.is_for_group
    )
    index_size = index.size()
    weights: Counter[int] = Counter()
    for name in dependencies:
        # A bullet has no description, so the opening of its text counts too.
        rows = index.matching(f"head: {words.quoted(name)} OR text: ^{words.quoted(name)}")
        weight = round(_WEIGHT_SCALE * rarity(len(rows), index_size))
        weights.update(dict.fromkeys(rows, weight))
    if not weights:
        return []

    best = index.at_rows(index.in_order(weights, _RANKED_ROWS), _CHECKED_LESSONS)
    return [lesson for lesson in best if _is_about(lesson, dependencies)][:_MAX_LESSONS]


def overview(audience: Audience) -> str:
    """Return a line that names the siblings with notes, so that a model knows to search them."""
    counts: dict[str, int] = {}
    has_more = False
    for project in audience.index.largest(audience.siblings()):
        count = audience.index.count_notes(project)
        if not count:
            continue
        if len(counts) == _MAX_PROJECTS:
            has_more = True
            break
        counts[project] = count
    if not counts:
        return ""

    listed = ", ".join(f"{short_name(project)} ({counts[project]})" for project in sorted(counts))
    if has_more:
        listed += " and others"
    return f"mem_search also finds the notes of related projects: {listed}.\n"


def _dependencies(audience: Audience) -> set[str]:
    """Return the names of the project's dependencies, except those that could mean other things."""
    if not audience.checkout:
        return set()

    names = set()
    for _, name in audience.index.annotations("trait", audience.checkout.root):
        if is_tool(name) or (len(name) >= _MIN_NAME_CHARACTERS and not is_english(name)):
            names.add(words.slug(name))
    return names


def _is_about(lesson: Memory, dependencies: set[str]) -> bool:
    """Return whether a lesson's subject is a dependency, and not the project that it is from.

    No prompt has asked for the lesson, so a passing mention is not enough.
    """
    head = lesson.description or f"{lesson.section} {lesson.text}"
    head = head[:_HEAD_CHARACTERS].lower()
    project_name = short_name(lesson.place.project or "").lower()
    if re.search(_LOCAL, head) or project_name in head.split():
        return False
    return not dependencies.isdisjoint(_subject_words(head))


def _subject_words(head: str) -> set[str]:
    """Return the words of the first clause, in the forms that a dependency's name may have."""
    first_clause = re.split(_CLAUSE_END, head[:_SUBJECT_CHARACTERS])[0]
    found = set()
    for word in first_clause.split():
        found.add(word.removesuffix(".js"))
        if "." not in word[:-1]:
            found.add(words.slug(word.removesuffix("'s")))

    # `black-box` does not name black, but `vitest-mock` names vitest.
    starts = {word.partition("-")[0] for word in found}
    return found | {start for start in starts if not is_english(start)}
