"""Finding the notes whose cards quote a part of an error."""

from functools import lru_cache

from crossmem.model import Memory, merge_copies
from crossmem.recall.audience import Audience
from crossmem.recall.card_evidence import may_bring
from crossmem.system import limits
from crossmem.text import frame, words
from crossmem.text.common import is_common

_READ_CHARACTERS = 40_000
_FEWEST_COMMON_WORDS = 6


def quoting(audience: Audience, output: str, others: list[Memory]) -> list[Memory]:
    """Return the notes, of the project or among `others`, whose cards have a part of the output."""
    own = audience.cards
    errors = {row: each.card.errors for row, each in own.items()}
    errors |= {memory.row: memory.card.errors for memory in others if memory.card}
    if not any(errors.values()):
        return []

    printed = _plain(frame.without_generated(limits.ends(output, _READ_CHARACTERS)))
    lengths = {}
    for row, fragments in errors.items():
        quoted = [text for text in map(_plain_fragment, fragments) if text and text in printed]
        if quoted:
            lengths[row] = max(map(len, quoted))

    rows = sorted(lengths, key=lambda row: (row not in own, -lengths[row]))
    return merge_copies(filter(may_bring, audience.index.at_rows(rows)))


@lru_cache(maxsize=2000)
def _plain_fragment(text: str) -> str:
    """Return "" for a fragment that is part of too many errors, such as `exit status`."""
    plain = _plain(text)
    parts = plain.split()
    is_telling = len(parts) >= _FEWEST_COMMON_WORDS or not all(map(is_common, parts))
    return plain if is_telling else ""


def _plain(text: str) -> str:
    """Return a text's words without numbers, with a space around each."""
    return f" {' '.join(word.lower() for word in words.split(text) if not word.isdigit())} "
