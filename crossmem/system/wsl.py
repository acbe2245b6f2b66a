"""Paths that Windows and the Linux in it spell differently."""

import os
import re

_SHARE = r"(?i)[/\\]{2}wsl(?:\$|\.localhost)[/\\][^/\\]+"  # As in `\\wsl$\Ubuntu\home`.
_DRIVE = r"([A-Za-z]):(?=[/\\])"
_MOUNT = r"/mnt/([a-z])(?=/)"


def local_path(path: str) -> str:
    """Return a path that was recorded on the other side as it is spelled on this one."""
    if os.name == "nt":
        mount = re.match(_MOUNT, path)
        return os.path.normpath(f"{mount[1].upper()}:{path[mount.end() :]}") if mount else path

    if share := re.match(_SHARE, path):
        return path[share.end() :].replace("\\", "/")
    drive = re.match(_DRIVE, path)
    if drive and os.path.isdir(mounted := f"/mnt/{drive[1].lower()}"):
        return mounted + path[drive.end() :].replace("\\", "/")
    return path


def without_drive(path: str) -> str:
    """Return the part of a path that both spellings have."""
    return re.sub(f"^(?:{_DRIVE}|{_MOUNT})", "", path)
