"""What the group's other projects know that bears on this one."""

import re
from collections import Counter
from itertools import islice

from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.recall.audience import Audience
from crossmem.text import words
from crossmem.text.common import is_english, is_tool, rarity

_MOST_LESSONS = 3
_MOST_PROJECTS = 6
_POOL = 200
_SUBJECT_CHARACTERS = 100
_LOCAL = r"\w/[\w.-]+/\w|\bthis (?:repo|project|codebase)|\bour\b|#\d"


def lessons(audience: Audience) -> list[Memory]:
    """Those whose title or description names one of this project's dependencies."""
    checkout, siblings = audience.checkout, set(audience.siblings())
    found = audience.index.annotations("trait", checkout.root) if checkout and siblings else []
    names = {
        words.slug(name)
        for _, name in found
        if is_tool(name) or (name[3:] and not is_english(name))
    }
    index = audience.index.narrowed(
        lambda place: place.project in siblings and not place.is_for_group
    )
    weights, size = Counter[int](), index.size() if names else 0
    for name in names:
        # A bullet has no description, so the opening of its text counts too.
        rows = index.matching(f"head: {words.quoted(name)} OR text: ^{words.quoted(name)}")
        weights.update(dict.fromkeys(rows, round(100 * rarity(len(rows), size))))
    found_lessons = (
        index.at_rows(index.in_order(weights, _POOL), 6 * _MOST_LESSONS) if weights else []
    )
    return [lesson for lesson in found_lessons if _is_about(lesson, names)][:_MOST_LESSONS]


def _is_about(lesson: Memory, names: set[str]) -> bool:
    """No prompt has asked for it, so a dependency must be its subject, and its project not."""
    head = (lesson.description or f"{lesson.section} {lesson.text}")[:300].lower()
    clause = re.split(r" [—–-] |[;(]|\. ", head[:_SUBJECT_CHARACTERS])[0]
    subject = {
        words.slug(word.removesuffix("'s")) for word in clause.split() if "." not in word[:-1]
    }
    subject |= {word.removesuffix(".js") for word in clause.split()}
    own_name = short_name(lesson.place.project or "").lower()
    is_local = re.search(_LOCAL, head) or own_name in head.split()
    # `black-box` does not name black, but `vitest-mock` names vitest.
    subject |= {start for word in subject if not is_english(start := word.partition("-")[0])}
    return not is_local and not names.isdisjoint(subject)


def overview(audience: Audience) -> str:
    """One line, so that a model knows what a search could find."""
    counts = (
        (key, audience.index.count_notes(key))
        for key in audience.index.largest(audience.siblings())
    )
    held = list(islice(((key, count) for key, count in counts if count), _MOST_PROJECTS + 1))
    listed = ", ".join(
        f"{short_name(key)} ({count})" for key, count in sorted(held[:_MOST_PROJECTS])
    )
    more = " and others" * (len(held) > _MOST_PROJECTS)
    return listed and f"mem_search also finds the notes of related projects: {listed}{more}.\n"
