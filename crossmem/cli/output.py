"""Printing: styled by rich in a terminal, plain when piped. Stored text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TextIO

from crossmem.text.frame import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

_LONG_JOB = 300  # items; a shorter job is over before a bar could be read


class Styled(NamedTuple):
    text: str
    style: str = ""
    highlight: str = ""  # a pattern


Piece = str | Styled


def line(*pieces: Piece, indent: int = 0, stream: TextIO | None = None) -> None:
    if stream:
        sys.stdout.flush()  # so that both streams stay in order in one log
    stream = stream or sys.stdout
    if not stream.isatty():
        margin = " " * indent
        stream.write(margin + _plain(pieces).replace("\n", "\n" + margin) + "\n")
    elif indent:
        from rich.padding import Padding

        _console(stream).print(Padding(_rich(pieces), (0, 0, 0, indent), expand=False))
    else:
        _console(stream).print(_rich(pieces))


def note(message: str) -> None:
    line(Styled(message, "dim"), stream=sys.stderr)


def warn(message: str) -> None:
    line(Styled("Warning: ", "yellow"), message, stream=sys.stderr)


def error(message: str) -> None:
    line(Styled("Error: ", "bold red"), message, stream=sys.stderr)


def as_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def table(headings: Sequence[str], rows: Iterable[Sequence[Piece]], *, cut: str = "") -> None:
    """Piped, it is one row a line, with tabs. In a terminal the column `cut` gives way first."""
    if not sys.stdout.isatty():
        for row in rows:
            print("\t".join(" ".join(_plain([cell]).split()) for cell in row))
        return
    from rich.table import Table

    drawn = Table(box=None, header_style="bold", pad_edge=False, expand=bool(cut))
    for heading in headings:
        is_cut = heading == cut
        drawn.add_column(
            heading,
            no_wrap=is_cut,
            ratio=1 if is_cut else None,
            overflow="ellipsis" if is_cut else "fold",
        )
    for row in rows:
        drawn.add_row(*(_rich([cell]) for cell in row))
    _console(sys.stdout).print(drawn)


def diff(text: str) -> None:
    for row in text.split("\n"):
        line(Styled(row, {"+": "green", "-": "red", "@": "cyan"}.get(row[:1], "")))


@contextmanager
def progress(label: str, least: int = _LONG_JOB) -> Iterator[Callable[[int, int], None]]:
    """A bar that appears once a job proves long, and only in a terminal."""
    bars: list[Progress] = []

    def advance(done: int, total: int) -> None:
        if total >= least and sys.stderr.isatty():
            from rich.progress import Progress

            if not bars:
                bars.append(Progress(console=_console(sys.stderr), transient=True))
                bars[0].add_task(label)
                bars[0].start()
            bars[0].update(bars[0].task_ids[0], completed=done, total=total)

    try:
        yield advance
    finally:
        for bar in bars:
            bar.stop()


def _plain(pieces: Iterable[Piece]) -> str:
    return printable("".join(piece if isinstance(piece, str) else piece.text for piece in pieces))


def _rich(pieces: Iterable[Piece]) -> "Text":
    from rich.text import Text

    whole = Text()
    for piece in pieces:
        text, style, highlight = Styled(piece) if isinstance(piece, str) else piece
        part = Text(printable(text), style)
        if highlight:
            part.highlight_regex(highlight, "bold yellow")
        whole.append(part)
    return whole


@cache
def _console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False)
