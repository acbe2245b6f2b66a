"""Stores that travel, with real git and bare repositories."""

import json
import os
from pathlib import Path

import pytest

from tests.support.client import serving
from tests.support.home import Home, write
from tests.support.waiting import eventually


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

    assert f"[{memory_id}] The kiln is set in kiln.toml. (team, this project, by Ada" in bob.recall(
        bob.project
    )
    assert len(ada.found("kiln")) == 1
    history = ada.git(remote, "log", "--all", "-p")
    assert "PERSONAL" not in history
    assert str(ada.path) not in history


def test_recall_labels_the_four_kinds_and_a_team_applies_only_where_joined(ada):
    ada.save("One.", cwd=ada.project)
    ada.save("Two.", "--everywhere")
    ada.share("Three.")
    ada.share("Four.", "--everywhere")

    recalled = ada.recall(ada.project)

    for label in (
        "One. (personal, this project",
        "Two. (personal, everywhere",
        "Three. (team, this project, by Ada",
        "Four. (team, everywhere, by Ada",
    ):
        assert label in recalled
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
    gone, edited = ada.share("Gone."), ada.share("Old.")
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
