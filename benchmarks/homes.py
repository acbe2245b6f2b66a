"""Throw-away home folders, filled with Claude Code memories from a corpus.

A corpus is a folder with `projects/<name>/*.md`, each project's memory files.
"""

import itertools
import json
import os
import random
import subprocess
from contextlib import contextmanager
from pathlib import Path

from crossmem.hosts.claude.notes import folder_name
from crossmem.system.machine import Machine

NOTES_PER_PROJECT = 50
_SESSIONS = 2000
_TRANSCRIPT_BYTES = 2_000_000
_HOST_SETTINGS = ("CROSSMEM", "CLAUDE", "GEMINI", "COPILOT", "CODEX", "VSCODE", "XDG", "GIT_")


def environment(home):
    """This environment, moved to another home. The model cache stays where it is."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_HOST_SETTINGS)}
    return {"HF_HOME": str(Path.home() / ".cache/huggingface"), **kept, "HOME": str(home)}


def machine(home, project="newcomer"):
    return Machine(str(home), str(home / "code" / project), "linux", environment(home), {})


def memory_folder(home, project):
    return home / ".claude/projects" / folder_name(str(home / "code" / project)) / "memory"


def paths_of(home, labels):
    """Where the notes are that labels call `project/file.md`."""
    names = (label.split("/") for label in labels)
    return {str(memory_folder(home, project) / name) for project, name in names}


def add_project(home, name):
    """A repository of the owner `example`. Returns its memory folder."""
    folder = home / "code" / name
    if not folder.exists():
        subprocess.run(["git", "init", "-q", "--template=", folder], check=True)
        with open(folder / ".git/config", "a") as config:
            config.write(f'[remote "origin"]\n\turl = git@github.com:example/{name}.git\n')
        memory_folder(home, name).mkdir(parents=True)
    return memory_folder(home, name)


def notes_of(corpus):
    return sorted(Path(corpus).glob("projects/*/*.md"))


def copy_notes(home, notes):
    add_project(home, "newcomer")
    for note in notes:
        (add_project(home, note.parent.name) / note.name).write_bytes(note.read_bytes())


def prose_of(notes):
    bodies = (note.read_text("utf-8-sig").split("\n---\n")[-1] for note in notes)
    return [line for body in bodies for line in body.splitlines() if _is_prose(line)]


def recombine(home, notes, count):
    """`count` distinct notes, each of ten lines drawn from `notes`."""
    lines = prose_of(notes)
    rng = random.Random(0)
    add_project(home, "newcomer")
    for number in range(count):
        head = f"name: note-{number}\ndescription: {json.dumps(rng.choice(lines)[:140])}"
        body = "\n\n".join(rng.sample(lines, 10))
        path = add_project(home, f"project-{number // NOTES_PER_PROJECT}") / f"note_{number}.md"
        path.write_text(f"---\n{head}\nmetadata:\n  type: project\n---\n\n{body}\n", "utf-8")


@contextmanager
def transcripts(home):
    """For a while, 4 GB of sessions beside the memory folders, in sparse files."""
    projects = itertools.cycle(sorted(home.glob(".claude/projects/*")))
    sessions = [next(projects) / f"session-{number}" for number in range(_SESSIONS)]
    for session in sessions:
        session.mkdir()
        with open(session.with_suffix(".jsonl"), "wb") as transcript:
            transcript.truncate(_TRANSCRIPT_BYTES)
    os.sync()  # Otherwise the trial's own flush would pay for making them.
    try:
        yield
    finally:
        for session in sessions:
            session.rmdir()
            session.with_suffix(".jsonl").unlink()
        os.sync()


def _is_prose(line):
    return len(line) > 40 and line.lstrip("*- ")[:1].isalpha()
