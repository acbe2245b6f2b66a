"""Recognising sentences by their hashes, and shortening a text without changing its meaning."""

import re
from collections.abc import Collection
from functools import lru_cache

from crossmem.model import hash_text
from crossmem.system import limits

# Text up to a line break or closing punctuation. The dot in `a.b` does not end a sentence.
_SENTENCE = r"(?:[^\n.!?。！？]|[.!?](?![\s]|$))++[.!?。！？]*[ \t]*"
_BULLET = r"^\s*(?:[-*+]\s+)?"
_MARK_LENGTH = 8

# Where a text may be cut: after a sentence, a paragraph or a list item. Not after "vs." or "1.".
_SENTENCE_END = (
    r"(?<!\.\w)(?<!\d)(?<!\b[A-Z])(?<!\b(?:vs|cf|Dr|Mr|Ms|St))(?<!\b(?:etc|Mrs|Inc|Ltd|esp))"
    r"(?<!\b(?:incl|Prof))(?<!approx)[.!?](?:\*\*)?(?=\s)|[。！？]|\n(?=\n|[-*] )"
)
_LOOKAHEAD_CHARACTERS = 2000
# The start of a sentence that limits the one before it, such as "However" or "Unless".
_TAKES_BACK = (
    r"(?i)\W{0,9}(?:but|however|unless|except|exception|only|yet|though|although|otherwise|instead"
    r"|not|no longer|that said|update|correction|aber|außer|mais|sauf|pero|salvo|но|однако|кроме)\b"
    r"|\W{0,9}(?:ただし|しかし|但|不过|除非|하지만)"
)
# Words that cancel something said earlier.
_REVOKES = (
    r"(?i)\b(?:revoked|rescinded|superseded|withdrawn|no longer (?:true|holds|applies|allowed)"
    r"|(?:ignore|disregard) (?:it|this|that|the above)|is (?:now )?(?:obsolete|outdated))\b"
)
_EXCEPTION = (
    r"(?i)\b(?:unless|except (?:for|when|if|where|in|on)|provided that)\b|\bexceptions?\W{0,3}:"
    r"|\b(?:one|only|sole|narrow) exception|\bexceptions? (?:is|are|to)\b"
)
# Words that limit a statement, and those by which a summary may keep that limit.
_LIMITS = {
    r"(?i)\b(?:unless|except|exceptions?)\b": r"(?i)\b(?:unless|except\w*|only|without|but)\b",
    r"(?i)\bonly\b": r"(?i)\b(?:only|unless|except|never|not?)\b|n['’]t\b",
    r"(?i)\b(?:if|when|whenever|while|until|once|after|before|during|without)\b": (
        r"(?i)\b(?:if|when\w*|while|un(?:til|less)|once|after|before|during|without|first|then)\b"
    ),
}


def split(text: str) -> list[str]:
    return [sentence.strip() for sentence in re.findall(_SENTENCE, text)]


def marks(text: str) -> set[str]:
    """Return the hash of each sentence in `text`."""
    hashes = {_mark(sentence) for sentence in re.findall(_SENTENCE, text)}
    hashes.discard("")
    return hashes


def without(text: str, unwanted: Collection[str], shortest: int = 0, instead: str = "") -> str:
    """Replace each sentence whose hash is in `unwanted` with `instead`.

    A sentence of fewer than `shortest` characters is always kept.
    """

    def keep_or_replace(match: re.Match[str]) -> str:
        sentence = match[0]
        if len(sentence.strip()) >= shortest and _mark(sentence) in unwanted:
            return instead
        return sentence

    return re.sub(_SENTENCE, keep_or_replace, text)


def _mark(sentence: str) -> str:
    """Return a sentence's hash, or "" for a code fence or a line with no words.

    The bullet and the full stop are ignored, so that adding one does not make a new sentence.
    """
    text = re.sub(_BULLET, "", sentence).rstrip(" \t\r.。")
    if not re.search(r"\w", text) or text.startswith(("```", "~~~")):
        return ""
    return hash_text(text)[:_MARK_LENGTH]


def leading(text: str, size: int) -> str:
    """Return as many whole sentences from the start of `text` as fit in `size` bytes.

    The text is never cut before a sentence that takes back what was said.
    """
    head = text[: size + 1]
    if limits.size(head) <= size:
        return text

    ends = [match.end() for match in re.finditer(_SENTENCE_END, head)]
    for end in reversed(ends):
        kept = text[:end].rstrip()
        following = text[end : end + _LOOKAHEAD_CHARACTERS]
        if limits.size(kept) <= size and not _is_unfinished(kept) and not _takes_back(following):
            return kept
    return ""


def opening(text: str, size: int) -> str:
    """Return `text` on one line if that fits in `size` bytes, or else its first whole sentences.

    They end in an ellipsis. If no cut is safe, the result is empty.
    """
    line = " ".join(text[:_LOOKAHEAD_CHARACTERS].split())
    if limits.size(line) <= size and len(text) <= _LOOKAHEAD_CHARACTERS:
        return line

    whole_sentences = " ".join(leading(text, size).split())
    return f"{whole_sentences} …" if whole_sentences else ""


def loses_a_limit(summary: str, source: str) -> bool:
    """Whether `source` has a kind of condition or exception that `summary` lacks."""
    return any(
        re.search(limit, source) and not re.search(kept, summary) for limit, kept in _LIMITS.items()
    )


@lru_cache(maxsize=500)  # A server meets the same notes in conversation after conversation.
def has_exception(text: str) -> bool:
    return bool(re.search(_EXCEPTION, text) or re.search(_REVOKES, text))


def limits_the_one_before(sentence: str) -> bool:
    return bool(re.match(_TAKES_BACK, sentence))


def _is_unfinished(text: str) -> bool:
    """Return whether a text ends with a colon, or inside a code fence or parentheses."""
    is_in_parentheses = text.rfind("(") > text.rfind(")")
    return text.endswith(":") or text.count("```") % 2 == 1 or is_in_parentheses


def _takes_back(following: str) -> bool:
    return limits_the_one_before(following) or bool(re.search(_REVOKES, following))
