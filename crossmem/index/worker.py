"""The program of a worker that `workers.py` starts. It reads its folders from standard input."""

import gc
import json
import sys

from crossmem import ALLOCATIONS_BETWEEN_COLLECTIONS
from crossmem.index.refresh import Refresh
from crossmem.resources import Resources
from crossmem.system import files
from crossmem.system.machine import Machine


def main() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    machine = Machine.from_environment()
    resources = Resources(machine, files.LOCK_TIMEOUT)
    resources.load(machine._replace(recorded=machine.bookkeeping.all("variables")))

    keys = set(map(tuple, json.load(sys.stdin)))
    report = Refresh(resources, None).run_share(keys)
    print(json.dumps([report.read, report.removed, resources.warnings]), flush=True)


if __name__ == "__main__":
    main()
