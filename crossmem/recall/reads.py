"""Recall when a file is read: the rules that are for it, and the notes that name it."""

import os
import re
from itertools import groupby

from crossmem.delivery.message import Message, Sent
from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.text import globs, words

_BUDGET = 400
_WHY = "is for the file"
_MOST_SECTIONS, _MOST_NOTES, _POOL = 3, 2, 20
# Without its folder, a name like these could mean any of many files.
_USUAL_NAMES = (
    "index main mod lib app init __init__ utils util helpers types models views config settings"
    " test tests conftest readme page layout route routes package values agents claude gemini"
    " memory"
)


def on_file(audience: Audience, name: str, given: set[str]) -> Message:
    """`name` is a path in the checkout. `given` holds the marks of what has been given."""
    assert audience.checkout
    path = os.path.join(audience.checkout.root, *name.split("/"))
    with audience.index.snapshot():
        rules = [
            rule for rule in audience.index.conditional(audience.project) if _is_for(rule, name)
        ]
        withdrawn = [
            rule for rule in audience.index.withdrawn(audience.project) if _is_for(rule, name)
        ]
        notes = _naming(audience, name)
        if not (rules or withdrawn or notes):
            return Message("")
        return _message(audience, path, rules, withdrawn, notes, given)


def _message(
    audience: Audience,
    path: str,
    rules: list[Memory],
    withdrawn: list[Memory],
    notes: list[tuple[Memory, str]],
    given: set[str],
) -> Message:
    # Most reads end before this, and need not pay for these.
    from crossmem.recall import corrections, reminders
    from crossmem.recall.entries import contents
    from crossmem.recall.reminders import Reminder

    host = audience.caller.host
    assert host
    notices = [corrections.notice(audience, rule) for rule in withdrawn if host.loads_on_read(rule)]
    has = {rule.hash for rule in rules if host.loads_on_read(rule) or rule.path == path}
    has |= {notice.memory.hash for notice in notices}
    # Those with a glob first, and then the nearest folder's.
    rules.sort(key=lambda rule: (bool(rule.subfolder), -len(rule.subfolder), rule.position))
    scoped = [Reminder(rule, _WHY, "", "read") for rule in merge_copies(rules)]
    scoped = [reminder for reminder in scoped if reminder.memory.hash not in has]
    found, named = list[Reminder](), list[Sent]()
    for _, group in groupby(scoped, lambda reminder: reminder.memory.path):
        sections = list(group)
        if len(sections) <= _MOST_SECTIONS:
            found += reminders.unknown(audience, sections, given)
        elif reminders.unknown(audience, sections[:1], given):  # a part could pass for the whole
            memories = [reminder.memory for reminder in sections]
            named.append(Sent(memories[0], "shortened", _WHY, contents(memories), "read"))
    naming = [Reminder(n, "names the file", text, "read") for n, text in notes if n.path != path]
    found += reminders.unknown(audience, naming, given)[:_MOST_NOTES]
    about = "bear on the file that was read"
    return reminders.message(audience, found, given, about, _BUDGET, [*notices, *named])


def _is_for(rule: Memory, name: str) -> bool:
    return (
        name.startswith(f"{rule.subfolder}/") if rule.subfolder else globs.matches(rule.globs, name)
    )


def _naming(audience: Audience, name: str) -> list[tuple[Memory, str]]:
    """Each note with the passage that names the file; those that open with it first."""
    file = name.rpartition("/")[2]
    phrase = " ".join(words.split(file))
    if not phrase:
        return []
    index = audience.index.narrowed(lambda place: place.project == audience.project)
    found = []
    for note in merge_copies(index.at_rows(index.best(f'"{phrase}"', _POOL, audience.project))):
        is_note = not note.globs and (note.is_whole_file or not note.place.is_doc)
        if is_note and (at := _mention(note.text, name, file)) is not None:
            found.append((at, note))
    found.sort(key=lambda pair: (pair[0], pair[1].id))
    return [
        (note, note.text[note.text.rfind("\n", 0, at) + 1 : at + len(file)]) for at, note in found
    ]


def _mention(text: str, name: str, file: str) -> int | None:
    """Where a text first names a file: by its path, by the end of its path, or by its name."""
    is_telling = file == name or file.partition(".")[0].lower() not in _USUAL_NAMES.split()
    for found in re.finditer(rf"(?<![\w.-]){re.escape(file)}(?![\w/-]|\.\w)", text):
        folders = re.search(r"[\w./\\@~-]*$", text[max(found.start() - 200, 0) : found.start()])
        written = ((folders[0] if folders else "") + file).replace("\\", "/").removeprefix("./")
        is_absolute = written.startswith(("/", "~")) and written.endswith(f"/{name}")
        is_an_end = f"/{name}".endswith(f"/{written}") and (
            written != file or (is_telling and ("." in file or not file.islower()))
        )
        if is_absolute or is_an_end:
            return found.start()
    return None
