"""Trials under faults, at full length. The test suite runs short, seeded versions of them.

python -m benchmarks.faults [--seed N]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.faults import trials
from tests.support.home import Home


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    model_cache = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    for trial, options in (
        (trials.crowd, {"processes": 32, "steps": 8}),
        (trials.kills, {"rounds": 200, "model_cache": model_cache}),
        (trials.team, {"writers": 8, "steps": 16}),
        (trials.large_team_store, {"size": 10_000}),
    ):
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            outcome = trial(Home(Path(folder, "home")), seed=seed, **options)
            print(f"{trial.__name__}: {outcome} ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
