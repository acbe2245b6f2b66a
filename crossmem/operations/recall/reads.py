"""Recall when a file is read: the rules that are for it, and the notes that name it."""

import os
import re

from crossmem.core.memory import Memory, merge_copies
from crossmem.operations.recall.audience import Audience
from crossmem.operations.recall.delivery import Message
from crossmem.text import globs, words

_BUDGET = 400
_MOST_RULES, _MOST_NOTES, _POOL = 6, 2, 20
# Without its folder, a name like these could mean any of many files.
_USUAL_NAMES = (
    "index main mod lib app init __init__ utils util helpers types models views config settings"
    " test tests conftest readme page layout route routes package values agents claude gemini"
    " memory"
)


def on_file(audience: Audience, path: str, given: set[str]) -> Message:
    """`path` is inside the checkout. `given` holds the marks of what the conversation has had."""
    assert audience.checkout
    name = path[len(audience.checkout.root) + 1 :].replace(os.sep, "/")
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
    from crossmem.operations.recall import corrections, reminders
    from crossmem.operations.recall.reminders import Reminder

    host = audience.caller.host
    assert host
    notices = [corrections.notice(audience, rule) for rule in withdrawn if host.loads_on_read(rule)]
    has = {rule.hash for rule in rules if host.loads_on_read(rule) or rule.path == path}
    has |= {notice.memory.hash for notice in notices}
    # The nearest folder's rules first.
    rules = sorted(
        (r for r in rules if r.hash not in has), key=lambda r: (-len(r.subfolder), r.position)
    )
    scoped = [Reminder(rule, "is for the file", "", "read") for rule in merge_copies(rules)]
    naming = [
        Reminder(note, "names the file", passage, "read")
        for note, passage in notes
        if note.path != path
    ]
    found = reminders.unknown(audience, scoped, given)[:_MOST_RULES]
    found += reminders.unknown(audience, naming[:_MOST_NOTES], given)
    return reminders.message(
        audience, found, given, "bear on the file that was read", _BUDGET, notices
    )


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
