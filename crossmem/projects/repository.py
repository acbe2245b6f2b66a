"""What a folder's Git repository says about itself, read without starting `git`."""

import os
import re
import zlib
from contextlib import suppress
from typing import NamedTuple


class Checkout(NamedTuple):
    root: str
    main: str  # for a linked worktree, the main checkout
    remote: str | None = None
    marks: tuple[str, ...] = ()  # equal only for one `.git` folder, wherever it is moved
    history: str | None = None  # equal also for a copy of it
    born_ns: int = 0

    @property
    def is_git(self) -> bool:
        return bool(self.marks)


def find(folder: str, home: str) -> Checkout | None:
    """The repository around `folder`, or else the folder itself. Home and `/` are no projects."""
    start = current = os.path.realpath(folder)
    while current != home and current != os.path.dirname(current):
        if git_folder := _git_folder(current):
            return _read(current, git_folder)
        current = os.path.dirname(current)
    return Checkout(start, start) if start != current and os.path.isdir(start) else None


def remote_of(main: str) -> str | None:
    """Several times as quick as `find`, for a folder known to be a main checkout."""
    return _remote(os.path.join(main, ".git"), main)


def normalise_remote(url: str) -> str | None:
    """`host/owner/name` for a network address, whatever its scheme, port and credentials."""
    url = url.strip().strip('"')
    found = re.match(r"(?!file:)[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/(.+)", url) or re.match(
        r"(?:[^/]*@)?([^/:\\]{2,}):(?!//)(.+)", url
    )
    if not found:
        return None
    remote = f"{found[1]}/{found[2].partition('?')[0].strip('/')}".lower().removesuffix(".git")
    # These services give one repository differently shaped addresses for ssh and https.
    for ssh_form, web_form in (
        ("ssh.dev.azure.com/v3/", "dev.azure.com/"),
        ("/_git/", "/"),
        ("ssh.github.com/", "github.com/"),
    ):
        remote = remote.replace(ssh_form, web_form)
    return remote


def project_key(text: str) -> str:
    """A project's key, from what a person may have typed for it."""
    if is_path(text):
        return text
    key = normalise_remote(text) or text.lower()
    return key.removesuffix(".git") if is_remote(key) else key


def is_remote(project: str) -> bool:
    return "/" in project and not is_path(project)


def is_path(project: str) -> bool:
    return project.startswith(("/", "\\")) or project[1:3] in (":\\", ":/")


def short_name(project: str) -> str:
    return project.replace("\\", "/").rpartition("/")[2]


def _text(path: str, limit: int = 200_000) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(limit))
    return ""


def _git_folder(folder: str) -> str | None:
    path = os.path.join(folder, ".git")
    if os.path.isfile(path):
        path = os.path.join(folder, _text(path).removeprefix("gitdir:").strip())
    if not os.path.isfile(os.path.join(path, "HEAD")):
        return None
    return os.path.normpath(os.path.join(path, _text(os.path.join(path, "commondir")).strip()))


def _read(root: str, git_folder: str) -> Checkout:
    main = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else root
    # Git makes these once and seldom touches them. An inode alone is soon reused.
    statuses = []
    for name in ("description", "objects/info", "refs"):
        with suppress(OSError):
            statuses.append(os.stat(os.path.join(git_folder, name)))
    first_move = _text(os.path.join(git_folder, "logs", "HEAD"), 400).partition("\n")[0]
    return Checkout(
        root,
        main,
        _remote(git_folder, main),
        tuple(f"{status.st_ino:x}.{status.st_mtime_ns:x}" for status in statuses),
        f"{zlib.crc32(os.fsencode(first_move)):x}" if first_move else None,
        min((status.st_mtime_ns for status in statuses), default=0),
    )


def _remote_url(git_folder: str) -> str | None:
    urls: dict[str, str] = {}
    name = None
    for line in map(str.strip, _text(os.path.join(git_folder, "config")).splitlines()):
        key, _, value = line.partition("=")
        if "[" in line[:2]:
            name = line.split('"')[1] if '[remote "' in line.lower() else None
        elif name and key.strip().lower() == "url":
            urls.setdefault(name, value.partition(" #")[0].strip().strip('"'))
    return urls.get("origin") or next(iter(urls.values()), None)


def _remote(git_folder: str, main: str) -> str | None:
    url = _remote_url(git_folder)
    if url is None:
        return None
    if remote := normalise_remote(url):
        return remote
    # A clone of a folder on this machine is the project that the folder is.
    origin = os.path.realpath(os.path.join(main, url.removeprefix("file://")))
    origin = origin.removesuffix(os.sep + ".git")
    return normalise_remote(_remote_url(os.path.join(origin, ".git")) or "") or origin
