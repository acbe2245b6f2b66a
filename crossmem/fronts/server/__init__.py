"""The MCP server, on standard input and output."""

import gc
import os
from typing import NoReturn

from crossmem.core.machine import Machine
from crossmem.fronts.server.base import Server
from crossmem.stores import git

_USUAL_GC_THRESHOLD = 700


def serve(machine: Machine) -> NoReturn:
    from crossmem.fronts.server import memory_tools
    from crossmem.fronts.server.calls import Calls

    calls = Calls(machine)
    server = memory_tools.build(calls)
    calls.upkeep.start()
    _run(server)


def serve_folder(machine: Machine, store: str) -> NoReturn:
    from crossmem.fronts.server import file_tools

    _run(file_tools.build(machine, store))


def _run(server: Server) -> NoReturn:
    gc.freeze()
    gc.set_threshold(_USUAL_GC_THRESHOLD)  # now that it has started, memory matters more
    try:
        server.run()
    finally:
        git.stop_all()
    os._exit(0)  # at once, whatever the background threads are in the middle of
