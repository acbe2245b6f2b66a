"""Failures that the user can act on, and a log for those that only we can."""

import os
import time

from crossmem.system.layout import ERRORS

_LOG_BYTES = 1_000_000


class CrossmemError(Exception):
    """The message says what failed, where, and what to do next."""


EXPECTED = (CrossmemError, OSError)


def describe(error: Exception) -> str:
    """Return one line about an expected failure."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def explain(error: Exception, state: str) -> str:
    """Return one line about any failure. If it is a bug, log where it was raised."""
    if isinstance(error, EXPECTED):
        return describe(error)

    summary = f"unexpected {type(error).__name__}: {error}"
    try:
        path = _log_traceback(error, state)
    except OSError:
        return summary
    return f"{summary}. The traceback is in {path}"


def _log_traceback(error: Exception, state: str) -> str:
    """Log where an error was raised, and return the log's path.

    The error's message is left out, as it may quote a note or a prompt.
    """
    import traceback

    path = ERRORS.path(state)
    frames = "".join(traceback.format_tb(error.__traceback__))
    os.makedirs(state, 0o700, exist_ok=True)
    with open(path, "a", encoding="utf-8", opener=open_private) as log:
        if log.tell() > _LOG_BYTES:
            log.truncate(0)
        log.write(f"{time.strftime('%F %T')} {type(error).__name__}\n{frames}\n")
    return path


def open_private(path: str, flags: int) -> int:
    """As the `opener` of `open`, this makes a new file readable by its owner alone."""
    return os.open(path, flags, 0o600)
