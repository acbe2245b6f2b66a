"""Conversations that outlast their transcripts, and those that must not."""

import gzip
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.client import serving
from tests.support.home import write
from tests.support.transcripts import DAY, IDS, CodexTalk, GeminiTalk, Talk, copy_sample

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SAID = ("How many updates may a push hold?", "We settled on the Pelican limit of 5,000 updates.")
OLD = 31 * DAY

# It runs `history on`, and dies without warning before its Nth change to a file or the database.
DYING = """
import os, sys
from crossmem import cli
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.utime") and "conversations" in str(arguments):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(count)
cli.main(["history", "on"])
"""


@pytest.fixture(autouse=True)
def _on(home):
    home.run("history", "on")


def ids(home, query="pelican", cwd=None):
    return [hit["id"] for hit in home.json("history", "search", query, cwd=cwd)]


def aged_out(home, project, *said):
    """Return a conversation that was indexed, and that its host has since deleted."""
    talk = Talk(home, project, *said or SAID, age=OLD)
    home.run("history", "on")
    talk.path.unlink()
    home.run("history", "on")
    return talk


def kept(home):
    return list(home.state.glob("conversations/kept/*"))


def remove_index(home):
    for path in home.state.glob("history.db*"):
        path.unlink()


def set_retention(home, days):
    write(home / ".claude/settings.json", {"cleanupPeriodDays": days})


def test_what_a_host_ages_out_is_found_shown_and_handed_over_also_after_a_rebuild(home, repo):
    talk = Talk(home, repo, *SAID, age=OLD).call("Edit", file_path=str(repo / "push.py"))
    talk.call("Bash", "Exit code 1\nerror: ECONNREFUSED", fails=True, command="make quokka")
    before = home.json("history", "show", talk.id)

    talk.path.unlink()

    for _ in ("now", "after a rebuild"):
        assert ids(home) == ids(home, "push.py") == ids(home, "quokka") == [talk.id]
        assert home.json("history", "show", talk.id) == before
        assert "Pelican" in home.run("handoff", talk.id, cwd=repo)
        remove_index(home)


def test_a_kept_file_has_the_stated_format_and_no_secret(home, repo):
    talk = aged_out(home, repo, f"Use {KEY} for the push.", SAID[1])

    (path,) = kept(home)
    header, *turns = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())

    assert (header["format"], header["host"], header["id"]) == (1, "claude", talk.id)
    assert (header["source"], header["projects"]) == (str(talk.path), ["github.com/acme/billing"])
    assert [(turn["kind"], turn["text"]) for turn in turns] == [
        ("user", "Use [secret] for the push."),
        ("assistant", SAID[1]),
    ]
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_titles_subagents_and_forks_are_kept_as_they_were(home, repo, host):
    copy_sample(home, host, repo)
    transcripts = list((home / f".{host}").rglob("*.jsonl"))
    for path in transcripts:
        os.utime(path, (path.stat().st_mtime - OLD,) * 2)

    def everything():
        listed = sorted(each["id"] for each in home.json("history", "list"))
        return [home.json("history", "show", each) for each in listed]

    before = everything()
    for path in transcripts:
        path.unlink()

    assert everything() == before
    remove_index(home)
    assert everything() == before
    assert ids(home, "misspelt") == [IDS[host]]


@pytest.mark.parametrize("age", [60, 29 * DAY])
def test_what_the_user_deletes_before_its_time_goes_bytes_and_all(home, repo, age):
    talk = Talk(home, repo, *SAID, age=age)
    assert ids(home) == [talk.id]

    talk.path.unlink()

    assert "No conversation" in home.fail("handoff", talk.id, cwd=repo)
    assert ids(home) == []
    assert not home.holding("pelican")


def test_what_is_deleted_from_a_host_that_never_ages_out_goes(home, repo):
    set_retention(home, 3650)

    aged_out(home, repo)

    assert ids(home) == []
    assert not home.holding("pelican")


