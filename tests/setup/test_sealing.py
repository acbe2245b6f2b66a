import pytest

from tests.support.home import write


@pytest.mark.parametrize("name", ["globex", "github.com/globex", "git@github.com:globex", "shop"])
def test_a_group_is_sealed_by_its_owner_or_a_project(home, repo, name):
    home.claude_note(home.repo("shop", "globex"), "The merger closes.")

    assert "Sealed globex, with 1 project" in home.run("seal", name)

    assert home.found("merger", cwd=repo) == []


def test_an_owner_is_sealed_with_its_subgroups_and_only_once(home):
    home.claude_note(home.repo("shop", "git@gitlab.com:globex/web/shop"), "The merger closes.")

    assert "with 1 project" in home.run("seal", "globex")
    home.run("seal", "gitlab.com/globex")

    assert home.found("merger") == []
    home.in_terminal("seal", "globex", "--off")
    assert len(home.found("merger")) == 1


def test_a_project_with_no_remote_is_sealed_by_its_folder(home):
    project = home.repo("pottery", None)
    home.claude_note(project, "The merger closes.")

    home.run("seal", "pottery")

    assert home.found("merger") == []
    assert len(home.found("merger", cwd=project)) == 1


def test_the_rest_of_the_config_stays_as_it_is(home, repo):
    text = '\ufeff[groups.work]  # the job\r\nremotes = ["github.com/acme"]\r\nsealed = false\r\n'
    path = write(home.state / "config.toml", text)

    home.run("seal", "work")
    assert path.read_bytes() == text.replace("false", "true").encode()
    home.in_terminal("seal", "work", "--off")
    assert path.read_bytes() == text.encode()
    assert "No group is called" in home.fail("seal", "nobody")


def test_doctor_finds_a_seal_that_matches_nothing(home, repo):
    home.run("init", cwd=repo)
    home.run("seal", "github.com/acmee")
    home.run("seal", "acme")

    said = home.run("doctor")

    assert said.count("matches no project") == 1
    assert "the seal acmee " in said


def test_setup_lists_the_owners(home, repo):
    for project in (repo, home.repo("ledger"), home.repo("shop", "globex"), home.repo("x", None)):
        home.claude_note(project, "A note.")

    assert "  github.com/acme (2)\n  github.com/globex (1)\nOnly" in home.setup()
