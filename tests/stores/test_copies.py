"""A store's file that is copied as a template is a memory of its own."""

from pathlib import Path

import pytest

from tests.support.home import write


def ids_by_text(home):
    return {memory["text"]: memory["id"] for memory in home.json("list", "--all")}


def copy_of(original, path, text):
    return write(path, Path(original["path"]).read_text().replace(original["text"], text))


@pytest.mark.parametrize("name", ["personal/memory/a.md", "work/memory/{}.md"])
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_each_is_updated_forgotten_and_restored_alone(home, repo, name, is_rebuilt):
    home.run("store", "add", "work", home.state / "stores/work")
    original = home.json("save", "The kiln is hot.", cwd=repo)
    copy_of(original, home.state / "stores" / name.format(original["id"]), "The shed is cold.")
    if is_rebuilt:
        home.run("ingest", "--rebuild")
    ids = ids_by_text(home)
    assert ids["The kiln is hot."] == original["id"] != ids["The shed is cold."]

    home.run("update", ids["The shed is cold."], "The shed is warm.")
    for memory_id in ids.values():
        home.run("forget", memory_id, "--confirm")
    assert ids_by_text(home) == {}
    home.run("restore", *ids.values())

    assert ids_by_text(home) == {
        "The kiln is hot.": original["id"],
        "The shed is warm.": ids["The shed is cold."],
    }


def test_a_copy_of_a_correction_corrects_nothing(home, repo):
    home.claude_note(repo, "The port is 80.")
    correction = home.json("update", home.search("port")[0]["id"], "The port is 81.")
    copy_of(correction, Path(correction["path"]).with_name("a.md"), "The shed is cold.")

    home.run("restore", correction["id"])

    assert sorted(ids_by_text(home)) == ["The port is 80.", "The shed is cold."]


def test_a_copy_does_not_take_the_place_of_a_forgotten_original(home, repo):
    original = home.json("save", "The kiln is hot.", cwd=repo)
    draft = copy_of(original, home / "draft.md", "The shed is cold.")
    home.run("forget", original["id"], "--confirm")
    draft.rename(Path(original["path"]).with_name("shed.md"))

    (copy_id,) = ids_by_text(home).values()
    home.run("forget", copy_id, "--confirm")
    home.run("restore", original["id"], copy_id)

    assert sorted(ids_by_text(home)) == ["The kiln is hot.", "The shed is cold."]


def test_a_renamed_file_keeps_its_id(home, repo):
    original = home.json("save", "The kiln is hot.", cwd=repo)

    Path(original["path"]).rename(Path(original["path"]).with_name("kiln.md"))

    assert ids_by_text(home) == {"The kiln is hot.": original["id"]}


@pytest.mark.parametrize("is_seen_unedited", [False, True])
def test_a_personal_copy_of_a_teams_file_is_the_one_that_gets_a_new_id(
    home, repo, tmp_path, is_seen_unedited
):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    original = home.json("save", "The kiln is hot.", "--shared", cwd=repo)
    path = home.state / f"stores/personal/memory/{original['id']}.md"
    if is_seen_unedited:
        copy_of(original, path, original["text"])
        home.run("ingest")
    copy_of(original, path, "The shed is cold.")

    ids = ids_by_text(home)

    assert ids["The kiln is hot."] == original["id"] != ids["The shed is cold."]


def test_a_copy_takes_none_of_the_originals_words_to_the_remote(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    home.run("store", "join", tmp_path / "mine.git", "--personal")
    path = Path(home.json("save", "The kiln is hot.", cwd=repo)["path"])
    copy = write(path.with_name("a.md"), path.read_text().replace("\nThe kiln is hot.", "\nCold."))

    home.run("store", "sync")

    assert "kiln" not in copy.read_text()
