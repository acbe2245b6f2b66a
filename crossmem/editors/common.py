"""What the editors of every format share."""

from crossmem.core.errors import CrossmemError


class EditError(CrossmemError):
    """A file is not what its program would accept, so it is left alone."""


def separator(text: str) -> str:
    """What leaves one empty line between `text` and something appended to it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return "" if not text else newline if text.endswith("\n") else newline * 2
