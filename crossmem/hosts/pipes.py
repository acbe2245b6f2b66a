"""Telling that a command has failed, although a pipe hides its exit status."""

import re

# A command whose errors go into a pipe, as in `make 2>&1 | tail` or `make |& head`. One that only
# shows text does not count, since that text may quote an error.
_ERRORS_PIPED = (
    r"(?:^|[;&|\n])[ \t]*+(?!(?:cat|grep|rg|sed|gh|git (?:log|show|diff|grep)|\w+ logs)\b)"
    r"[^;&|\n]*(?:2>&1[\s\\]*\|(?!\|)|\|& )"
)
# How programs report an error: at the start of a line, or after a task's name or a place in a
# file. For example `FAILED tests/a.py`, `[lint] ERROR` or `a.c:1:10: fatal error:`.
_ERROR_REPORT = (
    r"(?m)(?:^[^\w\n]{0,6}(?:npm |E +)?|[:\]] +|:\d+ +)"
    r"(?:FAIL(?:ED|URE)?\b|ERR(?:OR\b|[!_])|[\w.]{0,80}(?:Error|Exception)(?::| \[)"
    r"|(?:fatal )?error[:\[ ]|Error |Exception in |(?:fatal|panic|undefined|E):|\*\*\* "
    r"|(?:command )?not found$|Permission denied|No module named|No such file)"
)
_COLOUR_CODE = r"\x1b\[[\d;]*m"
_SEARCHED_CHARACTERS = 20_000  # At the end of an output.


def has_failed_in_pipe(command: str, output: str) -> bool:
    """Guess from the output, since `make 2>&1 | tail` has the status of `tail`."""
    if "|" not in command or not re.search(_ERRORS_PIPED, command):
        return False

    ending = re.sub(_COLOUR_CODE, "", output[-_SEARCHED_CHARACTERS:])
    return bool(re.search(_ERROR_REPORT, ending))
