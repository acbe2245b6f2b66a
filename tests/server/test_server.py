import json
import os
import re
import shutil
import sqlite3
import time
from functools import partial
from pathlib import Path

import pytest

from crossmem.access import PERSON
from crossmem.caller.opening import opened
from tests.support.client import patched, serving
from tests.support.home import fact, write
from tests.support.waiting import eventually

READ_ONLY = {"mem_recall", "mem_search", "mem_get", "mem_history"}
OPEN_WORLD = {"mem_save", "mem_update", "mem_forget", "mem_promote", "mem_link", "mem_search_all"}


@pytest.mark.slow
def test_the_definitions_are_short_and_carry_hints(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    with serving(home) as server:
        assert "mem_promote" not in {tool.name for tool in server.tools()}
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    with serving(home) as server:
        tools = server.tools()

    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(json.dumps({"tools": listed}, separators=(",", ":"))) < 6000
    assert {tool.name for tool in tools} == READ_ONLY | OPEN_WORLD | {"mem_init", "mem_ingest"}
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READ_ONLY
    assert {tool.name for tool in tools if tool.annotations.open_world_hint} == OPEN_WORLD
    for tool in tools:
        if tool.name in OPEN_WORLD:
            assert "only when the user asks" in tool.description


@pytest.mark.slow
def test_a_memorys_whole_life(home, repo):
    with serving(home, repo, env={"PYTHONIOENCODING": "cp1252", "LANG": "C"}) as server:
        said = server.call("mem_save", content="Kiln → 茶叶 🚀", section="Oven", about="Kiln")
        memory_id = re.search(r"Saved (\w+) for github.com/acme/billing", said)[1]
        assert server.call("mem_recall") == home.recall(repo)
        assert f"[{memory_id}] Kiln → 茶叶 🚀" in server.call("mem_search", query="茶叶")

        server.call("mem_update", memory_id=memory_id, content="It is cold.", importance=90)
        server.call(
            "mem_link", source="Kiln", relation="stands in", target="Shed", properties={"a": "b"}
        )
        summary = server.call("mem_get", memory_id=home.json("about", "Kiln")["id"])
        assert "It is cold." in summary
        assert "Kiln stands in Shed (a: b)" in summary
        assert server.call("mem_search", query="kiln", min_importance=80).count("\n- [") == 1

        server.call("mem_forget", memory_id=memory_id)
        assert "Search for it" in server.refusal("mem_get", memory_id=memory_id)
        assert "store join" in server.refusal("mem_save", content="x", kind="shared")
        assert "100 KB" in server.refusal("mem_save", content="x" * 100_001)


@pytest.mark.slow
def test_a_server_in_the_home_folder_invents_no_project_and_arguments_decide(home, repo):
    write(repo / "README.md", "It sends invoices.")

    with serving(home) as server:
        assert "not a project" in server.refusal("mem_save", content="Where?")
        assert "acme/billing" in server.call("mem_save", content="By folder.", cwd=str(repo))
        assert "1 section" in server.call("mem_init", cwd=str(repo))
        assert "all projects" in server.call("mem_save", content="For all.", project="everywhere")
        assert "By folder." in server.call("mem_recall", project="billing")
        assert "By folder." not in server.call("mem_recall")
        assert "3 memories" in server.call("mem_ingest")


def test_the_client_name_says_what_is_loaded_already(home, repo):
    write(repo / "CLAUDE.md", "Use tabs.")

    with serving(home, "/", "--workspace", repo, client_name="claude-code") as server:
        assert "tabs" not in server.call("mem_recall")
        assert "tabs" in server.call("mem_search", query="tabs")


@pytest.mark.slow
def test_a_running_server_sees_changes_survives_its_index_and_holds_no_lock(home, repo):
    index = home.state / "index.db"
    with serving(home, repo) as server:

        def finds(text):
            return text in server.call("mem_search", query="kiln")

        server.call("mem_search", query="x")
        for state in ("hot", "cold", "warm"):
            note = home.claude_note(repo, f"The kiln is {state}.")
            assert finds(state)
        index.unlink()
        assert finds("warm")
        index.write_bytes(b"damaged" * 999)
        assert finds("warm")
        note.unlink()
        assert finds("No memory")

        database = sqlite3.connect(index, timeout=30)
        assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        database.close()


def linked_note(home, project, text):
    """Write a note behind a symlink, so that a change to it sends no event to a server."""
    target = write(home / "elsewhere" / f"{project.name}.md", fact(text))
    home.claude_memory(project).mkdir(parents=True)
    (home.claude_memory(project) / "linked.md").symlink_to(target)
    return target


def test_a_change_that_sent_no_event_is_seen_here_and_by_any_recall(home, repo):
    local = linked_note(home, repo, "The invoice is due.")
    other = linked_note(home, home.repo("pottery"), "The kiln is hot.")
    memory_id = home.search("invoice")[0]["id"]
    with serving(home, repo) as server:
        server.call("mem_search", query="x")
        write(local, fact("The invoice is paid."))
        assert "paid" in server.call("mem_get", memory_id=memory_id)

        write(other, fact("The kiln is cold."))
        assert "cold" in server.call("mem_recall", project="pottery")


@pytest.fixture
def watching(home, repo):
    """Yield a function that says whether a server that never sweeps finds a text."""
    with serving(home, repo, env=patched(home, "watching._SWEEP_SECONDS = 1e6")) as server:
        yield lambda text: text in server.call("mem_search", query="kiln")


@pytest.mark.parametrize("levels_up", [0, 1, 2, 3])
@pytest.mark.slow
def test_a_folder_that_is_swapped_for_a_copy_is_watched_anew(home, watching, levels_up):
    other = home.repo("pottery")
    assert watching("No memory")
    folder = home.claude_note(other, "The kiln is hot.").parents[levels_up]
    assert watching("hot")

    shutil.copytree(folder, home / "copy")
    folder.rename(home / "old")
    (home / "copy").rename(folder)

    for state in ("warm", "cold", "gone"):
        home.claude_note(other, f"The kiln is {state}.")
        eventually(partial(watching, state))
        time.sleep(0.6)  # The events of the move may be this late, and would hide a lost watch.


def test_a_note_that_is_moved_away_leaves_the_search(home, repo, watching, tmp_path):
    local = home.claude_note(repo, "The kiln is hot.")
    other = home.claude_note(home.repo("pottery"), "The kiln is cold.")
    assert watching("hot")
    assert watching("cold")

    local.rename(tmp_path / "local.md")
    assert not watching("hot")
    other.rename(tmp_path / "other.md")
    eventually(partial(watching, "No memory"))


def test_global_notes_docs_and_stores_are_current_too(home, repo, watching):
    home.save("The kiln is hot.", cwd=repo)
    assert watching("hot")

    write(home / ".claude/CLAUDE.md", "The kiln is warm.")
    assert watching("warm")
    write(repo / "README.md", "The kiln is cold.")
    assert watching("cold")
    write(home.state / "stores/personal/memory/mine.md", "The kiln is gone.")
    eventually(partial(watching, "gone"))


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="threads are counted in /proc")
@pytest.mark.slow
def test_200_projects_take_at_most_20_threads_and_the_home_folder_is_not_watched(home, repo, model):
    for number in range(200):
        project = home / f"code/p{number}"
        project.mkdir()
        write(project / "README.md", "It fires pots.")
        home.claude_note(project, f"Kiln {number} is hot.")
        home.gemini_note(project, f"Kiln {number} is new.")
        home.start("claude", project)
    home.config(f'[semantic]\nmodel = "{model}"\n')
    home.run("semantic", "on")
    env = patched(home, "import os; print(os.getpid(), file=open('pid', 'w'))")

    with serving(home, repo, env=env) as server:
        assert "Kiln" in server.call("mem_search_all", query="hot kiln")
        process = Path("/proc", (repo / "pid").read_text().strip())
        watches = "".join(path.read_text() for path in process.glob("fdinfo/*"))

        assert len(os.listdir(process / "task")) <= 20
    assert f" ino:{(home / '.claude/projects').stat().st_ino:x} " in watches
    assert f" ino:{home.path.stat().st_ino:x} " not in watches


