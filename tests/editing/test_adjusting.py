"""A change of importance, section or project leaves a text as its author has it."""

from pathlib import Path

import pytest

from tests.support.client import serving
from tests.support.home import fact, write

SECRET = "The kiln's password: Zq8xLm2"


@pytest.mark.parametrize(
    ("options", "key", "value"),
    [
        (["--importance", "90"], "importance", 90),
        (["-s", "Ports"], "section", "Ports"),
        (["-p", "shop"], "project", "github.com/acme/shop"),
        (["--group"], "scope", "group"),
        (["--everywhere"], "scope", "everywhere"),
    ],
)
def test_a_hosts_note_keeps_following_its_file(home, repo, options, key, value):
    home.run("init", cwd=home.repo("shop"))
    home.claude_note(repo, "The port is 5433.")
    before = home.search("port")[0]

    assert home.json("update", before["id"], *options)[key] == value
    home.claude_note(repo, "The port is 6432.")

    for _ in ("as it is", "rebuilt"):
        (hit,) = home.search("port")
        assert (hit["text"], hit[key], hit["corrected"]) == ("The port is 6432.", value, False)
        home.run("ingest", "--rebuild")
    assert home.json("restore", before["id"])[key] == before[key]


def test_adjustments_add_up_and_pass_to_a_correction(home, repo):
    home.gemini_note(repo, "The port is 5433.")
    memory_id = home.search("port")[0]["id"]

    home.run("update", memory_id, "--importance", "90")
    home.run("update", memory_id, "The port is 5433.", "--everywhere")
    assert not home.json("get", memory_id)["corrected"]
    corrected = home.json("update", memory_id, "The port is 6432.")

    assert (corrected["importance"], corrected["scope"]) == (90, "everywhere")
    assert home.found("port") == ["The port is 6432."]


def test_a_teams_adjustment_reaches_no_note_of_the_users(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.claude_note(repo, "The port is 5433.")
    memory_id = home.search("port")[0]["id"]

    moved = f"---\nadjusts: {memory_id}\nproject: everywhere\nmoved: true\n---\n"
    write(home.state / f"stores/team/memory/adjusted/{memory_id}.md", moved)

    assert home.json("get", memory_id)["scope"] == "project"


@pytest.mark.parametrize(
    "content",
    [
        SECRET,
        fact(SECRET),
        f"---\nid: k3v9x0m2ab\nproject: billing\n---\n{SECRET}",
        f"---\nsynced: true\n---\n---\nname: kiln\nmine: {SECRET}\n---\nThe kiln.",
        f"---\nid: k3v9x0m2ab\nname: Kiln\nentity_type: tool\n---\nKiln (tool). {SECRET}",
    ],
)
def test_no_command_writes_a_mask_over_a_secret(home, repo, tmp_path, content):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    write(home.state / "stores/personal/memory/kiln.md", content)
    memory_id = home.search("kiln")[0]["id"]

    for command in (
        ["update", memory_id, "--importance", "90", "-s", "Oven"],
        ["save", "Kiln", "--entity-type", "oven", "--everywhere"],
        ["update", memory_id, "-p", "billing"],
        ["forget", memory_id, "--confirm"],
        ["restore", memory_id],
        ["promote", memory_id],
    ):
        assert "Zq8xLm2" not in home.run(*command, cwd=repo)
        assert SECRET.encode() in b"".join(home.files(home.state / "stores/personal").values())
    assert b"Zq8xLm2" not in b"".join(home.files(home.state / "stores/team").values())


def test_an_edit_of_the_masked_text_is_refused(home):
    path = write(home.state / "stores/personal/memory/kiln.md", fact(SECRET))
    (hit,) = home.search("kiln")

    assert "would be lost" in home.fail("update", hit["id"], hit["text"] + " on Mondays")
    assert path.read_text() == fact(SECRET)


def test_the_file_tools_mask_only_what_they_add(home, tmp_path):
    path = write(tmp_path / "store/memory/kiln.md", f"{SECRET}\n")

    with serving(home, None, "--store", tmp_path / "store") as server:
        added = {"insert_line": 1, "insert_text": "The shed's password: Tr0ub4dor"}
        server.call("memory_insert", path="/memories/kiln.md", **added)

    assert Path(path).read_text() == f"{SECRET}\nThe shed's password: [secret]\n"


def test_what_a_host_adds_to_a_moved_note_does_not_leave_a_seal(home, repo):
    vault = home.repo("vault", "client")
    home.claude_note(vault, "The kiln is hot.")
    home.run("update", home.search("kiln")[0]["id"], "--everywhere")
    home.run("seal", "client")
    assert home.found("kiln", cwd=repo) == ["The kiln is hot."]

    home.claude_note(vault, "The kiln is hot. The merger is in May.")

    assert (home.found("merger", cwd=repo), len(home.found("merger", cwd=vault))) == ([], 1)
