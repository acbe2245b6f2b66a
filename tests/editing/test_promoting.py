import pytest

from tests.support.home import write


@pytest.fixture
def ids(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    write(repo / "README.md", "A doc is in the repository already.")
    home.claude_note(repo, f"The kiln is set in {repo}/kiln.toml.")
    home.save("Another project's.", cwd=home.repo("shop"))
    return [home.search("kiln")[0]["id"], home.save("The shed is cold.", cwd=repo)]


def shared(home):
    return sorted(m["text"] for m in home.json("list", "--all") if m["kind"] == "shared")


def test_a_terminal_shows_the_exact_text_and_asks(home, repo, ids):
    said = home.in_terminal("promote", *ids, typed="n\n")
    assert "The kiln is set in kiln.toml." in said and "Share 2 memories" in said
    assert shared(home) == []

    home.in_terminal("promote", *ids, typed="y\n")

    assert shared(home) == ["The kiln is set in kiln.toml.", "The shed is cold."]


def test_a_project_needs_a_terminal_or_confirm(home, repo, ids):
    assert "pass --confirm" in home.fail("promote", "-p", "billing", cwd=repo)

    promoted = home.json("promote", "-p", "billing", "--confirm", cwd=repo)

    assert sorted(memory["id"] for memory in promoted) == sorted(ids)
    assert len(shared(home)) == 2


def test_a_project_leaves_out_what_is_private_or_shared_already(home, repo, ids):
    home.claude_note(home.repo("zanzibar", "client"), "The merger closes in March.")
    home.run("seal", "github.com/client")
    home.claude_note(repo, "As in client/zanzibar, the okapi is slow.", "naming")
    home.claude_note(repo, "The user is on leave in May.", "leave", kind="user")
    home.claude_note(repo, "The shed is cold.", "shed")

    for _ in range(2):
        home.run("promote", "-p", "billing", "--confirm", cwd=repo)

    team = [path.read_text() for path in home.state.glob("stores/team/memory/*.md")]
    assert sorted(text.splitlines()[-1] for text in team) == [
        "The kiln is set in kiln.toml.",
        "The shed is cold.",
    ]


def test_if_one_cannot_be_shared_none_is(home, ids):
    other = home.save("Of another owner.", cwd=home.repo("far", "globex"))

    assert "Nothing was shared" in home.fail("promote", *ids, other)
    assert shared(home) == []
