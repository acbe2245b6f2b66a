"""Talking to the leader: the one running server that answers hooks and holds the model.

A hook imports this before anything else, so it uses only modules that load in no time. Messages
are marshalled, which is safe because both ends are one user's and one installation's.
"""

import _socket  # `socket` adds enums to it, and takes longer to import than a hook takes to run.
import marshal
import os

import crossmem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "sockets"
IS_SUPPORTED = os.name == "posix"
GREETING = "ready"
DECLINED = None  # The reply to a request that the client must answer by itself.

_GREETING_SECONDS = 0.1  # A leader that takes longer is stopped, or too busy to be of use.
_SENDING_SECONDS = 1.0
_LENGTH_BYTES = 4
_LONGEST_PATH_BYTES = 100  # The system's limit is 104 or 108.


def _installation() -> str:
    """Return a name that changes with each upgrade, since that replaces the package's files."""
    status = os.stat(crossmem.__file__)
    return f"{hash((status.st_ino, status.st_mtime_ns)) & 0xFFFFFFFF:08x}"


# A server keeps the name that it started with, so a newer hook does not find an older server.
NAME = _installation()


class Connection:
    """Each method raises OSError if the other side has gone, or is too slow."""

    def __init__(self, socket: _socket.socket) -> None:
        self._socket = socket

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def send(self, message: "Any") -> None:
        data = marshal.dumps(message)
        self._socket.settimeout(_SENDING_SECONDS)
        self._socket.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)

    def receive(self, timeout: float) -> "Any":
        self._socket.settimeout(timeout)
        length = int.from_bytes(self._read(_LENGTH_BYTES))
        return marshal.loads(self._read(length))

    def _read(self, length: int) -> bytearray:
        data = bytearray()
        while len(data) < length:
            chunk = self._socket.recv(length - len(data))
            if not chunk:
                raise ConnectionResetError
            data += chunk
        return data


def state_in(environment: dict[str, str]) -> str:
    """Return where to look for a leader. The leader checks that this is its own state folder."""
    return os.path.expanduser(environment.get("CROSSMEM_HOME") or "~/.crossmem")


def path_in(state: str) -> str:
    return os.path.join(state, FOLDER, NAME)


def connect(path: str, timeout: float = _GREETING_SECONDS) -> Connection | None:
    """Return a connection to the leader, or None if there is none that greets in time."""
    if not IS_SUPPORTED or not os.path.exists(path):
        return None

    socket = _socket.socket(_socket.AF_UNIX)
    socket.settimeout(timeout)
    connection = Connection(socket)
    try:
        with_short_path(socket.connect, path)
        connection.receive(timeout)
    except OSError:
        socket.close()
        return None
    return connection


def ask(state: str, request: "tuple[Any, ...]", timeout: float) -> "Any":
    """Return the leader's reply to a request, or `DECLINED` if there is none."""
    connection = connect(path_in(state))
    if connection is None:
        return DECLINED

    with connection:
        try:
            connection.send(request)
            return connection.receive(timeout)
        except OSError:
            return DECLINED


def with_short_path(use: "Any", path: str) -> None:
    """Bind or connect, through a passing link if the path is too long for a socket's address."""
    if len(os.fsencode(path)) <= _LONGEST_PATH_BYTES:
        use(path)
        return

    import tempfile

    folder, name = os.path.split(os.path.abspath(path))
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        link = os.path.join(scratch, "link")
        os.symlink(folder, link)
        use(os.path.join(link, name))
