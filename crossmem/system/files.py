"""Reading, replacing and locking files."""

import codecs
import io
import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from crossmem.system import limits
from crossmem.system.errors import EXPECTED, CrossmemError, open_private
from crossmem.system.layout import LOCKS
from crossmem.system.shapes import Shape, fits

LOCK_TIMEOUT = 60.0
_READER_SECONDS = 2
_POLL_SECONDS = 0.01
_LONGEST_MARK = 4  # The bytes of a byte order mark.
_NAME_CHARACTERS = 100  # A temporary file repeats this much of its target's name.
_ENCODING_IF_EMPTY = {
    b"": "utf-8",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}


class BusyError(CrossmemError):
    """Another process held a lock for longer than the caller would wait."""


def _open_without_waiting(path: str, flags: int) -> int:
    """Without O_NONBLOCK, opening a FIFO waits for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


@contextmanager
def _opened(path: str, limit: int) -> Iterator[BinaryIO]:
    with open(path, "rb", opener=_open_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise CrossmemError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise CrossmemError(f"{path}: over the limit of {limit // 1_000_000} MB")
        yield file


def read_bytes(path: str, limit: int = limits.FILE_BYTES) -> bytes:
    with _opened(path, limit) as file:
        return file.read()


def decode(data: bytes, path: str) -> tuple[str, str]:
    """Return the text of a file, without a byte order mark, and its encoding."""
    # The library takes an empty text for one that it failed to decode.
    if data in _ENCODING_IF_EMPTY:
        return "", _ENCODING_IF_EMPTY[data]

    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # Unlike `doctor`, it names no file.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise CrossmemError(f"{path}: binary, or UTF-16 with no byte order mark. Save it as UTF-8")

    encoding = decoded.original_encoding or "utf-8"
    # One stray byte makes the library read all of a UTF-8 file as another encoding.
    is_garbled = not encoding.startswith("utf") and not data.decode(errors="ignore").isascii()
    if is_garbled or decoded.contains_replacement_characters:
        raise CrossmemError(f"{path}: some of its bytes are not valid UTF-8. Save it as UTF-8")
    return text, encoding


def read_text(path: str) -> str:
    return with_plain_line_ends(decode(read_bytes(path), path)[0])


def read_lines(path: str, limit: int, longest: int) -> Iterator[str]:
    """Yield the lines of a file that is too large to hold whole."""
    from bs4.dammit import EncodingDetector

    with _opened(path, limit) as file:
        _, marked_encoding = EncodingDetector.strip_byte_order_mark(file.read(_LONGEST_MARK))
        file.seek(0)

        # Latin-1 gives each line's bytes back, for `decode`.
        with io.TextIOWrapper(file, marked_encoding or "latin-1", "replace") as text:
            while line := text.readline(longest):
                if len(line) == longest:
                    raise CrossmemError(f"{path}: a line is over {longest // 1_000_000} MB")
                if marked_encoding:
                    yield line.lstrip("\ufeff")
                else:
                    yield decode(line.encode("latin-1"), path)[0]


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def make_private_folder(path: str) -> None:
    """Like `os.makedirs`, which would give its mode to the last folder only."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def replace(path: str, data: bytes, *, durable: bool = True, modified: float = 0) -> None:
    """Write all of `data` or none, through symlinks, keeping the mode and the owner."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    make_private_folder(folder)

    temporary = os.path.join(folder, f".{name[:_NAME_CHARACTERS]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            _copy_permissions(os.stat(target), temporary)
        if modified:
            os.utime(temporary, (modified, modified))
        _patiently(os.replace, temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        with suppress(OSError):
            os.unlink(temporary)

    if durable:
        _sync_folder(folder)


def write_output(path: str, data: bytes) -> None:
    """Write where the user asked: into a FIFO or a device, or else in place of a file."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    # `/dev/stdout` may lead to a regular file, which the shell has open.
    if is_special or path.startswith(("/dev/std", "/dev/fd/")):
        with open(path, "ab") as stream:
            stream.write(data)
    else:
        replace(path, data)


def _patiently(change: Callable[..., None], *paths: str) -> None:
    """Windows refuses to replace or delete a file for as long as a reader has it open."""
    deadline = time.monotonic() + _READER_SECONDS
    while True:
        try:
            return change(*paths)
        except PermissionError:
            if os.name != "nt" or time.monotonic() > deadline:
                raise
            time.sleep(_POLL_SECONDS)


def _copy_permissions(status: os.stat_result, path: str) -> None:
    os.chmod(path, stat.S_IMODE(status.st_mode))
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, status.st_uid, status.st_gid)


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        _patiently(os.unlink, path)


def remove_tree(path: str) -> None:
    import shutil

    if os.name == "nt":
        # Git's objects are read-only, which on Windows keeps them from being deleted.
        for folder, _, names in os.walk(path):
            for name in names:
                os.chmod(os.path.join(folder, name), stat.S_IWRITE)
    shutil.rmtree(path)


def read_json(path: str, shape: Shape = dict) -> dict[str, Any]:
    """Read one of crossmem's own JSON files. A missing one counts as empty."""
    try:
        with open(path, "rb") as file:
            content = json.loads(file.read())
        if content != {} and not fits(content, shape):
            raise ValueError("a key is missing, or a value is of the wrong kind")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError) as error:
        raise CrossmemError(f"{path} is damaged ({error}). Mend it, or move it away.") from error
    return dict(content)


def read_json_if_sound(path: str, shape: Shape = dict) -> dict[str, Any]:
    """Like `read_json`, but a damaged or unreadable file counts as empty too."""
    with suppress(*EXPECTED):
        return read_json(path, shape)
    return {}


def write_json(path: str, content: dict[str, Any]) -> None:
    replace(path, json.dumps(content).encode() + b"\n")


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@contextmanager
def lock(state: str, name: str, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
    """Keep other crossmem processes out. The system releases the lock if its holder dies."""
    from filelock import FileLock, Timeout

    path = LOCKS.path(state, name)
    make_private_folder(os.path.dirname(path))
    held = FileLock(path, mode=0o600)
    try:
        held.acquire(timeout=timeout, poll_interval=_POLL_SECONDS)
    except Timeout as error:
        raise BusyError(f"Another crossmem process holds {path}. Try again.") from error
    try:
        yield
    finally:
        held.release()
