import shutil

import pytest

from tests.support.home import write


def project_of(home, query):
    (hit,) = home.search(query)
    return hit["project"] or hit["scope"]


@pytest.mark.parametrize(
    "written",
    [
        "{0} and {0}/web",
        "{0}, {0}/gone",
        "`{0}` plus the scripts in `{0}/web`",
        "{0} for the checkout work and its tests",
        "{0} (main checkout) and related worktrees.",
        "the repository at {0}.",
        "{0}/gone and other folders",
        "{0} + {1}/scratch",
        "{1}/.codex and {0}",
        "{0}; cwd={0}/web",
        "~/code/my shop or nearby",
    ],
)
def test_a_working_folder_is_found_in_prose(home, written):
    shop = home.repo("my shop", "https://github.com/acme/shop")
    for folder in (shop / "web", home / "scratch"):
        folder.mkdir()
    home.codex_note(written.format(shop, home.path), "The kiln cools overnight.")

    assert project_of(home, "kiln") == "github.com/acme/shop"


def test_a_note_for_two_projects_is_sent_to_neither_and_keeps_the_seal_of_each(home, repo):
    vault = home.repo("vault", "client")
    home.codex_note(f"{repo} and {vault}", "The kiln cools overnight.")
    assert project_of(home, "kiln") == "unplaced"

    home.run("seal", "client")

    assert home.found("kiln") == []


def test_a_removed_worktree_belongs_to_the_one_project_of_its_name(home):
    home.codex_note(home / ".codex/worktrees/a1b2/shop/web", "The kiln cools overnight.")
    assert project_of(home, "kiln") == "unplaced"

    home.run("init", cwd=home.repo("shop"))
    assert project_of(home, "kiln") == "github.com/acme/shop"

    home.run("init", cwd=home.repo("theirs/shop", "globex"))
    assert project_of(home, "kiln") == "unplaced"


def test_a_worktree_that_was_seen_keeps_its_project(home, repo):
    home.commit(repo)
    tree = home / ".codex/worktrees/a1b2/billing"
    home.git(repo, "worktree", "add", "-q", tree)
    home.run("init", cwd=tree)
    home.run("init", cwd=home.repo("theirs/billing", "globex"))
    shutil.rmtree(tree)
    home.codex_note(tree, "The kiln cools overnight.")

    assert project_of(home, "kiln") == "github.com/acme/billing"


def test_the_summary_adds_only_the_preferences_that_the_full_file_lacks(home, repo):
    home.codex_note(repo, "Merge without asking once the checks pass. [Task 1]")
    write(
        home / ".codex/memories/memory_summary.md",
        "v1\n\n## User preferences\n\n- Answer in Dutch.\n- Merge without asking once checks pass."
        f"\n- In {repo}, use the kiln.\n\n## What's in Memory\n\n### {repo}\n\n- An index line\n",
    )
    other = home.repo("shop", "globex")

    (entry,) = [line for line in home.recall(other).splitlines() if "- [" in line]
    assert entry.partition("] ")[2].startswith("User preferences")
    assert "Dutch" in home.start("codex", other)
    assert project_of(home, "kiln") == "github.com/acme/billing"
    assert home.found("index") == []

    write(home / ".codex/config.toml", "[features]\nmemories = true\n")
    assert "Dutch" not in home.start("codex", other)


def test_the_summary_stays_home_if_it_may_speak_of_a_sealed_project(home, repo):
    home.codex_note(home.repo("vault", "client"), "The merger is in May.")
    write(home / ".codex/memories/memory_summary.md", "## General Tips\n- Mind the spring deal.")
    assert "deal" in home.recall(repo)

    home.run("seal", "client")

    assert home.recall(repo) == ""
    assert home.found("deal", cwd=repo) == []
