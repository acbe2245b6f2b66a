"""Choosing the leader among the running servers, and accepting its connections.

The leader is whichever server greets at the socket. The others look once a second, and the first
that finds it gone or stopped puts a socket of its own in that place.
"""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from crossmem.system import files, sockets
from crossmem.system.layout import SOCKETS
from crossmem.system.machine import Machine
from crossmem.system.sockets import Connection

_POLL_SECONDS = 1.0
_PATIENCE_SECONDS = 3.0  # A leader that does not greet within this is replaced.


class Election:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._path = sockets.path_in(machine.state)
        self._inode = 0  # Of this server's socket, while it leads.

    def has_leader(self) -> bool:
        return _greets(self._path)

    def stand(self) -> socket.socket | None:
        """Become the leader unless another server is. Return the socket to accept on."""
        with suppress(OSError, files.BusyError), self._machine.lock("leader", timeout=0):
            if not self.has_leader():
                return self._listen()
        return None

    def lead(self, listener: socket.socket, answer: Callable[[Connection], None]) -> None:
        """Answer each connection in a thread of its own, until this server is replaced."""
        listener.settimeout(_POLL_SECONDS)
        with listener:
            while self._is_leader():
                with suppress(TimeoutError):
                    connection = Connection(listener.accept()[0])
                    threading.Thread(target=answer, args=(connection,), daemon=True).start()

    def wait(self) -> None:
        time.sleep(_POLL_SECONDS)

    def resign(self) -> None:
        if self._is_leader():
            files.remove(self._path)

    def _is_leader(self) -> bool:
        with suppress(OSError):
            return os.stat(self._path).st_ino == self._inode
        return False

    def _listen(self) -> socket.socket:
        # Not every system heeds the permissions of a socket itself, but all heed its folder's.
        folder = os.path.dirname(self._path)
        files.make_private_folder(folder)
        os.chmod(folder, 0o700)

        files.remove(self._path)
        for path in SOCKETS.found(self._machine.state):
            if not _greets(path):  # An earlier version's, whose server was killed.
                files.remove(path)

        listener = socket.socket(socket.AF_UNIX)
        try:
            sockets.with_short_path(listener.bind, self._path)
            os.chmod(self._path, 0o600)
            listener.listen()
        except OSError:
            listener.close()
            raise
        self._inode = os.stat(self._path).st_ino
        return listener


def _greets(path: str) -> bool:
    connection = sockets.connect(path, _PATIENCE_SECONDS)
    if connection is None:
        return False
    with connection:
        return True
