"""Whatever form a memory is written in, it comes back the same, and so do the walls around it."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem import access, codec
from crossmem.config import Group
from crossmem.model import (
    ID_PATTERN,
    Condition,
    Entity,
    Everywhere,
    InGroup,
    InProject,
    Location,
    Managed,
    Memory,
    Metadata,
    Observation,
    Origin,
    Place,
    Relation,
    Unplaced,
)
from crossmem.projects.registry import Registry
from crossmem.stores.store import Store
from crossmem.system.machine import Machine
from tests.support.client import serving
from tests.support.home import Home, write

PROJECTS = ["github.com/acme/billing", "github.com/acme/shop", "github.com/client/vault"]

projects = st.sampled_from([*PROJECTS, "github.com/other/tool"])
names = st.lists(projects | st.sampled_from(["-gone", "/old/path"]), max_size=3).map(tuple)
texts = st.text(max_size=20)
filled = st.text(min_size=1, max_size=20)
origins = st.sampled_from(
    [
        Origin("source", "claude"),
        Origin("source", "wiki"),
        Origin("doc", "doc"),
        Origin("personal", "personal"),
        Origin("personal", "vault"),
        Origin("team", "team"),
    ]
)
scopes = (
    st.builds(InProject, projects)
    | st.builds(InGroup, projects)
    | st.just(Everywhere())
    | st.builds(Unplaced, names)
)
places = st.builds(Place, scopes, origins, names)
portable_places = st.builds(Place, scopes, origins, names, upstream=projects | st.just(""))
roles = (
    st.none()
    | st.builds(Entity, filled)
    | st.builds(Observation, filled, texts)
    | st.builds(Relation, texts, filled, texts, texts)
)


@st.composite
def memories(draw):
    place = draw(portable_places)
    return Memory(
        id=draw(st.from_regex(ID_PATTERN, fullmatch=True)),
        hash=draw(filled),
        title=draw(filled),
        text=draw(filled),
        place=place,
        location=Location(""),
        section=draw(texts),
        description=draw(texts),
        updated=draw(st.integers(0, 4_000_000_000)),
        importance=draw(st.integers(0, 100)),
        metadata=draw(st.builds(Metadata, texts, texts, texts, texts)),
        condition=draw(st.builds(Condition, texts, texts, st.sampled_from(["", "true", "false"]))),
        managed=draw(st.builds(Managed, texts, texts, st.just(False))) if place.is_saved else None,
        role=draw(roles),
    )


def audience(place):
    """What each kind of caller, in each project, may do with a memory."""
    machine = Machine.isolated("/nowhere")
    groups = [Group("client", ("github.com/client",), sealed=True, store="vault")]
    stores = {name: Store(name, f"/{name}") for name in ("personal", "vault")}
    stores["team"] = Store("team", "/team", team=True, matches=("github.com/acme",))
    walls = access.Walls(machine, Registry(machine), groups, stores)

    found = []
    for project in [*PROJECTS, None]:
        for who in (access.AGENT, access.APPROVED, access.PERSON):
            view = access.View(walls, project, None, who)
            found.append((view.sees(place), view.may_arrive_unasked(place, project)))
    return found


def through_json(record):
    return codec.decode(json.loads(json.dumps(record)))


@given(memories())
def test_what_json_prints_is_read_back_whole(memory):
    again = through_json(codec.as_json(memory))

    assert audience(again.place) == audience(memory.place)
    assert again == memory


@given(memories().filter(lambda memory: not memory.place.is_team))
def test_an_export_loses_only_the_author_and_a_title_that_the_text_gives(memory):
    again = through_json(codec.as_export(memory))

    assert audience(again.place) == audience(memory.place)
    assert again.title == memory.title or (memory.managed and not memory.description)
    without_author = memory.metadata._replace(author="")
    assert again == replace(memory, title=again.title, metadata=without_author)


@given(places, st.booleans(), texts)
def test_the_index_keeps_a_place(place, is_lesson, root):
    place = replace(place, origin=place.origin._replace(root=root), is_lesson=is_lesson)

    assert codec.place_from_text(codec.place_as_text(place)) == place


@pytest.mark.parametrize("command", [["export", "--include-hosts"], ["list", "--all", "--json"]])
def test_an_import_keeps_a_note_from_those_who_could_not_see_it(home, tmp_path, command):
    repo = home.repo("billing")
    vault = home.repo("vault", "client")
    write(home / ".claude/agent-memory/helper/a.md", "The kiln of client/vault cools slowly.\n")
    write(home / ".claude/rules/ts.md", '---\npaths: "**/*.ts"\n---\nNo kiln in exports.\n')
    home.save("The kiln is ours.", "--group", cwd=repo)
    home.run("init", cwd=vault)
    path = write(tmp_path / "all.json", home.run(*command))

    other = Home(tmp_path / "other")
    assert "Imported 3" in other.run("import", path)

    with serving(other, other.repo("shop")) as server:
        assert "cools slowly" not in server.call("mem_search", query="kiln")
        assert "cools slowly" in server.call("mem_search_all", query="kiln")
        assert "The kiln is ours" in server.call("mem_recall")
        assert "Only for **/*.ts: No kiln" in server.call("mem_search", query="exports")


def test_a_list_brings_no_doc_and_nothing_of_a_team_into_a_personal_store(home, repo, tmp_path):
    write(repo / "CLAUDE.md", "# Rules\n\nDeploy from main only.\n")
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.save("Releases are cut on Tuesdays.", "--shared", cwd=repo)
    home.save("The kiln is ours.", cwd=repo)
    listed = home.json("list", cwd=repo)
    path = write(tmp_path / "all.json", json.dumps(listed, indent=2))

    other = Home(tmp_path / "other")

    assert "Imported 1 memory. Skipped 2 of a team" in other.run("import", path)
    assert [memory["text"] for memory in other.json("list", "--all")] == ["The kiln is ours."]
