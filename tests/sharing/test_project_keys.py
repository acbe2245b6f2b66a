"""The `project` of a store's file: as people write it, and after the project's key has changed."""

import pytest

from tests.support.home import Home, write

BILLING = "github.com/acme/billing"


@pytest.fixture
def laptop(tmp_path):
    return Home(tmp_path / "laptop")


@pytest.fixture
def remote(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "store.git")
    return tmp_path / "store.git"


@pytest.mark.parametrize("is_cloned_later", [False, True])
@pytest.mark.parametrize("header", ["", "id: abcdefghjk\n"])
@pytest.mark.parametrize(
    "name", ["{home}/code/billing", "~/code/billing/", "acme/billing", "Acme/Billing", "billing"]
)
def test_a_hand_written_project_is_the_real_one(home, name, header, is_cloned_later):
    text = f"---\n{header}name: kiln\nproject: {name.format(home=home.path)}\n---\nThe kiln cools."
    write(home.state / "stores/personal/memory/kiln.md", text)
    if is_cloned_later:
        home.run("ingest")
    repo = home.repo("billing")

    assert "kiln cools" in home.recall(repo)
    assert [row["project"] for row in home.json("projects")] == [BILLING]


def test_what_was_saved_before_the_remote_was_added_reaches_another_machine(home, laptop, remote):
    repo = home.repo("billing", None)
    home.run("store", "join", remote, "--personal")
    home.save("The kiln cools.", cwd=repo)
    forgotten = home.save("The glaze runs.", cwd=repo)
    home.run("forget", forgotten, "--confirm")
    home.run("store", "sync")

    home.git(repo, "remote", "add", "origin", f"https://{BILLING}")
    home.run("store", "sync")
    laptop.run("store", "join", remote, "--personal")
    laptop.run("restore", forgotten)

    recalled = laptop.recall(laptop.repo("billing"))
    assert ("kiln cools" in recalled, "glaze runs" in recalled) == (True, True)


@pytest.mark.parametrize("kind", ["personal", "team"])
@pytest.mark.parametrize("cloned", ["billing", "invoices"])
def test_after_a_rename_clones_with_either_remote_get_it(home, laptop, remote, kind, cloned):
    repo = home.repo("billing")
    joining = ["--personal"] if kind == "personal" else ["--match", "github.com/acme"]
    home.run("store", "join", remote, *joining)
    sharing = ["--shared"] if kind == "team" else []
    home.save("The kiln cools.", *sharing, cwd=repo)

    home.git(repo, "remote", "set-url", "origin", "git@github.com:acme/invoices.git")
    home.run("store", "sync")
    laptop.run("store", "join", remote, *joining)
    laptop.run("ingest")

    assert "kiln cools." in laptop.run("list", cwd=laptop.repo(cloned))
    assert "sent 0" in laptop.run("store", "sync")
    assert "received 0 changes, sent 0" in home.run("store", "sync")


def test_a_team_is_not_told_of_another_owner(home, repo, remote):
    home.run("store", "join", remote, cwd=repo)
    home.save("The kiln cools.", "--shared", cwd=repo)
    home.git(repo, "remote", "set-url", "origin", "git@github.com:globex/billing.git")
    home.run("projects", "link", BILLING, cwd=repo)

    home.run("store", "sync")

    history = home.git(remote, "log", "--all", "-p")
    assert ("kiln" in history, "globex" in history) == (True, False)