def test_a_hosts_folder_that_is_missing_deletes_nothing(home, repo):
    talk = Talk(home, repo, *SAID)
    assert ids(home) == [talk.id]

    for folder in (home / ".claude/projects", home / ".claude"):
        away = folder.rename(home / "away")
        assert ids(home) == [talk.id]
        remove_index(home)
        assert ids(home) == [talk.id]
        away.rename(folder)

    talk.say("And the heron?")
    assert ids(home) == ids(home, "heron") == [talk.id]


def test_a_shortened_retention_keeps_nothing_new_and_leaves_what_is_kept(home, repo):
    earlier = aged_out(home, repo)
    copied = Talk(home, repo, "The heron.", age=OLD)
    assert ids(home, "heron") == [copied.id]
    set_retention(home, 7)

    aged_out(home, repo, "The heron again.")
    copied.path.unlink()

    assert ids(home, "heron") == []
    assert not home.holding("heron")
    assert ids(home) == [earlier.id]


def test_keep_days_sets_a_limit(home, repo):
    talk = aged_out(home, repo)
    home.config("[history]\nenabled = true\nkeep_days = 40\n")
    assert ids(home) == [talk.id]

    home.config("[history]\nenabled = true\nkeep_days = 30\n")

    assert ids(home) == []
    assert not home.holding("pelican")


def test_a_later_seal_and_the_walls_cover_a_kept_conversation(home, repo):
    vault = home.repo("zanzibar", "client")
    inside = aged_out(home, vault)
    through = Talk(home, repo, *SAID, age=OLD).call("Read", file_path=str(vault / "plan.md"))
    assert len(ids(home, cwd=repo)) == 2
    with serving(home, repo) as server:
        assert inside.id not in server.call("mem_history", query="pelican")
    through.path.unlink()
    assert len(ids(home, cwd=repo)) == 2

    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')

    for _ in ("now", "after a rebuild"):
        assert ids(home, cwd=repo) == []
        assert ids(home, cwd=vault) == [inside.id]
        for talk in (inside, through):
            assert "No conversation" in home.fail("handoff", talk.id, cwd=repo)
            assert "No conversation" in home.fail("get", talk.id, cwd=repo)
        remove_index(home)


def test_forget_hides_a_kept_conversation_and_a_purge_deletes_it(home, repo):
    talk = aged_out(home, repo)

    assert "--purge" in home.run("forget", talk.id, "--confirm")
    assert ids(home) == []
    assert "No conversation" in home.fail("handoff", talk.id, cwd=repo)
    home.run("restore", talk.id)
    assert ids(home) == [talk.id]

    home.run("forget", talk.id, "--confirm")
    home.run("forget", talk.id, "--purge", "--confirm")
    assert not home.holding("pelican")


@pytest.mark.parametrize("has_index", [True, False])
def test_a_purged_notes_text_leaves_a_kept_conversation(home, repo, has_index):
    talk = aged_out(home, repo)
    memory_id = home.save(SAID[1], cwd=repo)
    if not has_index:
        remove_index(home)

    home.run("forget", memory_id, "--purge", "--confirm", cwd=repo)

    assert not home.holding("pelican")
    assert ids(home, "push") == [talk.id]


@pytest.mark.parametrize("when", ["before it ages out", "after"])
def test_no_fork_brings_back_a_forgotten_conversation_that_has_aged_out(home, repo, when):
    original = Talk(home, repo, *SAID, age=OLD)
    fork = Talk(home, repo).append(original.path.read_bytes())
    fork.last = original.last
    fork.say("And the heron?")
    assert ids(home) == [original.id]

    if when == "after":
        original.path.unlink()
    home.run("forget", original.id, "--purge", "--confirm")
    assert ids(home) == []
    original.path.unlink(missing_ok=True)

    assert (ids(home), ids(home, "heron")) == ([], [fork.id])
    assert not home.holding("pelican")
    assert "Nothing is left" in home.fail("restore", original.id)


@pytest.mark.parametrize("event", ["a longer retention", "a backup", "a namesake", "a lost copy"])
def test_one_that_ages_out_is_not_taken_for_deleted_after(home, repo, event):
    talk = Talk(home, repo, *SAID, age=OLD)
    assert ids(home) == [talk.id]
    (copy,) = home.state.glob("conversations/current/*")

    if event == "a longer retention":
        set_retention(home, 3650)
    elif event == "a backup":
        copy.touch()
    elif event == "a namesake":
        write(talk.path.parent.with_name("other") / talk.path.name, talk.line("user", "Hello."))
    else:
        copy.unlink()
        home.run("history", "on")
    talk.path.unlink()

    assert ids(home) == [talk.id]


