"""Checksums of the programs that some card names, so that any other command costs a hook nothing.

The index adds to the file as it reads cards. Nothing is taken out, as too many do no harm.
"""

import os
import zlib
from collections.abc import Iterable

FILE_NAME = "programs"


def known(state: str) -> set[bytes]:
    try:
        with open(os.path.join(state, FILE_NAME), "rb") as file:
            return set(file.read().split())
    except OSError:
        return set()


def checksums(names: Iterable[str]) -> set[bytes]:
    return {b"%08x" % zlib.crc32(name.encode(errors="replace")) for name in names}


def add(state: str, names: Iterable[str]) -> None:
    if new := checksums(names) - known(state):
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with open(os.open(os.path.join(state, FILE_NAME), flags, 0o600), "ab") as file:
            file.write(b"\n%s\n" % b"\n".join(new))
