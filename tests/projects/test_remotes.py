"""What git and ssh make of a remote, and which owner that gives."""

import json
import os
import shutil

import pytest

from crossmem.projects.addresses import normalise_remote
from tests.support.home import write

needs_ssh = pytest.mark.skipif(not shutil.which("ssh", path="/usr/bin:/bin"), reason="no ssh")

API = "github.com/acme/api"
SEAL = '[groups.acme]\nremotes = ["github.com/acme"]\nsealed = true\n'


def append(path, text):
    write(path, (path.read_text() if path.exists() else "") + text)


def with_url(home, name, url):
    repo = home.repo(name, None)
    home.git(repo, "remote", "add", "origin", url)
    return repo


def row(home, repo):
    rows = home.json("projects", cwd=repo)
    return next(row for row in rows if str(repo) in row["paths"])


def ssh_alias(home):
    write(home / ".ssh/config", f"Include {home.path}/.ssh/more/*\n")
    write(home / ".ssh/more/work", "Host GitHub-work\n  HostName ssh.github.com\n  Port 443\n")
    return with_url(home, "api", "git@GitHub-work:acme/api")


def instead_of(home):
    append(home / ".gitconfig", "[include]\npath = .config/urls\n")
    write(home / ".config/urls", '[url "git@github.com:"]\ninsteadOf = gh:\n')
    return with_url(home, "api", "gh:acme/api")


def included(home):
    repo = home.repo("api", None)
    write(repo / ".git/remotes.inc", '[remote "origin"]\nurl = git@github.com:acme/api.git\n')
    home.git(repo, "config", "include.path", "remotes.inc")
    return repo


def commented(home):
    repo = home.repo("api", None)
    append(repo / ".git/config", '[remote "origin"]\nurl = git@github.com:acme/api.git ; a/b\n')
    return repo


def mirrored(home):
    append(
        home / ".gitconfig", '[url "https://mirror.example/gh/"]\ninsteadOf = https://github.com/\n'
    )
    return with_url(home, "api", "https://github.com/acme/api")


def own_ssh_config(home):
    write(home / ".ssh/work", "Host w\n  HostName github.com\n")
    repo = with_url(home, "api", "w:acme/api")
    home.git(repo, "config", "core.sshCommand", "ssh -F ~/.ssh/work")
    return repo


def with_www(home):
    return with_url(home, "api", "https://www.github.com/acme/api")


def bare(home):
    folder = home / "api.git"
    home.git(home.path, "init", "-q", "--bare", folder)
    home.git(folder, "remote", "add", "origin", f"https://{API}")
    return folder


def cloned_twice(home):
    home.git(home.path, "clone", "-q", home.repo("api"), "one")
    home.git(home.path, "clone", "-q", "one", "two")
    return home / "two"


SPELLINGS = [
    *(pytest.param(spelt, marks=needs_ssh) for spelt in (ssh_alias, own_ssh_config)),
    *(instead_of, included, commented, mirrored, with_www, bare, cloned_twice),
]


@pytest.mark.parametrize("spelt", SPELLINGS)
def test_a_remote_is_what_git_and_ssh_make_of_it(home, spelt):
    repo = spelt(home)
    home.claude_note(repo, "The kiln cools overnight.")
    assert row(home, repo)["project"] == API

    home.config(SEAL)

    assert (home.found("kiln"), len(home.found("kiln", cwd=repo))) == ([], 1)


@needs_ssh
def test_an_alias_that_is_defined_later_is_noticed_from_elsewhere_and_nothing_is_lost(home):
    write(home / ".ssh/config", f"Include {home.path}/.ssh/more/*\n")
    (home / ".ssh/more").mkdir()
    repo = with_url(home, "api", "git@GitHub-work:acme/api")
    home.save("The kiln cools overnight.", cwd=repo)
    home.config(SEAL)
    assert len(home.found("kiln")) == 1

    write(home / ".ssh/more/work", "Host GitHub-work\n  HostName github.com\n")

    assert home.found("kiln") == []
    assert [memory["project"] for memory in home.json("list", cwd=repo)] == [API]


