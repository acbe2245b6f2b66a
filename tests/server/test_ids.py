"""The start of an id stands for it, and `mem_get` takes several ids and pages a long note."""

import re

import pytest

from tests.support.client import serving
from tests.support.home import write

pytestmark = pytest.mark.slow

SEAL = '[groups.client]\nremotes = ["github.com/client/*"]\nsealed = true\n'


def saved_as(home, memory_id, project, text):
    head = f"name: {text}\nmetadata:\n  id: {memory_id}\n  project: github.com/{project}"
    write(home.state / f"stores/personal/memory/{memory_id}.md", f"---\n{head}\n---\n\n{text}\n")


@pytest.fixture
def alike(home, repo):
    home.save("The store exists.", "--everywhere")
    home.repo("shop")
    saved_as(home, "k3v9aaaaaa", "acme/billing", "Ours")
    saved_as(home, "k3v9bbbbbb", "acme/shop", "Theirs")


def test_the_digests_short_id_works_in_every_command(home, repo):
    home.save("The kiln is hot.", cwd=repo)
    (start,) = re.findall(r"- \[(\w{4})\] ", home.recall(repo))

    assert "is hot" in home.run("get", start, cwd=repo)
    assert "is hot" in home.run("about", start, cwd=repo)
    assert "The kiln is hot" in home.run("link", start, "stands in", "Shed", cwd=repo)
    home.run("update", start, "The kiln is cold.", cwd=repo)
    home.run("forget", start, "--confirm", cwd=repo)
    home.run("restore", start, cwd=repo)
    assert "is cold" in home.run("get", start, cwd=repo)
    assert "No memory has" in home.fail("get", start[:3], cwd=repo)


def test_a_read_prefers_this_project_and_a_write_never_guesses(home, repo, alike):
    assert "Ours" in home.run("get", "k3v9", cwd=repo)

    for command in (["update", "k3v9", "Changed"], ["forget", "k3v9", "--confirm"]):
        assert "k3v9aaaaaa (Ours), k3v9bbbbbb (Theirs)" in home.fail(*command, cwd=repo)


def test_link_and_about_take_the_start_of_a_siblings_id(home, repo, alike):
    assert "Ours" in home.run("about", "k3v9", cwd=repo)
    assert "Theirs" in home.run("about", "[K3V9B]", cwd=repo)
    assert "Theirs" in home.run("link", "k3v9b", "needs", "Shed", cwd=repo)


def test_a_forgotten_note_is_a_match_only_for_undoing(home, repo, alike):
    home.run("forget", "k3v9b", "--confirm", cwd=repo)

    home.run("update", "k3v9", "Changed", cwd=repo)

    assert "k3v9bbbbbb (forgotten)" in home.fail("restore", "k3v9", cwd=repo)


def test_a_sealed_note_is_no_match(home, repo, alike):
    saved_as(home, "k3v9bbbbbb", "client/ledger", "Theirs")
    home.config(SEAL)

    home.run("update", "k3v9", "Changed", cwd=repo)

    assert "No memory has" in home.fail("get", "k3v9b", cwd=repo)


def test_ids_that_start_alike_in_one_project_are_given_whole(home, repo, alike):
    saved_as(home, "k3v9bbbbbb", "acme/billing", "Also ours")

    assert "[k3v9aaaaaa]" in home.recall(repo)


def test_several_ids_come_at_once_and_a_bad_one_costs_nothing(home, repo):
    ids = [home.save(f"Kiln {number} is hot.", cwd=repo) for number in range(2)]

    with serving(home, repo) as server:
        for given in (ids, f"[{ids[0][:6]}], zzzzzzzzzz {ids[1]}"):
            assert re.findall(r"\nKiln (\d)", server.call("mem_get", memory_id=given)) == ["0", "1"]


def test_an_approval_does_not_reach_a_note_that_is_asked_for_beside_its_results(home, repo):
    far = home.repo("shop", "globex")
    found = home.save("The kiln is hot.", cwd=far)
    other = home.save("The safe is behind the clock.", cwd=far)

    with serving(home, repo) as server:
        server.call("mem_search_all", query="kiln")

        assert "clock" not in server.reply("mem_get", memory_id=[found, other])


def test_a_long_note_comes_in_pages(home, repo):
    lines = [f"Line {number} of the runbook says to check the queue." for number in range(1700)]
    home.claude_note(repo, "\n".join(lines))
    memory_id = home.search("runbook")[0]["id"]

    with serving(home, repo) as server:
        pages = [server.call("mem_get", memory_id=memory_id)]
        while f"page={len(pages) + 1}" in pages[-1]:
            pages.append(server.call("mem_get", memory_id=memory_id, page=len(pages) + 1))

    assert max(map(len, pages)) < 20_000
    assert re.findall(r"(?m)^Line .*", "".join(pages)) == lines


def test_a_section_leads_to_the_rest_of_its_file(home, repo):
    sections = "".join(f"## Finding {n}\n\nThe cache {n} is cold.\n\n" for n in range(5))
    write(home.claude_memory(repo) / "survey.md", sections)
    (start,) = re.findall(r"- \[(\w+)\] ", home.recall(repo))

    with serving(home, repo) as server:
        assert "Finding 4" in server.call("mem_get", memory_id=start)
