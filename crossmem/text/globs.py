"""The globs by which a rule names its files, read as `.gitignore` reads its own."""

import re
from fnmatch import fnmatchcase

_MOST_ALTERNATIVES = 200


def matches(globs: str, name: str) -> bool:
    """`globs` are divided by commas, and `name` is a path from the project's root."""
    is_match = False
    for glob in map(str.strip, re.split(r",(?![^{}]*\})", globs)):
        if any(_matches(own, name.split("/")) for own in _expanded(glob.removeprefix("!"))):
            is_match = not glob.startswith("!")
    return is_match


def _expanded(glob: str) -> list[str]:
    """`*.{ts,tsx}` as `*.ts` and `*.tsx`."""
    found, waiting = list[str](), [glob]
    while waiting and len(found) < _MOST_ALTERNATIVES:
        own = waiting.pop()
        if braces := re.search(r"\{([^{}]*)\}", own):
            waiting += [
                own[: braces.start()] + part + own[braces.end() :] for part in braces[1].split(",")
            ]
        else:
            found.append(own)
    return found


def _matches(glob: str, parts: list[str]) -> bool:
    """One with no folder fits at any depth, and one that fits a folder fits all that is in it."""
    wanted = [part for part in glob.split("/") if part not in ("", ".")]
    reached = set(range(len(parts))) if "/" not in glob.rstrip("/") else {0}  # counts of parts
    for pattern in [*wanted, "*"] if wanted[-1:] == ["**"] else wanted:
        if pattern == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {
                n + 1
                for n in reached
                if n < len(parts) and (parts[n] == pattern or fnmatchcase(parts[n], pattern))
            }
    return bool(wanted and reached)
