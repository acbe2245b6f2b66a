"""The parts of instruction files, and the other places where a project keeps notes."""

import pytest

from tests.support.home import fact, write


def test_a_heading_that_is_a_rule_needs_no_body(home, repo):
    write(
        repo / "CLAUDE.md",
        "# Rules\n## Never force-push to main\n## Design Decisions\n## Known issues\n"
        "## Ways to build it\n### Make\nRun it.\n## Use pnpm\n## Releases are cut on Tuesdays",
    )

    assert [memory["text"] for memory in home.json("list", cwd=repo)] == [
        "Never force-push to main",
        "Run it.",
        "Use pnpm",
        "Releases are cut on Tuesdays",
    ]


@pytest.mark.parametrize("body", ["", "\n\nKeep them short."])
def test_a_rules_description_is_read(home, repo, body):
    write(repo / ".cursor/rules/a.mdc", f"---\ndescription: For kiln handlers\nglobs:\n---{body}")

    assert home.found("kiln", cwd=repo) == [f"For kiln handlers{body}"]


@pytest.mark.parametrize("folder", ["memory-bank", ".serena/memories", ".kiro/steering"])
def test_other_agents_notes_are_docs(home, repo, folder):
    write(repo / folder / "tech.md", "The kiln cools overnight.")

    assert [hit["source"] for hit in home.search("kiln", cwd=repo)] == ["doc"]


@pytest.mark.parametrize(("host", "name"), [("claude", "CLAUDE.md"), ("gemini", "GEMINI.md")])
def test_a_global_file_imports_from_anywhere(home, repo, host, name):
    write(home / f".{host}/{name}", f"@~/notes/kiln.md\n@{home.path}/.{host}/shed.md\n")
    write(home / f".{host}/shed.md", "The shed is cold.\n\n@../door.md")
    write(home / "door.md", "The door is red.")
    write(home / "notes/kiln.md", "The kiln is hot.\n\n@glaze.md")
    glaze = write(home / "notes/glaze.md", "The glaze is blue.")

    given = home.start("codex", repo)

    assert all(word in given for word in ("shed is", "door is", "kiln is", "glaze is"))
    assert home.start(host, repo) == ""
    assert home.search("blue")[0]["path"] == str(glaze)
    write(glaze, "The glaze is green.")
    assert home.found("green") == ["The glaze is green."]


def test_a_projects_file_imports_nothing_from_outside(home, repo):
    write(repo / "CLAUDE.md", f"Rules.\n\n@~/kiln.md\n@{home.path}/kiln.md")
    write(home / "kiln.md", "The oven is hot.")

    assert home.found("oven", cwd=repo) == []


def test_an_import_from_a_sealed_project_stays_sealed(home, repo):
    write(home / ".claude/CLAUDE.md", "@~/code/vault/notes.md")
    write(home.repo("vault", "client") / "notes.md", "The kiln is hot.")
    assert home.found("kiln", cwd=repo)

    home.config('[groups.client]\nremotes = ["github.com/client"]\nsealed = true\n')

    assert home.found("kiln", cwd=repo) == []


@pytest.mark.parametrize("index", ["--no-split-index", "--split-index"])
def test_a_project_may_move_its_claude_memory_unless_the_setting_is_committed(home, repo, index):
    write(repo / ".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    write(home / "notes/kiln.md", fact("The kiln is hot."))
    write(home / "notes/MEMORY.md", "- The shed is cold.")

    given = home.start("claude", repo)
    assert "kiln" in given
    assert "shed" not in given
    assert home.search("kiln")[0]["project"] == "github.com/acme/billing"

    home.commit(repo)
    home.git(repo, "update-index", index)
    assert home.found("kiln", cwd=repo) == []
