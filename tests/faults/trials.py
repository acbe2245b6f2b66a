"""Trials with many processes and `kill -9`. Each asserts what must hold, and says what it did."""

import itertools
import json
import os
import random
import re
import subprocess
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

from crossmem.stores import notes
from tests.support.client import serving
from tests.support.home import Home, write

CONFIGS = {
    ".claude/settings.json": json.loads,
    ".gemini/settings.json": json.loads,
    ".codex/config.toml": tomllib.loads,
}


class Writer:
    """Saves, updates and forgets memories of its own, and knows what each may now read."""

    def __init__(self, name, seed):
        self.name = name
        self.rng = random.Random(f"{seed} {name}")
        self.allowed = {}  # for each id, its possible texts; None is forgotten
        self._count = 0

    def step(self, act, verb=None):
        """`act` returns what was printed, or None if the process was killed before it finished."""
        self._count += 1
        text = f"Note {self._count} of {self.name} ends here."
        alive = [key for key, texts in self.allowed.items() if None not in texts]
        verb = (verb or self.rng.choice(["save", "save", "update", "forget"])) if alive else "save"
        if verb == "save":
            if said := act("save", None, text):
                self.allowed[re.search(r"Saved (\w+)", said)[1]] = {text}
        else:
            key = self.rng.choice(alive)
            outcome = text if verb == "update" else None
            self.allowed[key] = {outcome} if act(verb, key, text) else self.allowed[key] | {outcome}

    def check(self, memories):
        texts = {memory["id"]: memory["text"] for memory in memories}
        for key, allowed in self.allowed.items():
            assert texts.get(key) in allowed, (key, texts.get(key), allowed)


def command(verb, key, text):
    return {
        "save": ["save", text],
        "update": ["update", key, text],
        "forget": ["forget", key, "--confirm"],
    }[verb]


