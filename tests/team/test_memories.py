"""What members do with memories, through the tools and the JSON API."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.support.home import Home, fact, write
from tests.support.team import PROJECT, Team
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def ids_in(pages):
    return sorted(item["id"] for page in pages for item in page["items"])


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_note_is_personal_until_it_is_promoted(team, mode):
    with team.ada.tools(mode) as ada, team.bo.tools(mode) as bo:
        names = " ".join(tool.name.removeprefix("mem_") for tool in ada.tools())
        assert names == "recall search get save update forget promote"
        saved = ada.call("mem_save", content="The kiln cools overnight.", project=PROJECT)
        memory_id = saved.split()[1].rstrip(",")
        assert "kiln" in ada.call("mem_recall", project="acme/billing")
        assert "kiln" not in bo.call("mem_recall", project="acme/billing")

        assert "for the whole team" in ada.call("mem_promote", memory_id=memory_id)

        assert "overnight. (by Ada)" in bo.call("mem_recall", project=PROJECT)
        bo.call("mem_update", memory_id=memory_id, content="The kiln cools in two days.")
        assert "by Bo" in ada.call("mem_get", memory_id=memory_id)
        ada.call("mem_forget", memory_id=memory_id)
        assert "No memory matches" in bo.call("mem_search", query="kiln")


def test_the_api_saves_lists_searches_and_forgets(team):
    ids = {team.ada.save(f"Kiln number {number} is hot.", "shared") for number in range(5)}
    team.ada.save("The shop's kiln is cold.", "shared", "acme/shop")
    team.ada.save("Answer briefly.", "shared", "everywhere")

    for query in ({}, {"query": "kiln"}):
        pages = [team.bo.get(project=PROJECT, limit=2, **query)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(team.bo.get(project=PROJECT, limit=2, cursor=cursor, **query))
        assert ids_in(pages) == sorted(ids)
        for page in pages:
            assert all(item["text"] in page["text"] for item in page["items"])
    assert str(team.folder) not in json.dumps(pages)
    assert team.bo.get(query="zeppelin") == {"items": [], "next_cursor": None, "text": ""}

    assert team.bo.texts(path="/v1/memories/context") == ["Answer briefly."]
    whole = team.bo.get("/v1/memories/context", project=PROJECT, budget=999)
    short = team.bo.get("/v1/memories/context", project=PROJECT, budget=120)
    assert len(whole["items"]) == 6
    assert 0 < len(short["text"]) <= 120 * 3.5  # A token counts as 3.5 bytes.

    path = f"/v1/memories/{min(ids)}"
    assert team.bo.ask("DELETE", path).status_code == 200
    assert team.bo.ask("DELETE", path).status_code == 404
    assert len(team.ada.texts(project=PROJECT)) == 4


def test_a_short_name_and_its_remote_are_one_project(team):
    team.ada.save("The kiln is hot.", "shared", "acme/billing")
    team.bo.save("The shed is cold.", "shared", "https://github.com/acme/billing")

    for member in (team.ada, team.bo):
        assert [len(member.texts(project=name)) for name in ("Acme/Billing", PROJECT)] == [2, 2]


def test_a_read_changes_nothing_that_a_name_means(team):
    team.ada.save("The kiln is hot.", project="acme/billing")

    assert team.ada.texts(project="gitlab.com/acme/billing") == ["The kiln is hot."]
    team.bo.save("The shed is cold.", "shared")

    assert [len(team.ada.texts(project=name)) for name in ("acme/billing", PROJECT)] == [2, 2]


def test_pages_of_equal_hits_hold_each_once(team):
    ids = {team.ada.save(f"Deploy step {number} is manual.") for number in range(45)}

    pages = [team.ada.get(query="deploy", limit=5)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(team.ada.get(query="deploy", limit=7, cursor=cursor))

    assert ids_in(pages) == sorted(ids)


def test_forgetting_ones_own_copy_leaves_the_teams(team):
    team.bo.save("Never deploy on a Friday.", "shared")
    copy_id = team.ada.save("Never deploy on a Friday.")

    team.ada.ask("DELETE", f"/v1/memories/{copy_id}")

    assert [item["kind"] for item in team.ada.get()["items"]] == ["shared"]


def test_nothing_of_the_operators_is_read_and_no_argument_is_a_path(team, home, repo):
    home.claude_note(repo, "The operator's kiln.")
    write(repo / "README.md", "The kiln of the repository.")
    write(home / ".claude/CLAUDE.md", "The kiln of the home folder.")
    home.save("The saved kiln.", cwd=repo)
    paths = (
        str(repo),
        repo.as_uri(),
        "~/code/billing",
        ".",
        "../../../code/billing",
        "a/../b",
        "C:/x",
    )

    for path in paths:
        refused = team.ada.ask("GET", "/v1/memories/context", params={"project": path})
        assert refused.status_code == 400
        assert "by its Git remote" in refused.json()["detail"]
    for project in (PROJECT, "code/billing", "stores/personal"):
        assert team.ada.get("/v1/memories/context", project=project)["text"] == ""
    assert team.ada.texts() == []


def test_a_plug_in_of_the_operators_is_not_run(home):
    write(home / "site/own-1.dist-info/METADATA", "Name: own\nVersion: 1\n")
    write(home / "site/own-1.dist-info/entry_points.txt", "[crossmem.ingesters]\nown = own:Own\n")
    write(home / "site/own.py", f"open({str(home / 'ran')!r}, 'w')")
    home.env["PYTHONPATH"] = str(home / "site")
    team = Team(home)
    ada = team.invite("Ada")

    with team.serving():
        assert ada.texts() == []

    assert not (home / "ran").exists()


def test_secrets_are_masked_and_bad_input_is_named(team):
    assert team.ada.save(f"My token is {team.ada.token}.")
    assert team.ada.texts() == ["My token is [secret]."]

    for body, status, word in (
        ("{", 400, "JSON"),
        ('{"content": "x"}', 400, "project"),
        ('{"content": " ", "project": "a/b"}', 400, "empty"),
        ('{"content": "x", "project": "a/b", "kind": "team"}', 400, "kind"),
        ('{"content": "x", "project": "a/b", "author": "Bo"}', 400, "author"),
        (json.dumps({"content": "x" * 100_001, "project": "a/b"}), 413, "100 KB"),
    ):
        refused = team.ada.ask("POST", "/v1/memories", content=body)
        assert refused.status_code == status
        assert word in refused.json()["detail"]

    for path, status in (("/v1/memories?cursor=x", 400), ("/v2", 404), ("/mcp", 405)):
        refused = team.ada.ask("GET", path)
        assert refused.status_code == status
        assert refused.json()["detail"]


def test_a_clone_and_two_instances_share_one_memory_and_nothing_personal(home, tmp_path):
    remote = tmp_path / "team.git"
    home.git(tmp_path, "init", "-q", "--bare", remote)

    cloner = Home(tmp_path / "cy", "Cy")
    project = cloner.repo("billing")
    cloner.run("store", "join", remote, cwd=project)
    cloner.save("The ferry leaves at nine.", "--shared", cwd=project)
    cloner.run("store", "sync")

    first = Team(home, "first")
    second = Team(home, "second")
    ada = first.invite("Ada")
    bo = second.invite("Bo")
    for instance in (first, second):
        home.git(tmp_path, "clone", "-q", remote, instance.folder / "team")

    with first.serving("--rate", "99"), second.serving("--rate", "99"):
        ada.save("My own kiln.")
        ada.save("The shed is cold.", "shared", "acme/billing")
        bo.save("The loom is oiled.", "shared")
        eventually(lambda: len(ada.texts(project=PROJECT)) == 4)
        eventually(lambda: len(bo.texts(project=PROJECT)) == 3)

    cloner.run("store", "sync")
    assert "The shed is cold. (by Ada)" in cloner.recall(project)
    pushed = home.git(remote, "log", "--all", "-p")
    assert "kiln" not in pushed
    assert "token" not in pushed


def test_a_file_that_is_put_in_the_store_is_served(team):
    assert team.bo.texts() == []

    write(team.folder / "team/memory/kiln.md", fact("The kiln is hot."))
    team.ada.save("The shed is cold.", "shared")

    assert sorted(team.bo.texts()) == ["The kiln is hot.", "The shed is cold."]


def test_no_acknowledged_save_is_lost_to_a_kill(team):
    acknowledged = {team.ada: [], team.bo: []}

    def keep_saving(member, kind):
        with suppress(httpx2.TransportError):
            for number in range(150):
                acknowledged[member].append(member.save(f"Note {number} is {kind}.", kind))

    with ThreadPoolExecutor() as pool:
        running = [
            pool.submit(keep_saving, team.ada, "shared"),
            pool.submit(keep_saving, team.bo, "personal"),
        ]
        eventually(lambda: all(len(ids) > 5 for ids in acknowledged.values()))
        team.process.kill()

    for future in running:
        future.result()  # This raises any error of its thread.

    with team.serving():
        for member, ids in acknowledged.items():
            assert set(ids) <= {item["id"] for item in member.get(limit=100)["items"]}


SPELLINGS = [
    "https://gitlab.com/acme/platform/api.git",
    "acme/platform/api",
    "platform/api",
    "git@work:acme/platform/api.git",
    "https://mirror.example.com/acme/platform/api",
]


@pytest.mark.parametrize("first", SPELLINGS)
def test_every_spelling_of_a_remote_is_one_project(team, first):
    team.ada.save("The kiln is hot.", "shared", first)
    for number, spelling in enumerate(SPELLINGS):
        team.bo.save(f"Kiln {number} is cold.", "shared", spelling)

    for spelling in SPELLINGS:
        assert len(team.ada.texts(project=spelling)) == 6


def test_a_personal_note_under_a_mirror_joins_the_teams_project(team):
    team.ada.save("The kiln is mine.", "personal", SPELLINGS[-1])
    team.bo.save("The kiln is hot.", "shared", SPELLINGS[0])

    for spelling in SPELLINGS:
        assert len(team.ada.texts(project=spelling)) == 2


def test_a_name_that_fits_two_projects_is_refused(team):
    for owner in ("acme", "globex"):
        team.ada.save("The kiln is hot.", "shared", f"gitlab.com/{owner}/platform/api")

    refused = team.bo.ask("GET", "/v1/memories?project=platform/api")

    assert (refused.status_code, "could be" in refused.json()["detail"]) == (400, True)
    assert len(team.bo.texts(project="acme/platform/api")) == 1


def test_a_save_keeps_its_real_remote_after_one_under_an_alias(team):
    for spelling in ("git@work:acme/billing.git", PROJECT):
        team.ada.save(f"The kiln of {spelling} is hot.", "shared", spelling)

    items = team.bo.get(project=PROJECT)["items"]

    assert [item["project"] for item in items] == ["github.com/acme/billing"] * 2
