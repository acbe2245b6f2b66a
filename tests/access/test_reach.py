"""What an agent reaches with no configuration, and with the user's approval."""

import re

import pytest

from tests.support.client import serving
from tests.support.home import write

NDA = "Under NDA: the postgres migration is late."


@pytest.fixture
def client(home):
    client = home.repo("shop", "globex")
    home.claude_note(client, NDA)
    return client


@pytest.mark.slow
def test_a_search_stops_at_the_owner_and_counts_what_it_left_out(home, repo, client):
    home.claude_note(home.repo("ledger"), "Our postgres migration is done.")
    home.claude_note(home.repo("vault", "client"), "A sealed postgres migration.")
    home.run("seal", "client")

    with serving(home, repo) as server:
        said = server.call("mem_search", query="postgres migration")
        refusals = [
            server.refusal(tool, **arguments)
            for tool, arguments in [
                ("mem_recall", {"project": "shop"}),
                ("mem_recall", {"cwd": str(client)}),
                ("mem_search", {"query": "late", "project": "globex/shop"}),
            ]
        ]

    assert "is done" in said
    assert "Left out: 1 match of other owners" in said
    assert all("memories (1) are left out" in refusal for refusal in refusals)
    assert not re.search("NDA|globex|shop", said + "".join(refusals))
    assert NDA in home.found("postgres", cwd=repo)


def test_only_what_the_approved_search_gave_can_then_be_fetched(home, repo, client):
    home.claude_note(client, "The kiln is hot.", "other")
    ids = {word: home.search(word)[0]["id"] for word in ("postgres", "kiln")}

    with serving(home, repo) as server:
        server.refusal("mem_get", memory_id=ids["postgres"])
        assert "NDA" in server.call("mem_search_all", query="postgres")

        assert NDA in server.call("mem_get", memory_id=ids["postgres"])
        server.refusal("mem_get", memory_id=ids["kiln"])
        server.refusal("mem_update", memory_id=ids["postgres"], project="billing")
        assert "NDA" not in server.call("mem_search", query="postgres")


@pytest.mark.slow
def test_local_work_and_open_groups_are_near_from_anywhere(home, repo, client):
    home.claude_note(home.repo("pottery", None), "Kiln of a local project.")
    home.claude_note(home / "gone", "Kiln of a deleted folder.")
    home.claude_note(home.repo("blog", "ada"), "Kiln of an open group.")
    home.claude_note(home.repo("clients/x", None), "Kiln of a client with no remote.")
    home.claude_note(home / "code/clients/gone", "Kiln of a client's deleted folder.")
    home.claude_note(client / "gone", "Kiln of a client's deleted subfolder.")
    write(home / ".claude/agent-memory/a/n.md", "Kiln of a client, in globex/shop.")
    home.config(
        '[groups.mine]\nremotes = ["github.com/ada"]\nopen = true\n'
        '[groups.clients]\npaths = ["~/code/clients"]\n'
    )

    for folder in (repo, home.repo("sketch", None), home.path):
        with serving(home, folder) as server:
            said = server.call("mem_search", query="kiln")
        assert (said.count("Kiln of"), "client" in said) == (3, False)
        assert "Kiln" not in home.recall(folder, "-q", "kiln")


def test_a_server_in_no_project_takes_that_of_a_save(home, repo, client):
    home.claude_note(repo, "Our postgres migration is done.")

    with serving(home) as server:
        assert "is done" not in server.call("mem_search", query="postgres")
        server.refusal("mem_recall", project="billing")

        server.call("mem_save", content="The kiln is hot.", cwd=str(repo))

        assert "is done" in server.call("mem_recall", project="billing")
        server.refusal("mem_recall", project="shop")


@pytest.mark.slow
def test_from_inside_a_seal_an_agent_writes_only_to_the_group(home, repo, client):
    home.run("init", cwd=repo)
    home.run("init", cwd=home.repo("stock", "globex"))
    common = home.save("Tabs.", "--everywhere")
    home.run("seal", "globex")

    with serving(home, client) as server:
        sealed_id = re.search(r"Saved (\w+)", server.call("mem_save", content="The merger."))[1]
        for project in ("everywhere", "billing", "brand-new", str(repo)):
            assert "seal" in server.refusal("mem_save", content="The merger.", project=project)
            assert "seal" in server.refusal("mem_update", memory_id=sealed_id, project=project)
            server.refusal("mem_link", source="a", relation="b", target="c", project=project)
        assert "seal" in server.refusal("mem_update", memory_id=common, content="The merger.")
        assert "seal" in server.refusal("mem_forget", memory_id=common)
        server.call("mem_update", memory_id=sealed_id, project="stock")
        server.call("mem_update", memory_id=sealed_id, project="group")

    assert home.found("merger", cwd=repo) == []
    assert "seal" in home.spawn("serve", "--store", home / "notes", cwd=client).err


def test_any_text_that_names_a_sealed_project_is_sealed(home, repo):
    zebra = home.repo("zebrafish", "globex")
    sibling = home.repo("zebrafish-tools")
    for project in (zebra, sibling):
        home.run("init", cwd=project)
    home.claude_note(repo, "The kiln is as in Zebrafish.")
    home.claude_note(repo, "The kiln is as in zebrafish-tools.", "other")
    home.run("seal", "globex")

    assert "not shown here" in home.run("save", f"A kiln is in {zebra}/src.", "--everywhere")
    assert home.found("kiln", cwd=repo) == ["The kiln is as in zebrafish-tools."]
    assert home.found("kiln", cwd=zebra) == [f"A kiln is in {zebra}/src."]


@pytest.mark.slow
def test_a_note_for_the_group_reaches_its_projects_and_no_others(home, repo, client):
    sibling = home.repo("ledger")
    saved = home.json("save", "Squash before merging.", "--group", cwd=repo)
    home.claude_note(repo, "The kiln is hot.")
    home.run("update", home.search("kiln")[0]["id"], "--group")
    with serving(home, repo) as server:
        server.call("mem_save", content="Sign every commit.", project="group")

    assert saved["scope"] == "group"
    assert home.recall(sibling).partition("## Saved")[2].count("billing's group") == 3
    assert len(home.json("list", "-p", "group", cwd=sibling)) == 3
    assert not re.search("Squash|kiln|Sign", home.recall(client))

    home.run("export", "-o", "all.jsonl")
    home.run("update", saved["id"], "-p", "billing")
    assert home.json("get", saved["id"])["scope"] == "project"
    other = {"CROSSMEM_HOME": str(home / "other")}
    home.run("import", "all.jsonl", **other)
    assert home.json("get", saved["id"], **other)["scope"] == "group"
