"""What an agent reaches with no configuration, and with the user's approval."""

import re

import pytest

from tests.support.client import serving
from tests.support.home import write

pytestmark = pytest.mark.slow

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


def test_only_open_groups_and_configured_sources_are_near_from_anywhere(home, repo, client):
    home.claude_note(home.repo("blog", "ada"), "Kiln of an open group.")
    write(home / "wiki/kiln.md", "Kiln of the wiki.")
    write(home / "wiki/other.md", "Kiln of a client, in globex/shop.")
    home.claude_note(home.repo("pottery", None), "Kiln of a client with no remote.")
    home.claude_note(write(home / "hg/.hg/requires", "").parents[1], "Kiln of a client in hg.")
    home.claude_note(home / "gone", "Kiln of a client's deleted clone, unlike acme/billing.")
    home.claude_note(f"{repo}-legacy", "Kiln of a client's deleted clone with a similar name.")
    write(home / ".claude/agent-memory/a/n.md", "Kiln of some client.")
    home.config(
        '[groups.mine]\nremotes = ["github.com/ada"]\nopen = true\n'
        '[sources.wiki]\npath = "~/wiki"\n'
    )

    for folder in (repo, home.repo("sketch", None), home.path):
        with serving(home, folder) as server:
            near = server.call("mem_search", query="kiln")
            approved = server.call("mem_search_all", query="kiln")
        assert (near.count("Kiln of"), "client" in near) == (2, False)
        assert approved.count("Kiln of") == 8


def test_an_unplaced_note_is_near_the_projects_that_it_names(home, repo, client):
    home.run("init", cwd=repo)
    write(home / ".claude/agent-memory/a/n.md", "The kiln of acme/billing is hot.")

    with serving(home, repo) as server:
        assert "is hot" in server.call("mem_search", query="kiln")
    with serving(home, client) as server:
        assert "is hot" not in server.call("mem_search", query="kiln")


def test_no_tool_reads_a_folder_out_of_reach(home, repo):
    taxes = write(home / "Documents/taxes/README.md", "# Taxes\n\nMy income is large.\n").parent

    for folder in (repo, home.path):
        with serving(home, folder) as server:
            for tool in ("mem_recall", "mem_init"):
                assert "outside" in server.refusal(tool, cwd=str(taxes))

    assert home.found("income") == []


def test_a_subfolder_of_a_plain_folder_is_the_agents_own_project(home):
    subfolder = write(home / "thesis/chapters/one.tex", "").parent
    home.claude_note(subfolder.parent, "The kiln is hot.")

    with serving(home, subfolder.parent) as server:
        assert "is hot" in server.call("mem_recall", cwd=str(subfolder))


def test_the_lines_that_setup_shows_group_the_projects_with_no_remote(home, repo):
    pottery = home.repo("pottery", None)
    home.claude_note(pottery, "The kiln is hot.")
    home.claude_note(home.repo("my sketch", None), "The kiln is drawn.")
    home.claude_note(repo, "The kiln is billed.")
    home.claude_note(repo.parent, "The kiln is above them all.")

    shown = home.run("setup", "--no-semantic")
    home.config(re.search(r"(?s)\[groups.*\]", shown)[0])

    with serving(home, pottery) as server:
        said = server.call("mem_search", query="kiln")
    assert re.findall(r"kiln is (\w+)", said) in (["hot", "drawn"], ["drawn", "hot"])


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
    assert len(re.findall("Squash|kiln|Sign", home.recall(sibling))) == 3
    assert len(home.json("list", "-p", "group", cwd=sibling)) == 3
    assert not re.search("Squash|kiln|Sign", home.recall(client))

    home.run("export", "-o", "all.jsonl")
    home.run("update", saved["id"], "-p", "billing")
    assert home.json("get", saved["id"])["scope"] == "project"
    other = {"CROSSMEM_HOME": str(home / "other")}
    home.run("import", "all.jsonl", **other)
    assert home.json("get", saved["id"], **other)["scope"] == "group"
