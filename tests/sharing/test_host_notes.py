"""Hosts' notes that travel with `--with-hosts`, or by an export."""

import json
import os
import re
import shutil

import pytest

from tests.support.home import Home, write

pytestmark = pytest.mark.slow

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Computer(Home):
    def __init__(self, path, user, remote, folder):
        super().__init__(path, user)
        self.project = self.repo(f"{folder}/billing")
        self.remote = remote

    def join(self, *options):
        return self.run("store", "join", self.remote, "--personal", *options)

    def sync(self):
        self.run("store", "sync")

    def pushed(self):
        return self.git(self.remote, "log", "--all", "-p")

    def id_of(self, query):
        return self.search(query)[0]["id"]


@pytest.fixture
def old(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "memory.git")
    old = Computer(tmp_path / "home-ada", "Ada", tmp_path / "memory.git", "work")
    old.claude_note(old.project, "The kiln cools overnight.", "kiln", description="Kiln times")
    old.claude_note(old.project, "Never deploy on a Friday.", "friday", kind="feedback")
    old.gemini_note(old.project, "The shed is cold.\n- The ferry leaves at nine.")
    write(old.claude_memory(old.project) / "MEMORY.md", "- [Kiln](kiln.md) — when it cools\n")
    write(old / ".claude/CLAUDE.md", "Answer briefly.")
    return old


@pytest.fixture
def new(old, tmp_path):
    return Computer(tmp_path / "Users/lovelace", "Lovelace", old.remote, "src")


def without_global_notes(digest):
    return re.sub(r"\n## Notes for every project.*\n.*\n", "", digest)


def test_two_homes_give_the_same_recall_also_after_each_has_edited_and_deleted(old, new):
    before = old.json("list", "--all")
    for computer in (old, new):
        computer.join("--with-hosts")

    assert new.recall(new.project) == without_global_notes(old.recall(old.project))
    assert new.found("briefly") == ["Answer briefly."]
    assert old.json("list", "--all") == before
    assert "Kiln times" in new.start("claude", new.project)
    assert "Kiln times" not in old.start("claude", old.project)  # its own index lists it

    old.claude_note(old.project, "The kiln cools in two days.", "kiln")
    (old.claude_memory(old.project) / "friday.md").unlink()
    new.claude_note(new.project, "The loom is oiled weekly.", "loom")
    new.run("forget", new.id_of("shed"), "--confirm")
    new.run("update", new.id_of("ferry"), "The ferry leaves at ten.")
    for computer in (old, new, old):
        computer.sync()

    recalled = new.recall(new.project)
    assert recalled == without_global_notes(old.recall(old.project))
    assert all(text in recalled for text in ("two days.", "loom", "at ten"))
    assert not any(text in recalled for text in ("overnight", "Friday", "shed", "at nine"))


def test_nothing_travels_unasked_and_a_terminal_offers_it(old, new):
    old.join()
    assert "kiln" not in old.pushed()

    said = old.in_terminal("store", "join", old.remote, "--personal", typed="y\n")
    new.join()

    assert "travel too" in said and new.found("kiln")
    old.join("--without-hosts")
    new.sync()
    assert new.found("kiln") == []


def test_secrets_and_sealed_groups_stay_out(old, new):
    vault = old.repo("zanzibar", "client")
    old.claude_note(vault, "The merger closes in March.")
    old.claude_note(vault / "gone", "The quetzal is theirs.")
    old.claude_note(old.project, "As in client/zanzibar, the okapi is slow.", "naming")
    old.claude_note(old.project, f"The deploy key is {KEY}.", "key")
    old.claude_note(old.project, "It is named after a key.", KEY)
    old.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')

    old.join("--with-hosts")

    pushed = old.pushed()
    assert "deploy key is [secret]" in pushed
    assert not any(word in pushed for word in ("ghp_", "merger", "quetzal", "okapi", "zanzibar"))


@pytest.mark.parametrize("field", ["title", "text", "section", "description"])
def test_a_secret_that_the_other_machine_missed_is_masked_here(old, new, tmp_path, field):
    old.join("--with-hosts")
    # Make the remote look as if a machine with fewer masking rules had pushed to it.
    clone = tmp_path / "clone"
    old.git(tmp_path, "clone", "-q", old.remote, clone)
    (path,) = clone.glob("host-notes/*/*.kiln.md.jsonl")
    copy = json.loads(path.read_text())
    write(path, json.dumps(copy | {field: f"The kiln takes {KEY}"}) + "\n")
    old.commit(clone)
    old.git(clone, "push", "-q")

    new.join()

    exported = new.run("export", "--include-hosts")
    shown = {memory["id"]: memory for memory in map(json.loads, exported.splitlines())}
    assert shown[copy["id"]][field] == "The kiln takes [secret]"
    assert KEY not in exported


def test_a_later_seal_takes_the_copies_back(old, new):
    for computer in (old, new):
        computer.join("--with-hosts")

    old.run("seal", "github.com/acme")
    for computer in (old, new):
        computer.sync()

    assert new.found("kiln", cwd=new.project) == []


def test_a_seal_on_the_other_machine_holds_from_the_sync_that_brings_it(old, new):
    for computer in (old, new):
        computer.join("--with-hosts")
    new.run("seal", "github.com/acme")
    new.sync()

    old.claude_note(old.project, "The merger closes in March.", "merger")
    for computer in (old, new, new, old):
        computer.sync()

    assert "merger" not in old.pushed()


def test_a_restored_note_stays(old, new):
    for computer in (old, new):
        computer.join("--with-hosts")
    friday = new.id_of("Friday")

    for command in (("forget", friday, "--confirm"), ("restore", friday)):
        new.attempt(*command)  # by the restore, the other machine has taken its copy back
        for computer in (new, old, new):
            computer.sync()

    assert new.found("Friday")


