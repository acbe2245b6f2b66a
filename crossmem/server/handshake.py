"""Meeting a host that has given up waiting for the server's start."""

import io
import os
import sys

_BUFFER_BYTES = 1 << 16


def skip_abandoned_discovery() -> None:
    """Drop a `server/discover` if its host has already fallen back on `initialize`.

    The SDK would answer the first and refuse the second, and Copilot CLI does not ask again.
    """
    wire = io.BufferedReader(io.FileIO(os.dup(0)), _BUFFER_BYTES)
    first, _, rest = wire.peek().partition(b"\n")
    if b'"server/discover"' in first and b'"initialize"' in rest:
        wire.readline()

    # The SDK reads on from here. No child process may take the host's messages.
    sys.stdin = io.TextIOWrapper(wire)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
