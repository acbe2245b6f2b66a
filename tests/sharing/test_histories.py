"""Any history of edits in two homes loses nothing that was not forgotten, and keeps nothing purged.

Each text is one unique word, so that it can be followed through every file. Set HISTORIES to run
more of them.
"""

import itertools
import os
import random
import re
from pathlib import Path

import pytest

from tests.support.home import Home, write

STEPS = 45


def words_in(text):
    return set(re.findall(r"w\d{4}x", text))


class Machine(Home):
    def __init__(self, path, remote):
        super().__init__(path)
        self.project = self.repo("billing")
        self.run("store", "join", remote, "--personal")
        self.forgotten = {}  # by id, the words that it hid
        self.purged = set()  # as far as this machine has heard

    def memories(self):
        return self.json("list", "--all")

    def shown(self):
        return words_in(" ".join(memory["text"] for memory in self.memories()))

    def stored(self):
        found = self.files(self.state).items()
        data = b" ".join(data for path, data in found if ".git" not in path.parts)
        return words_in(data.decode("latin-1"))


class History:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self._numbers = itertools.count(1000)
        Home(folder / "maker").git(folder, "init", "-q", "--bare", "mine.git")
        self.machines = [Machine(folder / name, folder / "mine.git") for name in "ab"]
        self.wanted = {machine: set() for machine in self.machines}
        self.given_up = set()  # replaced, forgotten or purged on some machine
        self.of_hosts = set()
        self.corrected = set()

    def new(self, machine):
        word = f"w{next(self._numbers)}x"
        self.wanted[machine].add(word)
        return word

    def give_up(self, machine, memory):
        self.wanted[machine] -= words_in(memory["text"])
        self.given_up |= words_in(memory["text"])

    def save(self, machine, _):
        machine.save(self.new(machine), cwd=machine.project)

    def hosts_edit(self, machine, _):
        path = machine.claude_memory(machine.project) / f"{self.random.choice('abc')}.md"
        if not path.exists():
            machine.claude_note(machine.project, "", path.stem)
        elif path in self.corrected:
            return  # a correction stands in for whatever its original says
        word = self.new(machine)
        self.of_hosts.add(word)
        write(path, f"{path.read_text()}{word}\n")

    def hand_edit(self, machine, memory):
        if memory["source"] == "saved":
            path = Path(memory["path"])
            self.give_up(machine, memory)
            write(path, f"{path.read_text().rpartition('---')[0]}---\n{self.new(machine)}\n")

    def copy(self, machine, memory):
        if memory["source"] == "saved":
            path = Path(memory["path"])
            header = path.read_text().rpartition("---")[0]
            word = self.new(machine)
            write(path.with_name(f"copy{next(self._numbers)}.md"), f"{header}---\n{word}\n")

    def update(self, machine, memory):
        self.give_up(machine, memory)
        self.corrected.add(Path(memory["path"]))
        machine.run("update", memory["id"], self.new(machine))

    def adjust(self, machine, memory):
        machine.run("update", memory["id"], "--importance", self.random.randrange(100))

    def forget(self, machine, memory):
        self.give_up(machine, memory)
        machine.run("forget", memory["id"], "--confirm")
        machine.forgotten[memory["id"]] = words_in(memory["text"])

    def restore(self, machine, _):
        if machine.forgotten:
            memory_id, words = machine.forgotten.popitem()
            machine.run("restore", memory_id)
            self.wanted[machine] |= words

    def purge(self, machine, memory):
        self.give_up(machine, memory)
        machine.run("forget", memory["id"], "--purge", "--confirm")
        machine.purged |= words_in(memory["text"])

    def sync(self, *_):
        first, second = self.random.sample(self.machines, 2)
        for machine in (first, second, first):
            machine.run("store", "sync")
        saved = set().union(*self.wanted.values()) - self.of_hosts
        purged = first.purged | second.purged
        for machine in self.machines:
            self.wanted[machine] = (self.wanted[machine] | saved) - self.given_up
            machine.purged = set(purged)
            machine.forgotten = {}

    def step(self):
        machine = self.random.choice(self.machines)
        memories = sorted(machine.memories(), key=lambda memory: memory["text"])
        edits = [self.hand_edit, self.copy, self.update, self.adjust, self.forget, self.purge]
        others = [self.save, self.hosts_edit, self.hosts_edit, self.restore, self.sync]
        action = self.random.choice(edits + others if memories else others)
        memory = self.random.choice(memories) if memories else None
        action(machine, memory)
        return action.__name__


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "6"))))
@pytest.mark.slow
def test_nothing_is_lost_and_nothing_purged_is_left(tmp_path, seed):
    history = History(tmp_path, seed)
    steps = []

    for _ in range(STEPS):
        steps.append(history.step())

        for machine in history.machines:
            ids = [memory["id"] for memory in machine.memories()]
            assert len(ids) == len(set(ids)), " ".join(steps)
            assert history.wanted[machine] <= machine.shown(), " ".join(steps)
            assert machine.purged & machine.stored() == set(), " ".join(steps)
