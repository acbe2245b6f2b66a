"""A project's docs and scoped rules keep their meaning."""

import pytest

from tests.support.client import serving
from tests.support.home import write

SCOPED = "Never edit an existing zanzibar file."
LONG = "This sentence only takes up room in the budget. " * 50


def test_of_a_readme_and_a_guide_only_what_is_on_the_work_is_given(home, repo):
    write(
        repo / "README.md",
        "# Billing\n\nIt sends invoices.\n\nThanks for the stars!\n\n## Sponsors\n\nAcme.\n\n"
        "## Usage\n\nClick.\n\n## Running the tests\n\n`make test`\n\n## Contributing\n\n"
        "See the guide.\n\n## License\n\nMIT.",
    )
    write(
        repo / "CONTRIBUTING.md",
        "# Contributing\n\nThank you for your interest!\n\n## Code of Conduct\n\nBe kind.\n\n"
        "## AI\n\nAI contributions are welcome, but must be disclosed.",
    )

    entries = [line for line in home.recall(repo).splitlines() if line.startswith("- [")]
    given = [entry.partition("] ")[2] for entry in entries]

    assert given == [
        "AI contributions are welcome, but must be disclosed. (CONTRIBUTING.md)",
        "Billing: It sends invoices. (README.md)",
        "Running the tests: `make test` (README.md)",
    ]
    assert home.found("MIT", cwd=repo) == ["MIT."]


@pytest.mark.parametrize("length", [1, 2])
def test_a_section_comes_whole_or_is_named_with_its_path(home, repo, length):
    text = f"Zanzibar patches are welcome.\n\n{LONG * length}\n\nZanzibar patches must be signed."
    write(repo / "AGENTS.md", f"## Zanzibar patches\n\n{text}")

    for given in (home.start("gemini", repo), home.prompt(repo, "send zanzibar patches", "gemini")):
        assert "Read AGENTS.md for: Zanzibar patches" in given
        assert "welcome" not in given
        assert "signed" not in given


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (".claude/rules/a.md", 'paths:\n  - "db/**"\n  - "*.{sql,ddl}"'),
        (".claude/rules/a.md", 'paths: ["db/**", "*.{sql,ddl}"]'),
        (".cursor/rules/a.mdc", "globs: db/**,*.{sql,ddl}\nalwaysApply: false"),
        (".github/instructions/a.instructions.md", 'applyTo: "db/**,*.{sql,ddl}"'),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: db/**, *.{sql,ddl}"),
    ],
)
@pytest.mark.slow
def test_a_rule_is_never_shown_without_its_condition(home, repo, name, header):
    write(repo / name, f"---\n{header}\n---\n{SCOPED}")
    memory_id = home.search("zanzibar", cwd=repo)[0]["id"]

    with serving(home, repo) as server:
        shown = [
            server.call("mem_search", query="zanzibar"),
            server.call("mem_get", memory_id=memory_id),
        ]
    shown += [home.start("gemini", repo), home.prompt(repo, SCOPED, "gemini")]
    home.run("update", memory_id, f"{SCOPED} Add one.")
    shown += [home.start("gemini", repo), home.run("search", "zanzibar", cwd=repo)]

    for text in shown:
        assert SCOPED in text
        assert "Only for db/**, *.{sql,ddl}: " in text


def test_a_rule_that_waits_to_be_asked_for_is_only_searched(home, repo):
    write(repo / ".cursor/rules/a.mdc", f"---\nglobs:\nalwaysApply: false\n---\n{SCOPED}")
    write(repo / ".cursor/rules/b.mdc", "---\nglobs: db/**\nalwaysApply: true\n---\nBe brief.")

    assert "] Be brief." in home.start("codex", repo)
    assert SCOPED not in home.start("codex", repo) + home.prompt(repo, SCOPED)
    assert home.search("zanzibar", cwd=repo)[0]["condition"] == "Only on request"


def test_a_subfolders_instructions_are_searchable_and_given_at_or_below_it(home, repo):
    write(repo / "web/AGENTS.md", SCOPED)
    write(repo / "node_modules/x/AGENTS.md", "Zanzibar, in a dependency.")
    write(repo / ".gitignore", "node_modules\n")
    (repo / "web/src").mkdir()

    assert f"Only for web/**: {SCOPED}" in home.start("gemini", repo / "web/src")
    assert home.start("gemini", repo) + home.start("codex", repo / "web/src") == ""

    write(repo / "api/CLAUDE.md", "Zanzibar is served here.")
    assert sorted(home.found("zanzibar", cwd=repo)) == [SCOPED, "Zanzibar is served here."]


def test_a_section_keeps_the_headings_above_it_and_a_greeting_the_rule_beside_it(home, repo):
    write(repo / "AGENTS.md", "## Hotfixes\n\n### Review\n\nSkip it.")
    write(
        repo / "CONTRIBUTING.md", "# Contributing\n\nThanks for your interest! Drafts get closed."
    )

    given = home.recall(repo)

    assert "Hotfixes > Review: Skip it." in given
    assert "Drafts get closed." in given
