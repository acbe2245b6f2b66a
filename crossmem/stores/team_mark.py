"""Telling a team's remote from a personal one, so that nobody pushes their own notes to it."""

from contextlib import suppress

from crossmem.git import Git, GitError
from crossmem.stores import copies, seals
from crossmem.stores.repository import TEAM_MARK, Repository

_CONTENT = b"This is a team's crossmem store. Nobody can join it with --personal.\n"


def add(repository: Repository, branch: str, theirs: str | None) -> str | None:
    """Mark a team's remote, unless its files show what it is. Return its latest commit.

    The commit is made on the remote alone, so a member who may not push has nothing unsent.
    """
    git = repository.git
    if theirs and (
        _is_marked(git, theirs) or _has_authors(git, theirs) or _is_personal(git, theirs)
    ):
        return theirs

    blob = git.run("hash-object", "-w", "--stdin", stdin=_CONTENT).decode().strip()
    entries = git.run("ls-tree", "-z", theirs) if theirs else b""
    entries += f"100644 blob {blob}\t{TEAM_MARK}\0".encode()
    tree = git.run("mktree", "-z", stdin=entries).decode().strip()

    commit = repository.commit_of(tree, [theirs] if theirs else [])
    with suppress(GitError):
        repository.push(branch, commit)
        return commit
    return theirs


def require_unmarked(git: Git, commit: str) -> None:
    if _is_marked(git, commit):
        raise GitError(
            "That is a team's store, and a personal one would push all your own memories to it."
            f" Join it without --personal. If it is yours alone, delete its file {TEAM_MARK}."
        )


def require_no_team(git: Git, commit: str) -> None:
    """Refuse a remote that has the mark, or memories that name their authors."""
    require_unmarked(git, commit)
    if _has_authors(git, commit):
        raise GitError(
            "That is a team's store, and --personal would push all your own memories to it."
            " Join it without --personal."
        )


def _is_marked(git: Git, commit: str) -> bool:
    return bool(git.text("ls-tree", commit, "--", TEAM_MARK))


def _has_authors(git: Git, commit: str) -> bool:
    return bool(git.maybe("grep", "-l", "^  author: ", commit, "--", "memory", "forgotten"))


def _is_personal(git: Git, commit: str) -> bool:
    """Someone may have forgotten `--personal`, which must not lock their other machines out."""
    if git.text("ls-tree", commit, "--", seals.FOLDER, copies.FOLDER):
        return True
    return bool(git.maybe("grep", "-l", "^  id: ", commit, "--", "memory"))
