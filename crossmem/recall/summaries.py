"""Saying a memory in few words. Each result is a whole thought or a whole name, never a stump."""

import re

from crossmem.ingesters.notes import SAVED_FACTS, title_from_name
from crossmem.model import Memory
from crossmem.projects.addresses import short_name
from crossmem.system import limits
from crossmem.text import sentences, words
from crossmem.text.common import is_common

_OPENING_BYTES = (180, 400)  # The second is for a text whose first sentence is long.
_DESCRIPTION_BYTES = 400
_NAME_BYTES = 120
_READ_CHARACTERS = 4000
_TOPIC_CHARACTERS = 30

# A heading that is only the title of its file, and sets no condition on what stands under it.
_FILE_TITLE = (
    r"(?i)\.md\b|\b(?:guide|guidelines|instructions|readme|memory|memories|contributing|notes|rules"
    r"|agents?|claude|conventions)\b"
)
_GENERAL_FILE = r"(?i)(?:memor(?:y|ies)\w*|claude|gemini|agents|instructions)\.md$"
_LIST_ITEM = r"(?m)^(?:[-*+|]|\d+\.) |^```"
# The type with which Claude Code starts a note's name, as in `feedback_small_commits`.
_TYPE_PREFIX = r"(?i)^(?:feedback|project|reference|user)[ _-](?=\w)"


def full_text(memory: Memory) -> str:
    """Return a memory's text, after the heading or entity without which it would say too little."""
    label = memory.subject or _heading(memory)
    if not label or label.lower() == SAVED_FACTS:
        return memory.text

    last_heading = label.rpartition(" > ")[2]
    if memory.text.startswith(last_heading):
        return memory.text

    separator = "\n" if "\n" in memory.text else " "
    return f"{label}:{separator}{memory.text}"


def gist(memory: Memory) -> str:
    """Return one line on a memory in its own words: its description, its opening or its name."""
    return _own_statement(memory) or name(memory)


def statement(memory: Memory) -> str:
    """Return a line that says what a memory says, or "" if none can without misleading.

    It ends in an ellipsis if the rest matters.
    """
    own = _own_statement(memory)
    has_exception = sentences.has_exception(memory.text[:_READ_CHARACTERS])

    if memory.card and memory.card.gist:
        source = own or memory.text[: _OPENING_BYTES[0]]
        loses_exception = has_exception and sentences.loses_a_limit(memory.card.gist, "unless")
        if not loses_exception and not sentences.loses_a_limit(memory.card.gist, source):
            return memory.card.gist

    if own and has_exception and not sentences.has_exception(own) and not own.endswith("…"):
        return f"{own} …"
    return own


def name(memory: Memory, *, shortest: bool = False) -> str:
    """Return a memory's title, its heading, or else a word that it is about."""
    names = [each for each in _names(memory) if each and limits.size(each) <= _NAME_BYTES]
    if not names:
        return f"A note on “{_main_word(memory.text)}”"
    return min(names, key=len) if shortest else names[0]


def topic(memory: Memory) -> str:
    """Return what a memory is about, in words that state nothing."""
    if memory.is_whole_file and not memory.place.is_saved:
        return file_title(memory)
    return _main_word(memory.description or memory.text)


def has_name(memory: Memory) -> bool:
    """A saved memory's title, unless it has a description too, is only its text cut short."""
    return memory.is_whole_file and (bool(memory.description) or not memory.managed)


def is_index_line(memory: Memory) -> bool:
    """Such a line has the text of its link for a title."""
    return not memory.is_whole_file and memory.text.startswith(f"{memory.title}: ")


def is_in_a_general_file(memory: Memory) -> bool:
    """Whether a memory's file collects notes on anything, so that its name tells nothing."""
    return bool(re.search(_GENERAL_FILE, memory.base_name))


def file_title(memory: Memory) -> str:
    return re.sub(_TYPE_PREFIX, "", title_from_name(memory.base_name))


def _names(memory: Memory) -> list[str]:
    if has_name(memory):
        title = " ".join(re.sub(_TYPE_PREFIX, "", memory.title).split())
        if memory.place.is_saved:  # Its file is named after its id.
            return [] if title.endswith("…") else [title]
        return [title, file_title(memory)]

    label = memory.title if is_index_line(memory) else memory.subject or _heading(memory)
    return [] if label.lower() == SAVED_FACTS else [" ".join(label.split())]


def _own_statement(memory: Memory) -> str:
    if memory.description and memory.description in memory.text:
        return sentences.opening(memory.description, _DESCRIPTION_BYTES)

    # The first items of a list could pass for all of it.
    if memory.section and re.search(_LIST_ITEM, memory.text):
        return ""

    text = full_text(memory)
    return next(filter(None, (sentences.opening(text, size) for size in _OPENING_BYTES)), "")


def _main_word(text: str) -> str:
    opening = text[: _OPENING_BYTES[0]]
    first_clause = re.split(r"[,.;:] ", opening)[0]
    content = words.content_words(first_clause) or words.content_words(opening)
    content = [word for word in content if len(word) <= _TOPIC_CHARACTERS]
    uncommon = [word for word in content if not is_common(word)]
    return next(iter(uncommon + content), "something")


def _heading(memory: Memory) -> str:
    """Return a memory's heading with those above it: "Review" under "Hotfixes" holds only there."""
    if memory.place.is_saved and memory.is_whole_file:
        return memory.section
    if not memory.section:
        return ""
    if not memory.section.endswith(f" > {memory.title}"):
        # A line of an index is titled after its file.
        return re.sub(_TYPE_PREFIX, "", memory.title) if memory.title.islower() else memory.title

    top, _, below = memory.section.partition(" > ")
    project = words.slug(short_name(memory.place.project or ""))
    names_project = bool(project) and project in words.slug(top)
    if names_project or re.search(_FILE_TITLE, top):
        return below
    return memory.section
