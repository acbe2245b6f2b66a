"""Secrets that are known only by the question before them, as in "What is the password?"."""

import re
from collections.abc import Iterator

from crossmem.text.secrets.frozen import Secret, values

_HINTS = ("pass", "token", "key", "secret", "pin", "credential")
_NAME = r"pass(?:word|phrase|code)|token|(?:api|access|secret|license) key|secret|pin|credentials"
# What follows shows that the name is not part of another, as in "token limit" or "pin the version".
_AFTER_NAME = (
    r"[*`]*(?:[?.:,]| \(| (?:for|of|to|on|in|from|is|that|you|so|should|do|does|please)\b)"
)
_SECRET = rf"\b(?:{_NAME})(?={_AFTER_NAME})"
_ASKS = r"\b(?:what|which|provide|enter|give|tell|paste|share|send|type|need|have|know)\b"
# "What is the password for staging?", or "Please enter the password:"
_QUESTION = (
    rf"(?im)(?:{_ASKS}[^\n.?]{{0,80}}?|^){_SECRET}[^\n?]{{0,80}}\?"
    rf"|\b(?:please|need)\b[^\n.?]{{0,60}}?{_SECRET}[^\n.?]{{0,80}}[.:]"
)
# One word, which ends its line or its clause. "It's" or "Answer:" may come before it.
_ANSWER = (
    r"""(?i)\s*(?:(?:sure|yes|ok)[,.]? )?(?:(?:it'?s|it’s|it is|that'?s|try|use|a:|answer:) )?"""
    r"""["'`]?(?P<value>[^\s"'`]{4,200}?)["'`]?(?P<end>\.?[ \t\r]*(?:\n|$)|[,.] | - | — )"""
)
# Between a question and its answer in one text. Claude Code writes `"QUESTION"="ANSWER"`.
_GAP = r"""[*_]{0,2}(?:"=| |\r?\n)"""
_REPLIES = {"none", "nope", "skip", "sure", "done", "okay", "continue", "later", "unknown", "stop"}
_QUESTION_CHARACTERS = 4000  # At the end of a message.
_REPLY_CHARACTERS = 200  # A longer reply is about something else.
_WORD = r"""[^\s"'`]*[^\s"'`.,]"""


def in_text(text: str, lowered: str) -> Iterator[Secret]:
    """Yield the answers that follow their questions within a text."""
    if "?" not in text or not any(hint in lowered for hint in _HINTS):
        return

    # A question is on one line, and few lines have a question mark.
    position = 0
    while (mark := text.find("?", position)) >= 0:
        start = text.rfind("\n", 0, mark) + 1
        position = text.find("\n", mark) + 1 or len(text)
        for question in re.compile(_QUESTION).finditer(text, start, position):
            gap = re.compile(_GAP).match(text, question.end())
            if gap and question[0].endswith("?") and (answer := _at(text, gap.end())):
                yield answer


def is_question(message: str) -> bool:
    """Whether a message ends by asking for a secret."""
    ending = message[-_QUESTION_CHARACTERS:]
    return any(hint in ending.lower() for hint in _HINTS) and bool(re.search(_QUESTION, ending))


def in_reply(reply: str) -> Secret | None:
    """Return the bare answer that a reply starts with, or else what may be a password in it."""
    if bare := _at(reply, 0):
        return bare
    if len(reply) <= _REPLY_CHARACTERS:
        for word in re.finditer(_WORD, reply):
            if "/" not in word[0] and values.looks_like_password(word[0]):
                return Secret(*word.span(), "password")
    return None


def _at(text: str, start: int) -> Secret | None:
    """Return the bare answer that starts at a position, if there is one."""
    answer = re.compile(_ANSWER).match(text, start)
    if answer is None:
        return None

    value = answer["value"]
    if value.lower().strip("!?") in _REPLIES or values.is_placeholder(value):
        return None
    if not re.search(r"\w", value):
        return None
    # An ordinary word that starts a longer reply is no answer, as in "Actually, skip that".
    is_alone = answer["end"].endswith("\n") or answer.end() == len(text)
    if not is_alone and values.is_known_word(value):
        return None
    return Secret(*answer.span("value"), "password")
