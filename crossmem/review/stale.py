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

_FILE = r"(?<![\w./@:~-])(?:\./)?([\w./@~-]{1,300}\.[A-Za-z]\w{0,9})(?![\w/-])"
_KNOWS_IT_IS_GONE = (
    r"(?i)\b(?:remov|delet|renam|mov(?:ed|ing)|replac|former|previous|no longer|used to|was\b|old\b"
    r"|legacy|retire|deprecat|obsolete|dropped|supersed|gone\b|instead of"
    r"|(?:never|not|n't) (?:create|add|commit))|→|->"
)
_MOST_COMMITS = "20000"


def find(caller: Caller, notes: list[Memory]) -> Iterator[Finding]:
    """`notes` come project by project."""
    for project, own in groupby(notes, key=lambda memory: memory.place.project):
        roots = [
            checkout.root for checkout in caller.projects.checkouts(project) if checkout.is_git
        ]
        with suppress(GitError):
            if roots and (history := _History(roots)).gone:
                yield from filter(None, map(history.check, own))


class _History:
    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self.gone = dict(reversed(list(_departures(Git(roots[0])))))  # the latest fate of each
        listings = (Git(root).text("ls-files", "-z").split("\0") for root in roots if self.gone)
        self._present = {end for listing in listings for path in listing for end in _endings(path)}
        self._by_ending: dict[str, list[str]] = {}
        for path in self.gone:
            for ending in _endings(path):
                self._by_ending.setdefault(ending, []).append(path)

    def check(self, memory: Memory) -> Finding | None:
        fates: dict[str, str | None] = {}
        for line in memory.text.split("\n"):
            for name in re.findall(_FILE, line):
                if path := self._departed(name):
                    # A note that says the file is gone, even once, is not stale.
                    knows = re.search(_KNOWS_IT_IS_GONE, re.sub(_FILE, " ", line))
                    fates[path] = None if knows or fates.get(path, "") is None else self.gone[path]
        found = [f"{path} was {fate}" for path, fate in fates.items() if fate]
        return Finding("stale", (memory,), "; ".join(found[:3])) if found else None

    def _departed(self, name: str) -> str | None:
        for root in self._roots:
            name = name.removeprefix(root + "/")
        paths = [name] if name in self.gone else self._by_ending.get(name, [])
        if len(paths) != 1 or name in self._present:
            return None
        is_back = any(os.path.lexists(os.path.join(root, paths[0])) for root in self._roots)
        # A bare `config.json` may be anyone's; a deleted one in some subfolder proves nothing.
        is_vague = "/" not in name and name != paths[0] and len(posixpath.splitext(name)[0]) < 9
        return None if is_back or is_vague else paths[0]


def _departures(git: Git) -> Iterator[tuple[str, str]]:
    options = ("--diff-filter=DR", "--find-renames", "--name-status", "--no-show-signature")
    commit = ""
    for line in git.text("log", "-n", _MOST_COMMITS, *options, "--format=%h on %cs").split("\n"):
        status, *paths = line.split("\t")
        if not paths:
            commit = status or commit
        elif status.startswith("R"):
            yield paths[0], f"renamed to {paths[1]} in {commit}"
        else:
            yield paths[0], f"deleted in {commit}"


def _endings(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
