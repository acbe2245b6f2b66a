"""Sentences: knowing them again by their hashes, and cutting a text between them."""

import re
from collections.abc import Collection

from crossmem.model import hash_text
from crossmem.system import limits
from crossmem.text import words

_SENTENCE = r"(?:[^\n.!?。！？]|[.!?](?![\s]|$))++[.!?。！？]*[ \t]*"
_MARK_LENGTH = 8
_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)(?<!\d)[.!?](?:\*\*)?(?=\s)|[。！？]|\n(?=\n|[-*] )"
_LOOKED_AHEAD = 2000
_TAKES_BACK = (
    r"(?i)\W{0,9}(?:but|however|unless|except|exception|only|yet|though|although|otherwise|instead"
    r"|not|no longer|that said|update|correction|aber|außer|mais|sauf|pero|salvo|но|однако|кроме)\b"
    r"|\W{0,9}(?:ただし|しかし|但|不过|除非|하지만)"
)
_REVOKES = (
    r"(?i)\b(?:revoked|rescinded|superseded|withdrawn|no longer (?:true|holds|applies|allowed)"
    r"|(?:ignore|disregard) (?:it|this|that|the above)|is (?:now )?(?:obsolete|outdated))\b"
)
_QUALIFIES = (
    r"(?i)\b(?:but|unless|except|only|not|never|no|if|when|until|once|after|before|provided|without"
    r"|forbidden|banned|wrong|nicht|aber|außer|nur|mais|sauf|pero|но|не)\b|n['’]t\b|ない|禁止|但|不"
)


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


def leading(text: str, size: int) -> str:
    """The most whole sentences that fit in `size` bytes, and that the next does not take back."""
    if limits.size(text[: size + 1]) <= size:
        return text
    ends = (found.end() for found in re.finditer(_SENTENCE_END, text[: size + 1]))
    for end in reversed(list(ends)):
        kept, following = text[:end].rstrip(), text[end : end + _LOOKED_AHEAD]
        is_open = kept.endswith(":") or kept.count("```") % 2
        if limits.size(kept) <= size and not is_open and not _takes_back(following):
            return kept
    return ""


def opening(text: str, size: int) -> str:
    """A text on one line of about `size` bytes: its start or, if that could mislead, its topic."""
    line = " ".join(text[:_LOOKED_AHEAD].split())
    if limits.size(line) <= size and len(text) <= _LOOKED_AHEAD:
        return line
    if whole := leading(line, size):
        return f"{whole} …"
    start = limits.clip(line, size)
    rest, _, following = line[len(start) - 1 :].partition(". ")
    if (
        not re.search(_QUALIFIES, rest)
        and not re.search(_REVOKES, rest)
        and not _takes_back(following)
    ):
        return start
    topic = ", ".join(
        dict.fromkeys(w for w in words.split(line[:size]) if w.lower() not in words.STOP_WORDS)
    )
    return limits.clip(f"On {topic}…", size)


def _takes_back(following: str) -> bool:
    return bool(re.match(_TAKES_BACK, following) or re.search(_REVOKES, following))
