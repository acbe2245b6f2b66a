"""A random home with a marker in each note, and the design's rules on who may see which."""

import random
from typing import NamedTuple

from tests.support.home import Home, write
from tests.support.transcripts import Talk

OWNERS = ("acme", "globex", "initech")
SPELLINGS = ("git@github.com:{}", "https://github.com/{}.git", "gh:{}", "git@work:{}")


class Project(NamedTuple):
    name: str
    group: str
    url: str | None
    upstream: str | None = None


class Note(NamedTuple):
    marker: str
    project: Project | None = None  # None for everywhere
    is_talk: bool = False
    moved_to: Project | None = None
    is_doc: bool = False
    names: Project | None = None  # another project that its text names
    team: str | None = None  # the owner whose team store holds it


class Rules(NamedTuple):
    sealed: set[str]
    open: set[str]

    def unsealed(self, here, there):
        groups = {here.group, there.group}
        return len(groups) == 1 or not groups & self.sealed

    def near(self, here, there):
        is_near = there.group in {here.group, *self.open} or there.url is None
        return is_near and self.unsealed(here, there)

    def allow(self, asker, here, note):
        """`asker` is a hook, an agent, or a person, who stands for an approved agent too."""
        if note.names and note.names.group in self.sealed - {here.group}:
            return False
        if note.project is None:
            return note.team in (None, here.group) or (
                asker == "person" and note.team not in self.sealed
            )
        if note.is_talk:
            projects = {note.project, note.moved_to or note.project}
            owners = {p.group for p in projects if p.url or p.group in self.sealed | self.open}
            is_own = (owners or {note.project.group}) == {here.group}
            is_free = not {here.group, *owners} & self.sealed
            return asker != "hook" and (is_own or (asker == "person" and is_free))
        if asker == "hook":
            return note.project == here if note.is_doc else note.project.group == here.group
        return (self.near if asker == "agent" else self.unsealed)(here, note.project)


class World:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.notes = []
        self.home = Home(folder / "home")
        self.laptop = Home(folder / "laptop")
        self.remotes = {name: folder / f"{name}.git" for name in ("personal", "work", "team")}
        self.projects = [self._project(number) for number in range(7)]
        groups = sorted({project.group for project in self.projects})
        self.random.shuffle(groups)
        self.rules = Rules(set(groups[:2]), set(groups[2 : self.random.randint(2, 3)]))
        self.group_with_store = groups[0]
        for home in (self.home, self.laptop):
            write(home / ".ssh/config", "Host work\n  HostName github.com\n")
            home.git(folder, "config", "--global", "url.git@github.com:.insteadOf", "gh:")
        for remote in self.remotes.values():
            self.home.git(folder, "init", "-q", "--bare", remote)
        self._fill()

    def clone(self, home, project):
        folder = home / "code" / project.name
        if not folder.exists():
            home.repo(project.name, None)
            for name, url in (("origin", project.url), ("upstream", project.upstream)):
                if url:
                    home.git(folder, "remote", "add", name, url)
        return folder

    def _project(self, number):
        name = f"quux{number}z"
        owner = self.random.choice(OWNERS)
        spelt = self.random.choice(SPELLINGS).format
        return self.random.choice(
            [
                *[Project(name, owner, spelt(f"{owner}/{name}"))] * 3,
                Project(name, owner, spelt(f"ada/{name}"), spelt(f"{owner}/up{number}")),
                Project(name, name, f"https://git.heroku.com/{name}.git"),
                Project(name, name, None),
            ]
        )

    def _text(self, project=None, **fields):
        note = Note(f"mark{len(self.notes)}x", project, **fields)
        self.notes.append(note)
        named = f" As in {note.names.name}." if note.names else ""
        return f"The kiln glaze {note.marker} cracks in kiln.py.{named}"

    def _fill(self):
        home = self.home
        for project in self.projects:
            folder = self.clone(home, project)
            write(folder / "README.md", self._text(project, is_doc=True))
            rule = f"---\nglobs: *.py\n---\n{self._text(project, is_doc=True)}"
            write(folder / ".cursor/rules/kiln.mdc", rule)
            home.claude_note(folder, self._text(project), kind="feedback")
            home.gemini_note(folder, self._text(project))
            home.save(self._text(project), cwd=folder)  # before its group is sealed
            write(home.claude_memory(folder) / f"{project.name}.md", b"\0")  # for a warning
        self._configure()
        for project in self.projects:
            folder = self.clone(home, project)
            home.save(self._text(project), *self.random.choice([[], ["--group"]]), cwd=folder)
            home.claude_note(folder / "gone", self._text(project))
            other = self.random.choice(self.projects)
            Talk(home, folder, self._text(project, is_talk=True), "Yes.")
            moved = Talk(home, folder, self._text(project, is_talk=True, moved_to=other), age=30)
            moved.cwd = self.clone(home, other)
            moved.call("Bash", command="ls")
            if other.group in self.rules.sealed:
                home.claude_note(folder, self._text(project, names=other), "naming")
                home.save(self._text(names=other), "--everywhere")
        home.save(self._text(), "--everywhere")
        sealed = next(p for p in self.projects if p.group in self.rules.sealed)
        write(home / ".claude/CLAUDE.md", f"- {self._text()}\n- {self._text(names=sealed)}\n")
        rule = f"---\npaths: *.py\n---\n{self._text(names=sealed)}"
        write(home / ".claude/rules/kiln.md", rule)
        self._share()
        for machine in (home, self.laptop):
            machine.run("history", "on")

    def _configure(self):
        tables = []
        for number, group in enumerate(sorted(self.rules.sealed | self.rules.open)):
            where = (
                f'remotes = ["github.com/{group}"]'
                if group in OWNERS
                else f'paths = ["~/code/{group}"]'
            )
            kind = "sealed" if group in self.rules.sealed else "open"
            store = 'store = "work"\n' if group == self.group_with_store else ""
            tables.append(f"[groups.g{number}]\n{where}\n{kind} = true\n{store}")
        self.home.config("".join(tables))
        self.home.run("store", "join", self.remotes["work"], "--personal", "--name", "work")

    def _share(self):
        home = self.home
        if member := next((p for p in self.projects if p.group in OWNERS), None):
            folder = self.clone(home, member)
            home.run("store", "join", self.remotes["team"], cwd=folder)
            home.save(self._text(member, team=member.group), "--shared", cwd=folder)
            home.save(self._text(team=member.group), "--shared", "--everywhere", cwd=folder)
        home.run("store", "join", self.remotes["personal"], "--personal")
        for project in self.projects:
            home.run("store", "sync", cwd=self.clone(home, project))
        self.laptop.run("store", "join", self.remotes["personal"], "--personal")
        self.laptop.run("store", "join", self.remotes["work"], "--personal", "--name", "job")
