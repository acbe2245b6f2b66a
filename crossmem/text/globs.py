"""Matching the globs that name a rule's files. They work like those in `.gitignore`."""

import re
from fnmatch import fnmatchcase

_MAX_EXPANSIONS = 200
_COMMA_OUTSIDE_BRACES = r",(?![^{}]*\})"
_INNERMOST_BRACES = r"\{([^{}]*)\}"


def matches(globs: str, name: str) -> bool:
    """Return whether comma-separated `globs` match `name`, a path from the project's root.

    The last glob that matches decides. One that starts with `!` excludes the path.
    """
    parts = name.split("/")
    is_match = False
    for glob in re.split(_COMMA_OUTSIDE_BRACES, globs):
        glob = glob.strip()
        expansions = _expand_braces(glob.removeprefix("!"))
        if any(_matches_path(expansion, parts) for expansion in expansions):
            is_match = not glob.startswith("!")
    return is_match


def _expand_braces(glob: str) -> list[str]:
    """Turn `*.{ts,tsx}` into `*.ts` and `*.tsx`."""
    expansions: list[str] = []
    pending = [glob]
    while pending and len(expansions) < _MAX_EXPANSIONS:
        pattern = pending.pop()
        braces = re.search(_INNERMOST_BRACES, pattern)
        if braces is None:
            expansions.append(pattern)
            continue

        before = pattern[: braces.start()]
        after = pattern[braces.end() :]
        for alternative in braces[1].split(","):
            pending.append(before + alternative + after)
    return expansions


def _matches_path(glob: str, parts: list[str]) -> bool:
    """Return whether a glob matches the path with these parts, or a folder above it."""
    patterns = [pattern for pattern in glob.split("/") if pattern not in ("", ".")]
    if not patterns:
        return False
    if patterns[-1] == "**":
        patterns.append("*")  # `docs/**` matches what is inside `docs`, not `docs` itself.

    # The indexes in `parts` at which the next pattern may match.
    positions = {0}
    if "/" not in glob.rstrip("/"):
        positions = set(range(len(parts)))  # A glob with no folder matches at any depth.

    for pattern in patterns:
        positions = _advance(positions, pattern, parts)
        if not positions:
            return False
    return True


def _advance(positions: set[int], pattern: str, parts: list[str]) -> set[int]:
    """Return the positions that are reached by matching `pattern` at any of `positions`."""
    if pattern == "**":
        return set(range(min(positions), len(parts) + 1))

    reached = set()
    for position, part in enumerate(parts):
        # The plain comparison is for names such as `[id]`, which read as a character class.
        if position in positions and (part == pattern or fnmatchcase(part, pattern)):
            reached.add(position + 1)
    return reached
