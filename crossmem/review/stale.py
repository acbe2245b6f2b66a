"""Notes that name a file which the repository's history shows was deleted or renamed."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from crossmem.caller.caller import Caller
from crossmem.git import Git, GitError
from crossmem.model import Memory
from crossmem.review.findings import Finding

# A file name with an extension, such as `a.py` or `./src/a.py`. The group leaves out the `./`.
_FILE = r"(?<![\w./@:~-])(?:\./)?([\w./@~-]{1,300}\.[A-Za-z]\w{0,9})(?![\w/-])"
# Words with which a line says that a file has gone, or that it should not exist.
_KNOWS_IT_IS_GONE = (
    r"(?i)\b(?:remov|delet|renam|mov(?:ed|ing)|replac|former|previous|no longer|used to|was\b|old\b"
    r"|legacy|retire|deprecat|obsolete|dropped|supersed|gone\b|instead of"
    r"|(?:never|not|n't) (?:create|add|commit))|→|->"
)
_MOST_COMMITS = 20_000
_MOST_FILES_NAMED = 3
_SHORTEST_DISTINCT_STEM = 9


def find(caller: Caller, notes: list[Memory]) -> Iterator[Finding]:
    """Yield a finding for each stale note. `notes` must come project by project."""
    for project, of_project in groupby(notes, key=lambda memory: memory.place.project):
        checkouts = caller.projects.checkouts(project)
        roots = [checkout.root for checkout in checkouts if checkout.is_git]
        if not roots:
            continue

        with suppress(GitError):
            if fates := _fates(Git(roots[0])):
                gone = _GoneFiles(roots, fates)
                yield from filter(None, map(gone.check, of_project))


class _GoneFiles:
    """The files that a project once had, found by any ending of their paths."""

    def __init__(self, roots: list[str], fates: dict[str, str]) -> None:
        self._roots = roots
        self._fates = fates

        self._present: set[str] = set()
        for root in roots:
            for path in Git(root).text("ls-files", "-z").split("\0"):
                self._present.update(_endings(path))

        self._by_ending: dict[str, list[str]] = {}
        for path in fates:
            for ending in _endings(path):
                self._by_ending.setdefault(ending, []).append(path)

    def check(self, memory: Memory) -> Finding | None:
        """Return a finding if the note speaks of a file that has gone as if it were there."""
        named = []
        known_to_be_gone = set()
        for line in memory.text.split("\n"):
            for name in re.findall(_FILE, line):
                if path := self._path_meant_by(name):
                    named.append(path)
                    if re.search(_KNOWS_IT_IS_GONE, re.sub(_FILE, " ", line)):
                        known_to_be_gone.add(path)

        # A note that says the file is gone, even once, is not stale.
        stale = [path for path in dict.fromkeys(named) if path not in known_to_be_gone]
        if not stale:
            return None
        evidence = [f"{path} was {self._fates[path]}" for path in stale[:_MOST_FILES_NAMED]]
        return Finding("stale", (memory,), "; ".join(evidence))

    def _path_meant_by(self, name: str) -> str | None:
        """Return the gone file that a name surely means, if there is one."""
        for root in self._roots:
            name = name.removeprefix(root + "/")
        paths = [name] if name in self._fates else self._by_ending.get(name, [])
        if len(paths) != 1 or name in self._present:
            return None

        path = paths[0]
        if any(os.path.lexists(os.path.join(root, path)) for root in self._roots):
            return None

        # A bare `config.json` may be anyone's; a deleted one in some subfolder proves nothing.
        is_bare = "/" not in name and name != path
        stem, _ = posixpath.splitext(name)
        if is_bare and len(stem) < _SHORTEST_DISTINCT_STEM:
            return None
        return path


def _fates(git: Git) -> dict[str, str]:
    """Return what last happened to each file that was deleted or renamed, in words."""
    options = ("--diff-filter=DR", "--find-renames", "--name-status", "--no-show-signature")
    log = git.text("log", "-n", str(_MOST_COMMITS), *options, "--format=%h on %cs")

    # The log has the newest commit first: a line that names it, then a line for each file.
    fates: dict[str, str] = {}
    commit = ""
    for line in filter(None, log.split("\n")):
        status, *paths = line.split("\t")
        if not paths:
            commit = line
        elif status.startswith("R"):
            fates.setdefault(paths[0], f"renamed to {paths[1]} in {commit}")
        else:
            fates.setdefault(paths[0], f"deleted in {commit}")
    return fates


def _endings(path: str) -> Iterator[str]:
    """For `a/b/c.py`, yield that, `b/c.py` and `c.py`."""
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
