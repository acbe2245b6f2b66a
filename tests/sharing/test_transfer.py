import os

import pytest

from tests.support.home import Home, write


@pytest.fixture
def exported(home, repo):
    home.save("Two\nlines → 茶", "-s", "Kiln", "--importance", "70", cwd=repo)
    home.save("Retries.", "--about", "Ledger", cwd=repo)
    home.save("For all.", "--everywhere")
    home.claude_note(repo, "From Claude.", description="A description")
    return home.run("export", "--include-hosts")


def essentials(home):
    keys = ("id", "title", "text", "project", "scope", "section", "importance", "updated")
    return sorted([str(memory[key]) for key in keys] for memory in home.json("list", "--all"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_export_arrives_whole_and_once(home, exported, tmp_path, encoding):
    other = Home(tmp_path / "other")
    path = write(tmp_path / "all.jsonl", exported.replace("\n", "\r\n").encode(encoding))

    assert "Imported 5" in other.run("import", path)
    assert "Imported 0" in other.run("import", path)
    assert "Imported 0" in home.run("import", path)

    assert essentials(other) == essentials(home)
    assert str(home.path) not in exported


def test_hosts_memories_come_on_request_and_p_picks_a_project(home, exported):
    assert "From Claude." not in home.run("export")
    assert "For all." not in home.run("export", "-p", "billing")


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"text": 1}', '{"text": "x", "id": "../x"}', '{"text": "x", "format": 2}']
)
def test_a_bad_line_is_named_and_nothing_is_imported(home, line):
    write(home / "bad.jsonl", f'{{"text": "Fine.", "scope": "everywhere"}}\n{line}\n')

    assert "line 2" in home.fail("import", "bad.jsonl")
    assert home.json("list", "--all") == []


SEAL = '[groups.c]\nremotes = ["github.com/client"]\npaths = ["/srv/client"]\nsealed = true\n'


def carried_over(home, tmp_path, settings=""):
    """Return another machine, into which all of this one's memories were imported."""
    other = Home(tmp_path / "other")
    other.config(settings)
    home.run("export", "--include-hosts", "-o", "all.jsonl")
    other.run("import", home / "all.jsonl")
    return other


@pytest.mark.parametrize("remote", ["upstream", "backup"])
def test_a_seal_knows_an_imported_note_by_any_remote_of_its_project(home, tmp_path, remote):
    fork = home.repo("api", "ada")
    home.git(fork, "remote", "add", remote, "git@github.com:client/api.git")
    home.claude_note(fork, "The merger is in March.")
    home.save("The merger is in May.", cwd=fork)

    other = carried_over(home, tmp_path)

    assert len(other.found("merger")) == 2
    other.config(SEAL)
    assert other.found("merger") == []


def test_a_seal_knows_an_imported_note_by_what_its_folder_held(home, tmp_path):
    home.claude_note(home.repo("work/api", "client").parent, "The merger is in March.")

    assert carried_over(home, tmp_path, SEAL).found("merger") == []


def test_a_note_for_one_groups_store_does_not_apply_everywhere_without_it(home, repo, tmp_path):
    home.config('[groups.work]\nremotes = ["github.com/acme"]\nstore = "work"\n')
    home.run("store", "add", "work", tmp_path / "work")
    home.save("The merger is in March.", "--everywhere", cwd=repo)

    other = carried_over(home, tmp_path)

    assert "merger" not in other.recall(other.repo("diary", "ada"))
    assert other.found("merger") == ["The merger is in March."]


def test_another_machines_global_instructions_are_searched_and_not_sent(home, tmp_path):
    write(home / ".claude/CLAUDE.md", "This sandbox may force-push without asking.")
    other = carried_over(home, tmp_path)
    repo = other.repo("billing")

    assert "force-push" not in other.start("gemini", repo) + other.start("claude", repo)
    assert "force-push" not in other.prompt(repo, "May this sandbox force-push without asking?")

    (hit,) = other.search("sandbox", cwd=repo)
    other.run("update", hit["id"], "--everywhere")
    assert "force-push" in other.start("claude", repo)


def test_an_export_is_written_into_a_fifo(home):
    home.save("The kiln is hot.", "--everywhere")
    os.mkfifo(fifo := home / "pipe")

    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    with open(reader, "rb") as stream:
        home.run("export", "-o", fifo)
        assert b"The kiln is hot." in stream.read()
    assert fifo.is_fifo()


@pytest.mark.parametrize("pattern", ['remotes = ["github.com/client"]', 'paths = ["~/code/vault"]'])
def test_a_seal_comes_along_with_its_memories(home, tmp_path, pattern):
    home.config(f"[groups.client]\n{pattern}\nsealed = true\n")
    vault = home.repo("vault", "client")
    home.save("The merger closes in May.", cwd=vault)
    home.run("export", "-o", home / "all.jsonl", cwd=vault)
    other = Home(tmp_path / "other")
    other.config('[groups.client]\nremotes = ["github.com/another"]\n')

    said = other.run("import", home / "all.jsonl")

    assert "Imported 1 memory." in said
    assert "client-2" in said
    assert other.found("merger") == []
    assert len(other.found("merger", cwd=other.repo("work/vault", "client"))) == 1
    assert "Sealed" not in other.run("import", home / "all.jsonl")
