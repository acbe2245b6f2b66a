"""What a person typed in a prompt, and which of its words say anything, in several languages."""

import os
import re
from functools import cache

from crossmem.text import frame, words

# Hosts wrap their own messages in these tags, and send them as prompts or beside one.
_TAGS = (
    r"task-notification|system-reminder|system_notification|teammate-message|subagent_notification"
    r"|(?:local-)?command-(?:name|message|stdout|stderr|caveat)|bash-\w+|ide_\w+|turn_aborted"
    r"|environment_context|user_shell_command|session_context|current_datetime|reminder"
)
_OPENINGS = (
    "[Request interrupted",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Caveat: The messages below",
    "Base directory for this skill:",
)
# Pairs of characters that hold one of these are grammar, or a word's ending.
_CHINESE_GRAMMAR = "的了是我你他她它这這那不吗嗎吧呢啊请請好在有个個一就也都还還么麼什怎很再没沒"
_KOREAN_GRAMMAR = "요다니습세주까네죠을를은는에잠깐"


def words_of_the_user(prompt: str) -> str:
    text = frame.without_generated(prompt)
    if "<" in text:
        text = _without_tagged(text)
    return "" if text.lstrip().startswith(_OPENINGS) else text


def _without_tagged(text: str) -> str:
    """A tag that is never closed is the user's own, unless it opens the text."""
    kept, position, unclosed = [], 0, set[str]()
    for tag in re.finditer(rf"<({_TAGS})\b[^<>]{{0,300}}>", text):
        if tag.start() >= position and tag[1] not in unclosed:
            if (end := text.find(closing := f"</{tag[1]}>", tag.end())) >= 0:
                kept.append(text[position : tag.start()])
                position = end + len(closing)
            elif not "".join([*kept, text[position : tag.start()]]).strip():
                return ""
            else:
                unclosed.add(tag[1])
    return " ".join([*kept, text[position:]])


def is_filler(word: str) -> bool:
    """`word` is in lower case, and may be a pair of CJK characters."""
    if words.is_cjk(word):
        return word in _fillers() or any(
            "\u3040" <= c < "\u30a0" or c in _CHINESE_GRAMMAR or c in _KOREAN_GRAMMAR for c in word
        )
    return word in words.STOP_WORDS or word in _fillers()


@cache
def _fillers() -> frozenset[str]:
    with open(os.path.join(os.path.dirname(__file__), "fillers.txt"), encoding="utf-8") as file:
        return frozenset(file.read().split())
