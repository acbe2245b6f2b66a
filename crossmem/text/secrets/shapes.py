"""Further masking rules. They change what is shown and saved, and never a memory's identity."""

import re
from collections.abc import Iterator

from crossmem.text.secrets.frozen import Secret, values
from crossmem.text.secrets.frozen.shapes import Shape

SHAPES: tuple[Shape, ...] = (
    Shape(
        "AWS secret key",
        ("aws_secret_access_key", "aws_session_token"),  # As in `aws configure set`.
        r"""(?i)aws_\w+ +["']?(?P<value>[A-Za-z0-9/+=]{40,})""",
    ),
    Shape(
        "AWS secret key",
        ("akia", "asia"),  # It follows its key's id, as in a row of AWS's credentials file.
        r"""A[KS]IA[A-Z0-9]{16}["']?[,;:|\s]{1,5}["']?(?P<value>[A-Za-z0-9/+]{40})(?![\w/+])""",
        is_token=True,
    ),
)

# A header, or curl's option, and then `a=1; b=2`.
_COOKIE = r"""[\w.$-]{1,100}=(?:\\?"[^\s;"'\\]+\\?"|[^\s;"'`\\]*)"""
_COOKIES = (
    r"""(?i)(?:\bcookie["']?: ?|(?<!\S)(?:-[a-z]{0,5}b ?|--cookie[ =]))\$?\\?["']?"""
    rf"(?P<list>{_COOKIE}(?:; ?{_COOKIE}){{0,100}})"
)
_COOKIE_VALUE = r"""=\\?"?([^;"\\]{6,})"""

_SECRET_COLUMNS = ("password", "secret access key")
_CSV_HEADER = r"(?im)^[^\n,]{1,80}(?:,[\w\" -]{1,40}){1,20}\r?$"
_SHORTEST_VALUE = 4


def in_cookies(text: str, lowered: str) -> Iterator[Secret]:
    """Yield the values of cookies. Any of them may be a session, whatever its name."""
    if "cookie" not in lowered and "curl" not in lowered:
        return

    for cookies in re.finditer(_COOKIES, text):
        for value in re.compile(_COOKIE_VALUE).finditer(text, *cookies.span("list")):
            if not values.is_placeholder(value[1]) and not _is_setting(value[1]):
                yield Secret(*value.span(1), "session cookie")


def in_tables(text: str, lowered: str) -> Iterator[Secret]:
    """Yield the cells under a CSV header such as `User name,Password`."""
    if not any(f",{name}" in lowered or f'"{name}",' in lowered for name in _SECRET_COLUMNS):
        return

    for header in re.finditer(_CSV_HEADER, text):
        names = [name.strip('" \r').lower() for name in header[0].split(",")]
        columns = {number for number, name in enumerate(names) if name in _SECRET_COLUMNS}
        if columns:
            yield from _cells(text, header.end() + 1, len(names), columns)


def _cells(text: str, start: int, width: int, columns: set[int]) -> Iterator[Secret]:
    """Yield some columns of the rows from `start` on, for as long as the rows have this width."""
    while start < len(text):
        end = text.find("\n", start)
        cells = text[start : len(text) if end < 0 else end].split(",")
        is_header = any(cell.strip('" \r').lower() in _SECRET_COLUMNS for cell in cells)
        if len(cells) != width or is_header:
            return

        for number, cell in enumerate(cells):
            value = cell.strip('" \r')
            is_value = len(value) >= _SHORTEST_VALUE and not values.is_placeholder(value)
            if number in columns and is_value:
                position = start + cell.index(value)
                yield Secret(position, position + len(value), "password in a table")
            start += len(cell) + 1


def _is_setting(value: str) -> bool:
    """Whether a cookie's value is a plain word, such as `english`."""
    return value.isalpha() and values.is_known_word(value)
