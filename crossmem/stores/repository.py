"""A store as a Git repository: committing it, and exchanging commits with its remote."""

import glob
import os
import platform
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from crossmem.git import Git, GitError, as_options
from crossmem.stores import copies, seals
from crossmem.stores.store import Store
from crossmem.system import files

TEAM_MARK = "TEAM"
_OWN_PATHS = ("memory", "forgotten", seals.FOLDER, copies.FOLDER, "about.md", "FORMAT", TEAM_MARK)
_EXCLUDED = "/.*.tmp\n/forgotten/.*\n/memory/**/.*\n/memory/**/*~\n"
_HIDDEN_OR_BACKUP = r"(?:^|/)\.[^/]*$|~$"  # Such as `memory/.a.md.swp` and `memory/a.md~`.
_LAST_MERGED = "refs/crossmem/merged"
_ORPHAN_SECONDS = 5  # A lock of this age is taken to have no owner.
_POLL_SECONDS = 0.05
_SUBMODULE_MODE = "160000"
_GIT_SETTINGS = (
    "clone.defaultRemoteName=origin",
    "core.attributesFile=",  # The user's filters and line ends are not meant for memories.
    "core.autocrlf=false",
    "core.excludesFile=",  # A global ignore rule is not meant for memories.
    "core.safecrlf=false",
    "core.symlinks=false",  # Another person's link is checked out as a plain file.
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "protocol.ext.allow=never",
)


class Change(NamedTuple):
    """A change to one file. `before` and `after` are ids of blobs, or None for no file."""

    mode: str
    before: str | None
    after: str | None


def git_for_store(folder: str, *, interactive: bool = False) -> Git:
    options = ["--literal-pathspecs", *as_options(_GIT_SETTINGS)]
    return Git(folder, options=options, interactive=interactive)


def is_own(path: str) -> bool:
    """Whether a path is the store's. Its repository may hold other work, not ours to commit."""
    return path.partition("/")[0] in _OWN_PATHS


def count_notes(paths: Iterable[str]) -> int:
    return sum(path.endswith((".md", copies.SUFFIX)) for path in paths)


