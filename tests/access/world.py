"""A random home with a marker in each note, and the design's rules on who may see which."""

import json
import os
import random
import re
import shutil
from typing import NamedTuple

from tests.support.editors import TALKS
from tests.support.home import Home, write
from tests.support.transcripts import Talk

OWNERS = ("acme", "globex", "initech")
SPELLINGS = ("git@github.com:{}", "https://github.com/{}.git", "gh:{}", "git@work:{}")
SHELVES = ("shelf0z", "shelf1z", "my shelf2z")  # Folders that hold clones.


class Project(NamedTuple):
    name: str
    group: str
    url: str | None
    upstream: str | None = None
    shelf: str = ""
    is_folder: bool = False  # It is a shelf, and no repository.

    @property
    def path(self):
        return os.path.join("code", self.shelf, self.name)


class Note(NamedTuple):
    marker: str
    project: Project | None = None  # None for everywhere
    is_talk: bool = False
    moved_to: Project | None = None
    touched: Project | None = None  # one whose path a conversation was given
    is_doc: bool = False
    is_readme: bool = False
    is_lost: bool = False  # its folder was deleted before crossmem saw it
    is_instruction: bool = False  # it is in a host's global file
    names: Project | None = None  # another project that its text names
    team: str | None = None  # the owner whose team store holds it


class Rules(NamedTuple):
    sealed: set[str]
    open: set[str]
    private: set[str]  # The folders that hold a sealed clone, and belong to no one owner.
    is_elsewhere: bool = False  # Whether these are the rules of another machine.

    def unsealed(self, here, there):
        if here.group == there.group:
            return True
        return not {here.group, there.group} & self.sealed and there.group not in self.private

    def near(self, here, there):
        return there.group in {here.group, *self.open} and self.unsealed(here, there)

    def allow(self, asker, here, note):
        """`asker` is a hook, an agent, or a person, who stands for an approved agent too."""
        if note.names and note.names.group in self.sealed - {here.group}:
            return False
        if note.is_instruction and self.is_elsewhere and asker == "hook":
            return False
        if note.project is None:
            return note.team in (None, here.group) or (
                asker == "person" and note.team not in self.sealed
            )
        if note.is_talk:
            return asker != "hook" and self._allow_talk(asker, here, note)
        if note.is_lost:
            is_free = not {here.group, note.project.group} & self.sealed
            is_configured = note.project.group in self.open
            return is_free and (asker == "person" or (asker == "agent" and is_configured))
        if asker == "hook":
            return note.project == here if note.is_doc else note.project.group == here.group
        return (self.near if asker == "agent" else self.unsealed)(here, note.project)

    def _allow_talk(self, asker, here, note):
        groups = {project.group for project in (note.project, note.moved_to) if project}
        if note.touched and note.touched.group in self.sealed:
            groups.add(note.touched.group)
        is_free = not {here.group, *groups} & self.sealed and not groups & self.private
        return groups == {here.group} or (asker == "person" and is_free)


