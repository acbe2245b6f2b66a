"""Knowing a text's sentences again, by their hashes, in a later version of it."""

import re
from collections.abc import Collection

from crossmem.core.memory import hash_text

_SENTENCE = r"(?:[^\n.!?。！？]|[.!?](?![\s]|$))++[.!?。！？]*[ \t]*"
_MARK_LENGTH = 8


def marks(text: str) -> set[str]:
    return {_mark(sentence) for sentence in re.findall(_SENTENCE, text)} - {""}


def without(text: str, unwanted: Collection[str], shortest: int = 0, instead: str = "") -> str:
    """`text` less those sentences, unless they are shorter than `shortest`."""

    def kept(sentence: re.Match[str]) -> str:
        is_unwanted = len(sentence[0].strip()) >= shortest and _mark(sentence[0]) in unwanted
        return instead if is_unwanted else sentence[0]

    return re.sub(_SENTENCE, kept, text)


def _mark(sentence: str) -> str:
    """A new bullet or full stop makes no new sentence. A fence, or a line of signs, is none."""
    text = re.sub(r"^\s*(?:[-*+]\s+)?", "", sentence).rstrip(" \t\r.。")
    is_text = re.search(r"\w", text) and not text.startswith(("```", "~~~"))
    return hash_text(text)[:_MARK_LENGTH] if is_text else ""
