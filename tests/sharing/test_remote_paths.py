"""A remote's commit may write only to the store's own folder, and never to its `.git`."""

import subprocess

import pytest


@pytest.fixture
def remote(home, repo, tmp_path):
    """Return an empty remote that `home` has joined."""
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    return tmp_path / "team.git"


def commit_file(home, remote, name):
    """Commit one file to `remote`. Unlike `git add`, `git mktree` accepts any name."""

    def git(*arguments, stdin=""):
        command = ["git", "-C", remote, *arguments]
        output = subprocess.check_output(command, input=stdin.encode(), env=home.env)
        return output.decode().strip()

    *folders, file = name.split("/")
    blob = git("hash-object", "-w", "--stdin", stdin="Stray text.\n")
    tree = git("mktree", "-z", stdin=f"100644 blob {blob}\t{file}\0")
    for folder in reversed(folders):
        tree = git("mktree", "-z", stdin=f"040000 tree {tree}\t{folder}\0")
    git("update-ref", "HEAD", git("commit-tree", tree, "-m", "Add a file"))


def test_an_ordinary_path_is_written(home, remote):
    commit_file(home, remote, "memory/.github/stray.md")

    home.run("store", "sync")

    assert (home.state / "stores/team/memory/.github/stray.md").read_text() == "Stray text.\n"


@pytest.mark.parametrize("folder", [".git", ".GIT", ".git. ", "git~1", "memory/.git"])
def test_a_path_into_gits_own_folder_is_refused(home, remote, tmp_path, folder):
    commit_file(home, remote, f"{folder}/stray.md")

    result = home.attempt("store", "sync")

    assert list(tmp_path.rglob("stray.md")) == []
    assert result.status == 1
    assert "outside the store" in result.err


@pytest.mark.parametrize("folder", ["..", "memory/../.."])
def test_a_path_that_climbs_out_of_the_store_is_refused(home, remote, tmp_path, folder):
    commit_file(home, remote, f"{folder}/stray.md")

    result = home.attempt("store", "sync")

    assert list(tmp_path.rglob("stray.md")) == []
    assert result.status == 1
    assert "outside the store" in result.err


def test_a_path_through_a_linked_folder_is_refused(home, remote, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (home.state / "stores/team/linked").symlink_to(elsewhere)
    commit_file(home, remote, "linked/stray.md")

    result = home.attempt("store", "sync")

    assert list(elsewhere.iterdir()) == []
    assert result.status == 1
    assert "outside the store" in result.err
