"""In random homes, no marker appears where the design forbids it. `WALL_SEEDS` runs more."""

import os
import random
import re
import shutil
from contextlib import ExitStack
from functools import partial

import pytest

from crossmem.system import sockets
from tests.access.world import OWNERS, World
from tests.support import leader
from tests.support.client import serving
from tests.support.team import Team
from tests.support.tool_events import after_command, after_read, for_subagent

pytestmark = pytest.mark.skipif(not shutil.which("ssh", path="/usr/bin:/bin"), reason="no ssh")

SEEDS = range(int(os.environ.get("WALL_SEEDS", 2)))
QUERY = "kiln glaze cracks"


@pytest.fixture(scope="module", params=SEEDS)
def world(request, tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"), request.param)


def visitor(world, home, rules, here):
    """Return a function that checks what a caller in the project `here` was told."""

    # A folder that is no sealed owner's may be named, since its name is in its clones' paths.
    secret = [p for p in world.projects if not p.is_folder or p.group in rules.sealed]
    if here.is_folder:  # Its export names its clones, so that their walls hold after an import.
        secret = [project for project in secret if project.shelf != here.name]

    def check(asker, request, said):
        told = set(re.findall(r"mark\d+x", said))
        wrong = [n for n in world.notes if n.marker in told and not rules.allow(asker, here, n)]
        assert wrong == [], (here, request, said)
        if home is world.home:  # Not even a name may appear, unless the caller gave it.
            reaches = rules.unsealed if asker == "person" else rules.near
            named = {p for p in secret if p.name in said and p.name not in str(request)}
            assert [p for p in named if not reaches(here, p)] == [], (here, request, said)
        return told

    return check


def own_markers(world, here, *, with_readme=True):
    """Return what must reach a caller in `here`. A hook gives only the commands of a README."""
    notes = [n for n in world.notes if not (n.names or n.team or n.is_talk or n.is_lost)]
    return {n.marker for n in notes if n.project == here and (with_readme or not n.is_readme)}


def targets(world, home):
    """Some projects to ask for outright: their names and folders, and the id of a note of each."""
    projects = world.random.sample(world.projects, 3)
    folders = [world.clone(home, project) for project in projects]
    listings = [home.json("list", cwd=folder) for folder in folders]
    ids = [memories[0]["id"] for memories in listings if memories]
    return [*(project.name for project in projects), *map(str, folders)], ids


def ask_commands(world, home, folder, check):
    places, ids = targets(world, home)
    commands = [
        ["search", QUERY, "-n", "500"],
        ["list", "--all", "--json"],
        ["recall", "--explain", "-q", QUERY],
        ["review", "--json"],
        ["export", "--include-hosts"],
        ["cards", "export"],
        ["store", "list"],
        ["store", "sync"],
        ["about", "kiln"],
        ["history", "search", QUERY, "-n", "500"],
        ["history", "list", "--json"],
        ["graph", "--no-open"],
        ["forget", "-p", "unplaced"],
        *([name] for name in ("projects", "stats", "doctor", "init", "sync", "handoff")),
        ["ingest", "--rebuild"],
        *([name, memory_id] for name in ("get", "about", "restore") for memory_id in ids),
        *(
            [*name, "-p", place]
            for name in (["list"], ["recall"], ["search", QUERY], ["cards", "export", "--missing"])
            for place in places
        ),
    ]
    told = set()
    for command in commands:
        status, out, err = home.attempt(*command, cwd=folder)
        assert status in (0, 1), err
        told |= check("person", command, out + err)
    check("person", "the graph's page", (home.state / "graph.html").read_text())
    return told


def ask_hooks(home, folder, check):
    told = check("hook", "recall", home.recall(folder, "--budget", "9000"))
    for host in ("claude", "gemini", "copilot", "codex"):
        check("hook", host, home.start(host, folder))
        check("hook", host, home.prompt(folder, f"Why is it that the {QUERY}?", host))
        check("hook", host, after_command(home, folder, f"Error: the {QUERY} in kiln.py", host))
        check("hook", host, after_command(home, folder, "", host, 0, "kiln fire"))
        check("hook", host, for_subagent(home, folder, host, agent_id=f"{host}{folder.name}"))
        checkouts = folder.parent.iterdir() if host == "gemini" else [folder]
        for checkout in checkouts:
            check("hook", host, after_read(home, folder, checkout / "kiln.py", host))
    return told


def ask_tools(world, home, folder, check):
    places, ids = targets(world, home)
    calls = [
        ("mem_ingest", {}),
        ("mem_history", {}),
        *(("mem_history", {"query": note.marker}) for note in world.notes if note.is_talk),
        ("mem_recall", {"query": QUERY}),
        *(("mem_get", {"memory_id": memory_id}) for memory_id in ids),
        *(("mem_update", {"memory_id": memory_id, "importance": 50}) for memory_id in ids),
        *(("mem_link", {"source": i, "relation": "is", "target": i, "importance": 0}) for i in ids),
        *(("mem_recall", {key: place}) for key in ("project", "cwd") for place in places),
        *(("mem_search", {"query": QUERY, "project": place}) for place in places),
        *(("mem_init", {"cwd": place}) for place in places),
    ]
    with serving(home, folder) as server:
        check("hook", "mem_recall", server.reply("mem_recall"))
        told = set()
        for note in world.notes:
            told |= check("agent", note.marker, server.reply("mem_search", query=note.marker))
        for tool, arguments in calls:
            said = server.reply(tool, **arguments)
            check("agent", (tool, arguments), said)
            if tool == "mem_link" and said.startswith("Saved"):  # it quotes the other's title
                home.run("forget", said.split()[1], "--purge", "--confirm", cwd=folder)
        check("person", "mem_search_all", server.reply("mem_search_all", query=QUERY, limit=50))
    return told


@pytest.mark.slow
def test_every_caller_in_every_project_sees_its_own_and_nothing_forbidden(world):
    home = world.home
    for here in world.projects:
        folder = world.clone(home, here)
        check = visitor(world, home, world.rules, here)
        expected = own_markers(world, here)

        assert ask_hooks(home, folder, check) >= own_markers(world, here, with_readme=False)
        assert ask_commands(world, home, folder, check) >= expected
        assert ask_tools(world, home, folder, check) >= expected


@pytest.mark.slow
@pytest.mark.parametrize("is_sealed", [True, False], ids=["inside a seal", "outside"])
def test_a_leader_on_either_side_gives_each_caller_only_its_own(world, monkeypatch, is_sealed):
    home = world.home
    own = next(p for p in world.projects if (p.group in world.rules.sealed) == is_sealed)
    monkeypatch.setattr(home, "event", partial(leader.request, home))

    with leader.leading(home, world.clone(home, own)):
        for here in world.projects:
            folder = world.clone(home, here)
            check = visitor(world, home, world.rules, here)
            search = ("search", str(folder), home.env, QUERY, 500, {}, True)

            told = ask_hooks(home, folder, check)
            found = check("person", "search", str(sockets.ask(str(home.state), search, 60)))

            assert told >= own_markers(world, here, with_readme=False)
            assert found >= own_markers(world, here)


@pytest.mark.slow
def test_no_sealed_note_is_open_on_a_remote_or_a_second_machine(world):
    pushed = world.home.git(world.remotes["personal"], "log", "--all", "-p")
    for note in world.notes:
        groups = {project.group for project in (note.project, note.names) if project}
        private = set() if note.is_lost else world.rules.private
        assert not (groups & (world.rules.sealed | private) and note.marker in pushed), note

    laptop = world.laptop
    rules = world.rules._replace(open=set(), is_elsewhere=True)
    told = set()
    for here in world.repositories:
        folder = world.clone(laptop, here)
        check = visitor(world, laptop, rules, here)
        ask_hooks(laptop, folder, check)
        told |= ask_commands(world, laptop, folder, check)
        if here == world.projects[0]:
            ask_tools(world, laptop, folder, check)
    assert told


@pytest.mark.slow
def test_an_import_is_behind_the_same_walls(world):
    importer = world.importer
    rules = world.rules._replace(is_elsewhere=True)
    told = set()
    # A project with no owner is known by a path of the first machine's.
    for here in (project for project in world.repositories if project.group in OWNERS):
        folder = world.clone(importer, here)
        check = visitor(world, importer, rules, here)
        ask_hooks(importer, folder, check)
        told |= check("person", "search", importer.run("search", QUERY, "-n", "500", cwd=folder))
        with serving(importer, folder) as server:
            check("agent", "mem_search", server.reply("mem_search", query=QUERY, limit=50))
    assert told


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_a_member_is_told_all_of_the_teams_and_nothing_of_another_members(home, seed):
    chance = random.Random(seed)
    team = Team(home)
    members = [team.invite("Ada", "--admin"), team.invite("Bo"), team.invite("Cy")]
    owners = {}  # By marker. A note of the team's has no owner.
    ids = {}  # By marker.

    def hidden_from(member):
        return {marker for marker, owner in owners.items() if owner not in (None, member)}

    with team.serving("--rate", "1000"), ExitStack() as stack:
        tools = {member: stack.enter_context(member.tools()) for member in members}
        for number in range(18):
            member = chance.choice(members)
            marker = f"mark{number}x"
            kind = chance.choice(["personal", "personal", "shared"])
            project = chance.choice(["everywhere", "acme/billing", f"github.com/acme/{marker}"])
            ids[marker] = member.save(f"The {QUERY} at {marker}.", kind, project)
            owners[marker] = member if kind == "personal" else None
            target = chance.choice(sorted(owners))
            member = chance.choice(members)
            tool = chance.choice(["mem_promote", "mem_update", "mem_forget", "mem_get"])
            changes = {"importance": 90} if tool == "mem_update" else {}
            said = tools[member].reply(tool, memory_id=ids[target], **changes)
            assert ("No memory has" in said) == (target in hidden_from(member))
            if target not in hidden_from(member) and tool == "mem_promote":
                owners[target] = None
            elif target not in hidden_from(member) and tool == "mem_forget":
                del owners[target]

        for member in members:
            listed = str(member.texts(limit=100))
            assert set(re.findall(r"mark\d+x", listed)) == owners.keys() - hidden_from(member)
            said = [
                member.get(query=QUERY, limit=100),
                member.get("/v1/memories/context", project="github.com/acme/billing", query=QUERY),
                tools[member].reply("mem_recall", project="github.com/acme/shop"),
                tools[member].reply("mem_search", query=QUERY, limit=50),
                tools[member].reply("mem_save", content=f"The {QUERY}.", project="acme/billing"),
            ]
            assert not set(re.findall(r"mark\d+x", str(said))) & hidden_from(member)
