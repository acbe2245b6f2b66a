"""What the user corrected or forgot wins over what a host still loads."""

import pytest

from tests.support.client import serving
from tests.support.home import write


@pytest.fixture(params=["instructions", "index"])
def loaded(request, home, repo):
    """Return the file in which Claude Code still finds the old port."""
    if request.param == "instructions":
        return write(repo / "CLAUDE.md", "## Staging\n\nThe port is 5433.")
    note = home.claude_note(repo, "The port is 5433.", "staging")
    write(note.with_name("MEMORY.md"), "- [Staging](staging.md) — on 5433\n")
    return note


def test_the_model_is_told_which_stands_and_the_user_which_file_holds_the_old(home, repo, loaded):
    memory_id = home.search("port", cwd=repo)[0]["id"]

    assert f"{loaded.name} still holds" in home.run("update", memory_id, "The port is 6432.")

    (line,) = (line for line in home.start("claude", repo).splitlines() if "6432" in line)
    assert "The user replaced" in line
    assert f"{loaded.name} with this: The port is 6432." in line
    assert "replaced" not in home.start("gemini", repo)
    with serving(home, repo) as server:
        for shown in (home.run("get", memory_id), server.call("mem_get", memory_id=memory_id)):
            assert "This is a correction" in shown


def test_a_forgotten_note_is_withdrawn_until_its_file_drops_it(home, repo, loaded):
    memory_id = home.search("port", cwd=repo)[0]["id"]

    assert str(loaded) in home.run("forget", memory_id, "--confirm")

    assert f"{loaded.name}: the user withdrew it" in home.start("claude", repo)
    assert home.start("gemini", repo) == ""
    loaded.unlink()
    assert home.start("claude", repo) == ""


def test_a_save_replies_with_the_notes_that_it_may_replace(home, repo):
    old = home.save("Use npm.", cwd=repo)
    port = home.save("The staging database listens on port 5433.", cwd=repo)
    home.save("Use npm here too.", cwd=home.repo("shop"))

    with serving(home, repo) as server:
        reply = server.call("mem_save", content="We switched to pnpm.")
        far = server.call("mem_save", content="Yarn it is.", cwd=str(home.repo("x", "globex")))

    assert f"[{old}] Use npm." in reply
    assert reply.count("\n- [") == 1
    assert "- [" not in far
    assert port in home.run("save", "The staging database is on port 6432 now.", cwd=repo)
    assert "earlier" not in home.run("save", "The kiln cools overnight.", cwd=repo)
