"""Recall when a file is read: the rules that are for it, and the notes that name it."""

import os
import re
from itertools import groupby
from typing import NamedTuple

from crossmem.delivery.message import Message, Sent
from crossmem.hosts.base import Host
from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.text import globs, words

_BUDGET = 400  # In tokens.
_WHY = "is for the file"
_MAX_SECTIONS = 3  # A file of rules with more sections is only named.
_MAX_NOTES = 2
_SEARCHED_NOTES = 20

# Without its folder, a name like these could mean any of many files.
_USUAL_NAMES = (
    "index main mod lib app init __init__ utils util helpers types models views config settings"
    " test tests conftest readme page layout route routes package values agents claude gemini"
    " memory"
)
# A file's name that is not a part of a longer one, as `a.py` is of `data.py` and `a.py.bak`.
_WHOLE_NAME = r"(?<![\w.-]){}(?![\w/-]|\.\w)"
# The folders that are written before a file's name, such as `src/api/`.
_FOLDERS = r"[\w./\\@~-]*$"
_FOLDERS_CHARACTERS = 200


class _Mention(NamedTuple):
    note: Memory
    position: int
    passage: str  # The line that names the file, up to the end of the name.


def on_file(audience: Audience, name: str, given: set[str]) -> Message:
    """Return what bears on the file `name`, which is a path within the checkout.

    `given` holds the marks of what was sent before.
    """
    index = audience.index
    with index.snapshot():
        rules = [rule for rule in index.conditional(audience.project) if _is_for(rule, name)]
        withdrawn = [rule for rule in index.withdrawn(audience.project) if _is_for(rule, name)]
        mentions = _mentions(audience, name)
        if not (rules or withdrawn or mentions):
            return Message("")
        return _message(audience, name, rules, withdrawn, mentions, given)


def _message(
    audience: Audience,
    name: str,
    rules: list[Memory],
    withdrawn: list[Memory],
    mentions: list[_Mention],
    given: set[str],
) -> Message:
    # Most reads end before this, and need not pay for these imports.
    from crossmem.recall import corrections, reminders
    from crossmem.recall.entries import Entries
    from crossmem.recall.reminders import Reminder

    host = audience.caller.host
    assert host and audience.checkout
    path = os.path.join(audience.checkout.root, *name.split("/"))
    notices = [corrections.notice(audience, rule) for rule in withdrawn if host.loads_on_read(rule)]

    found = []
    named = []
    for sections in _missing_rules(host, path, rules, notices):
        wanted = [Reminder(section, _WHY, once="read") for section in sections]
        if len(sections) <= _MAX_SECTIONS:
            found += reminders.not_yet_given(audience, wanted, given)
        elif reminders.not_yet_given(audience, [wanted[0]], given):
            # The file is only named, because some of its sections could pass for all of it.
            entry = Entries(audience.caller.machine, audience.project).file(sections)
            named.append(Sent(sections[0], "shortened", _WHY, entry, once="read", is_name=True))

    notes = [
        Reminder(mention.note, "names the file", mention.passage, once="read")
        for mention in mentions
        if mention.note.path != path
    ]
    found += reminders.not_yet_given(audience, notes, given)[:_MAX_NOTES]

    about = "bear on the file that was read"
    return reminders.message(audience, found, given, about, _BUDGET, first=notices + named)


def _is_for(rule: Memory, name: str) -> bool:
    if rule.subfolder:
        return name.startswith(f"{rule.subfolder}/")
    return globs.matches(rule.globs, name)


def _missing_rules(
    host: Host, path: str, rules: list[Memory], notices: list[Sent]
) -> list[list[Memory]]:
    """Return the rules that the model does not get anyway by reading `path`, grouped by file."""
    known = {rule.hash for rule in rules if host.loads_on_read(rule) or rule.path == path}
    known |= {notice.memory.hash for notice in notices}

    # Rules with a glob come first, and then those of the nearest folder.
    ordered = sorted(
        rules, key=lambda rule: (bool(rule.subfolder), -len(rule.subfolder), rule.position)
    )
    missing = [rule for rule in merge_copies(ordered) if rule.hash not in known]
    return [list(sections) for _, sections in groupby(missing, key=lambda rule: rule.path)]


def _mentions(audience: Audience, name: str) -> list[_Mention]:
    """Return where the project's notes name a file. A note that names it early comes first."""
    base_name = name.rpartition("/")[2]
    phrase = " ".join(words.split(base_name))
    if not phrase:
        return []

    index = audience.index.narrowed(lambda place: place.project == audience.project)
    rows = index.best(f'"{phrase}"', _SEARCHED_NOTES, audience.project)
    mentions = []
    for memory in merge_copies(index.at_rows(rows)):
        is_note = not memory.globs and (memory.is_whole_file or not memory.place.is_doc)
        if is_note and (mention := _first_mention(memory, name)):
            mentions.append(mention)
    return sorted(mentions, key=lambda mention: (mention.position, mention.note.id))


def _first_mention(note: Memory, name: str) -> _Mention | None:
    text = note.text
    base_name = name.rpartition("/")[2]
    for match in re.finditer(_WHOLE_NAME.format(re.escape(base_name)), text):
        before = text[max(match.start() - _FOLDERS_CHARACTERS, 0) : match.start()]
        folders = re.findall(_FOLDERS, before)[0]
        written = (folders + base_name).replace("\\", "/").removeprefix("./")
        if _refers_to(written, name):
            line_start = text.rfind("\n", 0, match.start()) + 1
            return _Mention(note, match.start(), text[line_start : match.end()])
    return None


def _refers_to(written: str, name: str) -> bool:
    """Return whether `written` is a file's absolute path, the end of its path, or its name."""
    if written.startswith(("/", "~")) and written.endswith(f"/{name}"):
        return True
    if not f"/{name}".endswith(f"/{written}"):
        return False

    base_name = name.rpartition("/")[2]
    if written != base_name:
        return True

    # A bare name must not be an ordinary word such as `build`, or one that many files have.
    is_word = "." not in base_name and base_name.islower()
    is_usual = base_name.partition(".")[0].lower() in _USUAL_NAMES.split()
    is_in_subfolder = base_name != name
    return not is_word and not (is_usual and is_in_subfolder)
