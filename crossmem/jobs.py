"""Work that must not keep a hook or `setup` waiting goes to a process of its own."""

import os
import subprocess
import time
from contextlib import suppress
from typing import Literal

from crossmem.caller.caller import Caller
from crossmem.hosts.launcher import Launcher
from crossmem.system import files
from crossmem.system.machine import Machine

Job = Literal["index", "vectors", "history"]
_TURN_SECONDS, _PAUSE_SECONDS = 2, 0.03


def start(machine: Machine, job: Job, project: str | None = None) -> None:
    # A host waits for whatever holds its hook's pipes, and may end the hook's process group.
    subprocess.Popen(
        Launcher.on(machine).argv("finish", job, *filter(None, [project])),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        env={**machine.environment, "CROSSMEM_HOME": machine.state},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def finish(caller: Caller, job: Job, project: str | None) -> None:
    """What the started process does, unless another is at it already."""
    with suppress(files.BusyError), caller.machine.lock(f"finish-{job}", 0):
        if job == "history":
            history = caller.history()
            # In turns, so that `history off` and `forget` need not wait for the end.
            while not history.run(lambda: history.refresh(_TURN_SECONDS, wait=files.LOCK_TIMEOUT)):
                time.sleep(_PAUSE_SECONDS)
            return
        caller.indexer.refresh()
        if job == "vectors" and (embeddings := caller.embeddings(project)):
            embeddings.embed_all()
