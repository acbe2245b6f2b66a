"""Finding the sentences of a purged text inside other texts, when only their hashes are kept.

A mark is `COUNT.SUM.HASH`: the number of words, a short sum by which to find likely places
quickly, and the hash that decides. Case, punctuation and stop words do not count.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import accumulate

from crossmem.model import hash_text
from crossmem.text import sentences
from crossmem.text.common import is_common
from crossmem.text.words import STOP_WORDS

ERASED = "[purged]"

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # In these scripts, each character is a word.
_WORD = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
_BETWEEN_CLAUSES = r"[,;:，；：] | [—–-] "
_MARK = r"(\d{1,6})\.([0-9a-f]{1,4})\.([0-9a-f]+)"
_SUM_MASK = 0xFFFF
_HASH_LENGTH = 10
# Fewer words than this are too likely to be said again by chance.
_FEWEST_WORDS = 3
_FEWEST_ORDINARY_WORDS = 4
_FEWEST_WORDS_OF_A_TEXT = 2


def marks(text: str) -> set[str]:
    """Return the marks of a whole text, of its sentences and of their clauses."""
    quotable = parts(text)
    whole = _words(text)
    if len(whole) < _FEWEST_ORDINARY_WORDS and not _is_ordinary(whole, _FEWEST_WORDS_OF_A_TEXT):
        quotable.append(text)
    return {_mark(words) for words in map(_words, quotable) if words}


def parts(text: str) -> list[str]:
    """Return the sentences and clauses of a text that would tell a quotation of it."""
    found = []
    for sentence in sentences.split(text):
        found += [sentence, *re.split(_BETWEEN_CLAUSES, sentence)]
    return [part for part in dict.fromkeys(found) if _is_telling(_words(part))]


class Eraser:
    def __init__(self, marks: Iterable[str]) -> None:
        self.marks = {mark for mark in marks if re.fullmatch(_MARK, mark)}
        self._sums: dict[int, set[int]] = {}  # By the number of words.
        for mark in self.marks:
            count, checksum, _ = mark.split(".")
            self._sums.setdefault(int(count), set()).add(int(checksum, 16))

    def erase(self, text: str) -> str:
        """Replace each marked run of words."""
        runs = sorted(self._runs(_words(text))) if self.marks else []
        if not runs:
            return text

        places = [match.span() for match in _matches(text)]
        pieces = []
        position = 0
        for first, last in runs:
            if places[first][0] >= position:  # Otherwise it overlaps the one before.
                pieces += [text[position : places[first][0]], ERASED]
            position = max(position, places[last][1])
        return "".join([*pieces, text[position:]])

    def _runs(self, words: list[str]) -> Iterator[tuple[int, int]]:
        """Yield the numbers of the first and the last word of each marked run."""
        totals = [0, *accumulate(map(_checksum, words))]
        for count, wanted in self._sums.items():
            for first, (before, after) in enumerate(zip(totals, totals[count:], strict=False)):
                is_likely = (after - before) & _SUM_MASK in wanted
                if is_likely and _mark(words[first : first + count]) in self.marks:
                    yield first, first + count - 1


def _matches(text: str) -> list[re.Match[str]]:
    return [match for match in re.finditer(_WORD, text) if match[0].lower() not in STOP_WORDS]


def _words(text: str) -> list[str]:
    lowered = map(str.lower, re.findall(_WORD, text))
    return [word for word in lowered if word not in STOP_WORDS]


def _is_telling(words: list[str]) -> bool:
    return len(words) >= _FEWEST_WORDS and not _is_ordinary(words, _FEWEST_ORDINARY_WORDS)


def _is_ordinary(words: list[str], fewest: int) -> bool:
    return len(words) < fewest and all(map(is_common, words))


def _mark(words: list[str]) -> str:
    checksum = sum(map(_checksum, words)) & _SUM_MASK
    return f"{len(words)}.{checksum:x}.{hash_text(' '.join(words))[:_HASH_LENGTH]}"


def _checksum(word: str) -> int:
    return zlib.crc32(word.encode())
