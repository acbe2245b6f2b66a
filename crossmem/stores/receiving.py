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
from crossmem.stores.merging import Conflict, Contents
from crossmem.stores.repository import Change, Repository, count_notes, is_own
from crossmem.system import files

Blobs = dict[str | None, bytes]  # By id. None is never a key, so `get(None)` gives no content.
Changes = dict[str, Change]  # By path.

_ID_LINE = rb"(?m)^ *id: \w{10}\b"
# A part of a path that is `.git`, `.` or `..`. Windows also takes `.GIT`, `.git. `, `git~1` and
# `.git:stream` for `.git`, and a backslash for a slash.
_RESERVED_PART = r"(?i)(?:^|[/\\])(?:\.git|git~1|\.)[. ]*(?:$|[/\\:])"


def receive(repository: Repository, theirs: str) -> tuple[int, list[Conflict]]:
    """Merge and commit. Return the number of notes that changed, and the conflicts among them."""
    head = repository.head()
    base = repository.base(head, theirs) if head else None
    if base == theirs:
        return 0, []

    local = repository.changes(base, head) if head else {}
    incoming = {
        path: change
        for path, change in repository.changes(base, theirs).items()
        if path not in local or local[path].after != change.after
    }
    needed = list(incoming.values())
    if local.keys() & incoming.keys():
        needed += local.values()
    blobs = _read_blobs(repository.git, needed)

    if marker := incoming.get("FORMAT"):
        repository.store.require_format(blobs.get(marker.after, b"").decode(errors="replace"))

    contents, conflicts = _merged(local, incoming, blobs)
    _write(repository, contents, _as_committed(local, incoming, blobs))
    _stage(repository.git, incoming, contents)
    repository.commit(theirs)
    return count_notes(incoming), conflicts


def receive_early(repository: Repository, theirs: str, folder: str) -> None:
    """Write the files that only the remote has changed in one folder, ahead of the merge."""
    head = repository.head()
    base = repository.base(head, theirs) if head else None
    local = {*repository.uncommitted(), *(repository.changes(base, head) if head else ())}
    incoming = {
        path: change
        for path, change in repository.changes(base, theirs).items()
        if path.startswith(f"{folder}/") and change.after and path not in local
    }
    if incoming:
        blobs = _read_blobs(repository.git, list(incoming.values()))
        _write(repository, {path: blobs[change.after] for path, change in incoming.items()}, {})


def _read_blobs(git: Git, changes: list[Change]) -> Blobs:
    """Return the contents before and after each change."""
    blob_ids = {change.before for change in changes} | {change.after for change in changes}
    wanted = list(filter(None, blob_ids))
    request = "".join(f"{blob_id}\n" for blob_id in wanted)
    output = git.run("cat-file", "--batch", stdin=request.encode())

    # Each answer is a line `ID blob SIZE`, then the content and a line end.
    blobs: Blobs = {}
    position = 0
    for blob_id in wanted:
        start = output.index(b"\n", position) + 1
        size = int(output[position:start].split()[2])
        blobs[blob_id] = output[start : start + size]
        position = start + size + 1
    return blobs


def _merged(local: Changes, incoming: Changes, blobs: Blobs) -> tuple[Contents, list[Conflict]]:
    contents: Contents = {path: blobs.get(change.after) for path, change in incoming.items()}
    conflicts = []
    for path in sorted(local.keys() & incoming.keys()):
        base = blobs.get(local[path].before)

        # If one side renamed the file, the other side's edit follows it to the new path.
        target = path
        versions = []
        for side in (local, incoming):
            version = blobs.get(side[path].after)
            if version is None and (renamed := _new_path(side, base, blobs)):
                contents[path] = None
                target = renamed
                version = blobs[side[renamed].after]
            versions.append(version)

        ours, theirs = versions
        resolved, conflict = merging.resolve(target, base, ours, theirs)
        contents |= resolved
        if conflict:
            conflicts.append(conflict)
    return contents, conflicts


def _new_path(changes: Changes, deleted: bytes | None, blobs: Blobs) -> str | None:
    """Return the path of an added memory that has the id of the `deleted` one, if there is one."""
    id_line = re.search(_ID_LINE, deleted or b"")
    if not id_line:
        return None

    for path, change in changes.items():
        is_added = not change.before and path.startswith("memory/")
        if is_added and id_line[0] in blobs[change.after]:
            return path
    return None


def _as_committed(local: Changes, incoming: Changes, blobs: Blobs) -> Contents:
    """Return what this machine's last commit has at each incoming path."""
    committed = {}
    for path, change in incoming.items():
        blob_id = local[path].after if path in local else change.before
        committed[path] = blobs.get(blob_id)
    return committed


def _write(repository: Repository, contents: Contents, committed: Contents) -> None:
    """Change the store's files. Every path is checked before the first is touched."""
    root = os.path.realpath(repository.store.path)
    paths = {name: _inside(root, name) for name in contents}
    for name, path in paths.items():
        is_other_work = not is_own(name) and os.path.isfile(path)
        if is_other_work and files.read_bytes(path) not in (committed.get(name), contents[name]):
            raise GitError(f"{path} has changes here and on the remote. Commit or stash it first.")

    for name in _in_safe_order(contents):
        path = paths[name]
        content = contents[name]
        if content is None or os.path.islink(path):
            files.remove(path)
        if content is not None:
            with suppress(OSError):
                os.rmdir(path)  # The file may take the place of a folder that is now empty.
            files.replace(path, content)


def _in_safe_order(contents: Contents) -> list[str]:
    """Put writes before deletions, so that a kill loses no text.

    Only a deletion that makes room for a write comes first: that of a file whose folder becomes
    a file, or that of a file which becomes a folder.
    """
    written = [name for name, content in contents.items() if content is not None]
    deleted = [name for name, content in contents.items() if content is None]
    folders = {os.path.dirname(name) for name in written}

    in_the_way = []
    others = []
    for name in deleted:
        becomes_folder = any(f"{folder}/".startswith(f"{name}/") for folder in folders)
        if becomes_folder or contents.get(os.path.dirname(name)):
            in_the_way.append(name)
        else:
            others.append(name)
    return in_the_way + written + others


def _inside(root: str, name: str) -> str:
    """Return where a commit's file goes on disk. Refuse one outside `root`, or in its `.git`."""
    path = os.path.join(root, *name.split("/"))
    folder = os.path.dirname(path)
    if re.search(_RESERVED_PART, name) or not files.is_inside(os.path.realpath(folder), root):
        raise GitError(f"The remote has a file at {name!r}, which is outside the store.")
    return path


def _stage(git: Git, incoming: Changes, contents: Contents) -> None:
    def update_index(*options: str, entries: list[str]) -> None:
        listed = "".join(f"{entry}\0" for entry in entries)
        git.run("update-index", "-z", *options, stdin=os.fsencode(listed))

    # The modes come from the remote, as a symlink is checked out as a plain file.
    modes = [f"{c.mode} {c.after}\t{path}" for path, c in incoming.items() if c.after]
    update_index("--replace", "--index-info", entries=modes)

    deleted = [path for path, content in contents.items() if content is None]
    update_index("--force-remove", "--stdin", entries=deleted)

    written = [path for path, content in contents.items() if content is not None]
    update_index("--add", "--stdin", entries=written)
