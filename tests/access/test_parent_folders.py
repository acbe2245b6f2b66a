"""The notes of a folder that holds repositories, none of which crossmem need have seen."""

import shutil

import pytest

from tests.support.client import serving
from tests.support.home import write

pytestmark = pytest.mark.slow

DEAL = "The pricing deal is nine percent off."
SEAL = '[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n'


def parent_of(home, *owners):
    for number, owner in enumerate(owners):
        home.repo(f"work/part{number}/app{number}", owner)
    folder = home / "code/work"
    home.claude_note(folder, DEAL)
    return folder


def is_found(home, folder, tool="mem_search"):
    with serving(home, folder) as server:
        return "nine percent" in server.call(tool, query="pricing deal")


def test_one_owners_folder_belongs_to_that_owner(home, repo):
    parent = parent_of(home, "globex", "globex")
    home.claude_note(parent / "old", "The pricing of a deleted clone.")
    elsewhere = home.repo("site", "globex")
    home.claude_note(elsewhere, "The site is slow.")

    assert not is_found(home, repo)
    assert is_found(home, elsewhere)
    with serving(home, parent) as server:
        assert "is slow" in server.call("mem_search", query="site")
        assert "deleted clone" not in server.call("mem_search", query="pricing")


@pytest.mark.parametrize("owners", [["acme"], ["acme", "acme", "globex"], ["acme", "acme", None]])
def test_any_other_folder_is_a_group_of_its_own(home, repo, owners):
    parent_of(home, *owners)

    assert not is_found(home, repo)
    assert is_found(home, repo, "mem_search_all")


def test_a_repository_of_another_system_has_no_owner(home, repo):
    write(parent_of(home, "acme", "acme") / "old/.hg/requires", "")

    assert not is_found(home, repo)


def test_a_sealed_owners_folder_is_behind_the_seal_even_when_its_clones_are_gone(home, repo):
    parent = parent_of(home, "client", "client")
    home.run("ingest")
    shutil.rmtree(parent / "part0")
    shutil.rmtree(parent / "part1")
    home.config(SEAL)

    assert home.found("pricing", cwd=repo) == []
    assert home.found("pricing", cwd=home.repo("vault", "client")) == [DEAL]


@pytest.mark.parametrize("owners", [["client"], ["acme", "client"]])
def test_a_folder_that_holds_a_sealed_repository_keeps_its_notes(home, repo, tmp_path, owners):
    home.config(SEAL)
    parent = parent_of(home, *owners)
    vault = home.repo("vault", "client")
    home.claude_note(vault, "The pricing of the vault.")
    home.save("The pricing is saved here.", cwd=parent)
    home.save("The pricing is tabbed, in ~/code/work too.", "--everywhere")
    home.claude_note(parent / "gone", "The pricing of a deleted clone.")
    home.git(tmp_path, "init", "-q", "--bare", "remote.git")

    home.run("store", "join", tmp_path / "remote.git", "--personal", "--with-hosts")

    def endings(folder):
        return sorted(text.split()[-1] for text in home.found("pricing", cwd=folder))

    assert endings(parent) == ["clone.", "here.", "off.", "too."]
    assert endings(repo) == ["clone.", "too."]
    assert endings(vault) == ["too.", "vault."]
    pushed = home.git(tmp_path / "remote.git", "log", "--all", "-p")
    assert ("nine percent" in pushed, "saved here" in pushed) == (False, False)


def test_such_a_folders_notes_come_back_to_it_from_an_export(home, repo):
    home.config(SEAL)
    parent = parent_of(home, "acme", "client")
    home.run("export", "--include-hosts", "-o", home / "all.jsonl", cwd=parent)
    shutil.rmtree(home / ".claude")

    home.run("import", home / "all.jsonl", cwd=parent)

    assert home.found("pricing", cwd=parent) == [DEAL]
    assert home.found("pricing", cwd=repo) == []


def test_a_folder_with_very_many_repositories_is_sealed_by_the_last(home, repo, monkeypatch):
    monkeypatch.setattr("crossmem.projects.tracking._MOST_QUESTIONS", 1)
    home.config(SEAL)
    parent_of(home, *["acme"] * 5, "client")

    for _ in range(3):
        assert home.found("pricing", cwd=repo) == []
