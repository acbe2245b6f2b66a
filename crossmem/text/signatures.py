"""The signature of an error: the words of its output that would be the same another time."""

import re

from crossmem.core import limits

_READ_CHARACTERS, _LINE_CHARACTERS, _MOST_LINES = 40_000, 400, 6
_ERROR = (
    r"(?i)err(?:or|no|_|!)|exception|fail|fatal|panic|warn|cannot|can't|could ?n[o']t|unable"
    r"|invalid|denied|refused|not (?:found|allowed|defined)|no such|unexpected|unknown|missing"
    r"|timed? ?out|conflict"
)
# What the hosts add around a command's output, and stack frames.
_NOISE = (
    r"\s*(?:Exit [Cc]ode:? -?\d+|Process Group PGID.*|</?untrusted_context>|<[^<>]*exit code -?\d+>"
    r"|at \S+(?: \(.*\))?|File \".*|(?:ok|PASS|=== RUN|--- PASS)\b.*)\s*"
)
_VARYING = (
    r"\x1b\[[\d;]*[A-Za-z]|^Output: "
    r"|(?<![\w.@~-])(?:[A-Za-z]:)?[\w.@~-]*+[/\\](?:[\w.@~-]++[/\\])*+"  # folders only
    r"|\b(?=[a-f]*\d)[\da-f]{7,}\b|(?<![\w.])\d[\d.:]*+(?:ms|s)?(?![A-Za-z])"
)


def of(output: str) -> str:
    """Its first and last lines that speak of an error, on one line; failing those, of all."""
    lines = (line[:_LINE_CHARACTERS] for line in limits.ends(output, _READ_CHARACTERS).splitlines())
    plain = (
        " ".join(re.sub(_VARYING, " ", line).split())
        for line in lines
        if not re.fullmatch(_NOISE, line)
    )
    distinct = list(dict.fromkeys(line for line in plain if re.search(r"\w\w", line)))
    if len(distinct) > _MOST_LINES:
        distinct = [line for line in distinct if re.search(_ERROR, line)] or distinct
    half = _MOST_LINES // 2
    return ". ".join(distinct[:half] + distinct[half:][-half:])
