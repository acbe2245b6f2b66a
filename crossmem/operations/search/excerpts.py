"""The part of a text that shows why it matched."""

import re
from collections.abc import Iterator
from itertools import islice

from crossmem.core import limits
from crossmem.operations.search.terms import Query
from crossmem.text import words

_READ_CHARACTERS = 50_000
_MOST_PLACES = 60


class Sought:
    """A query's words, as they may stand in a text."""

    def __init__(self, query: Query) -> None:
        stems = {_stem(word) for term in query.terms if term.rows for word in term.spellings}
        self._stems = sorted(stems or {query.text.strip().lower()}, key=lambda s: (-len(s), s))

    @property
    def pattern(self) -> str:
        """For highlighting."""
        choices = (
            rf"(?<![a-z0-9]){stem}(?![a-z0-9])"
            if _is_short(stem)
            else re.escape(stem) + "[a-z]{0,4}"
            for stem in self._stems
        )
        return "(?i)" + "|".join(choices)

    def excerpt(self, text: str, length: int) -> str:
        """On one line, the stretch of `text` with the most different words."""
        start = 0
        if limits.size(text[: length + 1]) > length:
            best = self._densest(text[:_READ_CHARACTERS].lower(), int(length * 0.7))
            start = _opening(text, best, length // 5) if best >= length // 4 else 0
        end = start + 3 * length // 2
        line = _on_one_line(text[start:end]) + ("…" if end < len(text) else "")
        return ("…" if start else "") + limits.clip(line, length)

    def _densest(self, lowered: str, width: int) -> int:
        each = max(_MOST_PLACES // len(self._stems), 2)
        found = sorted(
            (at, stem[:4]) for stem in self._stems for at in islice(_places(stem, lowered), each)
        )
        latest: dict[str, int] = {}
        best, most = 0, 0
        for at, word in found:
            latest[word] = at
            near = [earlier for earlier in latest.values() if earlier > at - width]
            if len(near) > most:
                best, most = min(near), len(near)
        return best


def _stem(word: str) -> str:
    return words.stem(re.sub(r"(?<=.)plusplus$", "++", re.sub(r"(?<=^[cf])sharp$", "#", word)))


def _is_short(stem: str) -> bool:
    """Such a stem would be found inside many other words."""
    return len(stem) < 3 and stem.isascii() and stem.isalnum()


def _places(stem: str, lowered: str) -> Iterator[int]:
    if _is_short(stem):
        alone = rf"{stem}(?<![a-z0-9]{stem})(?![a-z0-9])"
        yield from (found.start() for found in re.finditer(alone, lowered))
        return
    at = lowered.find(stem)  # several times as quick as a pattern
    while at >= 0:
        yield at
        at = lowered.find(stem, at + 1)


def _opening(text: str, at: int, lead: int) -> int:
    """Where the sentence around `at` starts if that is near, or else a word about `lead` before."""
    earliest = max(at - lead - 20, 0)
    sentence = max(text.rfind(". ", earliest, at), text.rfind("\n\n", earliest, at))
    return sentence + 2 if sentence >= 0 else max(text.find(" ", at - lead, at) + 1, at - lead)


def _on_one_line(text: str) -> str:
    paragraphs = filter(None, map(str.strip, text.replace("**", "").split("\n\n")))
    return " ".join(" · ".join(paragraphs).replace(". · ", ". ").split())
