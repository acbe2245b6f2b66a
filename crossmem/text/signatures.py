"""The signature of an error: the words of its output that would be the same another time."""

import re
from collections.abc import Iterator

from crossmem.system import limits

_READ_CHARACTERS = 40_000
_LINE_CHARACTERS = 400
_SHORT_OUTPUT_LINES = 6  # An output this short is kept whole.
_LINES_AT_EACH_END = 5

_ERROR = (
    r"(?i)err(?:or|no|_|!)|exception|fail|fatal|panic|cannot|can't|could ?n[o']t|unable"
    r"|invalid|denied|refused|not (?:found|allowed|defined)|no such|unexpected|unknown|missing"
    r"|timed? ?out|conflict"
)
# Warnings and progress messages, which may contain the same words as an error.
_ASIDE = r"(?i)^(?:npm )?\W*(?:warn|note|hint|info|compiling|download)|deprecat"
# What the hosts add around a command's output, stack frames, and tests that passed.
_NOISE = (
    r"\s*(?:Exit [Cc]ode:? -?\d+|Process Group PGID.*|</?untrusted_context>|<[^<>]*exit code -?\d+>"
    r"|at \S+(?: \(.*\))?|File \".*|(?:ok|PASS|=== RUN|--- PASS)\b.*)\s*"
)
# The parts of a line that differ from one run to the next.
_VARYING = (
    r"\x1b\[[\d;]*[A-Za-z]"  # a terminal escape sequence
    r"|^Output: "  # a host's label
    r"|(?<![\w.@~-])(?:[A-Za-z]:)?[\w.@~-]*+[/\\](?:[\w.@~-]++[/\\])*+"  # a path's folders only
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b"  # a hash
    r"|(?<![\w.])\d[\d.:]*+(?:ms|s)?(?![A-Za-z])"  # a number, a time or a duration
)
_COLOUR_OR_LABEL = r"\[[\d;]+m|^Output: "


def of(output: str) -> list[str]:
    """Return the lines that describe the error, without the parts that vary between runs."""
    lines = []
    for line in _lines(output):
        stable_words = re.sub(_VARYING, " ", line).split()
        lines.append(" ".join(stable_words))
    return _most_relevant(lines)


def error_lines(output: str) -> list[str]:
    """Return the lines that describe the error, for a person or a model to read."""
    lines = [re.sub(_COLOUR_OR_LABEL, "", line.strip()) for line in _lines(output)]
    return _most_relevant(lines)


def _lines(output: str) -> Iterator[str]:
    for line in limits.ends(output, _READ_CHARACTERS).splitlines():
        line = line[:_LINE_CHARACTERS]
        if not re.fullmatch(_NOISE, line):
            yield line


def _most_relevant(lines: list[str]) -> list[str]:
    """Return the first and last lines that mention an error, or of all lines if none does."""
    with_words = [line for line in lines if re.search(r"\w\w", line)]
    chosen = list(dict.fromkeys(with_words))
    if len(chosen) > _SHORT_OUTPUT_LINES:
        errors = [line for line in chosen if re.search(_ERROR, line)]
        real_errors = [line for line in errors if not re.search(_ASIDE, line)]
        chosen = real_errors or errors or chosen

    first = chosen[:_LINES_AT_EACH_END]
    rest = chosen[_LINES_AT_EACH_END:]
    return first + rest[-_LINES_AT_EACH_END:]