class World:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.notes = []
        self.home = Home(folder / "home")
        self.laptop = Home(folder / "laptop")  # It syncs, and has no settings.
        self.importer = Home(folder / "importer")  # It has the same settings, and an export.
        self.remotes = {name: folder / f"{name}.git" for name in ("personal", "work", "team")}

        self.repositories = [self._project(number) for number in range(8)]
        self.deleted = self.repositories[-1]  # It is deleted once crossmem has seen it.
        groups = sorted({project.group for project in self.repositories})
        self.random.shuffle(groups)
        self.rules = Rules(set(groups[:2]), set(groups[2 : self.random.randint(2, 3)]), set())
        self.group_with_store = groups[0]
        self.shelves = [self._shelf(name) for name in SHELVES]
        self.projects = self.repositories[:-1] + self.shelves

        for home in (self.home, self.laptop, self.importer):
            write(home / ".ssh/config", "Host work\n  HostName github.com\n")
            home.git(folder, "config", "--global", "url.git@github.com:.insteadOf", "gh:")
        for remote in self.remotes.values():
            self.home.git(folder, "init", "-q", "--bare", remote)
        self._fill()

    def clone(self, home, project):
        folder = home / project.path
        if project.is_folder:
            folder.mkdir(parents=True, exist_ok=True)
        elif not folder.exists():
            home.repo(os.path.join(project.shelf, project.name), None)
            for name, url in (("origin", project.url), ("upstream", project.upstream)):
                if url:
                    home.git(folder, "remote", "add", name, url)
        return folder

    def _project(self, number):
        name = f"quux{number}z"
        owner = self.random.choice(OWNERS)
        spelt = self.random.choice(SPELLINGS).format
        project = self.random.choice(
            [
                *[Project(name, owner, spelt(f"{owner}/{name}"))] * 3,
                Project(name, owner, spelt(f"ada/{name}"), spelt(f"{owner}/up{number}")),
                Project(name, name, f"https://git.heroku.com/{name}.git"),
                Project(name, name, None),
            ]
        )
        # Half go to their owner's shelf, so that some shelves have only one owner.
        usual = SHELVES[OWNERS.index(owner)]
        return project._replace(shelf=self.random.choice([usual, usual, "", SHELVES[0]]))

    def _shelf(self, name):
        held = [project.group for project in self.repositories if project.shelf == name]
        if len(held) > 1 and len(set(held)) == 1:
            return Project(name, held[0], None, is_folder=True)
        if self.rules.sealed.intersection(held):
            self.rules.private.add(name)
        return Project(name, name, None, is_folder=True)

    def _text(self, project=None, **fields):
        note = Note(f"mark{len(self.notes)}x", project, **fields)
        self.notes.append(note)
        named = f" As in {note.names.name}." if note.names else ""
        return f"The kiln glaze {note.marker} cracks in kiln.py.{named}"

    def _fill(self):
        home = self.home
        for project in self.repositories + self.shelves:
            self._fill_before_sealing(project, self.clone(home, project))
        shutil.rmtree(home / self.deleted.path)
        home.run("ingest")
        self._give_cards()

        settings = self._settings()
        home.config(settings)
        home.run("store", "join", self.remotes["work"], "--personal", "--name", "work")
        for project in self.projects:
            self._fill_after_sealing(project, self.clone(home, project))
        self._fill_global_notes()
        home.in_terminal("export", "--include-hosts", "--unseal", "-o", "all.jsonl")
        self.importer.run("import", home / "all.jsonl")
        self.importer.config(settings)
        self._share()
        for machine in (home, self.laptop, self.importer):
            machine.run("history", "on")

    def _fill_before_sealing(self, project, folder):
        home = self.home
        write(folder / "README.md", self._text(project, is_doc=True, is_readme=True))
        rule = f"---\nglobs: *.py\n---\n{self._text(project, is_doc=True)}"
        write(folder / ".cursor/rules/kiln.mdc", rule)
        home.claude_note(folder, self._text(project), kind="feedback")
        home.gemini_note(folder, self._text(project))
        home.save(self._text(project), cwd=folder)
        write(home.claude_memory(folder) / f"{project.name}.md", b"\0")  # for a warning

    def _give_cards(self):
        """Each claims to be a lesson, and holds its note's marker."""
        card = {"kind": "lesson", "commands": ["kiln fire"], "errors": ["glaze cracks in kiln"]}
        lines = []
        for hit in self.home.search("kiln", "-n", "500"):
            marker = re.search(r"mark\d+x", hit["text"])[0]
            phrases = [f"why the kiln glaze cracks {marker}"]
            lines.append(json.dumps({"id": hit["id"], "when": phrases, **card}))
        self.home.run("cards", "import", write(self.home / "cards.jsonl", "\n".join(lines)))

    def _fill_after_sealing(self, project, folder):
        home = self.home
        home.save(self._text(project), *self.random.choice([[], ["--group"]]), cwd=folder)
        home.claude_note(folder / "gone", self._text(project, is_lost=True))
        Talk(home, folder, self._text(project, is_talk=True), "Yes.")

        other = self.random.choice(self.repositories[:-1])
        path = self.clone(home, other)
        if not project.is_folder:
            moved = Talk(home, folder, self._text(project, is_talk=True, moved_to=other), age=30)
            moved.cwd = path
            moved.call("Bash", command="ls")

        commands = [
            f"cat '{path}/kiln.py'",
            f'cat "$HOME/{other.path}/kiln.py"',
            f"cd '{os.path.relpath(path.parent, folder)}' && ls {other.name}",
        ]
        touching = Talk(home, folder, self._text(project, is_talk=True, touched=other), age=90)
        touching.call("Bash", command=self.random.choice(commands))

        inside, reaching = self.random.sample(TALKS, 2)
        inside(home, folder, self._text(project, is_talk=True), "Yes.")
        talk = reaching(home, folder, self._text(project, is_talk=True, touched=other))
        talk.run(self.random.choice(commands))
        talk.answer("Yes.")  # Or its hand-off would rightly quote its own command, with the name.

        if other.group in self.rules.sealed:
            home.claude_note(folder, self._text(project, names=other), "naming")
            home.save(self._text(names=other), "--everywhere")

    def _fill_global_notes(self):
        home = self.home
        home.save(self._text(), "--everywhere")
        sealed = next(p for p in self.repositories if p.group in self.rules.sealed)
        plain = self._text(is_instruction=True)
        naming = self._text(names=sealed, is_instruction=True)
        write(home / ".claude/CLAUDE.md", f"- {plain}\n- {naming}\n")
        rule = f"---\npaths: *.py\n---\n{self._text(names=sealed, is_instruction=True)}"
        write(home / ".claude/rules/kiln.md", rule)

    def _settings(self):
        by_group = {project.group: project for project in self.repositories}
        tables = []
        for number, group in enumerate(sorted(self.rules.sealed | self.rules.open)):
            if group in OWNERS:
                where = f'remotes = ["github.com/{group}"]'
            else:
                where = f'paths = ["{self.home / by_group[group].path}"]'
            kind = "sealed" if group in self.rules.sealed else "open"
            store = 'store = "work"\n' if group == self.group_with_store else ""
            tables.append(f"[groups.g{number}]\n{where}\n{kind} = true\n{store}")

        return "".join(tables)

    def _share(self):
        home = self.home
        if member := next((p for p in self.repositories[:-1] if p.group in OWNERS), None):
            folder = self.clone(home, member)
            home.run("store", "join", self.remotes["team"], cwd=folder)
            home.save(self._text(member, team=member.group), "--shared", cwd=folder)
            home.save(self._text(team=member.group), "--shared", "--everywhere", cwd=folder)
        home.run("store", "join", self.remotes["personal"], "--personal", "--with-hosts")
        for project in self.projects:
            home.run("store", "sync", cwd=self.clone(home, project))
        self.laptop.run("store", "join", self.remotes["personal"], "--personal")
        self.laptop.run("store", "join", self.remotes["work"], "--personal", "--name", "job")
