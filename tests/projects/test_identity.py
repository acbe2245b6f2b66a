import shutil

import pytest

from crossmem.projects.addresses import normalise_remote
from tests.support.home import write


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:Acme/Widgets.git",
        "https://github.com/acme/widgets",
        "https://user:pw@github.com/acme/widgets.git/",
        "ssh://git@ssh.github.com:443/acme/widgets",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert normalise_remote(url) == "github.com/acme/widgets"


@pytest.mark.parametrize("remote", ["acme", None])
def test_worktrees_are_one_project_even_once_gone(home, remote):
    repo = home.repo("billing", remote)
    tree = home / "tree"
    home.commit(repo)
    home.git(repo, "worktree", "add", "-q", tree)
    home.save("Learned in the worktree.", cwd=tree)
    home.save("Learned in the checkout.", cwd=repo)
    home.gemini_note(tree, "Gemini was in the worktree.")
    assert "Learned in the checkout." in home.recall(tree)

    home.git(repo, "worktree", "remove", tree)
    home.run("ingest", "--rebuild")

    assert "Learned in the worktree." in home.recall(repo)
    assert "Gemini was in the worktree." in home.recall(repo)


@pytest.mark.parametrize(
    "names", [("acme-billing-web-app", "globex-shop-web-app"), ("one/api", "two/api")]
)
def test_similar_names_never_merge(home, names):
    first, second = (home.repo(name, None) for name in names)
    home.claude_note(first, "Only the first.")
    home.claude_note(second, "Only the second.")

    assert [memory["text"] for memory in home.json("list", cwd=first)] == ["Only the first."]
    assert "first" not in home.recall(second)


def test_clones_over_ssh_and_https_merge(home, repo):
    other = home.repo("copy", "https://github.com/Acme/billing")
    home.claude_note(repo, "The kiln cools overnight.")

    assert [memory["project"] for memory in home.json("list", cwd=other)] == [
        "github.com/acme/billing"
    ]


@pytest.mark.parametrize("name", ["my.app", "my_app", "my app", "项目", "🚀 go", "x" * 220])
def test_an_unusual_folder_name_gets_its_notes_back(home, name):
    project = home.repo(name, None)
    home.claude_note(project, "The kiln cools overnight.")

    assert "kiln" in home.recall(project)


@pytest.mark.parametrize("remote", ["acme", None])
def test_a_moved_repository_keeps_its_memories(home, remote):
    repo = home.repo("billing", remote)
    home.claude_note(repo, "From Claude.")
    home.save("Saved.", cwd=repo)
    before = {memory["id"] for memory in home.json("list", cwd=repo)}

    moved = repo.rename(home / "elsewhere")
    assert {memory["id"] for memory in home.json("list", cwd=moved)} == before
    (home.state / "index.db").unlink()
    assert {memory["id"] for memory in home.json("list", cwd=moved)} == before


def test_a_repository_that_gains_a_remote_keeps_its_memories(home):
    repo = home.repo("billing", None)
    home.save("Saved before.", cwd=repo)
    home.git(repo, "remote", "add", "origin", "git@github.com:acme/billing.git")

    assert [memory["project"] for memory in home.json("list", cwd=repo)] == [
        "github.com/acme/billing"
    ]


def test_a_reused_path_leaves_the_notes_with_the_old_project(home, repo):
    home.claude_note(repo, "Of the old client.", "old")
    home.run("ingest")
    shutil.rmtree(repo)
    repo = home.repo("billing", "git@github.com:globex/shop.git")
    home.claude_note(repo, "Of the new client.", "new")

    assert [memory["text"] for memory in home.json("list", cwd=repo)] == ["Of the new client."]
    assert home.found("client", "-p", "acme/billing") == ["Of the old client."]


def test_a_subfolder_recalls_the_repository_and_what_was_filed_under_it(home, repo):
    (inner := repo / "packages/x").mkdir(parents=True)
    home.claude_note(repo, "Of the repository.")
    home.gemini_note(inner, "Of the subfolder.")

    assert "Of the repository." in home.recall(inner)
    assert "Of the subfolder." in home.recall(inner)


def test_home_is_no_project(home):
    assert "--everywhere" in home.fail("save", "A note.")
    assert home.json("projects") == []


def test_an_ambiguous_name_lists_the_candidates(home):
    for owner in ("acme", "globex"):
        home.run("init", cwd=home.repo(f"{owner}/api", owner))

    assert "github.com/acme/api or github.com/globex/api" in home.fail("list", "-p", "api")
    assert "No project is called" in home.fail("list", "-p", "nothing")


