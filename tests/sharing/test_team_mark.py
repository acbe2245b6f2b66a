"""Nobody's own notes reach a team's remote, even one that has no note yet."""

import pytest

from tests.support.home import Home, write


@pytest.fixture
def remote(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    return tmp_path / "team.git"


@pytest.fixture
def mate(tmp_path):
    mate = Home(tmp_path / "mate", "Bo")
    mate.claude_note(mate.repo("payroll", "globex"), "Salaries are rising.")
    return mate


def test_an_empty_team_store_refuses_to_be_joined_as_personal(home, repo, remote, mate):
    home.run("store", "join", remote, cwd=repo)

    assert "team's store" in mate.fail("store", "join", remote, "--personal", "--with-hosts")
    assert "Salaries" not in home.git(remote, "log", "--all", "-p")
    assert home.json("store", "list", cwd=repo)[-1]["state"] == "synced"


def test_whoever_joined_it_as_personal_first_can_push_no_more(home, repo, remote, mate):
    mate.run("store", "join", remote, "--personal")
    home.run("store", "join", remote, cwd=repo)
    mate.save("Salaries are secret.", "--everywhere")

    result = mate.attempt("store", "sync")

    assert "team's store" in result.out + result.err
    assert "Salaries" not in home.git(remote, "log", "--all", "-p")


def test_forgetting_the_option_does_not_turn_a_personal_store_into_a_teams(home, remote, mate):
    mate.save("I like tabs.", "--everywhere")
    mate.run("store", "join", remote, "--personal")

    home.run("store", "join", remote, cwd=home.repo("billing"))

    mate.run("store", "sync")


def test_a_member_who_may_not_push_still_syncs(home, repo, remote):
    write(remote / "hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)

    home.run("store", "join", remote, cwd=repo)

    assert "sent 0" in home.run("store", "sync", cwd=repo)
