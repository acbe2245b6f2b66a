"""`python -m benchmarks.masking [FOLDER]`: how many secrets are masked, and how much else is.

FOLDER holds `secrets.txt` and `harmless.txt`, in the format of those in `tests/text`. By default it
is `benchmarks/unseen_lines`, which no rule was written against.
"""

import re
import sys
from pathlib import Path

from crossmem.text import secrets

UNSEEN = Path(__file__).with_name("unseen_lines")


def lines(path):
    found = (line for line in path.read_text("utf-8").splitlines() if line)
    return [line.replace("·", "").replace("⏎", "\n") for line in found if not line.startswith("# ")]


def unmarked(line):
    return re.sub("[⟦⟧]", "", line)


def is_masked(line):
    """Whether no four characters in a row are left of any secret in it."""
    masked = secrets.mask(unmarked(line))[0]
    around = re.sub(r"(?s)⟦.*?⟧", secrets.MASK, line)
    runs = {
        secret[at : at + 4]
        for secret in re.findall(r"(?s)⟦(.*?)⟧", line)
        for at in range(max(len(secret) - 3, 1))
    }
    return not any(run in masked and run not in around for run in runs)


def main(folder=UNSEEN):
    secret, harmless = (lines(Path(folder, name)) for name in ("secrets.txt", "harmless.txt"))
    print(f"Secrets masked: {sum(map(is_masked, secret))} of {len(secret)}")
    changed = sum(secrets.mask(line)[0] != line for line in harmless)
    print(f"Harmless lines changed: {changed} of {len(harmless)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
