"""A sealed group's saves, a personal remote and a second machine."""

import pytest

from tests.support.home import Home, write

pytestmark = pytest.mark.slow

SECRET = "The merger closes in March."


@pytest.fixture
def remote(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "mine.git")
    return tmp_path / "mine.git"


@pytest.fixture
def vault(home):
    vault = home.repo("zebrafish", "client")
    home.run("init", cwd=vault)
    return vault


@pytest.fixture
def laptop(tmp_path):
    return Home(tmp_path / "laptop")


def pushed(home, remote):
    return home.git(remote, "log", "--all", "-p")


def test_they_stay_on_this_machine_until_the_seal_is_off(home, vault, remote):
    home.run("store", "join", remote, "--personal")
    home.save("Before the seal: a merger.", cwd=vault)
    home.run("forget", home.save("A forgotten merger.", cwd=vault), "--confirm")
    home.run("seal", "client")
    home.save(SECRET, cwd=vault)
    home.save("Zebrafish has a merger.", "--everywhere")
    write(home.state / "stores/personal/memory/a.md", "---\nproject: zebrafish\n---\nA merger.")
    home.save("Tabs.", "--everywhere")

    home.run("store", "sync")

    assert "Tabs." in pushed(home, remote)
    assert not any(word in pushed(home, remote).lower() for word in ("merger", "zebra", "client"))
    assert len(home.found("merger", cwd=vault)) == 4
    assert "cannot name a store" in home.fail(
        "store", "join", remote, "--personal", "--name", "personal.sealed"
    )

    assert "needs a terminal" in home.fail("seal", "client", "--off")
    home.in_terminal("seal", "client", "--off")
    home.run("store", "sync")
    assert SECRET in pushed(home, remote)
    assert len(home.found("merger")) == 4


def test_through_the_groups_own_store_they_arrive_sealed(home, vault, remote, laptop):
    home.config('[groups.c]\npaths = ["~/code/zebrafish"]\nsealed = true\nstore = "work"\n')
    home.run("store", "join", remote, "--personal", "--name", "work")
    home.save(SECRET, cwd=vault)
    home.run("store", "sync", cwd=vault)

    laptop.run("store", "join", remote, "--personal", "--name", "job")

    assert (laptop.found("merger"), laptop.json("projects")) == ([], [])
    clone = laptop.repo("elsewhere", "git@github.com:client/zebrafish.git")
    assert laptop.found("merger", cwd=clone) == [SECRET]
    assert laptop.json("save", "More.", cwd=clone)["store"] == "job"


def test_what_was_pushed_before_the_seal_is_sealed_there_and_not_lost(home, vault, remote, laptop):
    home.save(SECRET, cwd=vault)
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")
    clone = laptop.repo("zebrafish", "client")

    def after_syncing():
        for machine in (home, laptop):
            machine.run("store", "sync")
        return laptop.found("merger"), laptop.found("merger", cwd=clone)

    home.run("seal", "client")
    assert after_syncing() == ([], [SECRET])
    assert laptop.json("save", "More.", cwd=laptop.repo("shop", "client"))["store"] != "personal"
    home.config("")
    assert after_syncing() == ([SECRET], [SECRET])


def test_a_forks_saves_keep_its_upstreams_group_where_there_is_no_clone(home, remote, laptop):
    fork = home.repo("api", "ada")
    home.git(fork, "remote", "add", "upstream", "git@github.com:acme/api.git")
    home.save(SECRET, cwd=fork)
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")

    assert "merger" not in laptop.recall(laptop.repo("diary", "ada"), "-q", "merger")
    assert "merger" in laptop.recall(laptop.repo("shop"), "-q", "merger")


@pytest.mark.parametrize(
    "setting",
    [
        'remotes = ["github.com/brightlane"]',
        'remotes = ["git@github.com:brightlane/*"]',
        'paths = ["~/code/brightlane"]',
    ],
)
def test_a_seal_with_no_saves_holds_elsewhere_and_the_remote_cannot_read_it(
    home, remote, laptop, setting
):
    home.config(f"[groups.brightlane]\n{setting}\nsealed = true\n")
    home.run("store", "join", remote, "--personal")
    clone = laptop.repo("brightlane/api", "brightlane")
    laptop.save("Before it joined: a merger.", cwd=clone)
    laptop.claude_note(clone, "A host's note on the merger.")

    laptop.run("store", "join", remote, "--personal", "--with-hosts")
    laptop.save(SECRET, cwd=clone)
    laptop.run("store", "sync")

    assert not any(word in pushed(home, remote) for word in ("merger", "brightlane"))
    assert laptop.found("merger", cwd=laptop.repo("shop")) == []
    assert len(laptop.found("merger", cwd=clone)) == 3

    home.in_terminal("seal", "brightlane", "--off")
    for machine in (home, laptop):
        machine.run("store", "sync")
    assert len(laptop.found("merger")) == 3


def test_a_seal_by_path_holds_for_its_projects_under_another_path(home, vault, remote, laptop):
    home.config('[groups.c]\npaths = ["~/code"]\nsealed = true\n')
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")
    clone = laptop.repo("../elsewhere/zebrafish", "client")
    laptop.claude_note(clone.resolve(), SECRET)
    laptop.claude_note(laptop / "code/deleted", SECRET.lower())

    assert laptop.found("merger") == []
    assert "zebrafish" not in pushed(home, remote)


def test_a_pattern_with_a_wildcard_travels_as_it_is(home, remote, laptop):
    home.config('[groups.c]\nremotes = ["github.com/*/zebra*"]\nsealed = true\n')
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")

    laptop.claude_note(laptop.repo("zebrafish", "client"), SECRET)

    assert laptop.found("merger") == []


def test_a_global_fact_that_names_a_sealed_owner_is_sealed_on_every_machine(home, remote, laptop):
    fact = "The Brightlane kiln is in Leeds."
    home.config('[groups.c]\nremotes = ["github.com/brightlane"]\nsealed = true\n')
    for machine in (home, laptop):
        write(machine / ".gemini/GEMINI.md", f"## Gemini Added Memories\n- {fact}\n- I like tabs\n")
        machine.run("store", "join", remote, "--personal")

    for machine in (home, laptop):
        outside = machine.start("claude", machine.repo("shop"))
        assert ("I like tabs" in outside, "Leeds" in outside) == (True, False)
        assert fact in machine.start("claude", machine.repo("api", "brightlane"))


def test_seals_are_listed_only_in_a_terminal(home, vault, remote, laptop):
    assert "Nothing is sealed" in home.in_terminal("seal")
    home.run("seal", "client")
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")

    assert "github.com/client/zebrafish" in home.in_terminal("seal")
    assert "set on another machine" in laptop.in_terminal("seal")
    assert "needs a terminal" in home.fail("seal")


@pytest.mark.parametrize("name", ["Bright-Lane", "the bright-lane-staging cluster", "zebrafish"])
def test_a_machine_with_no_clone_pushes_no_note_that_names_what_is_sealed(
    home, remote, laptop, name
):
    home.run("init", cwd=home.repo("zebrafish", "bright-lane"))
    home.run("seal", "github.com/bright-lane")
    for machine in (home, laptop):
        machine.run("store", "join", remote, "--personal")
    shop = laptop.repo("shop")

    laptop.attempt("save", f"The discount for {name} is nine.", cwd=shop)
    laptop.save("The lane is bright.", cwd=shop)
    laptop.run("store", "sync")

    assert "discount" not in pushed(home, remote) + laptop.start("claude", shop)
    assert "zebrafish" not in pushed(home, remote)
    assert "lane is bright" in pushed(home, remote)
