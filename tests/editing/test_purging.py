"""After a purge, no file of crossmem's holds the text."""

import pytest

from crossmem.model import hash_text
from tests.support.home import Home, fact, write

TEXT = "The zanzibar office is closing."


def holders(home):
    return [
        path
        for path, data in home.files(home.state).items()
        if b"zanzibar" in data.lower() and ".git" not in path.parts
    ]


def purge(home, query="zanzibar"):
    return home.run("forget", home.search(query)[0]["id"], "--purge", "--confirm")


def test_an_earlier_forgetting_of_the_same_text_is_purged_too(home, repo):
    home.run("forget", home.save(TEXT, cwd=repo), "--confirm")
    home.save(TEXT, cwd=repo)

    purge(home)

    assert holders(home) == []


def test_a_project_is_purged_with_what_was_forgotten_in_it(home, repo):
    home.claude_note(repo, "Zanzibar is far.")
    home.save(TEXT, cwd=repo)
    other = home.save("The kiln is hot.", cwd=home.repo("shop"))
    for memory_id in [other, *(hit["id"] for hit in home.search("zanzibar"))]:
        home.run("forget", memory_id, "--confirm")

    home.run("forget", "-p", "billing", "--purge", "--confirm")

    assert holders(home) == []
    assert home.json("restore", other)["text"] == "The kiln is hot."


def test_a_notes_line_in_the_hosts_index_goes_with_it(home, repo):
    note = home.claude_note(repo, TEXT, "office")
    index = write(note.with_name("MEMORY.md"), "- [Office](office.md) — zanzibar\n- Be brief.\n")

    purge(home)
    assert holders(home) == []
    write(index, "- [Office](office.md) — zanzibar, soon\n- Be brief.\n")
    note.unlink()

    assert [memory["text"] for memory in home.json("list", cwd=repo)] == ["Be brief."]
    assert holders(home) == []


@pytest.mark.parametrize("options", [[], ["--purge"]])
@pytest.mark.parametrize("layout", [fact("{}", "office", "On zanzibar"), "## Office\n\n{}"])
def test_only_what_a_host_adds_comes_back(home, repo, options, layout):
    path = write(home.claude_memory(repo) / "office.md", layout.format(TEXT))
    memory_id = home.search("zanzibar")[0]["id"]
    home.run("forget", memory_id, "--confirm", *options)

    write(path, layout.format(f"{TEXT} The kiln moves.\nThe shed stays."))

    assert [m["text"] for m in home.json("list", cwd=repo)] == ["The kiln moves.\nThe shed stays."]
    assert not options or holders(home) == []
    home.attempt("restore", memory_id)
    assert TEXT in home.found("zanzibar")[0]


def test_a_sentence_that_another_section_has_too_stays_there(home, repo):
    kept = "The kiln is hot. The user asked for this."
    write(home.claude_memory(repo) / "a.md", f"- {TEXT} The user asked for this.\n- {kept}\n")

    purge(home)

    assert home.found("kiln") == [kept]


def test_a_section_is_cut_out_of_a_file_in_a_store(home):
    key = "-----BEGIN PRIVATE" + " KEY-----\nzanzibar0123456789\n-----END PRIVATE KEY-----"
    kiln = "# Kiln\n\nIt is hot; password: Zq8xLm2\n"
    shed = "# Shed\n\nIt is cold.\n"
    folder = home.state / "stores/personal/memory"
    path = write(
        folder / "a.md",
        f"{kiln}\n**Zanzibar** closes\n===\n\n<!-- zanzibar -->\n{key}\n- {TEXT}\n\n{shed}",
    )
    write(folder / "office.md", fact("Quetzal: zanzibar"))
    index = write(folder / "MEMORY.md", "- [Office](office.md) — zanzibar\n- [A](a.md)\n")

    purge(home, "quetzal")
    purge(home)

    assert holders(home) == []
    assert path.read_text().split() == f"{kiln}{shed}".split()
    assert index.read_text() == "- [A](a.md)\n"


def test_a_later_backup_leaves_the_purged_text_out(home):
    write(home / ".gemini/GEMINI.md", f"- Be brief.\n- {TEXT}\n")
    purge(home)

    home.setup()

    assert holders(home) == []
    assert b"Be brief." in b"".join(home.files(home.state / "backups").values())


