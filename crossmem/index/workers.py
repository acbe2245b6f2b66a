"""Spreading a large ingest over the processor's cores.

Each worker is a process that indexes some folders as any other process would, since the index
takes several writers. Whatever a worker leaves undone, the process that started it does.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from crossmem.index.run import Listed, Run

_MOST_PROCESSES = 4
_FILES_WHILE_STARTING = 300  # This process reads so many before a worker has started.
_FILES_PER_PROCESS = 750  # With fewer, starting a process costs more than it saves.


def divided(folders: Sequence[Listed]) -> list[list[Listed]]:
    """Return a share for each process that is worth having, this one's first."""
    total = sum(len(folder.listing) for folder in folders)
    count = min(os.cpu_count() or 1, _MOST_PROCESSES, total // _FILES_PER_PROCESS)
    shares: list[list[Listed]] = [[] for _ in range(max(count, 1))]
    sizes = [0] + [_FILES_WHILE_STARTING] * (len(shares) - 1)
    for folder in folders:
        # Stores stay here, as their edits must be known before anything else is read.
        smallest = 0 if folder.source.store else sizes.index(min(sizes))
        shares[smallest].append(folder)
        sizes[smallest] += len(folder.listing)
    return [shares[0], *filter(None, shares[1:])]


@contextmanager
def working_on(shares: Sequence[Sequence[Listed]], run: Run) -> Iterator[None]:
    """Start a worker for each share. On leaving, wait for them and add what they report."""
    with ExitStack() as stack:
        workers = []
        for share in shares:
            with suppress(OSError):
                workers.append(_start(share, run, stack))
        yield

        for worker in workers:
            assert worker.stdout
            with suppress(ValueError):  # It has failed.
                read, removed, warnings = json.load(worker.stdout)
                run.report.read += read
                run.report.removed += removed
                run.resources.warnings.update(warnings)


def _start(share: Sequence[Listed], run: Run, stack: ExitStack) -> "subprocess.Popen[bytes]":
    machine = run.resources.machine
    worker = subprocess.Popen(
        [sys.executable, "-EP", "-m", "crossmem.index.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**machine.environment, "CROSSMEM_HOME": machine.state},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    stack.enter_context(worker)
    stack.callback(worker.kill)  # In case this process is interrupted.

    assert worker.stdin
    with worker.stdin:
        worker.stdin.write(json.dumps([folder.source.key for folder in share]).encode())
    return worker
