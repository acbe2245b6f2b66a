"""Work that must not keep a hook or `setup` waiting goes to a process of its own."""

import os
import subprocess
from typing import Literal

from crossmem.hosts.launcher import Launcher
from crossmem.system.machine import Machine

Job = Literal["index", "vectors", "history", "cards"]


def start(machine: Machine, job: Job, project: str | None = None) -> None:
    arguments = ["finish", job]
    if project:
        arguments.append(project)

    # The job is detached, because a host waits for every process that holds its hook's pipes,
    # and may end the hook's whole process group.
    subprocess.Popen(
        Launcher.on(machine).argv(*arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        env={**machine.environment, "CROSSMEM_HOME": machine.state},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