def test_neither_a_fifo_nor_a_loop_nor_oversized_input_stops_a_server(home, repo):
    folder = home.claude_note(repo, "The kiln is hot.").parent
    with serving(home, repo) as server:
        server.call("mem_search", query="x")
        os.mkfifo(folder / "pipe.md")
        (folder / "circle").symlink_to(folder)

        assert "over the limit" in server.refusal("mem_search", query="kiln " * 200_000)
        assert "over the limit" in server.refusal("mem_save", content="kiln " * 200_000)
        assert "hot" in server.call("mem_search", query="kiln")


@pytest.mark.slow
def test_an_idle_server_sweeps_up_a_change_that_sent_no_event(home, repo):
    note = linked_note(home, home.repo("pottery"), "The kiln is hot.")
    env = patched(home, "watching._SWEEP_SECONDS = 0.2")

    def is_indexed(text):
        with opened(home.machine(), None, PERSON) as caller:
            return any(memory.text == text for memory in caller.index.everything())

    with serving(home, repo, env=env):
        eventually(lambda: is_indexed("The kiln is hot."))
        for text in ("The kiln is warm.", "The kiln is cold."):
            write(note, fact(text))
            eventually(partial(is_indexed, text))


def test_it_is_silent_and_exits_when_its_input_closes(home):
    assert home.spawn("serve") == (0, "", "")


@pytest.mark.parametrize("unused", [None, ""])
def test_an_empty_argument_counts_as_omitted(home, repo, unused):
    saved = home.save("The kiln cools overnight.", "-s", "Oven", cwd=repo)
    calls = {
        "mem_save": {"content": "The kiln is blue."},
        "mem_search": {"query": "kiln"},
        "mem_recall": {},
        "mem_link": {"source": "Kiln", "relation": "heats", "target": "Shed"},
        "mem_update": {"memory_id": saved, "importance": 70},
    }

    with serving(home, repo) as server:
        schemas = {tool.name: tool.input_schema for tool in server.tools()}
        for name, given in calls.items():
            arguments = dict.fromkeys(schemas[name]["properties"], unused) | given
            server.call(name, **arguments)
        assert "empty" in server.refusal("mem_save", content="")

    memory = home.json("get", saved)
    assert memory["section"] == "Oven"
    assert memory["importance"] == 70
