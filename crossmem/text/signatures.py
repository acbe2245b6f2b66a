"""The signature of an error: the words of its output that would be the same another time."""

import re
from collections.abc import Iterable, Iterator

from crossmem.system import limits

_READ_CHARACTERS, _LINE_CHARACTERS = 40_000, 400
_FEW_LINES, _MOST_LINES = 6, 10
_ERROR = (
    r"(?i)err(?:or|no|_|!)|exception|fail|fatal|panic|cannot|can't|could ?n[o']t|unable"
    r"|invalid|denied|refused|not (?:found|allowed|defined)|no such|unexpected|unknown|missing"
    r"|timed? ?out|conflict"
)
_ASIDE = r"(?i)^(?:npm )?\W*(?:warn|note|hint|info|compiling|download)|deprecat"
# What the hosts add around a command's output, and stack frames.
_NOISE = (
    r"\s*(?:Exit [Cc]ode:? -?\d+|Process Group PGID.*|</?untrusted_context>|<[^<>]*exit code -?\d+>"
    r"|at \S+(?: \(.*\))?|File \".*|(?:ok|PASS|=== RUN|--- PASS)\b.*)\s*"
)
_VARYING = (
    r"\x1b\[[\d;]*[A-Za-z]|^Output: "
    r"|(?<![\w.@~-])(?:[A-Za-z]:)?[\w.@~-]*+[/\\](?:[\w.@~-]++[/\\])*+"  # folders only
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b|(?<![\w.])\d[\d.:]*+(?:ms|s)?(?![A-Za-z])"
)


def of(output: str) -> list[str]:
    """The lines that `error_lines` would give, without what varies."""
    return _telling(" ".join(re.sub(_VARYING, " ", line).split()) for line in _lines(output))


def error_lines(output: str) -> list[str]:
    """Its first and last lines that speak of an error; failing those, of all."""
    return _telling(re.sub(r"\[[\d;]+m|^Output: ", "", line.strip()) for line in _lines(output))


def _lines(output: str) -> Iterator[str]:
    lines = (line[:_LINE_CHARACTERS] for line in limits.ends(output, _READ_CHARACTERS).splitlines())
    return (line for line in lines if not re.fullmatch(_NOISE, line))


def _telling(lines: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(line for line in lines if re.search(r"\w\w", line)))
    if len(distinct) > _FEW_LINES:
        errors = [line for line in distinct if re.search(_ERROR, line)]
        distinct = [line for line in errors if not re.search(_ASIDE, line)] or errors or distinct
    half = _MOST_LINES // 2
    return distinct[:half] + distinct[half:][-half:]
