"""A running server that answers hooks, and the client that hosts run."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import crossmem
from crossmem.system import sockets
from tests.support.home import context_of
from tests.support.waiting import eventually

CLIENT = os.path.join(os.path.dirname(crossmem.__file__), "client.py")


class Answer(NamedTuple):
    text: str
    is_by_leader: bool


@contextmanager
def running(home, cwd=None, env=None):
    with home.popen("serve", cwd=cwd, env=env) as server:
        try:
            yield server
        finally:
            server.kill()


@contextmanager
def leading(home, cwd=None, env=None):
    """Start a server, and wait until it leads."""
    with running(home, cwd, env) as server:
        eventually(lambda: has_leader(home))
        yield server


def has_leader(home):
    connection = sockets.connect(sockets.path_in(str(home.state)))
    if connection is None:
        return False
    with connection:
        return True


def start_client(home, event, host="claude", env=None, client=CLIENT, **options):
    """It reports its imports, which show who has answered."""
    command = [sys.executable, "-I", "-S", "-X", "importtime", client, host]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(
        command, env=home.env | (env or {}), cwd=home.path, **pipes | options
    )
    process.stdin.write(json.dumps(event).encode())
    process.stdin.close()
    process.stdin = None
    return process


def answer_of(process):
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0
    assert b"crossmem: " not in err
    return Answer(context_of(out.decode()), is_by_leader=b"crossmem.hosts" not in err)


def ask(home, event, host="claude", **options):
    return answer_of(start_client(home, event, host, **options))


def request(home, host, payload, **env):
    """Return the leader's own reply to an event, however long that takes."""
    with sockets.connect(sockets.path_in(str(home.state)), timeout=60) as connection:
        event = json.dumps(payload).encode()
        connection.send(("hook", str(home.path), home.env | env, host, event, os.urandom(8).hex()))
        output, complaint = connection.receive(60)
        connection.send("printed")
    assert not complaint
    return output