def test_an_imported_note_gives_way_to_its_newer_copy(old, new):
    os.utime(old.claude_memory(old.project) / "kiln.md", (1e9, 1e9))
    new.run("import", write(new / "all.jsonl", old.run("export", "--include-hosts")))
    old.claude_note(old.project, "The kiln cools in two days.", "kiln")

    for computer in (old, new):
        computer.join("--with-hosts")

    assert [text for text in new.found("kiln") if "The kiln" in text] == [
        "The kiln cools in two days."
    ]


@pytest.mark.parametrize("where", ["old", "new"])
def test_a_purge_reaches_the_copy(old, new, where):
    for computer in (old, new):
        computer.join("--with-hosts")
    purging = {"old": old, "new": new}[where]

    purging.run("forget", purging.id_of("Friday"), "--purge", "--confirm")

    def holders(computer):
        found = computer.files(computer.state).items()
        return [path for path, data in found if b"on a Friday" in data and ".git" not in path.parts]

    assert holders(purging) == []
    for computer in (new, old, new):
        computer.sync()
    assert holders(old) == holders(new) == []


def test_a_note_at_the_same_path_on_both_machines_is_two_notes(old, tmp_path):
    old.join("--with-hosts")
    shutil.rmtree(old.state)  # the same home folder now stands for a new machine's
    old.claude_note(old.project, "The kiln is new.", "kiln")

    old.join()

    hits = old.search("kiln")
    assert {hit["text"][-10:] for hit in hits} == {"overnight.", "ln is new."}
    assert len({hit["id"] for hit in hits}) == 2
    assert len(old.found("Friday")) == 1


def test_a_damaged_copy_is_named_and_costs_no_other(old, new):
    for computer in (old, new):
        computer.join("--with-hosts")

    write(next(new.state.rglob("*.kiln.md.jsonl")), '{"id": 7}\n')

    assert "not a copy of a note" in new.attempt("doctor").out
    assert new.found("Friday")


def test_an_import_keeps_a_hosts_note_as_that_hosts(old, new):
    write(new / "all.jsonl", old.run("export", "--include-hosts"))
    new.run("import", "all.jsonl")

    (hit,) = new.search("Friday")

    assert (hit["source"], hit["updated"]) == ("claude", old.search("Friday")[0]["updated"])
    assert "## Saved" not in new.recall(new.project)
    assert "Imported 0" in new.run("import", "all.jsonl")
    old.claude_note(old.project, "Never deploy on a Friday evening.", "friday")
    for computer in (new, old):
        computer.join()
    assert old.found("Friday") == ["Never deploy on a Friday evening."]


def in_remote(computer):
    return computer.git(computer.remote, "grep", "-h", "", "HEAD")


def test_a_copied_state_folder_is_a_new_machine(old, tmp_path):
    old.join("--with-hosts")
    shutil.copytree(old.state, tmp_path / "copy")
    old.machine().bookkeeping.close()
    shutil.rmtree(old.state)
    shutil.rmtree(old.claude_memory(old.project))
    shutil.move(tmp_path / "copy", old.state)
    old.claude_note(old.project, "The loom is oiled weekly.", "loom")

    old.sync()

    assert all(word in in_remote(old) for word in ("overnight", "Friday", "loom"))
    assert old.found("overnight") != []


def test_a_missing_folder_deletes_nothing_but_a_deleted_note_goes(old, tmp_path):
    old.join("--with-hosts")
    folder = old.claude_memory(old.project)

    shutil.move(folder, tmp_path / "away")
    old.sync()
    assert "overnight" in in_remote(old)
    assert old.found("overnight") != []

    shutil.move(tmp_path / "away", folder)
    old.sync()
    assert in_remote(old).count("overnight") == 1

    for path in folder.iterdir():
        path.unlink()
    old.sync()
    assert "overnight" not in in_remote(old)


def test_a_seal_takes_back_the_copies_of_a_missing_folder_too(old):
    old.join("--with-hosts")
    shutil.rmtree(old / ".claude")
    old.sync()

    old.run("seal", "acme")
    old.sync()

    assert "overnight" not in in_remote(old)
    assert old.found("overnight", cwd=old.project) != []


@pytest.mark.parametrize("change", [["The kiln cools in an hour."], ["--everywhere"]])
def test_an_edit_leaves_another_machines_different_note_of_that_name_alone(old, tmp_path, change):
    second = {"CROSSMEM_HOME": str(tmp_path / "second")}  # The same paths, on another machine.
    old.run("update", old.id_of("overnight"), *change)
    old.join()

    old.claude_note(old.project, "The kiln is fired with gas.", "kiln")
    old.run("store", "join", old.remote, "--personal", **second)

    (note,) = old.search("gas", **second)
    assert (note["project"], note["corrected"]) == ("github.com/acme/billing", False)
    # On the first machine it is the same note, changed, and the edit stands.
    assert [found["project"] for found in old.search("gas")] in ([], [None])


@pytest.mark.parametrize("change", ["copied with its notes", "new permissions"])
def test_a_machine_that_still_has_its_notes_leaves_no_stale_copy(old, tmp_path, change):
    old.join("--with-hosts")
    stamped = old.state / "installation"
    if change == "new permissions":
        stamped.chmod(0o400)
    else:
        shutil.move(shutil.copy(stamped, tmp_path), stamped)
    old.sync()

    shutil.rmtree(old.claude_memory(old.project))
    old.claude_note(old.project, "The loom is oiled weekly.", "loom")
    old.sync()

    assert old.found("overnight") == []
