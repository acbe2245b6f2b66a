"""Telling that a command has failed, although a pipe hides its exit status."""

import re

# A command that goes into a pipe. One that only shows text does not count, since that text may
# quote an error.
_SHOWS_TEXT = r"(?:cat|grep|rg|sed|tail|head|gh|git (?:log|show|diff|grep)|\w+ logs)\b"
_PIPED = rf"(?:^|(?<!>)[;&|\n])[ \t]*+(?!{_SHOWS_TEXT})[^;&|\n]*"
_ERRORS_PIPED = _PIPED + r"(?:2>&1[\s\\]*\|(?!\|)|\|& )"  # As in `make 2>&1 | tail`.
_OUTPUT_PIPED = _PIPED + r"\| *(?:tail|head|tee)\b"
# A test runner's verdict, which outranks whatever the tests have logged.
_SOME_FAILED = r"(?<![\w.#-])[1-9]\d* (?:failed|failing|failures?|errors? in \d)"
_ALL_PASSED = r"\b\d+ (?:passed|passing)\b|\b0 failures\b"
_VERDICT_CHARACTERS = 600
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


def may_hide_failure(command: str) -> bool:
    return "|" in command and bool(re.search(f"{_ERRORS_PIPED}|{_OUTPUT_PIPED}", command))


def has_failed_in_pipe(command: str, output: str) -> bool:
    """Guess from the output, since `make 2>&1 | tail` has the status of `tail`."""
    if not may_hide_failure(command):
        return False

    ending = re.sub(_COLOUR_CODE, "", output[-_SEARCHED_CHARACTERS:])
    if re.search(_SOME_FAILED, ending):
        return True
    has_errors = re.search(_ERRORS_PIPED, command)
    if not has_errors or re.search(_ALL_PASSED, ending[-_VERDICT_CHARACTERS:]):
        return False
    return bool(re.search(_ERROR_REPORT, ending))
