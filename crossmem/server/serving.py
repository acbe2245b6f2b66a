"""The MCP server, on standard input and output."""

import os
import signal
import sys
from contextlib import ExitStack
from typing import NoReturn

from crossmem import git
from crossmem.server import file_tools, handshake, memory_tools
from crossmem.server.upkeep import Upkeep
from crossmem.system.machine import Machine


def serve(machine: Machine, store: str | None) -> NoReturn:
    """Serve the memory tools or, given a store's folder, the file tools."""
    if sys.platform != "win32":
        # Ctrl-Z in the host would stop this process too, perhaps while it holds a lock.
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)

    with ExitStack() as stack:
        stack.callback(git.stop_all)
        if store:
            server = file_tools.build(machine, machine.expand(store))
        else:
            upkeep = Upkeep(machine)
            server = memory_tools.build(upkeep)
            upkeep.start()
            stack.callback(upkeep.election.resign)
        handshake.skip_abandoned_discovery()
        server.run()
    os._exit(0)  # Exit at once, without waiting for the background threads.
