import sqlite3

import pytest

from tests.support.home import write


@pytest.fixture
def filled(home, repo):
    write(repo / "README.md", "# Billing\n\nIt sends invoices.")
    home.claude_note(repo, "The kiln cools overnight.", "kiln")
    home.claude_note(repo, "The ferry is late.", "ferry")
    home.gemini_note(repo, "The loom is old.")
    home.save("Saved.", cwd=repo)
    home.run("forget", home.search("ferry")[0]["id"], "--confirm")
    home.run("update", home.search("loom")[0]["id"], "The loom is new.")
    return home.json("list", "--all")


def delete(path):
    path.unlink()


def overwrite(path):
    path.write_bytes(b"not a database" * 500)


def damage_the_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


def outdate(path):
    with sqlite3.connect(path) as connection:
        connection.execute("PRAGMA user_version = 999")
    connection.close()


@pytest.mark.parametrize("harm", [delete, overwrite, damage_the_middle, outdate])
def test_losing_the_index_loses_nothing_and_changes_no_id(home, filled, harm):
    harm(home.state / "index.db")

    assert home.json("list", "--all") == filled
    assert len(filled) == 4


def test_recall_answers_while_another_process_writes(home, repo, filled):
    home.claude_note(repo, "Not indexed yet.", "new")
    writer = sqlite3.connect(home.state / "index.db")
    writer.execute("BEGIN IMMEDIATE")

    assert "kiln" in home.start("claude", repo)
    writer.close()


@pytest.mark.slow
def test_sixteen_processes_save_at_once_in_an_empty_home(home, repo):
    processes = [home.popen("save", f"Note number {n}.", cwd=repo) for n in range(16)]

    assert [(process.communicate()[1], process.returncode) for process in processes] == [
        (b"", 0)
    ] * 16
    assert len(home.json("list", cwd=repo)) == 16
