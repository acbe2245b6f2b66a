"""Printing: styled by rich in a terminal, plain when piped. Stored text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TextIO

import click

from crossmem.cli import terminal
from crossmem.text.frame import printable, with_escaped_controls

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

_LONG_JOB_ITEMS = 300  # A shorter job is over before its progress bar could be read.
_MOST_WARNINGS = 10
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Styled(NamedTuple):
    text: str
    style: str = ""
    highlight: str = ""  # A regular expression for the parts that should stand out.


Piece = str | Styled


def line(*pieces: Piece, indent: int = 0, stream: TextIO | None = None) -> None:
    if stream:
        sys.stdout.flush()  # This keeps the two streams in order when they go to one log.
    else:
        stream = sys.stdout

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


def warnings(messages: Sequence[str]) -> None:
    for message in messages[:_MOST_WARNINGS]:
        warn(message)
    if len(messages) > _MOST_WARNINGS:
        warn(f"and {len(messages) - _MOST_WARNINGS} more: see `crossmem doctor`")


def error(message: str) -> None:
    line(Styled("Error: ", "bold red"), message, stream=sys.stderr)


def headline(parts: Sequence[str], highlight: str = "") -> list[Piece]:
    """Style what `phrases.headline` gives."""
    memory_id, project, title, origin = parts
    return [
        Styled(memory_id, "cyan"),
        "  ",
        project,
        Styled(title, "bold", highlight),
        Styled(f"  {origin}", "dim"),
    ]


def as_json(value: object) -> None:
    is_terminal = sys.stdout.isatty()
    text = json.dumps(value, ensure_ascii=False, indent=2 if is_terminal else None)
    if is_terminal:
        _console(sys.stdout).out(with_escaped_controls(text))  # `paged` sees only the console.
    else:
        print(with_escaped_controls(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[Piece]], *, cut: str = "") -> None:
    """Print a table. In a pipe, each row is one line, with tabs between its cells.

    In a terminal that is too narrow, the column with the heading `cut` is shortened first.
    """
    if not sys.stdout.isatty():
        for row in rows:
            cells = [" ".join(_plain([cell]).split()) for cell in row]
            print("\t".join(cells))
        return

    from rich.table import Table

    drawn = Table(box=None, header_style="bold", pad_edge=False, expand=bool(cut))
    for heading in headings:
        if heading == cut:
            drawn.add_column(heading, no_wrap=True, ratio=1, overflow="ellipsis")
        else:
            drawn.add_column(heading, overflow="fold")
    for row in rows:
        drawn.add_row(*(_rich([cell]) for cell in row))
    _console(sys.stdout).print(drawn)


def diff(text: str) -> None:
    for row in text.split("\n"):
        line(Styled(row, _DIFF_COLOURS.get(row[:1], "")))


@contextmanager
def progress(label: str, least: int = _LONG_JOB_ITEMS) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the number of items done, and their total.

    It draws a progress bar, but only in a terminal and for a job of at least `least` items.
    """
    bar: Progress | None = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if total < least or not sys.stderr.isatty():
            return

        if bar is None:
            from rich.progress import Progress

            bar = Progress(console=_console(sys.stderr), transient=True)
            bar.add_task(label)
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()


@contextmanager
def paged() -> Iterator[None]:
    """Hold back what is printed for a terminal, and page it if it does not fit on the screen."""
    if not (sys.stdout.isatty() and terminal.is_interactive()):
        yield
        return

    console = _console(sys.stdout)
    console.begin_capture()
    try:
        yield
    finally:
        text = console.end_capture()
        if text.count("\n") < console.height:
            sys.stdout.write(text)
        else:
            click.echo_via_pager(text.removesuffix("\n"))  # Only `less` gets the colours.


def _plain(pieces: Iterable[Piece]) -> str:
    return printable("".join(piece if isinstance(piece, str) else piece.text for piece in pieces))


def _rich(pieces: Iterable[Piece]) -> "Text":
    from rich.text import Text

    whole = Text()
    for piece in pieces:
        styled = Styled(piece) if isinstance(piece, str) else piece
        part = Text(printable(styled.text), styled.style)
        if styled.highlight:
            part.highlight_regex(styled.highlight, "bold yellow")
        whole.append(part)
    return whole


@cache
def _console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False)


def conversation(shown: Mapping[str, str]) -> None:
    """Print a past conversation's headline, and what it has to do with a search."""
    title = Styled(shown["title"], "bold")
    line(Styled(shown["reference"], "cyan"), "  ", title, Styled(f"  ({shown['origin']})", "dim"))
    if shown["explanation"]:
        line(shown["explanation"], indent=4)
