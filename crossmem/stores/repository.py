"""A store as a Git repository: committing it, and exchanging commits with its remote.

`git merge` is never run. Killed midway it leaves a state to mend by hand, and it writes conflict
markers into files that hooks are reading. Here each file is replaced whole, so whatever a killed
sync leaves behind is committed by the next as an ordinary edit.
"""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from crossmem.core import files
from crossmem.stores import merging
from crossmem.stores.git import Git, GitError
from crossmem.stores.merging import Conflict
from crossmem.stores.store import Store

_OWN_PATHS = ("memory", "forgotten", "about.md", "FORMAT")
_TEMPORARY_FILES = ".*.tmp"
_ORPHAN_SECONDS = 5
_SUBMODULE = "160000"


class _Entry(NamedTuple):
    mode: str
    before: str | None  # the ids of blobs
    after: str | None


class Repository:
    def __init__(self, store: Store, *, attended: bool = False) -> None:
        self.store = store
        self.git = Git(store.path, attended=attended)

    def url(self) -> str | None:
        return self.git.maybe("config", "remote.origin.url") if self.store.is_git else None

    def has_unsynced_work(self) -> bool:
        status = self.git.text("status", "--porcelain", "--untracked-files=all").splitlines()
        is_edited = any(not line.rstrip('"').endswith(".tmp") for line in status)
        return is_edited or bool(self.git.text("rev-list", "-1", "--all", "--not", "--remotes"))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Clear the locks of a sync that was killed. The caller keeps other syncs out."""
        folder = self.git.text("rev-parse", "--absolute-git-dir")
        marker = os.path.join(folder, "crossmem-syncing")
        if os.path.exists(marker):
            _clear_locks(folder)
        _exclude_temporary_files(os.path.join(folder, "info", "exclude"))
        files.replace(marker, b"", durable=False)
        yield
        files.remove(marker)

    def commit(self, merged: str | None = None) -> None:
        """Commit the store's files as they are, as a merge if another commit is given."""
        own = [path for path in _OWN_PATHS if os.path.lexists(os.path.join(self.store.path, path))]
        if own:
            self.git.run("add", "--all", "--", *own)
        tree, head = self.git.text("write-tree"), self.head()
        parents = [commit for commit in (head, merged) if commit]
        if head and merged and self._base(head, merged) == head:
            parents = [merged]
        if len(parents) == 1 and self.git.text("rev-parse", f"{parents[0]}^{{tree}}") == tree:
            commit = parents[0]
        elif parents or tree != self._empty_tree():
            options = [word for parent in parents for word in ("-p", parent)]
            message = "Merge memories" if len(parents) > 1 else "Update memories"
            made = self.git.run(
                "commit-tree", tree, *options, "-m", message, environment=self._identity()
            )
            commit = made.decode().strip()
        else:
            return
        if commit != head:
            self.git.run("update-ref", "HEAD", commit, head or "")

    def require_no_other_edits(self) -> None:
        """A store may share its repository with other work, which is not ours to commit."""
        for line in self.git.run("status", "--porcelain", "-z", "-uno", "--no-renames").split(
            b"\0"
        ):
            path = os.fsdecode(line[3:])
            if path and path.partition("/")[0] not in _OWN_PATHS and not self.is_joined():
                raise GitError(f"{path} has changes and is no memory. Commit or stash it first.")

    def fetch(self) -> tuple[str, str | None]:
        """The remote's branch, and its latest commit if it has one."""
        self.git.run(
            "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--prune", "origin"
        )
        listed = self.git.text(
            "for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", "refs/remotes/origin"
        )
        branches = dict(
            line.split() for line in listed.splitlines() if not line.startswith("HEAD ")
        )
        own = self.git.text("symbolic-ref", "--short", "HEAD")
        branch = next(
            (name for name in (own, "main", "master", *branches) if name in branches), own
        )
        return branch, branches.get(branch)

    def merge(self, theirs: str) -> tuple[int, list[Conflict]]:
        """Bring another commit's changes into the files, and commit. Returns their number."""
        head = self.head()
        base = (head and self._base(head, theirs)) or self._empty_tree()
        if base == theirs:
            return 0, []
        incoming = self._changes(base, theirs)
        own = self._changes(base, head) if head else {}
        incoming = {p: e for p, e in incoming.items() if p not in own or own[p].after != e.after}
        blobs = self._blobs(
            {entry.after for entry in incoming.values()}
            | {blob for path in incoming.keys() & own.keys() for blob in own[path][1:]}
        )
        if "FORMAT" in incoming:
            self.store.require_format(
                blobs.get(incoming["FORMAT"].after, b"").decode(errors="replace")
            )
        conflicts: list[Conflict] = []
        written: dict[str, bytes | None] = {}
        for path, entry in incoming.items():
            if path in own:
                versions = (
                    blobs.get(blob) for blob in (entry.before, own[path].after, entry.after)
                )
                resolved, conflict = merging.resolve(path, *versions)
                written |= resolved
                conflicts += [conflict] if conflict else []
            else:
                written[path] = blobs.get(entry.after)
        # Deletions go last: a forgotten memory's text is in its new file before the old one goes.
        for path in sorted(written, key=lambda path: written[path] is None):
            self._put(path, written[path])
        self._stage(incoming, list(written))
        self.commit(theirs)
        return sum(path.endswith(".md") for path in incoming), conflicts

    def push(self, branch: str) -> None:
        self.git.run("push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")

    def head(self) -> str | None:
        return self.git.maybe("rev-parse", "--quiet", "--verify", "HEAD")

    def count_changes(self, since: str | None) -> int:
        return sum(
            path.endswith(".md") for path in self._changes(since or self._empty_tree(), "HEAD")
        )

    def mark_joined(self) -> None:
        self.git.run("config", "crossmem.joined", "true")

    def is_joined(self) -> bool:
        return self.store.is_git and self.git.maybe("config", "crossmem.joined") == "true"

    def _base(self, one: str, other: str) -> str | None:
        return self.git.maybe("merge-base", one, other)

    def _empty_tree(self) -> str:
        return self.git.text("mktree")

    def _changes(self, old: str, new: str) -> dict[str, _Entry]:
        fields = self.git.run("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")
        changes = {}
        for summary, name in zip(fields[::2], fields[1::2], strict=False):
            old_mode, mode, *blobs, _ = summary.decode().lstrip(":").split()
            if _SUBMODULE not in (old_mode, mode):
                changes[os.fsdecode(name)] = _Entry(
                    mode, *(b if b.strip("0") else None for b in blobs)
                )
        return changes

    def _blobs(self, wanted: set[str | None]) -> dict[str | None, bytes]:
        names = [name for name in wanted if name]
        output = self.git.run(
            "cat-file", "--batch", stdin="".join(f"{n}\n" for n in names).encode()
        )
        blobs: dict[str | None, bytes] = {}
        position = 0
        for name in names:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start].split()[2])
            blobs[name], position = output[start:end], end + 1
        return blobs

    def _put(self, name: str, content: bytes | None) -> None:
        root = os.path.realpath(self.store.path)
        path = os.path.join(root, *name.split("/"))
        parts = name.lower().replace("\\", "/").split("/")
        is_gits = any(
            part.rstrip(". ") in (".git", "git~1", "") or part.startswith(".git:") for part in parts
        )
        if is_gits or not files.is_inside(os.path.realpath(os.path.dirname(path)), root):
            raise GitError(f"The remote has a file at {name!r}, which is outside the store.")
        if content is None or os.path.islink(path):
            files.remove(path)
        if content is not None:
            files.replace(path, content)

    def _stage(self, incoming: dict[str, _Entry], written: list[str]) -> None:
        """The remote's modes first, as a symlink is checked out as a plain file."""
        modes = "".join(f"{e.mode} {e.after}\t{path}\0" for path, e in incoming.items() if e.after)
        self.git.run("update-index", "-z", "--replace", "--index-info", stdin=os.fsencode(modes))
        paths = os.fsencode("".join(f"{path}\0" for path in written))
        self.git.run("update-index", "-z", "--add", "--remove", "--stdin", stdin=paths)

    def _identity(self) -> dict[str, str]:
        """Git refuses to commit for nobody, and a personal store needs no author."""
        if self.git.maybe("var", "GIT_COMMITTER_IDENT") and self.git.maybe(
            "var", "GIT_AUTHOR_IDENT"
        ):
            return {}
        name = self.git.maybe("config", "user.name") or "crossmem"
        roles = ("AUTHOR", "COMMITTER")
        return {
            f"GIT_{role}_{key}": value
            for role in roles
            for key, value in (("NAME", name), ("EMAIL", ""))
        }


def _exclude_temporary_files(path: str) -> None:
    excluded = files.read_bytes(path) if os.path.exists(path) else b""
    if _TEMPORARY_FILES.encode() not in excluded:
        files.replace(path, excluded + f"\n{_TEMPORARY_FILES}\n".encode())


def _clear_locks(folder: str) -> None:
    """The killed sync's last `git` may still be running, so give it time to finish."""
    patterns = [
        os.path.join(glob.escape(folder), *parts)
        for parts in (["*.lock"], ["refs", "**", "*.lock"])
    ]
    for path in [path for pattern in patterns for path in glob.glob(pattern, recursive=True)]:
        with suppress(FileNotFoundError):
            while 0 <= time.time() - os.path.getmtime(path) < _ORPHAN_SECONDS:
                time.sleep(0.05)
            os.unlink(path)
