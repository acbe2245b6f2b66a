"""Failures that the user can act on, and a log for those that only we can."""

import os
import time

from crossmem.system.layout import ERRORS

_LOG_BYTES = 1_000_000


class CrossmemError(Exception):
    """The message says what failed, where, and what to do next."""


EXPECTED = (CrossmemError, OSError)


def describe(error: Exception) -> str:
    """One line for an expected failure."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def explain(error: Exception, state: str) -> str:
    """One line for any failure. Of a bug, where it was raised is logged.

    The error's own message is left out of the log, as it may quote a note or a prompt.
    """
    if isinstance(error, EXPECTED):
        return describe(error)
    import traceback

    path = ERRORS.path(state)
    frames = "".join(traceback.format_tb(error.__traceback__))
    try:
        os.makedirs(state, 0o700, exist_ok=True)
        with open(path, "a", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)) as log:
            if log.tell() > _LOG_BYTES:
                log.truncate(0)
            log.write(f"{time.strftime('%F %T')} {type(error).__name__}\n{frames}\n")
    except OSError:
        return f"unexpected {type(error).__name__}: {error}"
    return f"unexpected {type(error).__name__}: {error}. The traceback is in {path}"
