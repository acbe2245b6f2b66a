import json
import os
import re
import shutil
import sqlite3
from functools import partial

import pytest

from crossmem.operations.library import Library
from tests.support.client import serving
from tests.support.home import fact, write
from tests.support.waiting import eventually

READ_ONLY = {"mem_recall", "mem_search", "mem_get"}
OPEN_WORLD = {"mem_save", "mem_update", "mem_forget", "mem_promote", "mem_link"}


def test_the_definitions_are_short_and_carry_hints(home):
    with serving(home) as server:
        tools = server.tools()

    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(json.dumps({"tools": listed}, separators=(",", ":"))) < 6000
    assert {tool.name for tool in tools} == READ_ONLY | OPEN_WORLD | {"mem_init", "mem_ingest"}
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READ_ONLY
    assert {tool.name for tool in tools if tool.annotations.open_world_hint} == OPEN_WORLD
    assert all(
        "only when the user asks" in tool.description for tool in tools if tool.name in OPEN_WORLD
    )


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


def test_a_server_in_the_home_folder_invents_no_project_and_arguments_decide(home, repo):
    write(repo / "README.md", "It sends invoices.")

    with serving(home) as server:
        assert "not a project" in server.refusal("mem_save", content="Where?")
        assert "1 section" in server.call("mem_init", cwd=str(repo))
        assert "acme/billing" in server.call("mem_save", content="By folder.", cwd=str(repo))
        assert "all projects" in server.call("mem_save", content="For all.", project="everywhere")
        assert "By folder." in server.call("mem_recall", project="billing")
        assert "By folder." not in server.call("mem_recall")
        assert "3 memories" in server.call("mem_ingest")


def test_the_client_name_says_what_is_loaded_already(home, repo):
    write(repo / "CLAUDE.md", "Use tabs.")

    with serving(home, "/", "--workspace", repo, client_name="claude-code") as server:
        assert "tabs" not in server.call("mem_recall")
        assert "tabs" in server.call("mem_search", query="tabs")


def test_a_running_server_sees_changes_survives_its_index_and_holds_no_lock(home, repo):
    index = home.state / "index.db"
    with serving(home, repo) as server:

        def finds(text):
            return text in server.call("mem_search", query="kiln")

        until_watched(home, server)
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
    """A change to it sends no event from any folder that is watched."""
    target = write(home / "elsewhere" / f"{project.name}.md", fact(text))
    home.claude_memory(project).mkdir(parents=True)
    (home.claude_memory(project) / "linked.md").symlink_to(target)
    return target


def until_watched(home, server):
    """The server ticks once it trusts its watcher."""
    (home.state / "tick").unlink(missing_ok=True)
    eventually(lambda: server.call("mem_search", query="x") and (home.state / "tick").exists())


def test_a_change_that_sent_no_event_is_seen_here_and_by_any_recall(home, repo):
    own = linked_note(home, repo, "The invoice is due.")
    other = linked_note(home, home.repo("pottery"), "The kiln is hot.")
    memory_id = home.search("invoice")[0]["id"]
    with serving(home, repo) as server:
        until_watched(home, server)
        write(own, fact("The invoice is paid."))
        assert "paid" in server.call("mem_get", memory_id=memory_id)

        write(other, fact("The kiln is cold."))
        assert "cold" in server.call("mem_recall", project="pottery")


@pytest.mark.parametrize("levels_up", [0, 1, 2, 3])
def test_a_folder_that_is_swapped_for_a_copy_is_watched_anew(home, repo, levels_up):
    folder = home.claude_note(repo, "The kiln is hot.").parents[levels_up]
    with serving(home, repo) as server:
        until_watched(home, server)
        shutil.copytree(folder, home / "copy")
        folder.rename(home / "old")
        (home / "copy").rename(folder)
        for state in ("warm", "cold"):
            home.claude_note(repo, f"The kiln is {state}.")
            assert state in server.call("mem_search", query="kiln")
            until_watched(home, server)


def test_a_note_that_is_moved_away_is_gone_from_the_next_search(home, repo, tmp_path):
    note = home.claude_note(repo, "The kiln is hot.")
    with serving(home, repo) as server:
        until_watched(home, server)
        note.rename(tmp_path / "away.md")

        assert "No memory" in server.call("mem_search", query="kiln")


def test_neither_a_fifo_nor_a_loop_nor_oversized_input_stops_a_server(home, repo):
    folder = home.claude_note(repo, "The kiln is hot.").parent
    with serving(home, repo) as server:
        until_watched(home, server)
        os.mkfifo(folder / "pipe.md")
        (folder / "circle").symlink_to(folder)

        assert "over the limit" in server.refusal("mem_search", query="kiln " * 200_000)
        assert "over the limit" in server.refusal("mem_save", content="kiln " * 200_000)
        assert "hot" in server.call("mem_search", query="kiln")


def test_an_idle_server_sweeps_up_a_change_that_sent_no_event(home, repo):
    note = linked_note(home, home.repo("pottery"), "The kiln is hot.")
    hurry = "from crossmem.operations import upkeep\nupkeep._SWEEP_SECONDS = 0.2\n"
    env = {"PYTHONPATH": str(write(home / "site/sitecustomize.py", hurry).parent)}

    def is_indexed(text):
        with Library(home.machine()) as library:
            return any(memory.text == text for memory in library.index.everything())

    with serving(home, repo, env=env):
        eventually(lambda: is_indexed("The kiln is hot."))
        for text in ("The kiln is warm.", "The kiln is cold."):
            write(note, fact(text))
            eventually(partial(is_indexed, text))


def test_it_is_silent_and_exits_when_its_input_closes(home):
    assert home.spawn("serve") == (0, "", "")