def test_a_promoted_note_is_purged_with_its_original(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.claude_note(repo, TEXT)
    home.run("promote", home.search("zanzibar")[0]["id"])
    home.run("store", "sync")

    purge(home)

    assert holders(home) == []


def test_a_purge_reaches_a_second_machine(home, repo, tmp_path):
    laptop = Home(tmp_path / "laptop")
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    home.save(TEXT, "--everywhere")
    for machine in (home, laptop):
        machine.run("store", "join", tmp_path / "mine.git", "--personal")
    laptop.run("sync")
    laptop.run("graph", "--no-open")

    purge(home)
    for machine in (home, laptop):
        machine.run("store", "sync")

    assert holders(laptop) == []
    assert not (laptop / ".gemini/GEMINI.md").exists()


@pytest.mark.parametrize("command", [["forget", "--confirm"], ["update", "It stays open."]])
def test_the_old_text_leaves_the_synced_block(home, repo, command):
    private = home.gemini_note(repo, "Gemini's own.", "MEMORY")
    home.claude_note(repo, "The kiln is hot.")
    saved = home.save(TEXT, cwd=repo)
    home.run("sync")

    home.run(command[0], saved, command[1])

    assert ("zanzibar" in private.read_text(), "kiln" in private.read_text()) == (False, True)
    home.run("setup", "--uninstall")
    assert private.read_text() == "- Gemini's own.\n"


@pytest.mark.parametrize(
    ("content", "as_it_was_read"),
    [
        (fact("Connect with mysql -pZq8xLm2 shop"), "Connect with mysql -pZq8xLm2 shop"),
        ("## Shop\n\nUse mysql<br>now", "Shop Use mysql now"),
    ],
)
def test_what_the_first_release_hid_stays_hidden_though_it_reads_otherwise_now(
    home, repo, content, as_it_was_read
):
    write(home.claude_memory(repo) / "note.md", content)
    hides = f"aaaaaaaaaa:{hash_text(as_it_was_read)}"
    fields = f"project: github.com/acme/billing\nstate: purged\nhides: {hides}"
    write(home.state / "stores/personal/forgotten/aaaaaaaaaa.md", f"---\n{fields}\n---\n")

    assert home.found("mysql", cwd=repo) == []


@pytest.mark.parametrize(
    ("options", "shown"),
    [([], "Set it to 1.\nNever on a Friday."), (["--purge"], "Set it to 1.\n[…]")],
)
def test_a_rewritten_note_comes_back_whole_but_for_what_was_purged(home, repo, options, shown):
    home.claude_note(repo, "Set it to -1.\nNever on a Friday.")
    home.run("forget", home.search("friday")[0]["id"], "--confirm", *options)

    home.claude_note(repo, "Set it to 1.\nNever on a Friday.")

    assert [memory["text"] for memory in home.json("list", cwd=repo)] == [shown]


def test_two_forgettings_under_one_id_are_undone_in_turn_or_purged_together(home, repo):
    home.claude_note(repo, "The office is open.")
    memory_id = home.json("update", home.search("office")[0]["id"], TEXT)["id"]
    home.run("forget", memory_id, "--confirm")
    home.claude_note(repo, "The office is open. It has a kiln.")
    home.run("forget", memory_id, "--confirm")

    assert home.json("restore", memory_id)["text"] == "It has a kiln."
    home.run("forget", memory_id, "--confirm")
    home.run("restore", memory_id)
    assert home.json("restore", memory_id)["text"] == TEXT

    home.run("forget", memory_id, "--confirm")
    home.claude_note(repo, "The office is shut.")
    home.run("forget", memory_id, "--confirm")
    home.run("forget", memory_id, "--purge", "--confirm")
    assert holders(home) == []


def test_taking_a_text_out_of_the_synced_block_leaves_it_in_no_backup(home):
    home.save(TEXT, "--everywhere")
    home.run("sync")
    path = home / ".gemini/GEMINI.md"
    write(path, f"{path.read_text()}- Mine.\n")

    purge(home)

    assert holders(home) == []
