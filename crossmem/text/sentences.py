"""Knowing a text's sentences again, by their hashes, in a later version of it."""

import re
from collections.abc import Collection

from crossmem.core.memory import hash_text
from crossmem.text import words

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
    """Only the words count, so a new bullet or full stop makes no new sentence."""
    slug = words.slug(sentence)
    return slug and hash_text(slug)[:_MARK_LENGTH]
