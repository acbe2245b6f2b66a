"""Masking of keys, tokens and passwords, by their shapes and by the labels before them.

No rule goes by entropy alone, so commit hashes and UUIDs stay readable.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from crossmem.text.hints import Hints
from crossmem.text.secrets import answers, frozen, shapes
from crossmem.text.secrets.frozen import Secret, _by_labels
from crossmem.text.secrets.frozen.shapes import SHAPES, Shape

MASK = "[secret]"
_SHORT_CHARACTERS = 300  # A longer text is first searched for all rules' hints at once.
_HARMLESS_START = 3  # So many characters may match a secret's by chance.


class MaskedFile(NamedTuple):
    """A file's text, masked in two steps so that its memories' hashes depend only on the first."""

    stable_text: str  # Masked by the frozen rules alone.
    further: list[str]  # The secrets that are still in it, a line at a time, the longest first.
    kinds: list[str]

    def finish(self, text: str) -> str:
        """Mask the further secrets in something that was read from `stable_text`."""
        for secret in self.further:
            text = _without_start_of(secret, text.replace(secret, MASK))
        return mask(text)[0]  # In case a parser has changed one, as by unescaping it.


def mask(text: str, within: tuple[int, int] | None = None) -> tuple[str, list[str]]:
    """Return `text` with its secrets replaced, and their kinds. `within` spares those outside."""
    known, others = _find(text)
    found = known + others
    if within:
        found = [secret for secret in found if secret.end > within[0] and secret.start < within[1]]
    return _replaced(text, found)


def may_be_answer(text: str) -> bool:
    return answers.in_reply(text) is not None


def mask_answer(text: str, question: str) -> str:
    """Mask the answer in a message, if the one before it asked for a secret."""
    if answers.is_question(question) and (secret := answers.in_reply(text)):
        return _replaced(text, [secret])[0]
    return text


def on_one_line(text: str) -> str:
    """Mask a text and join its lines. A rule may need the line ends, or need them gone."""
    masked = mask(text)[0]
    joined = " ".join(masked.split())
    return joined if joined == masked else mask(joined)[0]


def mask_file(text: str) -> MaskedFile:
    known, others = _find(text)
    stable_text, kinds = _replaced(text, known)

    further: set[str] = set()
    for secret in others:
        if remains := _remains(text, secret, known):
            further.update(remains)
            kinds.append(secret.kind)
    longest_first = sorted(further, key=lambda line: (-len(line), line))
    return MaskedFile(stable_text, longest_first, list(dict.fromkeys(kinds)))


def lines(text: str) -> list[str]:
    """Split `text` as its `stable_text` splits, where a secret of several lines takes one."""
    inside = {offset for start, end, _ in frozen.find(text) for offset in range(start, end)}
    ends = [found.start() for found in re.finditer("\n", text) if found.start() not in inside]
    return [text[start + 1 : end] for start, end in pairwise([-1, *ends, len(text)])]


def _find(text: str) -> tuple[list[Secret], list[Secret]]:
    """Return what `frozen.find` would, and what the later rules find."""
    lowered = frozen.lower(text)
    known_rules: Sequence[Shape] = SHAPES
    later_rules: Sequence[Shape] = shapes.SHAPES
    if len(text) > _SHORT_CHARACTERS:
        present = _hints(tuple(later_rules)).present_in(lowered)
        known_rules = [rule for rule in SHAPES if not present.isdisjoint(rule.hints)]
        later_rules = [rule for rule in later_rules if not present.isdisjoint(rule.hints)]

    known = [*_by_shapes(text, lowered, known_rules), *_by_labels(text, lowered)]
    later = [
        *_by_shapes(text, lowered, later_rules),
        *shapes.in_cookies(text, lowered),
        *shapes.in_tables(text, lowered),
        *answers.in_text(text, lowered),
    ]
    return known, later


def _by_shapes(text: str, lowered: str, rules: Sequence[Shape]) -> Iterable[Secret]:
    return frozen.by_shapes(text, lowered, rules) if rules else ()


@cache
def _hints(later_rules: tuple[Shape, ...]) -> Hints:
    return Hints(hint for shape in (*SHAPES, *later_rules) for hint in shape.hints)


def _without_start_of(secret: str, text: str) -> str:
    """A title is cut short with an ellipsis, perhaps in the middle of a secret."""
    if text.endswith("…"):
        for length in range(min(len(secret), len(text)), _HARMLESS_START, -1):
            if text.endswith(f"{secret[:length]}…"):
                return f"{text[: -length - 1]}{MASK}…"
    return text


def _remains(text: str, secret: Secret, known: list[Secret]) -> list[str]:
    """Return the parts of a secret that `known` leave, by line, since a parser may join lines."""
    characters = list(text[secret.start : secret.end])
    for other in known:
        for offset in range(max(other.start, secret.start), min(other.end, secret.end)):
            characters[offset - secret.start] = "\n"
    return [line.strip() for line in "".join(characters).split("\n") if line.strip()]


def _replaced(text: str, found: Iterable[Secret]) -> tuple[str, list[str]]:
    pieces = []
    kinds = []
    position = 0
    for start, end, kind in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if start >= position:  # Otherwise it overlaps the one before.
            pieces += [text[position:start], MASK]
            kinds.append(kind)
        position = max(position, end)
    return "".join([*pieces, text[position:]]), list(dict.fromkeys(kinds))
