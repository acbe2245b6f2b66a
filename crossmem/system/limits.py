"""Sizes past which input is refused, and the estimate of tokens."""

import math

from crossmem.system.errors import CrossmemError

FILE_BYTES = 5_000_000
FILE_LINES = 200_000
SAVE_BYTES = 100_000
QUERY_BYTES = 10_000
LABEL_BYTES = 200
HOOK_OUTPUT_BYTES = 10_000

# This errs high for English, code and CJK alike; counting characters falls far short on CJK.
BYTES_PER_TOKEN = 3.5

_ELLIPSIS = "…"
_LEAST_KEPT_SHARE = 0.7  # A text is cut within a word if ending at one would keep less.


class TooLargeError(CrossmemError):
    pass


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def tokens(byte_count: int) -> int:
    return math.ceil(byte_count / BYTES_PER_TOKEN)


def room(token_count: int) -> int:
    """Return how many bytes a budget of tokens holds."""
    return int(token_count * BYTES_PER_TOKEN)


def clip(text: str, byte_count: int) -> str:
    """Shorten `text` to at most `byte_count` bytes, ending it at a word with an ellipsis."""
    data = text[: byte_count + 1].encode(errors="replace")
    if len(data) <= byte_count:
        return text

    available = max(byte_count - size(_ELLIPSIS), 0)
    kept = data[:available].decode(errors="ignore")
    whole_words = kept.rpartition(" ")[0]
    if len(whole_words) > _LEAST_KEPT_SHARE * len(kept):
        kept = whole_words
    return kept.rstrip(" \n,;:") + _ELLIPSIS


def require_within(text: str, limit: int, what: str) -> None:
    if len(text) > limit or size(text) > limit:
        amount = f"{limit // 1000} KB" if limit >= 1000 else f"{limit} bytes"
        raise TooLargeError(f"{what} is over the limit of {amount}. Shorten or split it.")


def ends(text: str, length: int) -> str:
    """Cut the middle out of a text that has more characters than `length`."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n{text[-length // 2 :]}"
