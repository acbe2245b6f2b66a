"""Asking the leader, which has the library and the model loaded."""

import os
from contextlib import suppress
from typing import Any

from crossmem.cli import output, terminal
from crossmem.system import sockets

_SECONDS = 4


def ask(kind: str, *arguments: object) -> Any:
    """Return its results, or None if it gives none. It never looks past a seal."""
    if terminal.is_past_seals():
        return None

    environment = dict(os.environ)
    with suppress(FileNotFoundError):  # The working folder may have been deleted.
        request = (kind, os.getcwd(), environment, *arguments)
        if reply := sockets.ask(sockets.state_in(environment), request, _SECONDS):
            results, warnings = reply
            output.warnings(warnings)
            return results
    return None