def test_a_repository_adopts_a_name_that_was_saved_to_before(home):
    home.save("Saved early.", "-p", "widgets")
    assert home.found("early", "-p", home.repo("widgets")) == ["Saved early."]

    assert [m["project"] for m in home.json("list", cwd=home / "code/widgets")] == [
        "github.com/acme/widgets"
    ]


def test_unplaced_notes_are_searchable_and_can_be_linked(home, repo):
    home.claude_note(home / "gone/old-shop", "The kiln cools overnight.")
    assert [hit["scope"] for hit in home.search("kiln", "-p", "old-shop")] == ["unplaced"]
    assert "kiln" not in home.recall(repo)

    home.run("projects", "link", "old-shop", cwd=repo)
    (home.state / "index.db").unlink()

    assert "kiln" in home.recall(repo)


def test_a_global_note_that_names_a_project_belongs_to_it(home):
    zebra = home.repo("zebrafish")
    api = home.repo("api")
    other = home.repo("shop", "globex")
    for project in (zebra, api):
        home.run("init", cwd=project)
    write(
        home / ".gemini/GEMINI.md",
        f"- Zebrafish ships on Fridays.\n- Keep every api small.\n- {api} uses tabs.\n",
    )

    recalled = home.recall(other)

    assert "Keep every api small" in recalled
    assert "Fridays" not in recalled
    assert "tabs" not in recalled
    assert "Fridays" in home.recall(zebra)


def test_repointing_one_clone_leaves_the_project_with_the_other(home, repo):
    home.save("Of acme.", cwd=repo)
    other = home.repo("copy", "git@github.com:acme/billing.git")
    home.recall(other)

    home.git(other, "remote", "set-url", "origin", "git@github.com:globex/billing.git")

    assert (home.recall(other), "Of acme." in home.recall(repo)) == ("", True)


@pytest.mark.parametrize(
    "file",
    [
        ".claude/CLAUDE.md",
        ".claude/rules/a.md",
        ".codex/AGENTS.md",
        ".copilot/copilot-instructions.md",
    ],
)
def test_global_instructions_apply_everywhere_unless_they_name_a_sealed_project(home, repo, file):
    zebra = home.repo("zebrafish", "globex")
    for project in (zebra, home.repo("ansible", "globex")):
        home.run("init", cwd=project)
    write(
        home / file,
        "# Rules\n- Ask before ansible runs.\n- Zebrafish ships daily.\n\n"
        "# More\nFor zebrafish:\n- No tabs.",
    )

    def recalled(project):
        return [mark in home.recall(project) for mark in ("ansible runs", "daily", "No tabs")]

    assert recalled(repo) == [True, True, True]
    home.run("seal", "globex")
    assert (recalled(repo), recalled(zebra)) == ([True, False, False], [True, True, True])


def test_a_saved_fact_that_names_a_tool_or_an_ordinary_word_stays_global(home, repo):
    (config := home / ".config/nvim").mkdir(parents=True)
    for project in (config, home.repo("terraform", "globex"), home.repo("garden", "globex")):
        home.run("init", cwd=project)
    facts = ["I write all my code in nvim.", "Plan before terraform applies.", "I have a garden."]
    write(home / ".gemini/GEMINI.md", "## Gemini Added Memories\n- " + "\n- ".join(facts))

    assert sorted(memory["text"] for memory in home.json("list", "-p", "everywhere")) == sorted(
        facts
    )


@pytest.mark.parametrize("name", ["Zebrafish", "git@github.com:globex/unseen.git"])
def test_a_codex_ad_hoc_note_is_placed_as_a_whole(home, repo, name):
    home.run("init", cwd=home.repo("zebrafish", "globex"))
    home.run("seal", "globex")
    write(
        home / ".codex/memories/extensions/ad_hoc/notes/today.md",
        f"## Context\n\nOn {name}.\n\n## Decision\n\nThe merger closes in March.\n",
    )

    assert home.found("merger", cwd=repo) == []
    assert "merger" in home.in_terminal("search", "closes", "--unseal")


def test_the_notes_of_a_removed_claude_worktree_belong_to_its_repository(home, repo):
    home.claude_note(repo / ".claude/worktrees/feature", "The kiln cools overnight.")

    assert "kiln" in home.recall(repo)


def test_a_deleted_folder_is_listed_only_if_it_has_memories(home):
    scratch = home.repo("scratch", None)
    noted = home.repo("noted", None)
    write(scratch / "README.md", "A trial.")
    home.run("init", cwd=scratch)
    home.save("The kiln cools overnight.", cwd=noted)

    shutil.rmtree(home / "code")

    assert [row["project"] for row in home.json("projects")] == [str(noted)]
