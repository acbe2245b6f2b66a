import itertools
import re
from pathlib import Path

import pytest

from crossmem.model import id_from
from tests.support.home import write


def test_a_save_says_where_it_went_and_is_one_memory_however_often_made(home, repo):
    said = home.run("save", "The kiln cools overnight.", cwd=repo)

    assert re.match(r"Saved [a-z][a-z0-9]{9} for github.com/acme/billing", said)
    assert "Already saved" in home.run("save", "The kiln  cools overnight.", cwd=repo)
    assert home.json("stats")["memories"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "---\nproject: everywhere\n---\nx",
        "[bold]list[int] :key: [/x]",
        "'; DROP TABLE memories; --",
        "- a bullet → 茶 🚀",
        "# A\n\nb\n\n# C\n\nd",
    ],
)
def test_text_stays_text(home, repo, text):
    saved = home.save(text, "-s", "a: b #c", cwd=repo)
    home.run("ingest", "--rebuild")

    memory = home.json("get", saved)

    assert (memory["text"], memory["section"], memory["scope"]) == (text, "a: b #c", "project")
    assert text in home.run("get", saved)


@pytest.mark.parametrize(
    ("text", "reason"),
    [(" \n", "empty"), ("x" * 100_001, "100 KB"), ("x" * 900_000, "100 KB")],
    ids=["empty", "long", "endless"],
)
def test_a_bad_save_is_refused(home, repo, text, reason):
    assert reason in home.fail("save", "-", stdin=text, cwd=repo)
    assert home.json("list", "--all") == []


def test_hand_edits_are_picked_up_and_unknown_keys_survive_an_update(home, repo):
    memory = home.json("save", "The kiln is hot.", cwd=repo)
    path = Path(memory["path"])
    write(
        path,
        path.read_text()
        .replace("hot.\n", "warm.\n")
        .replace("metadata:\n", "mine: 1\nmetadata:\n"),
    )
    write(path.parent / "plain.md", "A plain file about the kiln.")
    assert sorted(home.found("kiln")) == ["A plain file about the kiln.", "The kiln is warm."]

    home.run("update", memory["id"], "The kiln is cold.")

    assert "mine: 1\n" in path.read_text()
    assert home.found("warm") == []


def test_a_correction_stands_in_for_a_hosts_note(home, repo):
    note = home.claude_note(repo, "The port is 80.")
    before = note.read_bytes()
    memory_id = home.search("port")[0]["id"]

    home.run("update", memory_id, "The port is 81.")
    assert [(hit["id"], hit["text"]) for hit in home.search("port")] == [
        (memory_id, "The port is 81.")
    ]
    assert note.read_bytes() == before

    home.claude_note(repo, "The port is 82.")
    assert home.json("get", memory_id)["original"]["text"] == "The port is 82."
    assert "its original has changed" in home.recall(repo)

    home.run("restore", memory_id)
    assert home.found("port") == ["The port is 82."]


def test_a_correction_outlives_its_original(home, repo):
    note = home.claude_note(repo, "The port is 80.")
    home.run("update", home.search("port")[0]["id"], "The port is 81.")
    note.unlink()

    assert home.found("port") == ["The port is 81."]


def test_a_forgotten_note_and_its_copies_stay_gone_until_restored(home, repo):
    note = home.claude_note(repo, "The kiln cools overnight.")
    home.gemini_note(repo, "The kiln cools overnight.")
    memory_id = home.search("kiln")[0]["id"]
    home.run("export", "--include-hosts", "-o", "all.jsonl")

    home.run("forget", memory_id, "--confirm")
    home.run("ingest", "--rebuild")
    home.run("import", "all.jsonl")

    assert home.found("kiln") == []
    assert "kiln" in note.read_text()
    home.run("restore", memory_id)
    assert home.found("kiln") == ["The kiln cools overnight."]


def test_forgetting_asks_first(home, repo):
    saved = home.save("The kiln cools overnight.", cwd=repo)

    assert "--confirm" in home.fail("forget", saved)
    assert "Forget 1 memory?" in home.in_terminal("forget", saved, typed="n\n")
    assert len(home.found("kiln")) == 1
    home.in_terminal("forget", saved, typed="y\n")
    assert "No memory has" in home.fail("get", saved)
    assert home.json("restore", saved)["text"] == "The kiln cools overnight."


def test_forgetting_a_project_spares_its_future_memories(home, repo):
    home.save("Old.", cwd=repo)
    home.claude_note(repo, "Older.")
    home.run("forget", "-p", "billing", "--confirm")
    home.claude_note(repo, "New.", "new")

    assert [memory["text"] for memory in home.json("list", cwd=repo)] == ["New."]


def test_purging_erases_every_copy_of_crossmems(home, repo):
    home.claude_note(repo, "The quetzal nests here.")
    ids = [home.save("The zanzibar office is closing.", cwd=repo), home.search("quetzal")[0]["id"]]

    home.run("update", ids[0], "The office is closing.")
    said = "".join(home.run("forget", memory_id, "--purge", "--confirm") for memory_id in ids)
    assert home.found("quetzal") == []

    assert "The text is still in" in said
    assert not [
        path
        for path, data in home.files(home.state).items()
        if re.search(b"zanzibar|quetzal", data)
    ]
    assert "purged" in home.fail("restore", ids[0])


def test_a_note_is_forgotten_though_its_id_reads_as_a_password_label(home, repo):
    folder = home.claude_memory(repo)
    names = (f"note-{number}" for number in itertools.count())
    name = next(stem for stem in names if id_from(str(folder / f"{stem}.md"), "").endswith("pw"))
    home.claude_note(repo, "The ferry is late.", name)
    (found,) = home.search("ferry")

    home.run("forget", found["id"], "--confirm")

    assert found["id"].endswith("pw") and home.found("ferry") == []
