"""Run every benchmark that `docs/measurements.md` reports, one after the other.

    python -m benchmarks A B CONVERSATIONS [--keep DIR]

A and B are the corpora of notes. CONVERSATIONS is the folder that `benchmarks.history` takes.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

_HERE = Path(__file__).parent


def commands(a, b, conversations, keep):
    """Yield each benchmark's module and its arguments."""

    def kept(name):
        return ["--keep", keep / name] if keep else []

    yield "masking", []
    yield "digest", [a, b]
    yield "fit_lessons", [a, b]
    yield "fit_relevance", [a, b, "--unrelated", conversations]
    yield "fit_cards", [a, b, "--unrelated", conversations]
    for name, corpus in (("a", a), ("b", b)):
        yield "quality", [corpus, _HERE / f"unseen-{name}.jsonl"]
        yield "review", [corpus]
    yield "fit_search", [a, b, *kept("search")]
    unseen = ["--queries", _HERE / "queries-history.jsonl"]
    yield "history", [conversations, *unseen, *kept("history")]
    yield "team", [a]
    yield "faults", []
    yield "speed", [a, *kept("speed")]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("a", "b", "conversations"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--keep", type=Path, help="build the homes here, and use them again")
    options = parser.parse_args()

    failed = []
    for module, arguments in commands(**vars(options)):
        print(f"\n## {module}\n", flush=True)
        started = time.monotonic()
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        if subprocess.run(command, check=False).returncode:
            failed.append(module)
        print(f"\nThat took {time.monotonic() - started:.0f} s.", flush=True)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