def test_git_is_not_run_again_and_its_absence_opens_no_seal(home, tmp_path):
    known = home.repo("api")
    home.claude_note(known, "The kiln cools overnight.")
    home.config(SEAL)
    home.run("ingest", cwd=known)
    home.claude_note(home.repo("shop"), "The kiln is hot.")
    no_git = {"PATH": str(tmp_path)}

    assert home.found("kiln", **no_git) == []
    assert home.found("kiln", cwd=known, **no_git) == ["The kiln cools overnight."]
    assert len(home.found("kiln", cwd=known)) == 2


@pytest.mark.parametrize(
    "urls",
    [
        [
            "ssh://git@code.example:7999/PAY/api.git",
            "https://me@code.example/scm/pay/api.git",
            "https://code.example/git/scm/pay/api",
        ],
        [
            "git@ssh.dev.azure.com:v3/Org/Pay/api",
            "https://org@dev.azure.com/org/Pay/_git/api",
            "https://org.visualstudio.com/DefaultCollection/Pay/_git/api",
            "org@vs-ssh.visualstudio.com:v3/org/Pay/api",
        ],
        ["https://dev.azure.com/org/_git/pay", "git@ssh.dev.azure.com:v3/org/pay/pay"],
    ],
)
def test_a_services_forms_are_one_project_with_an_owner(home, urls):
    assert len(set(map(normalise_remote, urls))) == 1

    found = row(home, with_url(home, "api", urls[0]))

    assert found["group"] == found["project"].rpartition("/")[0]


@pytest.mark.parametrize(
    "url",
    [
        "https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/{}",
        "codecommit::eu-west-1://{}",
        "codecommit://{}",
        "https://git.heroku.com/{}.git",
        "git@code.example:{}",
        "git@code.example:repos/{}.git",
        "git@code.example:/srv/git/{}.git",
        "https://gist.github.com/ada/{}.git",
        "https://git.overleaf.com/{}",
        "ssh://gitlab.example/~/{}",
        "https://source.developers.google.com/p/x/r/{}",
    ],
)
def test_with_no_known_owner_a_project_is_a_group_of_its_own(home, url):
    one, other = (with_url(home, name, url.format(name)) for name in ("kiln", "shop"))
    home.claude_note(one, "The glaze cools overnight.")

    assert row(home, one)["group"] == row(home, one)["project"] != str(one)
    assert "glaze" not in home.recall(other, "-q", "glaze")


def test_a_fork_is_in_its_upstreams_group_and_any_remote_seals(home, repo):
    fork = home.repo("api", "ada")
    diary = home.repo("diary", "ada")
    home.git(fork, "remote", "add", "upstream", "https://github.com/acme/api")
    home.claude_note(fork, "The glaze cools overnight.")
    home.config('[groups.mine]\nremotes = ["github.com/ada"]\n')

    assert "glaze" in home.recall(repo, "-q", "glaze")
    assert "glaze" not in home.recall(diary, "-q", "glaze")

    home.git(diary, "remote", "add", "backup", "git@github.com:client/diary.git")
    home.claude_note(diary, "The merger closes.")
    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')
    assert home.found("merger") == []


def test_two_owners_forks_of_one_upstream_stay_apart(home, tmp_path):
    ours = home.repo("shop")
    theirs = home.repo("store", "globex")
    for fork in (ours, theirs):
        home.git(fork, "remote", "add", "upstream", "https://github.com/public/commerce")
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=ours)
    home.save("The glaze cools overnight.", "--group", cwd=ours)

    assert "glaze" not in home.recall(theirs, "-q", "glaze")
    assert "no team store" in home.fail("save", "Of Globex.", "--shared", cwd=theirs)


