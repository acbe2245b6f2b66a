"""The signature of an error: the words of its output that would be the same another time."""

import re
from collections.abc import Iterator

from crossmem.system import limits

_READ_CHARACTERS = 40_000
_LINE_CHARACTERS = 400
_SHORT_OUTPUT_LINES = 6  # An output this short is kept whole.
_LINES_AT_EACH_END = 5
_MOST_LIBRARIES = 3

_ERROR = (
    r"(?i)err(?:or|no|_|!)|exception|fail|fatal|panic|cannot|can't|could ?n[o']t|unable"
    r"|invalid|denied|refused|not (?:found|allowed|defined)|no such|unexpected|unknown|missing"
    r"|timed? ?out|conflict|rejected|forbidden|unauthori[sz]ed|abort|killed|mismatch|exceeded"
    r"|data race|deadlock|sanitizer|segmentation|out of memory"
)
# Warnings and progress messages, which may contain the same words as an error. A race detector
# calls its finding a warning too.
_ASIDE = (
    r"(?i)^(?!.*(?:data race|sanitizer))"
    r"(?:(?:npm )?\W*(?:warn|note|hint|info|compiling|download)|.*deprecat)"
)
# What the hosts add around a command's output, stack frames, and tests that passed.
_NOISE = (
    r"\s*(?:Exit [Cc]ode:? -?\d+|Process Group PGID.*|</?untrusted_context>|<[^<>]*exit code -?\d+>"
    r"|at \S+(?: \(.*\))?|File \".*|(?:ok|PASS|=== RUN|--- PASS)\b.*)\s*"
)
# An HTTP status, unless it may be the number of a line.
_STATUS = r"(?<![:#])(?<!line )(?:4[0-2]\d|50\d)(?![\d.]|:\d| ?m?s\b)"
# The parts of a line that differ from one run to the next.
_VARYING = (
    r"\x1b\[[\d;]*[A-Za-z]"  # a terminal escape sequence
    r"|^Output: "  # a host's label
    r"|(?<![\w.@~-])(?:[A-Za-z]:)?[\w.@~-]*+[/\\](?:[\w.@~-]++[/\\])*+"  # a path's folders only
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b"  # a hash
    rf"|(?<![\w.])(?!{_STATUS})\d[\d.:]*+(?:ms|s)?(?![A-Za-z])"  # a number, a time or a duration
)
# Unlike a file's folders, an address's path is the same on every machine.
_ADDRESS = r"\bhttps?://\S+|\b(?:GET|POST|PUT|PATCH|DELETE|HEAD) /\S+"
_ESCAPE = r"""\\+(?:["']|[nt](?=[\sA-Z\\]|$))"""
_LIBRARY_IN_A_FRAME = (
    r"(?:(?:site|dist)-packages|node_modules)[/\\](?:@[\w-]+[/\\])?(\w[\w-]*)[/\\.]"
)
_EXCEPTION = r"(?:Error|Exception)\b"
_COLOUR_OR_LABEL = r"\[[\d;]+m|^Output: "


def of(output: str) -> list[str]:
    """Return the lines that describe the error, without the parts that vary between runs."""
    lines = []
    for line in _lines(output):
        line = re.sub(_ESCAPE, " ", line)
        line = re.sub(_ADDRESS, lambda address: address[0].replace("/", " "), line)
        stable_words = re.sub(_VARYING, " ", line).split()
        lines.append(" ".join(stable_words))
    return _with_libraries(_most_relevant(lines), output)


def is_status(word: str) -> bool:
    return re.fullmatch(_STATUS, word) is not None


def error_lines(output: str) -> list[str]:
    """Return the lines that describe the error, for a person or a model to read."""
    lines = [re.sub(_COLOUR_OR_LABEL, "", line.strip()) for line in _lines(output)]
    return _most_relevant(lines)


def _lines(output: str) -> Iterator[str]:
    previous = ""
    for line in limits.ends(output, _READ_CHARACTERS).splitlines():
        line = line[:_LINE_CHARACTERS]
        # git's first hint names the cause. The rest are general advice, which would drown it.
        is_advice = line.startswith("hint:") and previous.startswith("hint:")
        if not is_advice and not re.fullmatch(_NOISE, line):
            yield line
        previous = line


def _with_libraries(lines: list[str], output: str) -> list[str]:
    """Add to an exception's line the libraries that its traceback passes through."""
    found = re.findall(_LIBRARY_IN_A_FRAME, limits.ends(output, _READ_CHARACTERS))
    libraries = list(dict.fromkeys(found))[-_MOST_LIBRARIES:]
    if not libraries or not lines:
        return lines

    exceptions = [n for n, line in enumerate(lines) if re.search(_EXCEPTION, line)]
    position = exceptions[-1] if exceptions else len(lines) - 1
    return [*lines[:position], " ".join([lines[position], *libraries]), *lines[position + 1 :]]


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