def test_off_asks_before_it_erases_what_is_kept(home, repo):
    talk = aged_out(home, repo)

    assert "--confirm" in home.fail("history", "off")
    assert "Erase 1 conversation that" in home.in_terminal("history", "off", typed="n\n")
    home.setup("--no-history")
    home.run("history", "on")
    assert ids(home) == [talk.id]
    assert "past their transcripts: 1" in home.attempt("doctor").out

    home.run("history", "off", "--confirm")
    assert not home.holding("pelican")


def test_a_kill_at_any_step_loses_no_kept_conversation(home, repo, tmp_path):
    talks = [aged_out(home, repo), Talk(home, repo, *SAID, age=OLD)]
    talks += [Talk(home, repo, *SAID, age=OLD) for _ in range(2)]
    home.run("history", "on")
    talks[1].path.unlink()
    talks[2].say("One more thing.")
    before = shutil.copytree(home.state, tmp_path / "before")

    for step in range(50):
        command = [sys.executable, "-c", DYING, str(step)]
        died = subprocess.run(command, env=home.env, cwd=home.path, check=False).returncode
        away = (home / ".claude").rename(home / "away")
        remove_index(home)
        assert sorted(ids(home)) == sorted(talk.id for talk in talks)
        if not died:
            break
        away.rename(home / ".claude")
        home.machine().bookkeeping.close()
        shutil.rmtree(home.state)
        shutil.copytree(before, home.state)

    assert 2 < step < 49


def test_one_damaged_byte_in_the_index_costs_a_rebuild_and_no_more(home, repo):
    talk = aged_out(home, repo)
    path = home.state / "history.db"
    sound = path.read_bytes()
    used = [offset for offset, byte in enumerate(sound) if byte]

    with closing(sqlite3.connect(path)) as database, database:  # SQLite itself would see nothing.
        database.execute("UPDATE turns SET text = replace(text, 'Pelican', 'Pelicam')")
    assert "was damaged" in home.attempt("doctor").out
    assert "Pelican" in home.run("get", talk.id)

    for offset in random.Random(31).sample(used, 40):
        remove_index(home)
        write(path, sound[:offset] + bytes([sound[offset] ^ 0x55]) + sound[offset + 1 :])

        home.run("history", "search", "pelican")
        home.attempt("doctor")

        assert ids(home) == [talk.id], offset
        assert len(kept(home)) == 1


def test_a_damaged_kept_file_is_reported_and_left_alone(home, repo):
    aged_out(home, repo)
    (path,) = kept(home)
    damaged = write(path, path.read_bytes()[:40]).read_bytes()
    other = aged_out(home, repo)

    assert ids(home) == [other.id]
    assert f"{path} is damaged" in " ".join(home.attempt("doctor").out.split())
    assert path.read_bytes() == damaged


def test_a_file_that_codex_compresses_stays_one_conversation(home, repo):
    zstd = pytest.importorskip(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )
    talk = CodexTalk(home, repo, *SAID)
    assert ids(home) == [talk.id]

    write(talk.path.with_suffix(".jsonl.zst"), zstd.compress(talk.path.read_bytes()))
    talk.path.unlink()

    assert ids(home) == [talk.id]
    assert len(home.json("history", "list")) == len(list(home.state.glob("conversations/*/*"))) == 1
    assert "Pelican" in home.run("handoff", cwd=repo)


def test_gemini_clis_older_file_is_read(home, repo):
    talk = GeminiTalk(home, repo, *SAID)
    header, *messages = map(json.loads, talk.path.read_text().splitlines())

    write(talk.path.with_suffix(".json"), json.dumps(header | {"messages": messages}, indent=2))
    talk.path.unlink()

    assert ids(home) == [talk.id]
    assert "Pelican" in home.run("handoff", cwd=repo)
