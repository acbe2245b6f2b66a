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
