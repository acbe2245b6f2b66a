"""A team's service under load, on loopback.

    python -m benchmarks.team CORPUS [--memories 10000] [--members 50] [--seconds 20]

Half of the memories are the team's, and the rest are divided among the members. Ten clients in
this process each send a request as soon as their last is answered, as a member chosen at random.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlencode

from benchmarks import homes
from benchmarks.speed import QUERIES
from benchmarks.timing import CROSSMEM
from crossmem.stores import notes
from crossmem.stores.store import Store
from crossmem.team.members import Members

CLIENTS, PROJECTS = 10, 40
LOADS = {
    "Searches": {"search": 1},
    "One in ten is a personal save": {"search": 90, "personal": 10},
    "And one in a hundred a shared one": {"search": 89, "personal": 10, "shared": 1},
}


def project(chance):
    return f"github.com/example/project-{chance.randrange(PROJECTS)}"


def build(folder, lines, memories, count):
    members, chance = Members(str(folder)), random.Random(0)
    tokens = [members.invite(f"m{n}", admin=False, read_only=False) for n in range(count)]
    own = [folder / "members" / member.key / "stores/personal" for member in members.all()]
    for number in range(memories):
        path = own[number // 2 % count] if number % 2 else folder / "team"
        path.mkdir(parents=True, exist_ok=True)
        fields = {"id": (memory_id := notes.new_id()), "project": project(chance), "author": "m0"}
        notes.create(
            Store("store", str(path)), memory_id, " ".join(chance.sample(lines, 3)), fields
        )
    return tokens


@contextmanager
def serving(folder):
    command = [*CROSSMEM, "team", "serve", folder, "--port", "0", "--rate", "10000"]
    environment = homes.environment(folder.parent)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, int(re.search(r":(\d+)$", server.stderr.readline())[1])
        finally:
            server.kill()


def ask(connection, token, path, body=None):
    headers = {"Authorization": f"Bearer {token}"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status in (200, 201), answer
    return answer


def client(port, tokens, load, seconds, times, saved):
    chance, end = random.Random(), time.monotonic() + seconds
    with closing(HTTPConnection("127.0.0.1", port)) as connection, suppress(OSError, HTTPException):
        while (start := time.monotonic()) < end:
            token, (kind,) = chance.choice(tokens), chance.choices([*load], [*load.values()])
            if kind == "search":
                query = urlencode({"query": chance.choice(QUERIES), "limit": 10})
                ask(connection, token, f"/v1/memories?{query}")
            else:
                text = f"Build {chance.getrandbits(40)} is slow."
                note = {"content": text, "kind": kind, "project": project(chance)}
                saved.append((token, ask(connection, token, "/v1/memories", note)))
            times[kind].append(time.monotonic() - start)


def run(port, tokens, load, seconds, meanwhile=lambda: None):
    times, saved = defaultdict(list), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        arguments = (port, tokens, load, seconds, times, saved)
        clients = [pool.submit(client, *arguments) for _ in range(CLIENTS)]
        meanwhile()
    for own in clients:
        own.result()
    return times, saved


def p95(times):
    return f"{1000 * quantiles(times, n=20)[-1]:.0f} ms" if len(times) > 1 else ""


def measure(folder, tokens, seconds):
    with serving(folder) as (server, port):
        first = []
        for token in tokens:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                start = time.monotonic()
                ask(connection, token, "/v1/memories?query=test")
                first.append(time.monotonic() - start)
        print(f"A member's first request, p95: {p95(first)}")
        print("| Load | Requests a second | Search, p95 | Personal save, p95 |")
        for name, load in LOADS.items():
            times, _ = run(port, tokens, load, seconds)
            rate = sum(map(len, times.values())) / seconds
            print(f"| {name} | {rate:.0f} | {p95(times['search'])} | {p95(times['personal'])} |")
        _, saved = run(
            port, tokens, load, seconds, lambda: (time.sleep(seconds / 2), server.kill())
        )
    with serving(folder) as (_, port), closing(HTTPConnection("127.0.0.1", port)) as connection:
        paths = [(token, urlencode({"query": item["text"]}), item["id"]) for token, item in saved]
        kept = sum(own in str(ask(connection, t, f"/v1/memories?{q}")) for t, q, own in paths)
    print(f"After kill -9, {kept} of {len(saved)} acknowledged saves are found.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--members", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    lines = homes.prose_of(homes.notes_of(options.corpus))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "served"
        measure(folder, build(folder, lines, options.memories, options.members), options.seconds)


if __name__ == "__main__":
    main()
