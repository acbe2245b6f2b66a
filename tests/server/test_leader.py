"""One running server answers hooks and searches, and nothing is lost when it does not."""

import json
import os
import shutil
import signal
import sqlite3
import stat
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import pytest

from crossmem.caller.opening import opened
from crossmem.server.watching import Watcher
from crossmem.system import files, sockets
from tests.support import leader
from tests.support.client import patched, serving
from tests.support.home import Home, context_of, write
from tests.support.leader import ask, leading
from tests.support.tool_events import (
    ERROR,
    LESSON,
    command_event,
    read_event,
    subagent_event,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

QUESTION = "Why does the Redis eviction policy drop our sessions?"
NOTE = "Redis eviction must be noeviction, or sessions are dropped."
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'
# A loaded machine must not make a client give up on a leader that works.
RETRIES = 20

both_paths = pytest.mark.parametrize("with_leader", [False, True], ids=["alone", "leader"])


def start(folder, session=""):
    return {"hook_event_name": "SessionStart", "cwd": str(folder), "session_id": session}


def prompt(folder, session="s"):
    return start(folder, session) | {"hook_event_name": "UserPromptSubmit", "prompt": QUESTION}


def by_leader(home, event, host="claude", **env):
    return context_of(leader.request(home, host, event, **env))


def is_answered_by_leader(home, repo, **options):
    return any(ask(home, start(repo), **options).is_by_leader for _ in range(RETRIES))


def test_the_leader_says_what_the_hook_would_say_alone(home, repo):
    home.gemini_note(repo, NOTE)
    home.gemini_note(repo, LESSON, "webpack")
    write(repo / ".cursor/rules/api.mdc", "---\nglobs: api/*.py\n---\nHandlers return envelopes.")
    events = [
        start(repo),
        prompt(repo, session=""),
        command_event(home, "claude", ERROR, 1),
        read_event("claude", repo / "api/a.py"),
        subagent_event("claude", ""),
        command_event(home, "claude", "Done", 0),
    ]
    events = [event | {"cwd": str(repo)} for event in events]
    alone = [ask(home, event) for event in events]

    with leading(home):
        assert [by_leader(home, event) for event in events] == [each.text for each in alone]
        assert is_answered_by_leader(home, repo)

    assert not any(each.is_by_leader for each in alone)
    assert [bool(each.text) for each in alone] == [True] * 5 + [False]


def test_only_the_user_can_reach_the_socket_and_it_goes_with_its_server(home):
    folder = home.state / sockets.FOLDER
    folder.mkdir(parents=True, mode=0o755)

    with leading(home) as server:
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
        server.stdin.close()
        server.wait()

    assert modes == [0o700, 0o600]
    assert list(folder.iterdir()) == []


def test_it_works_in_a_folder_whose_path_is_too_long_for_a_socket(tmp_path):
    home = Home(tmp_path / ("long" * 30))

    with leading(home):
        assert is_answered_by_leader(home, home.repo("billing"))


def test_a_note_written_a_moment_ago_is_in_the_answer(home, repo):
    home.claude_note(home.repo("shop"), "The shop opens at nine.")
    writers = [
        partial(home.claude_note, repo),
        partial(home.gemini_note, repo),
        partial(home.save, cwd=repo),
        partial(write, repo / "CLAUDE.md"),
    ]
    with leading(home):
        by_leader(home, start(repo))
        for number, writer in enumerate(writers * 3):
            fact = f"Kiln {number} is hot."
            writer(fact)

            assert fact in by_leader(home, start(repo), "codex")


def test_the_event_decides_the_side_of_a_seal_and_the_profile(home, repo):
    vault = home.repo("vault", "client")
    home.config(SEAL)
    home.save("The vault's kiln.", cwd=vault)
    home.save("The shop's kiln.", cwd=repo)
    write(home / "work-profile/CLAUDE.md", "The work profile's kiln.")

    with leading(home, vault, {"CLAUDE_PROJECT_DIR": str(vault)}):
        outside = by_leader(home, start(repo))
        inside = by_leader(home, start(repo), CLAUDE_PROJECT_DIR=str(vault))
        at_work = by_leader(
            home, start(repo), "codex", CLAUDE_CONFIG_DIR=str(home / "work-profile")
        )
        again = by_leader(home, start(repo), "codex")

    assert ("shop's" in outside, "vault's" in outside) == (True, False)
    assert ("shop's" in inside, "vault's" in inside) == (False, True)
    assert ("work profile" in at_work, "work profile" in again) == (True, False)


def test_a_profile_that_is_watched_but_was_never_swept_is_not_taken_for_unchanged(home, repo):
    shop = home.repo("shop")
    at_work = home / "work/projects" / home.claude_memory(shop).parent.name / "memory"
    write(at_work / "note.md", "The shop opens at nine.")
    home.claude_memory(repo).mkdir(parents=True)
    watcher = Watcher()
    usual = home.machine(repo)
    other = home.machine(repo, CLAUDE_CONFIG_DIR=str(home / "work"))

    with opened(other) as visitor:
        watcher.unchanged(visitor)
    for _ in range(2):
        with opened(usual) as own:
            watcher.refresh(own)

    with opened(other) as visitor:
        unchanged = watcher.unchanged(visitor)
        assert unchanged
        visitor.indexer.refresh(unchanged=unchanged)

        assert [memory.text for memory in visitor.index.everything()] == ["The shop opens at nine."]


def test_a_moved_folder_of_notes_is_kept_current(home, repo):
    with leading(home):
        by_leader(home, start(repo), "codex")

        write(home / "moved/note.md", "The kiln has moved.")
        write(repo / ".claude/settings.local.json", {"autoMemoryDirectory": str(home / "moved")})
        assert "kiln has moved" in by_leader(home, start(repo), "codex")


@both_paths
def test_a_sibling_that_was_just_pointed_at_a_sealed_owner_gives_nothing(home, repo, with_leader):
    shop = home.repo("shop")
    home.config(SEAL)
    home.claude_note(shop, NOTE)
    home.run("ingest")
    with leading(home) if with_leader else nullcontext():
        assert "noeviction" in ask(home, prompt(repo, "one")).text

        home.git(shop, "remote", "add", "theirs", "git@github.com:client/shop.git")

        assert "noeviction" not in ask(home, prompt(repo, "two")).text


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_leader_that_is_killed_or_stopped_costs_no_note_and_is_replaced(home, repo, fate):
    home.gemini_note(repo, NOTE)
    with leading(home) as first:
        assert is_answered_by_leader(home, home.repo("shop"))
        first.send_signal(fate)

        assert ask(home, prompt(repo)).text.count("noeviction") == 1
        with leading(home):
            first.send_signal(signal.SIGCONT)
            assert is_answered_by_leader(home, repo)
            assert ask(home, prompt(repo)).text == ""


@pytest.mark.parametrize("is_indexed", [True, False])
def test_a_writer_that_holds_the_index_for_good_costs_no_note(home, repo, is_indexed):
    home.run("ingest" if is_indexed else "--version")
    home.state.mkdir(exist_ok=True)
    home.gemini_note(repo, NOTE)

    with closing(sqlite3.connect(home.state / "index.db", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("BEGIN IMMEDIATE")

        assert "noeviction" in home.prompt(repo, QUESTION)


def test_a_process_that_stops_while_it_makes_the_state_file_costs_no_note(home, repo):
    home.gemini_note(repo, NOTE)
    assert not (home.state / "state.db").exists()

    with files.lock(str(home.state), "create"):
        assert "noeviction" in ask(home, prompt(repo)).text


@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_reply_that_was_logged_but_never_sent_is_given_by_the_hook(home, repo, fate):
    home.gemini_note(repo, NOTE)
    code = f"""
import os, signal
from crossmem.recall import answering
def reply(*arguments, real=answering.reply):
    real(*arguments)
    open(os.path.expanduser("~/logged"), "w").close()
    os.kill(os.getpid(), signal.{fate})
answering.reply = reply
"""
    with leading(home, env=patched(home, code)):
        for session in map(str, range(RETRIES)):
            assert "noeviction" in ask(home, prompt(repo, session)).text
            if (home / "logged").exists():
                break

        assert (home / "logged").exists()
        assert ask(home, prompt(repo, session)).text == ""


@both_paths
def test_a_reply_that_the_host_did_not_take_does_not_count_as_given(home, repo, with_leader):
    home.gemini_note(repo, NOTE)
    with leading(home) if with_leader else nullcontext():
        read_end, write_end = os.pipe()
        os.close(read_end)
        with leader.start_client(home, prompt(repo), stdout=write_end) as process:
            process.communicate()
        os.close(write_end)

        assert process.returncode == 0
        eventually(lambda: home.json("log", cwd=repo) == [])
        assert "noeviction" in ask(home, prompt(repo)).text


def test_after_an_upgrade_the_older_server_is_not_asked(home, repo, tmp_path):
    home.gemini_note(repo, NOTE)
    upgraded = shutil.copytree(Path(leader.CLIENT).parent, tmp_path / "upgraded/crossmem")

    with leading(home):
        answers = [ask(home, prompt(repo), client=upgraded / "client.py") for _ in range(2)]

    assert ["noeviction" in each.text for each in answers] == [True, False]
    assert not any(each.is_by_leader for each in answers)


def test_a_hook_in_another_time_zone_answers_alone(home, repo):
    with leading(home):
        assert not ask(home, start(repo), env={"TZ": "Asia/Tokyo"}).is_by_leader


@both_paths
def test_parallel_reads_give_each_rule_once(home, repo, with_leader):
    write(repo / ".cursor/rules/all.mdc", "---\nglobs: '**/*.py'\n---\nHandlers return envelopes.")
    home.run("recall", cwd=repo)
    with leading(home) if with_leader else nullcontext():
        for session in "abc":
            folders = [repo / f"{session}{number}" for number in range(4)]
            for folder in folders:
                write(folder / "GEMINI.md", f"The rule of {folder.name}.")
            events = [
                start(repo, session) | read_event("claude", folder / name)
                for folder in folders
                for name in ("x.py", "y.py")
            ]

            clients = [leader.start_client(home, event) for event in events]
            given = "".join(leader.answer_of(client).text for client in clients)

            rules = ["envelopes", *(f"The rule of {folder.name}." for folder in folders)]
            assert [given.count(rule) for rule in rules] == [1] * 5


@pytest.mark.parametrize("options", [[], ["--json"], ["-p", "nowhere"], ["--source", "Gemini"]])
def test_a_search_shows_the_same_through_the_leader(home, repo, options):
    vault = home.repo("vault", "client")
    home.config(SEAL)
    home.gemini_note(repo, NOTE)
    home.claude_note(vault, "The vault's Redis is elsewhere.")
    other = home.repo("shop", "globex")
    home.run("init", cwd=other)

    with leading(home, vault):
        by_leader(home, start(repo))
        write(other / "README.md", "The shop's Redis is on port 7000.")
        through_leader = home.spawn("search", "redis", *options, cwd=repo)

    assert through_leader == home.spawn("search", "redis", *options, cwd=repo)
    assert "vault" not in through_leader.out


def has_model(pid):
    return "onnxruntime" in Path(f"/proc/{pid}/maps").read_text()


def test_only_the_leader_loads_the_model(home, repo, model):
    home.gemini_note(repo, "Refunds need a second approval.")
    home.config(f"[semantic]\nmodel = {json.dumps(str(model))}\n")
    home.run("semantic", "on")
    query = "who must sign off on giving money back"
    report = "import os; open(os.path.expanduser('~/pid'), 'w').write(str(os.getpid()))"

    with leading(home) as first, serving(home, repo, env=patched(home, report)) as second:
        eventually(lambda: has_model(first.pid))
        second_pid = (home / "pid").read_text()

        assert "Refunds" in second.call("mem_search", query=query)
        found = home.spawn("search", query, cwd=repo, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert ("Refunds" in found.out, "onnxruntime" in found.err) == (True, False)
        assert not has_model(second_pid)

        first.kill()
        eventually(lambda: has_model(second_pid) and leader.has_leader(home))
        assert "Refunds" in second.call("mem_search", query=query)
