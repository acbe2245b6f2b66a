"""The move from JSON state files to `state.db`, in the cases that no recording has."""

import json
import time
from pathlib import Path
from unittest import mock

import pytest

from crossmem import config
from crossmem.stores import store
from crossmem.system.bookkeeping import Bookkeeping
from tests.support.home import write
from tests.system.test_state import misshapen

RECORDED = json.loads(Path(__file__).with_name("0.2.0.json").read_text("utf-8"))["files"]
HOST = {"parts": ["server", "start hook"], "profiles": [{}], "files": []}


def test_a_prompt_hook_that_0_1_was_told_to_leave_out_stays_out(home):
    write(home.state / "installed.json", {"claude": HOST, "cursor": HOST})

    home.run("stats")

    assert config.load(home.machine()).no_prompt_recall == ("claude",)


def test_a_setup_that_got_no_model_is_not_followed_by_a_download(home, model):
    write(home.state / "installed.json", {"claude": HOST})
    home.config(f'[semantic]\nmodel = "{model}"\n')

    assert "by words, as before" in home.run("setup")
    assert "by words and meaning" in home.run("setup", "--semantic")
    assert "by words and meaning" in home.run("setup")


def test_a_store_keeps_carrying_hosts_notes(home):
    folder = home.state / "stores/personal"
    folder.mkdir(parents=True)
    home.git(folder, "init", "-q")
    home.git(folder, "config", "crossmem.withHosts", "true")
    write(home.state / "machine.json", {"name": "0123456789abcdef"})

    home.run("stats")

    assert store.load(home.machine())["personal"].with_hosts
    assert home.machine().bookkeeping.get("machine", "name") == "0123456789abcdef"


@pytest.mark.parametrize("saves_before_the_kill", range(8))
def test_a_migration_that_is_cut_short_is_finished_by_the_next(home, saves_before_the_kill):
    event = {"conversation": "one", "host": "codex", "project": None, "time": time.time()}
    event |= {"moment": "start", "tokens": 9, "memories": [], "marks": []}
    write(home.state / "cache/conversations/one.jsonl", json.dumps(event) + "\n{torn")
    write(home.state / "history.json", {"on": False, "forgotten": ["0123abcd"]})
    write(home.state / "stores.json", {"work": {"path": "work", "team": False, "matches": []}})
    saves = []
    real_save = Bookkeeping.save

    def save(*arguments, **options):
        if len(saves) == saves_before_the_kill:
            raise KeyboardInterrupt
        saves.append(real_save(*arguments, **options))

    with mock.patch.object(Bookkeeping, "save", save):
        assert home.attempt("stats").status != 0

    assert [logged["tokens"] for logged in home.json("log")] == [9]
    assert [listed["name"] for listed in home.json("store", "list")] == ["personal", "work"]
    assert "History is off" in home.fail("history", "list")
    assert "Restored the conversation" in home.run("restore", "0123abcd")


def test_a_file_that_an_old_server_writes_again_undoes_nothing(home):
    write(home.state / "history.json", {"on": False, "forgotten": ["0123abcd"]})
    home.run("stats")

    write(home.state / "history.json", {"on": True, "forgotten": ["4567abcd"]})

    assert "History is off" in home.fail("history", "list")
    assert list(home.machine().bookkeeping.all("forgotten conversations")) == [
        "0123abcd",
        "4567abcd",
    ]


def test_a_choice_made_since_the_upgrade_stands(home):
    write(home.state / "history.json", {"on": False})
    home.run("history", "on")

    write(home.state / "kept.json", {"finding": "stale"})

    home.run("history", "list")


def test_a_project_that_an_old_server_has_seen_since_stays_sealed(home, repo):
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')
    home.run("list", cwd=repo)
    portal = str(home / "code/portal")
    home.claude_note(portal, "The payroll runs on Fridays.")
    assert home.found("payroll", cwd=repo) != []

    recorded = "\n".join(RECORDED[".crossmem/projects.json"])
    write(home.state / "projects.json", recorded.replace("{home}", str(home.path)))

    assert home.found("payroll", cwd=repo) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["history", "installed", "projects", "semantic", "stores"])
def test_a_file_of_the_wrong_shape_is_named_or_done_without(home, repo, name):
    sound = json.loads("\n".join(RECORDED[f".crossmem/{name}.json"]))

    for number, wrong in enumerate([[1], *misshapen(sound)]):
        path = write(home / f"state{number}/{name}.json", json.dumps(wrong))
        result = home.attempt("recall", cwd=repo, CROSSMEM_HOME=str(path.parent))
        assert result.status == 0 or f"{path} is damaged" in result.err, wrong
