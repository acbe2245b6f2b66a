"""A team's service under load, on loopback.

    python -m benchmarks.team CORPUS [--memories 10000] [--members 50] [--seconds 20]

Half of the memories are the team's, and the rest are divided among the members. Ten clients in
this process each send a request as soon as their last is answered, as a member chosen at random.
"""

import argparse
import json
import random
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

CLIENTS = 10
PROJECTS = 40
# Each load gives a weight to every kind of request in it.
LOADS = {
    "Searches": {"search": 1},
    "One in ten is a personal save": {"search": 90, "personal": 10},
    "And one in a hundred a shared one": {"search": 89, "personal": 10, "shared": 1},
}


def random_project(chance):
    return f"github.com/example/project-{chance.randrange(PROJECTS)}"


def build(folder, lines, memory_count, member_count):
    """Fill a service's folder with members and memories. Return the members' tokens."""
    members = Members(str(folder))
    tokens = [
        members.invite(f"m{number}", admin=False, read_only=False) for number in range(member_count)
    ]
    personal_stores = [Path(members.folder_of(each), "stores/personal") for each in members.all()]

    chance = random.Random(0)
    for number in range(memory_count):
        is_personal = number % 2 == 1
        path = personal_stores[number // 2 % member_count] if is_personal else folder / "team"
        path.mkdir(parents=True, exist_ok=True)

        memory_id = notes.new_id()
        fields = {"id": memory_id, "project": random_project(chance), "author": "m0"}
        text = " ".join(chance.sample(lines, 3))
        notes.create(Store("store", str(path)), memory_id, text, fields)
    return tokens


@contextmanager
def serving(folder):
    command = [*CROSSMEM, "team", "serve", folder, "--port", "0", "--rate", "10000"]
    environment = homes.environment(folder.parent)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            first_line = server.stderr.readline()  # It ends with the service's URL.
            port = int(first_line.rpartition(":")[2])
            yield server, port
        finally:
            server.kill()


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port))


def ask(connection, token, path, body=None):
    headers = {"Authorization": f"Bearer {token}"}
    if body:
        connection.request("POST", path, json.dumps(body), headers)
    else:
        connection.request("GET", path, headers=headers)

    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status in (200, 201), answer
    return answer


def search(connection, token, **parameters):
    return ask(connection, token, f"/v1/memories?{urlencode(parameters)}")


def client(port, tokens, load, seconds, times, saved):
    """Send requests until the time is up or the server is gone, and add to `times` and `saved`."""
    chance = random.Random()
    end = time.monotonic() + seconds
    with connect(port) as connection, suppress(OSError, HTTPException):
        while time.monotonic() < end:
            start = time.monotonic()
            token = chance.choice(tokens)
            [kind] = chance.choices(list(load), weights=list(load.values()))

            if kind == "search":
                search(connection, token, query=chance.choice(QUERIES), limit=10)
            else:
                text = f"Build {chance.getrandbits(40)} is slow."
                note = {"content": text, "kind": kind, "project": random_project(chance)}
                item = ask(connection, token, "/v1/memories", note)
                saved.append((token, item))
            times[kind].append(time.monotonic() - start)


def run(port, tokens, load, seconds, meanwhile=None):
    """Run all clients. Return the times by kind of request, and the acknowledged saves."""
    times = defaultdict(list)
    saved = []
    with ThreadPoolExecutor(CLIENTS) as pool:
        arguments = (port, tokens, load, seconds, times, saved)
        futures = [pool.submit(client, *arguments) for _ in range(CLIENTS)]
        if meanwhile:
            meanwhile()

    for future in futures:
        future.result()
    return times, saved


def p95(times):
    if len(times) < 2:
        return ""
    seconds = quantiles(times, n=20)[-1]
    return f"{1000 * seconds:.0f} ms"


def measure_first_requests(port, tokens):
    times = []
    for token in tokens:
        with connect(port) as connection:
            start = time.monotonic()
            search(connection, token, query="test")
            times.append(time.monotonic() - start)
    print(f"A member's first request, p95: {p95(times)}")


def measure_loads(port, tokens, seconds):
    print("| Load | Requests a second | Search, p95 | Personal save, p95 |")
    for name, load in LOADS.items():
        times, _ = run(port, tokens, load, seconds)
        rate = sum(map(len, times.values())) / seconds
        print(f"| {name} | {rate:.0f} | {p95(times['search'])} | {p95(times['personal'])} |")


def save_until_killed(server, port, tokens, seconds):
    """Kill the server halfway through the last load. Return the saves that it acknowledged."""

    def kill_halfway():
        time.sleep(seconds / 2)
        server.kill()

    last_load = list(LOADS.values())[-1]
    _, saved = run(port, tokens, last_load, seconds, meanwhile=kill_halfway)
    return saved


def count_found(port, saved):
    found = 0
    with connect(port) as connection:
        for token, item in saved:
            if item["id"] in str(search(connection, token, query=item["text"])):
                found += 1
    return found


def measure(folder, tokens, seconds):
    with serving(folder) as (server, port):
        measure_first_requests(port, tokens)
        measure_loads(port, tokens, seconds)
        saved = save_until_killed(server, port, tokens, seconds)

    with serving(folder) as (_, port):
        kept = count_found(port, saved)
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
        tokens = build(folder, lines, options.memories, options.members)
        measure(folder, tokens, options.seconds)


if __name__ == "__main__":
    main()
