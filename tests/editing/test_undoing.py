"""`restore` after `update`."""

from tests.support.home import Home
from tests.support.transcripts import Talk

PORT = "Staging listens on port 5433."


def test_each_restore_goes_one_text_back_and_leaves_the_rest(home, repo):
    memory_id = home.save(PORT, cwd=repo)
    home.run("update", memory_id, "Staging listens on port 6000.")
    home.run("update", memory_id, "TEXT", "--importance", "80")

    assert home.json("restore", memory_id)["text"] == "Staging listens on port 6000."
    restored = home.json("restore", memory_id)

    assert (restored["text"], restored["title"], restored["importance"]) == (PORT, PORT, 80)
    assert "no earlier text" in home.fail("restore", memory_id)


def test_a_forgetting_is_undone_before_the_update_before_it(home, repo):
    memory_id = home.save(PORT, cwd=repo)
    home.run("update", memory_id, "TEXT")
    home.run("forget", memory_id, "--confirm")

    assert [home.json("restore", memory_id)["text"] for _ in range(2)] == ["TEXT", PORT]


def test_a_correction_goes_back_to_the_one_before_and_then_to_the_original(home, repo):
    home.claude_note(repo, "Staging listens on port 1.")
    memory_id = home.search("staging")[0]["id"]
    home.run("update", memory_id, PORT)
    home.run("update", memory_id, "TEXT")

    texts = [home.json("restore", memory_id)["text"] for _ in range(2)]

    assert texts == [PORT, "Staging listens on port 1."]


def test_a_text_that_was_changed_by_hand_since_is_not_overwritten(home, repo):
    saved = home.json("save", PORT, cwd=repo)
    home.run("update", saved["id"], "TEXT")
    with open(saved["path"], "a", encoding="utf-8") as file:
        file.write("And more.\n")

    assert "no earlier text" in home.fail("restore", saved["id"])


def test_a_purge_erases_earlier_texts_too_also_when_it_comes_by_sync(home, repo, tmp_path):
    laptop = Home(tmp_path / "laptop")
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    ids = [home.save(f"The {word} kiln cools overnight.", cwd=repo) for word in ("Otter", "Ibis")]
    Talk(home, repo, "Note that the Otter kiln cools overnight.")
    home.run("history", "on")
    for memory_id in ids:
        home.run("update", memory_id, f"It is replaced: {memory_id}.")
    for machine in (home, laptop):
        machine.run("store", "join", tmp_path / "mine.git", "--personal")
    assert "Otter" not in home.git(tmp_path / "mine.git", "log", "--all", "-p")

    home.run("forget", ids[0], "--purge", "--confirm")
    assert not home.holding("Otter")
    assert home.holding("Ibis")

    laptop.run("forget", ids[1], "--purge", "--confirm")
    for machine in (laptop, home):
        machine.run("store", "sync")
    assert not home.holding("Ibis")


def test_an_earlier_text_does_not_follow_its_memory_out_of_a_seal(home, repo):
    vault = home.repo("vault", "client")
    home.config('[groups.c]\nremotes = ["github.com/client"]\nsealed = true\n')
    memory_id = home.save("The merger closes in May.", cwd=vault)
    home.run("update", memory_id, "Deals close late.", "--everywhere", cwd=vault)

    assert "seal" in home.fail("restore", memory_id, cwd=repo)
    assert home.found("merger", cwd=repo) == []
