"""Masking as 0.1.0 did it. Its tombstones hold the hashes of texts that were masked this way.

They cannot be converted once and for all, since a teammate may sync one at any time.
"""

import json
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from crossmem.ingesters import File, Record
from crossmem.text.hints import Hints
from crossmem.text.secrets import MASK
from crossmem.text.words import ascii_lowered


def identities(raw_text: str, file: File, read: Callable[[File], list[Record]]) -> list[str]:
    """Return what 0.1.0 hashed for each record, or nothing if it masked the file alike."""
    masked = _mask(raw_text)
    if masked == file.text:
        return []
    return [record.identity or record.text for record in read(file._replace(text=masked))]


def _mask(text: str) -> str:
    present = _hints().present_in(ascii_lowered(text))
    for hints, pattern in _data()["rules"]:
        if not present.isdisjoint(hints):
            text = re.sub(pattern, _replacement, text)
    return text


def _replacement(match: re.Match[str]) -> str:
    if "value" not in match.re.groupindex:
        return MASK
    if re.match(_data()["placeholder"], match["value"]):
        return match[0]
    start, end = (position - match.start() for position in match.span("value"))
    return match[0][:start] + MASK + match[0][end:]


@cache
def _hints() -> Hints:
    return Hints(hint for hints, _ in _data()["rules"] for hint in hints)


@cache
def _data() -> Any:
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        return json.load(file)
