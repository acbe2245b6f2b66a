"""Bringing a remote's commit into a store's files.

`git merge` is never run. Killed midway it leaves a state to mend by hand, and it writes conflict
markers into files that hooks are reading. Here each file is replaced whole, so whatever a killed
sync leaves behind is committed by the next as an ordinary edit.
"""

import os
import re
from contextlib import suppress

from crossmem.git import Git, GitError
from crossmem.stores import merging
from crossmem.stores.merging import Conflict
from crossmem.stores.repository import Change, Repository, count_notes, is_own
from crossmem.system import files

Blobs = dict[str | None, bytes]
Contents = dict[str, bytes | None]  # by path; None deletes


def receive(repository: Repository, theirs: str) -> tuple[int, list[Conflict]]:
    """Merge and commit. Returns the number of notes that changed, and the conflicts among them."""
    head = repository.head()
    base = head and repository.base(head, theirs)
    if base == theirs:
        return 0, []
    own = repository.changes(base, head) if head else {}
    incoming = repository.changes(base, theirs)
    incoming = {p: c for p, c in incoming.items() if p not in own or own[p].after != c.after}
    blobs = _blobs(
        repository.git, [*incoming.values(), *(own.values() if own.keys() & incoming else ())]
    )
    if marker := incoming.get("FORMAT"):
        repository.store.require_format(blobs.get(marker.after, b"").decode(errors="replace"))
    contents, conflicts = _merged(own, incoming, blobs)
    committed = {p: blobs.get(own[p].after if p in own else c.before) for p, c in incoming.items()}
    _write(repository, contents, committed)
    _stage(repository.git, incoming, contents)
    repository.commit(theirs)
    return count_notes(incoming), conflicts


def _merged(
    own: dict[str, Change], incoming: dict[str, Change], blobs: Blobs
) -> tuple[Contents, list[Conflict]]:
    contents: Contents = {path: blobs.get(change.after) for path, change in incoming.items()}
    conflicts = []
    for path in sorted(own.keys() & incoming.keys()):
        base, target = blobs.get(own[path].before), path
        versions = [blobs.get(side[path].after) for side in (own, incoming)]
        for number, side in enumerate((own, incoming)):
            if versions[number] is None and (renamed := _new_name(side, base, blobs)):
                contents[path], target, versions[number] = None, renamed, blobs[side[renamed].after]
        resolved, conflict = merging.resolve(target, base, *versions)
        contents |= resolved
        conflicts += [conflict] if conflict else []
    return contents, conflicts


def _new_name(changes: dict[str, Change], deleted: bytes | None, blobs: Blobs) -> str | None:
    """Where one side has put the memory that it deleted, if it only renamed the file."""
    line = re.search(rb"(?m)^ *id: \w{10}\b", deleted or b"")
    added = (path for path, c in changes.items() if not c.before and path.startswith("memory/"))
    return next((path for path in added if line and line[0] in blobs[changes[path].after]), None)


def _blobs(git: Git, changes: list[Change]) -> Blobs:
    names = list({name for change in changes for name in (change.before, change.after) if name})
    output = git.run("cat-file", "--batch", stdin="".join(f"{name}\n" for name in names).encode())
    blobs: Blobs = {}
    position = 0
    for name in names:
        start = output.index(b"\n", position) + 1
        end = start + int(output[position:start].split()[2])
        blobs[name], position = output[start:end], end + 1
    return blobs


def _write(repository: Repository, contents: Contents, committed: Contents) -> None:
    root = os.path.realpath(repository.store.path)
    paths = {name: _inside(root, name) for name in contents}
    for name, path in paths.items():
        is_others = not is_own(name) and os.path.isfile(path)
        if is_others and files.read_bytes(path) not in (committed.get(name), contents[name]):
            raise GitError(f"{path} has changes here and on the remote. Commit or stash it first.")
    folders = {os.path.dirname(name) for name, content in contents.items() if content is not None}

    def order(name: str) -> int:
        """Write before deleting, so that a kill loses no text."""
        if contents[name] is not None:
            return 1
        is_in_the_way = contents.get(os.path.dirname(name)) or any(
            f"{f}/".startswith(f"{name}/") for f in folders
        )
        return 0 if is_in_the_way else 2

    for name in sorted(contents, key=order):
        path, content = paths[name], contents[name]
        if content is None or os.path.islink(path):
            files.remove(path)
        if content is not None:
            with suppress(OSError):
                os.rmdir(path)
            files.replace(path, content)


def _inside(root: str, name: str) -> str:
    path = os.path.join(root, *name.split("/"))
    # Windows has several spellings of `.git`, and takes a backslash for a slash.
    is_gits = re.search(r"(?i)(?:^|[/\\])(?:\.git|git~1|\.)[. ]*(?:$|[/\\:])", name)
    if is_gits or not files.is_inside(os.path.realpath(os.path.dirname(path)), root):
        raise GitError(f"The remote has a file at {name!r}, which is outside the store.")
    return path


def _stage(git: Git, incoming: dict[str, Change], contents: Contents) -> None:
    """Take modes from the remote, as a symlink is checked out as a plain file."""
    modes = "".join(f"{c.mode} {c.after}\t{path}\0" for path, c in incoming.items() if c.after)
    git.run("update-index", "-z", "--replace", "--index-info", stdin=os.fsencode(modes))
    for option, is_deleted in (("--force-remove", True), ("--add", False)):
        paths = (f"{path}\0" for path, data in contents.items() if (data is None) == is_deleted)
        git.run("update-index", "-z", option, "--stdin", stdin=os.fsencode("".join(paths)))
