"""Masking of keys, tokens and passwords, by their shapes and by the labels before them.

No rule goes by entropy alone, so commit hashes and UUIDs stay readable.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from crossmem.model import MADE_ID_PATTERN
from crossmem.text.secrets import labels, shapes, values
from crossmem.text.words import ascii_lowered

MASK = "[secret]"
_SHORTEST_TOKEN, _ID_LENGTH = 15, 10
_ASCII = bytes(range(128))
# In a tombstone, an id and its hashes. An id that ends in `pw` would read as a label.
_ID_AND_HASH = rf'(?<=[" ]){MADE_ID_PATTERN}:[0-9a-f]{{24}}(?::[0-9a-f,]*)?(?=[" \n])'
_compiled = cache(re.compile)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def mask(text: str, within: tuple[int, int] | None = None) -> tuple[str, list[str]]:
    """`text` with its secrets replaced, and their kinds. `within` spares those outside a span."""
    first, last = within or (0, len(text))
    kept, position, kinds = [], 0, {}
    for start, end, kind in sorted(_secrets(text), key=lambda found: (found.start, -found.end)):
        if end > first and start < last:
            if start >= position:
                kept += [text[position:start], MASK]
                kinds[kind] = True
            position = max(position, end)
    return "".join([*kept, text[position:]]), list(kinds)


def lines(text: str) -> list[str]:
    """`text` divided as its masked form is, where a secret of several lines takes one."""
    inside = {at for found in _secrets(text) for at in range(found.start, found.end)}
    ends = [at.start() for at in re.finditer("\n", text) if at.start() not in inside]
    return [text[start + 1 : end] for start, end in pairwise([-1, *ends, len(text)])]


def _secrets(text: str) -> Iterator[Secret]:
    lowered = ascii_lowered(text)
    # Most hints are looked for in these, which are much shorter than the text.
    long_words = " ".join(word for word in lowered.split() if len(word) >= _SHORTEST_TOKEN)
    others = text.encode(errors="replace").translate(None, _ASCII).decode()
    sought = labels.LABELS if any(map(str.isalpha, others)) else labels.IN_ASCII
    for shape in shapes.SHAPES:
        for hint in filter((long_words if shape.is_token else lowered).__contains__, shape.hints):
            yield from _shaped(text, lowered, shape, hint)
    for label, kind in sought.items():
        if label in (lowered if label.isascii() else text):
            for start, end in labels.values_after(text, lowered, label, kind):
                if not _compiled(_ID_AND_HASH).match(text, max(start - _ID_LENGTH - 1, 0)):
                    yield Secret(start, end, "password" if kind == "password" else "named secret")


def _shaped(text: str, lowered: str, shape: shapes.Shape, hint: str) -> Iterator[Secret]:
    at = lowered.find(hint)
    while at >= 0:
        found = _compiled(shape.pattern).match(text, at)
        if found and "value" not in found.re.groupindex:
            yield Secret(*found.span(), shape.kind)
        elif found and not values.is_placeholder(found["value"]):
            yield Secret(*found.span("value"), shape.kind)
        at = lowered.find(hint, found.end() if found else at + 1)
