"""Stores that travel, with real git and bare repositories."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.client import serving
from tests.support.home import Home, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def remote(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    return tmp_path / "team.git"


class Member(Home):
    def __init__(self, path, user, remote):
        super().__init__(path, user)
        self.project = self.repo(f"{user}-clone", "git@github.com:acme/billing.git")
        self.clone = self.state / "stores/team"
        self.run("store", "join", remote, cwd=self.project)

    def sync(self):
        return self.run("store", "sync")

    def share(self, text, *options):
        return self.save(text, "--shared", *options, cwd=self.project)

    def texts(self):
        return sorted(memory["text"] for memory in self.json("list", "--all"))


@pytest.fixture
def ada(tmp_path, remote):
    return Member(tmp_path / "ada", "Ada", remote)


@pytest.fixture
def bob(tmp_path, remote):
    return Member(tmp_path / "bob", "Bob", remote)


def exchange(*members):
    return "".join(member.sync() for member in (*members, *members[:-1]))


def test_a_promoted_note_reaches_a_teammate_and_nothing_personal_does(ada, bob, remote):
    for member in (ada, bob):
        member.save("PERSONAL", cwd=member.project)
    ada.claude_note(ada.project, f"The kiln is set in {ada.project}/kiln.toml.")
    memory_id = ada.search("kiln")[0]["id"]

    assert "not pushed yet" in ada.run("promote", memory_id)
    exchange(ada, bob)

    assert f"[{memory_id[:4]}] The kiln is set in kiln.toml. (by Ada)" in bob.recall(bob.project)
    assert len(ada.found("kiln")) == 1
    history = ada.git(remote, "log", "--all", "-p")
    assert "PERSONAL" not in history
    assert str(ada.path) not in history


def test_recall_says_whose_a_note_is_and_a_team_applies_only_where_joined(ada):
    ada.save("One.", cwd=ada.project)
    ada.save("Two.", "--everywhere")
    ada.share("Three.")
    ada.share("Four.", "--everywhere")

    own, teams = ada.recall(ada.project).split("## Saved by the user's team")

    assert sorted(re.findall(r"\n- \[\w+\] (.*)", own)) == ["One.", "Two."]
    assert sorted(re.findall(r"\n- \[\w+\] (.*)", teams)) == ["Four. (by Ada)", "Three. (by Ada)"]
    assert "Four." not in ada.recall(ada.repo("shop", "globex"))


def test_a_shared_save_with_no_team_fails_and_keeps_nothing(home, repo):
    assert "crossmem store join" in home.fail("save", "For the team.", "--shared", cwd=repo)
    assert home.json("list", "--all") == []


def test_concurrent_edits_keep_both_texts(ada, bob):
    memory_id = ada.share("The port is 80.")
    exchange(ada, bob)
    ada.run("update", memory_id, "The port is 81.")
    bob.run("update", memory_id, "The port is 82.")
    bob.share("Unrelated.")

    assert "Both texts are kept" in exchange(ada, bob)

    assert ada.texts() == bob.texts() == ["The port is 81.", "The port is 82.", "Unrelated."]
    assert "<<<<" not in ada.recall(ada.project)
    assert [finding["kind"] for finding in ada.json("review")] == ["conflict"]


def test_edits_of_different_fields_merge(ada, bob):
    memory_id = ada.share("The port is 80.")
    exchange(ada, bob)
    ada.run("update", memory_id, "--importance", "90")
    bob.run("update", memory_id, "The port is 82.")

    assert "Conflict" not in exchange(ada, bob)

    assert [(m["text"], m["importance"]) for m in ada.json("list", "--all")] == [
        ("The port is 82.", 90)
    ]


def test_forgetting_affects_everyone_but_an_edit_outlives_it(ada, bob):
    gone = ada.share("Gone.")
    edited = ada.share("Old.")
    exchange(ada, bob)

    assert "affects everyone" in ada.run("forget", gone, "--confirm")
    ada.run("forget", edited, "--confirm")
    bob.run("update", edited, "New.")
    exchange(ada, bob)

    assert ada.texts() == bob.texts() == ["New."]
    assert "history" in ada.run("forget", edited, "--purge", "--confirm")


def test_offline_sync_fails_clearly_and_loses_nothing(ada, remote):
    ada.share("Written offline.")
    away = remote.rename(remote.with_name("away"))

    assert "nothing is lost" in ada.fail("store", "sync")
    assert "team: git fetch failed" in ada.attempt("doctor").out
    assert "not pushed" in ada.fail("store", "remove", "team")

    away.rename(remote)
    assert "sent 1" in ada.sync()
    assert ada.json("store", "list")[1]["state"] == "synced"
    ada.run("store", "remove", "team")
    assert (ada.clone.exists(), ada.texts()) == (False, [])


def test_an_unattended_sync_offers_no_way_to_ask_for_a_password(ada, tmp_path):
    ssh = write(
        tmp_path / "ssh",
        '#!/bin/sh\n(: </dev/tty) 2>/dev/null || echo "no tty $GIT_TERMINAL_PROMPT" >&2\nexit 1',
    )
    ssh.chmod(0o755)
    ada.git(ada.clone, "remote", "set-url", "origin", "git@example.com:a/b.git")

    assert "no tty 0" in ada.fail("store", "sync", GIT_SSH=str(ssh))


def test_the_locks_of_a_killed_sync_are_cleared(ada):
    ada.share("Saved.")
    for name in ("crossmem-syncing", "index.lock"):
        os.utime(write(ada.clone / ".git" / name, ""), (0, 0))

    assert "sent 1" in ada.sync()


def test_a_team_store_cannot_read_replace_or_hide_anything_personal(ada, bob):
    mine = bob.json("save", "Bob's own.", cwd=bob.project)
    digest = json.loads(bob.run("export"))["digest"]
    head = f"---\nid: {mine['id']}\nproject: github.com/acme/billing\n"
    write(ada.clone / "memory/forged.md", f"{head}corrects: {digest}\n---\nForged.")
    write(
        ada.clone / f"forgotten/{mine['id']}.md",
        f"{head}state: purged\nhides: {mine['id']}:{digest}\n---\n",
    )
    (ada.clone / "memory/link.md").symlink_to(write(bob / "diary.md", "Diary."))

    exchange(ada, bob)

    assert bob.json("get", mine["id"])["text"] == "Bob's own."
    assert bob.texts() == ["Bob's own.", "Forged."]


def test_a_newer_format_is_refused(ada, bob):
    ada.share("Saved.")
    write(ada.clone / "FORMAT", "2\n")
    ada.sync()

    assert "Upgrade crossmem" in bob.fail("store", "sync")


def test_a_second_machine_merges_with_what_is_there(home, repo, remote, tmp_path):
    laptop = Home(tmp_path / "laptop")
    (laptop / ".gitconfig").unlink()
    ids = {home.save("From the desk.", cwd=repo), laptop.save("From the laptop.", "--everywhere")}

    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")
    home.run("store", "sync")

    assert (
        {m["id"] for m in home.json("list", "--all")}
        == {m["id"] for m in laptop.json("list", "--all")}
        == ids
    )
    assert "cannot be both" in home.fail("store", "join", remote, cwd=repo)


def test_a_group_has_its_own_store(home, repo):
    home.run("store", "add", "work", "~/work")
    home.config('[groups.acme]\nremotes = ["github.com/acme"]\nstore = "work"\n')
    home.save("At home.", "--everywhere")

    saved = home.json("save", "At work.", "--everywhere", cwd=repo)

    assert Path(saved["path"]).parent == home / "work/memory"
    assert ("At work." in home.recall(repo), "At home." in home.recall(repo)) == (True, False)
    assert "At work." not in home.recall(home.repo("hobby", "me"))
    home.run("store", "remove", "work")
    assert Path(saved["path"]).exists()


def test_a_server_syncs_at_start_and_after_a_write(ada, bob):
    bob.share("From Bob.")
    bob.sync()

    with serving(ada, ada.project) as server:
        eventually(lambda: "From Bob." in server.call("mem_search", query="Bob"))
        server.call("mem_save", content="From Ada.", kind="shared")
        eventually(lambda: bob.sync() and "From Ada." in bob.texts())


def test_other_work_in_the_repository_is_neither_pushed_nor_overwritten(ada, bob):
    write(ada.clone / "todo.md", "Ada's.")
    ada.commit(ada.clone)
    ada.sync()
    write(bob.clone / "todo.md", "Bob's.")
    assert "Commit or stash" in bob.fail("store", "sync")

    bob.git(bob.clone, "add", "todo.md")
    assert "is staged" in bob.fail("store", "sync")
    assert (bob.clone / "todo.md").read_text() == "Bob's."


def test_a_teams_store_cannot_be_joined_as_ones_own(ada, home, remote):
    ada.share("The team's.")
    ada.sync()
    home.save("PERSONAL", "--everywhere")

    assert "team's store" in home.fail("store", "join", remote, "--personal")
    assert "No store in sight" in home.run("store", "sync")


def test_sync_follows_the_remotes_default_branch(ada, remote):
    ada.share("First.")
    ada.sync()
    ada.git(remote, "branch", "-m", "trunk")
    ada.git(remote, "branch", "a-proposal")

    ada.share("Second.")
    ada.sync()

    assert "Second." in ada.git(remote, "log", "-p", "trunk")


def test_a_global_ignore_rule_loses_nothing(ada, bob):
    write(ada / ".config/git/ignore", "memory/\n")
    ada.share("Saved.")
    exchange(ada, bob)

    assert bob.texts() == ["Saved."]


def test_what_is_forgotten_before_it_is_pushed_never_reaches_the_team(ada, remote):
    memory_id = ada.share("Shared by mistake.")
    ada.run("forget", memory_id, "--confirm")
    ada.sync()

    assert "mistake" not in ada.git(remote, "log", "--all", "-p")
    assert ada.json("restore", memory_id)["kind"] == "personal"


def test_a_history_that_was_cleaned_is_not_pushed_back(ada, remote):
    for text in ("Fine.", "A leak."):
        ada.share(text)
        ada.sync()
    ada.git(remote, "update-ref", "HEAD", "HEAD~")

    assert "dropped commits" in ada.fail("store", "sync")
    assert "leak" not in ada.git(remote, "log", "--all", "-p")


@pytest.mark.parametrize("got_the_leak_by", ["pushing", "syncing", "joining"])
def test_no_member_merges_a_rewritten_history_with_the_old_one(
    ada, bob, remote, tmp_path, got_the_leak_by
):
    ada.share("Fine.")
    leak = ada.share("A leak.")
    ada.sync()
    bob.sync()
    cy = Member(tmp_path / "cy", "Cy", remote)
    member = {"pushing": ada, "syncing": bob, "joining": cy}[got_the_leak_by]

    cleaner = tmp_path / "cleaner"
    ada.git(tmp_path, "clone", "-q", remote, cleaner)
    ada.git(cleaner, "rm", "-q", f"memory/{leak}.md")
    ada.git(cleaner, "commit", "-q", "--amend", "--no-edit")
    ada.git(cleaner, "push", "-q", "--force")
    cleaned = ada.git(remote, "rev-list", "--all")
    member.share("Written since.")

    for _ in range(2):  # The first attempt's fetch must not make the second accept the rewrite.
        result = member.attempt("store", "sync")

        assert ada.git(remote, "rev-list", "--all") == cleaned
        assert result.status == 1
        assert "dropped commits" in result.err
    assert "Written since." in member.texts()


@pytest.mark.parametrize("renamer", [0, 1])
def test_a_rename_and_an_edit_give_one_memory(ada, bob, renamer):
    memory_id = ada.share("Old.")
    exchange(ada, bob)
    members = ada, bob
    (members[renamer].clone / f"memory/{memory_id}.md").rename(
        members[renamer].clone / "memory/a.md"
    )
    members[not renamer].run("update", memory_id, "New.")

    exchange(ada, bob)

    assert ada.texts() == bob.texts() == ["New."]


def test_a_file_may_become_a_folder_and_the_whole_folder_may_go(ada, bob):
    write(ada.clone / "memory/db", "Text.")
    exchange(ada, bob)
    (ada.clone / "memory/db").unlink()
    write(ada.clone / "memory/db/a.md", "Inside.")
    exchange(ada, bob)
    assert bob.texts() == ["Inside."]

    shutil.rmtree(ada.clone / "memory")
    exchange(ada, bob)
    assert bob.texts() == []


def test_a_conflict_left_by_hand_is_not_committed(ada, bob):
    memory_id = ada.share("Old.")
    exchange(ada, bob)
    for member, text in ((ada, "Ada's."), (bob, "Bob's.")):
        member.run("update", memory_id, text)
    ada.sync()
    bob.commit(bob.clone)
    with pytest.raises(subprocess.CalledProcessError):
        bob.git(bob.clone, "pull", "--no-rebase", "origin", "HEAD")

    assert "Git conflict" in bob.fail("store", "sync")


def test_a_promoted_host_note_can_be_restored_once_the_team_is_left(ada):
    ada.claude_note(ada.project, "From Claude.")
    memory_id = ada.json("promote", ada.search("claude")[0]["id"])["id"]
    ada.sync()
    ada.run("store", "remove", "team")

    assert ada.json("restore", memory_id)["source"] == "claude"
