"""Finding what the user typed in a prompt, and recognising filler words in several languages."""

import os
import re
from functools import cache

from crossmem.text import frame, words
from crossmem.text.common import is_common

# Hosts wrap their own messages in these tags, and send them as prompts or beside one.
_TAGS = (
    r"task-notification|system-reminder|system_notification|teammate-message|subagent_notification"
    r"|(?:local-)?command-(?:name|message|stdout|stderr|caveat)|bash-\w+|ide_\w+|turn_aborted"
    r"|environment_context|user_shell_command|session_context|current_datetime|reminder"
    r"|cross-session-message|agent-message|codex_delegation|codex_internal_context|goal_context"
    r"|in-app-browser-context|hook_prompt|heartbeat|recommended_plugins"
)
_OPENING_TAG = rf"<({_TAGS})\b[^<>]{{0,300}}>"
# A prompt that starts with one of these was written by the host.
_OPENINGS = (
    "[Request interrupted",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Caveat: The messages below",
    "Base directory for this skill:",
    "Another Claude session sent a message",
    "The coordinator sent a message",
    "System: Please continue.",
)
# A pair of characters that contains one of these is grammar, or a word's ending.
_CHINESE_GRAMMAR = "的了是我你他她它这這那不吗嗎吧呢啊请請好在有个個一就也都还還么麼什怎很再没沒"
_KOREAN_GRAMMAR = "요다니습세주까네죠을를은는에잠깐"
_FEWEST_OF_A_LANGUAGE = 2
_LONGEST_ACRONYM = 4


def words_of_the_user(prompt: str) -> str:
    """Return a prompt without the text that the host or a memory tool put into it."""
    text = frame.without_generated(prompt)
    if "<" in text:
        text = _without_host_tags(text)
    if text.lstrip().startswith(_OPENINGS):
        return ""
    return text


def _without_host_tags(text: str) -> str:
    """Remove the hosts' tags and what is inside them.

    A tag that is never closed was typed by the user, unless the text starts with it.
    """
    kept: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for tag in re.finditer(_OPENING_TAG, text):
        name = tag[1]
        if tag.start() < position or name in unclosed:
            continue

        before = text[position : tag.start()]
        closing_tag = f"</{name}>"
        closing_start = text.find(closing_tag, tag.end())
        if closing_start >= 0:
            kept.append(before)
            position = closing_start + len(closing_tag)
        elif "".join([*kept, before]).strip():
            unclosed.add(name)
        else:
            return ""

    kept.append(text[position:])
    return " ".join(kept)


def without_filler(written: list[str]) -> list[str]:
    """Return those of a text's lower-case words, or pairs of CJK characters, that have a topic."""
    english, *other_languages = _fillers()
    rest = {word for word in written if word not in english and word not in words.STOP_WORDS}

    filler = {word for word in rest if words.is_cjk(word) and any(map(_is_grammar, word))}
    for language in other_languages:
        shared = rest & language
        is_spoken = len(shared) >= _FEWEST_OF_A_LANGUAGE or 2 * len(shared) > len(rest)
        filler.update(word for word in shared if is_spoken or not _may_be_english(word))
    return [word for word in written if word in rest and word not in filler]


def is_filler(text: str) -> bool:
    """Return whether a text says nothing of a topic, as "ok, go ahead" does not."""
    return not without_filler(words.split(text.lower()))


def _may_be_english(word: str) -> bool:
    """`ci`, `os` and `comment` are filler in Italian, Portuguese and French alone."""
    return word.isascii() and (len(word) <= _LONGEST_ACRONYM or is_common(word))


def _is_grammar(character: str) -> bool:
    is_hiragana = "\u3040" <= character < "\u30a0"
    return is_hiragana or character in _CHINESE_GRAMMAR or character in _KOREAN_GRAMMAR


@cache
def _fillers() -> list[frozenset[str]]:
    """Return a set for each language. Each is a paragraph of the file, and English is the first."""
    path = os.path.join(os.path.dirname(__file__), "fillers.txt")
    with open(path, encoding="utf-8") as file:
        return [frozenset(paragraph.split()) for paragraph in file.read().split("\n\n")]
