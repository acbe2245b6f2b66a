"""The masking rules that are part of store format 1. They never change.

A memory's hash, and so its id and its tombstones, is that of its text as these rules mask it.
A change here would bring forgotten notes back. A new rule goes in `../shapes.py`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from crossmem.text.secrets.frozen import labels, values
from crossmem.text.secrets.frozen.shapes import SHAPES, Shape

_SHORTEST_TOKEN = 15
_ID_LENGTH = 10
_ASCII = bytes(range(128))
# In a tombstone, an id and its hashes. An id that ends in `pw` would read as a label.
_ID_AND_HASH = (
    r'(?<=[" ])[a-hjkmnp-tv-z][a-hjkmnp-tv-z0-9]{9}:[0-9a-f]{24}(?::[0-9a-f,]*)?(?=[" \n])'
)

_compiled = cache(re.compile)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find(text: str) -> list[Secret]:
    lowered = lower(text)
    return [*by_shapes(text, lowered, SHAPES), *_by_labels(text, lowered)]


def lower(text: str) -> str:
    """Return a text in lower-case ASCII. Each other character becomes `?`, so offsets hold."""
    return text.encode("ascii", "replace").lower().decode()


def by_shapes(text: str, lowered: str, shapes: Iterable[Shape]) -> Iterator[Secret]:
    # A token's hints are looked for in the long words alone, which is much quicker.
    long_words = " ".join(word for word in lowered.split() if len(word) >= _SHORTEST_TOKEN)
    for shape in shapes:
        searched = long_words if shape.is_token else lowered
        for hint in shape.hints:
            if hint in searched:
                yield from _at_hint(text, lowered, shape, hint)


def _at_hint(text: str, lowered: str, shape: Shape, hint: str) -> Iterator[Secret]:
    start = lowered.find(hint)
    while start >= 0:
        found = _compiled(shape.pattern).match(text, start)
        if found and "value" not in found.re.groupindex:
            yield Secret(*found.span(), shape.kind)
        elif found and not values.is_placeholder(found["value"]):
            yield Secret(*found.span("value"), shape.kind)
        start = lowered.find(hint, found.end() if found else start + 1)


def _by_labels(text: str, lowered: str) -> Iterator[Secret]:
    not_ascii = text.encode(errors="replace").translate(None, _ASCII).decode()
    sought = labels.LABELS if any(map(str.isalpha, not_ascii)) else labels.IN_ASCII

    for label, kind in sought.items():
        if label not in (lowered if label.isascii() else text):
            continue
        for start, end in labels.values_after(text, lowered, label, kind):
            if not _compiled(_ID_AND_HASH).match(text, max(start - _ID_LENGTH - 1, 0)):
                yield Secret(start, end, "password" if kind == "password" else "named secret")