class Repository:
    def __init__(self, store: Store, *, interactive: bool = False) -> None:
        self.store = store
        self.git = git_for_store(store.path, interactive=interactive)

    def url(self) -> str | None:
        return self.git.maybe("config", "remote.origin.url") if self.store.is_git else None

    def head(self) -> str | None:
        return self.git.maybe("rev-parse", "--quiet", "--verify", "HEAD")

    def mark_joined(self) -> None:
        self.git.run("config", "crossmem.joined", "true")

    def is_joined(self) -> bool:
        return self.store.is_git and self.git.maybe("config", "crossmem.joined") == "true"

    def author(self) -> str:
        name = self.git.maybe("config", "user.name") or os.environ.get("GIT_AUTHOR_NAME")
        if name:
            return name
        raise GitError(
            'A shared memory needs an author: run `git config --global user.name "NAME"`.'
        )

    def has_history(self, paths: list[str]) -> bool:
        return bool(self.git.maybe("log", "--all", "-1", "--format=%H", "--", *paths))

    def uncommitted(self) -> list[str]:
        """Return the changed paths, even ignored ones, but no hidden file or editor's backup."""
        found = self._status("--untracked-files=all", "--ignored")
        return [path for path in found if not re.search(_HIDDEN_OR_BACKUP, path)]

    def is_ahead(self) -> bool:
        return bool(self.git.text("rev-list", "-1", "--all", "--not", "--remotes"))

    def has_pushed(self, path: str) -> bool:
        return bool(self.git.maybe("log", "--remotes", "-1", "--format=%H", "--", path))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make the repository ready for a sync. The caller keeps other syncs out."""
        folder = self.git.text("rev-parse", "--absolute-git-dir")
        marker = os.path.join(folder, "crossmem-syncing")
        was_killed = os.path.exists(marker)
        if was_killed:
            _clear_locks(folder)
        _exclude_stray_files(os.path.join(folder, "info", "exclude"))
        self._require_no_manual_work(was_killed=was_killed)

        files.replace(marker, b"", durable=False)
        try:
            yield
        finally:
            files.remove(marker)

    def commit(self, merged: str | None = None) -> None:
        """Commit the store's files as they are or, given another commit, the staged merge."""
        head = self.head()
        if merged is None:
            self._stage_store_files(head)
        tree = self.git.text("write-tree")

        parents = [commit for commit in (head, merged) if commit]
        if head and merged and self.base(head, merged) == head:
            parents = [merged]  # This is a fast-forward.
        if not parents and tree == self._empty_tree():
            return

        commit = self.commit_of(tree, parents)
        if commit != head:
            self.git.run("update-ref", "HEAD", commit, head or "")

    def commit_of(self, tree: str, parents: list[str]) -> str:
        """Return a commit of `tree`: a sole parent that has it already, or else a new one."""
        if len(parents) == 1 and self.git.text("rev-parse", f"{parents[0]}^{{tree}}") == tree:
            return parents[0]

        options = ["-m", self._message(tree, parents)]
        for parent in parents:
            options += ["-p", parent]
        output = self.git.run("commit-tree", tree, *options, environment=self._identity())
        return output.decode().strip()

    def fetch(self) -> tuple[str, str | None]:
        """Fetch, and return the branch to sync with and its latest commit, if it has one."""
        self.git.run(
            "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--prune", "origin"
        )
        layout = "--format=%(refname:lstrip=3) %(objectname)"
        listed = self.git.text("for-each-ref", layout, "refs/remotes/origin").splitlines()
        tips = dict(line.split() for line in listed if not line.startswith("HEAD "))

        branch = self.git.text("symbolic-ref", "--short", "HEAD")
        if not tips:
            return branch, None
        if branch not in tips:
            branch = self._default_branch(list(tips))
        self._require_no_rewrite(tips[branch])
        return branch, tips[branch]

    def push(self, branch: str, commit: str = "HEAD") -> None:
        self.git.run("push", "--quiet", "origin", f"{commit}:refs/heads/{branch}")

    def note_shared(self, commit: str) -> None:
        """Remember that both sides have this commit, to notice if the remote drops it."""
        self.git.run("update-ref", _LAST_MERGED, commit)

    def base(self, one: str, other: str) -> str | None:
        return self.git.maybe("merge-base", one, other)

    def changes(self, old: str | None, new: str) -> dict[str, Change]:
        """Return the files that differ between two commits, leaving out submodules."""
        old = old or self._empty_tree()
        fields = self.git.run("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")

        found = {}
        for summary, name in zip(fields[::2], fields[1::2], strict=False):
            old_mode, mode, before, after, _ = summary.decode().lstrip(":").split()
            if _SUBMODULE_MODE not in (old_mode, mode):
                found[os.fsdecode(name)] = Change(mode, _blob_id(before), _blob_id(after))
        return found

    def _message(self, tree: str, parents: list[str]) -> str:
        """A note that is forgotten loses its file and gains a tombstone, and counts once."""
        changes = self.changes(parents[0] if parents else None, tree)
        tombstones = count_notes(path for path in changes if path.startswith("forgotten/"))
        of_notes = {p: change for p, change in changes.items() if not p.startswith("forgotten/")}
        moved = [p for p, change in of_notes.items() if not (change.before and change.after)]
        count = count_notes(of_notes) + max(tombstones - count_notes(moved), 0)

        verb = "Merge" if len(parents) > 1 else "Change"
        what = {0: "settings", 1: "1 note"}.get(count, f"{count:,} notes")
        return f"{verb} {what} on {platform.node().partition('.')[0] or 'an unnamed machine'}"

    def _status(self, *options: str) -> dict[str, str]:
        """Return the two letters that `git status` gives each path: staged, then unstaged."""
        listed = os.fsdecode(self.git.run("status", "--porcelain", "-z", "--no-renames", *options))
        return {line[3:]: line[:2] for line in listed.split("\0") if line}

    def _require_no_manual_work(self, *, was_killed: bool) -> None:
        """Refuse to commit a conflict, or other work that the user has staged."""
        for path, state in self._status("--untracked-files=no").items():
            if "U" in state or state in ("AA", "DD"):
                raise GitError(f"{path} has a Git conflict. Settle it in {self.store.path}.")
            # A killed sync may itself have staged other work that came from the remote.
            is_staged = state[0] != " "
            if is_staged and not is_own(path) and not was_killed:
                raise GitError(f"{path} is staged, and is no memory. Commit or unstage it first.")

    def _stage_store_files(self, head: str | None) -> None:
        names = set(os.listdir(self.store.path))
        if head:  # A whole folder may have been deleted since.
            names.update(self.git.text("ls-tree", "--name-only", head).split("\n"))
        if store_names := list(filter(is_own, names)):
            self.git.run("add", "--all", "--", *store_names)

    def _default_branch(self, branches: list[str]) -> str:
        listed = self.git.text("ls-remote", "--symref", "origin", "HEAD")
        named = re.findall(r"ref: refs/heads/(\S+)", listed)
        for name in (*named, "main", "master"):
            if name in branches:
                return name
        if len(branches) == 1:
            return branches[0]
        raise GitError("The remote has several branches, and no default one. Give it one.")

    def _require_no_rewrite(self, theirs: str) -> None:
        """Someone may have removed a leak from the history, and a merge would put it back."""
        shared = self.git.maybe("rev-parse", "--quiet", "--verify", _LAST_MERGED)
        if not shared or self.base(shared, theirs) == shared:
            return

        # An empty store that was only marked has nothing to put back.
        if set(self.git.text("log", "--format=", "--name-only", shared).split()) != {TEAM_MARK}:
            raise GitError(
                f"The remote has dropped commits that {self.store.path} has. To accept that, run"
                " `crossmem store remove --keep`, move that folder away, and join again."
                " To undo it, merge and push there with git."
            )

    def _empty_tree(self) -> str:
        return self.git.text("mktree")

    def _identity(self) -> dict[str, str]:
        """Return variables that name an author, if Git knows none.

        Git refuses to commit without one, though a personal store needs none.
        """
        roles = ("AUTHOR", "COMMITTER")
        if all(self.git.maybe("var", f"GIT_{role}_IDENT") for role in roles):
            return {}

        name = self.git.maybe("config", "user.name") or "crossmem"
        variables = {}
        for role in roles:
            variables[f"GIT_{role}_NAME"] = name
            variables[f"GIT_{role}_EMAIL"] = ""
        return variables


def _blob_id(listed: str) -> str | None:
    """Git lists an id of zeros for a file that does not exist."""
    return listed if listed.strip("0") else None


def _exclude_stray_files(path: str) -> None:
    excluded = files.read_bytes(path) if os.path.exists(path) else b""
    if _EXCLUDED.encode() not in excluded:
        files.replace(path, excluded + f"\n{_EXCLUDED}".encode())


def _clear_locks(folder: str) -> None:
    """The killed sync's last `git` may still be running, so give it time to finish."""
    for pattern in ("*.lock", "refs/**/*.lock"):
        for name in glob.glob(pattern, root_dir=folder, recursive=True):
            path = os.path.join(folder, name)
            with suppress(FileNotFoundError):
                while 0 <= time.time() - os.path.getmtime(path) < _ORPHAN_SECONDS:
                    time.sleep(_POLL_SECONDS)
                os.unlink(path)