def test_a_team_store_serves_its_owners_fork_of_a_public_project(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    fork = home.repo("api")
    home.git(fork, "remote", "add", "upstream", "https://github.com/public/api")

    assert home.json("save", "The glaze cools.", "--shared", cwd=fork)["project"] == API
    assert "glaze" in home.recall(fork)


@needs_ssh
def test_a_servers_ssh_endpoint_is_that_server(home):
    write(home / ".ssh/config", "Host gitlab.acme.example\n HostName gitlab-ssh.acme.example\n")

    found = row(home, with_url(home, "api", "git@gitlab.acme.example:pay/api"))

    assert found["project"] == "gitlab.acme.example/pay/api"


@needs_ssh
def test_a_team_store_that_was_joined_by_an_alias_serves_the_owner(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    joining = ("store", "join", tmp_path / "team.git", "--match", "github-work/acme")
    home.run(*joining, cwd=ssh_alias(home))

    assert home.json("save", "The glaze cools.", "--shared", cwd=repo)["store"] == "team"


def test_a_group_is_named_by_its_owner(home, repo):
    home.run("init", cwd=repo)

    home.save("The glaze cools.", "--group", "-p", "acme")

    assert "glaze" in home.recall(home.repo("shop"))
    assert "No project is called" in home.fail("save", "Lost.", "--group", "-p", "acmee")


def test_claudes_folder_for_a_submodule_belongs_to_it(home, repo):
    widgets = home.repo("widgets", "globex")
    home.commit(widgets)
    home.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", widgets, "lib")
    home.git(repo / "lib", "remote", "set-url", "origin", "git@github.com:globex/widgets.git")
    home.claude_note(repo / ".git/modules/lib", "The kiln cools overnight.")

    assert [hit["project"] for hit in home.search("kiln")] == ["github.com/globex/widgets"]
    assert ("kiln" in home.recall(repo / "lib"), "kiln" in home.recall(repo)) == (True, False)


@pytest.mark.parametrize("is_removed_first", [False, True])
def test_nothing_follows_to_another_owner_until_it_is_linked(home, tmp_path, is_removed_first):
    repo = home.repo("backend")
    sibling = home.repo("shop", "globex")
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.claude_note(repo, "Kiln one.")
    home.save("Kiln two.", cwd=repo)
    home.save("Kiln three.", "--shared", cwd=repo)
    unseen = home.claude_note(repo, "Kiln four.", "unseen")
    os.utime(unseen, ns=(unseen.stat().st_mtime_ns - 1,) * 2)

    home.git(repo, "remote", "remove", "origin")
    if is_removed_first:
        home.run("list", cwd=repo)
    home.git(repo, "remote", "add", "origin", "git@github.com:globex/backend.git")

    assert "Kiln" not in home.recall(repo) + home.recall(sibling, "-q", "kiln")
    assert "no team store" in home.fail("save", "Of Globex.", "--shared", cwd=repo)
    command = "crossmem projects link github.com/acme/backend github.com/globex/backend"
    assert command in home.attempt("doctor").out
    home.run(*command.split()[1:])
    assert home.recall(repo).count("Kiln") == 4
    assert "projects link" not in home.attempt("doctor").out


def test_a_rename_within_an_owner_follows_by_itself(home, repo):
    home.save("The kiln cools overnight.", cwd=repo)

    home.git(repo, "remote", "set-url", "origin", "git@github.com:acme/invoices.git")

    assert "kiln" in home.recall(repo)


@pytest.mark.parametrize(
    ("spelt", "old_key"),
    [
        pytest.param(ssh_alias, "github-work/acme/api", marks=needs_ssh),
        (instead_of, "gh/acme/api"),
        (commented, "github.com/acme/api.git ; a/b"),
        (
            lambda home: with_url(home, "api", "https://code.example/scm/pay/api"),
            "code.example/scm/pay/api",
        ),
        (
            lambda home: with_url(home, "api", "https://org.visualstudio.com/pay/_git/api"),
            "org.visualstudio.com/pay/api",
        ),
    ],
)
def test_what_release_0_1_stored_under_another_key_is_still_recalled(home, spelt, old_key):
    repo = spelt(home)
    home.claude_note(repo, "Kiln one.")
    key = home.json("save", "Kiln two.", cwd=repo)["project"]
    bookkeeping = home.machine().bookkeeping
    stored = json.dumps(bookkeeping.all("projects"))
    registry = json.loads(stored.replace(json.dumps(key), json.dumps(old_key)))
    registry["projects"][old_key]["former"] = []
    del registry["checkouts"][str(repo)]["remotes"]
    bookkeeping.save("projects", registry)
    for saved in home.state.glob("stores/personal/memory/*.md"):
        write(saved, saved.read_text().replace(key, json.dumps(old_key)))
    (home.state / "index.db").unlink()

    assert home.recall(repo).count("Kiln") == 2
    assert [row["project"] for row in home.json("projects")] == [key]