def finished(home, arguments, cwd, seconds=None):
    """Return what a command printed, or None if it was killed after `seconds`."""
    with home.popen(*arguments, cwd=cwd) as process:
        try:
            out, err = process.communicate(b"", seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    assert (process.returncode, err) == (0, b""), (arguments, err)
    return out.decode() or "\n"


def crowd(home, processes, steps, seed):
    """Hooks, servers and commands, all at once, in an empty home."""
    repo = home.repo("billing")
    writers = [Writer(f"w{number}", seed) for number in range(processes)]

    def as_hooks(writer):
        for step in range(steps):
            home.claude_note(repo, f"Step {step} of {writer.name}.", writer.name)
            finished(home, ["hook", "claude"], repo)

    def as_commands(writer):
        for _ in range(steps):
            writer.step(lambda *action: finished(home, command(*action), repo))
            finished(home, writer.rng.choice([["ingest"], ["search", "--json", "note"]]), repo)

    def as_server(writer):
        def act(verb, key, text):
            given = {"save": {"content": text}, "update": {"content": text, "memory_id": key}}
            return server.call(f"mem_{verb}", **given.get(verb, {"memory_id": key}))

        with serving(home, repo) as server:
            for _ in range(steps):
                writer.step(act)
                server.call("mem_search", query="note")

    roles = [as_commands, as_hooks, as_commands, as_server]
    with ThreadPoolExecutor(processes) as pool:
        for job in [pool.submit(roles[n % len(roles)], writer) for n, writer in enumerate(writers)]:
            job.result()
    memories = home.json("list", "--all")
    for writer in writers:
        writer.check(memories)
    assert not (home.state / "errors.log").exists()
    return f"{processes} processes, {sum(len(w.allowed) for w in writers)} saves, none lost"


def kills(home, rounds, seed, model_cache=None):
    """After each kill, every file is whole and the next command works."""
    repo = home.repo("billing")
    writer = Writer("w", seed)
    killed = 0
    home.git(home.path, "init", "-q", "--bare", "remote.git")
    home.run("store", "join", home / "remote.git", "--personal")
    for name in CONFIGS:
        write(home / name, '{"mine": 1}' if name.endswith("json") else "mine = 1\n")
    chores = [
        ["save"],
        ["update"],
        ["ingest"],
        ["setup", "--no-semantic"],
        ["setup", "--uninstall"],
        ["store", "sync"],
    ]
    if model_cache:
        home.env["HF_HOME"] = model_cache
        home.env |= {k: v for k, v in os.environ.items() if k.startswith(("HF_HUB", "SSL_"))}
        home.spawn("semantic", "on")
        chores.append(["semantic", "on"])
    durations = {}

    def interrupted(arguments):
        """The first run of each kind is timed, so that later kills fall within the work."""
        nonlocal killed
        kind = (arguments[0], "--uninstall" in arguments)
        started = time.monotonic()
        seconds = durations[kind] * writer.rng.uniform(0.3, 1) if kind in durations else None
        said = finished(home, arguments, repo, seconds)
        killed += said is None
        if said:
            durations[kind] = time.monotonic() - started
        return said

    for number in itertools.takewhile(lambda _: killed < rounds, itertools.count()):
        for n in range(5):
            home.claude_note(repo, f"Round {number}, note {n}.", f"n{n}")
        chore = chores[number % len(chores)]
        if chore[0] in ("save", "update"):
            writer.step(lambda *action: interrupted(command(*action)), chore[0])
        else:
            interrupted(chore)
        memories = home.json("list", "--all")
        writer.check(memories)
        assert all(m["text"].endswith("ends here.") for m in memories if m["source"] == "saved")
        assert sum(m["text"].startswith(f"Round {number},") for m in memories) == 5
        assert all(parse((home / name).read_text())["mine"] == 1 for name, parse in CONFIGS.items())
    for chore in chores[2:]:
        finished(home, chore, repo)
    assert not [name for name in CONFIGS if "crossmem" in (home / name).read_text()]
    return f"{killed} kills in {number + 1} commands"


def team(home, writers, steps, seed):
    """Members write and sync at once, and some of their commands are killed."""
    home.git(home.path, "init", "-q", "--bare", "team.git")
    members = [(Home(home / f"m{n}", f"M{n}"), Writer(f"m{n}", seed)) for n in range(writers)]
    for member, _ in members:
        member.run("store", "join", home / "team.git", cwd=member.repo("billing"))

    def work(member, writer):
        def run(arguments):
            shared = ["--shared"] if arguments[0] == "save" else []
            seconds = (
                writer.rng.uniform(0.05, 0.25 * writers) if writer.rng.random() < 0.4 else None
            )
            said = finished(member, [*arguments, *shared], member / "code/billing", seconds)
            killed.append(said is None)
            return said

        for _ in range(steps):
            writer.step(lambda *action: run(command(*action)))
            run(["store", "sync"])

    killed = []
    with ThreadPoolExecutor(writers) as pool:
        for job in [pool.submit(work, *member) for member in members]:
            job.result()
    for member, _ in members * 2:
        member.run("store", "sync")
    views = [member.json("list", "--all") for member, _ in members]
    assert len({frozenset((m["id"], m["text"]) for m in view) for view in views}) == 1
    for _, writer in members:
        writer.check(views[0])
    commands = f"{len(killed)} commands, {sum(killed)} killed"
    return f"{writers} writers, {commands}; all have {len(views[0])} memories"


def large_team_store(home, size, seed):
    """Not a fault, but a trial of the same kind: how long do joining and syncing take?"""
    rng = random.Random(seed)
    source = home / "source"
    for _ in range(size):
        fields = {"id": notes.new_id(), "project": "github.com/acme/billing", "author": "Ada"}
        text = " ".join(f"word{rng.randrange(5000)}" for _ in range(60))
        write(source / f"memory/{fields['id']}.md", notes.composed(text, fields))
    home.git(source, "init", "-q")
    home.git(source, "config", "--global", "gc.auto", "0")  # it would outlive the trial
    home.commit(source)
    home.git(home.path, "clone", "-q", "--bare", "source", "team.git")
    repo = home.repo("billing")

    def seconds(*arguments):
        started = time.monotonic()
        finished(home, arguments, repo)
        return time.monotonic() - started

    joining = seconds("store", "join", (home / "team.git").as_uri())
    seconds("store", "sync")
    home.save("One change.", "--shared", cwd=repo)
    syncing = seconds("store", "sync")
    return f"{size} memories: {joining:.1f} s to join and index, {syncing:.1f} s to sync one change"
