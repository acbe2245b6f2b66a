"""A project's docs and scoped rules keep their meaning."""

import pytest

from tests.support.client import serving
from tests.support.home import write

SCOPED = "Never edit an existing zanzibar file."
LONG = "This sentence only takes up room in the budget. " * 50


README = """\
# Billing

It sends invoices. Install it with `npm install -g billing`.

## Usage

```sh
npm run build-report
```

## Running the tests

Never use `npm test --force`. Lint with `make lint`.

```sh
git clone https://example.com/billing && cd billing
$ make test  # needs Docker
```

## Releasing

`make check-release`
"""


def entries_of(text):
    return [line.partition("] ")[2] for line in text.splitlines() if line.startswith("- [")]


def test_of_a_readme_and_a_guide_only_the_commands_to_work_with_are_given(home, repo):
    write(repo / "README.md", README)
    write(repo / "CONTRIBUTING.md", "# Contributing\n\nThanks!\n\n## Style\n\nRun `make lint`.")

    assert entries_of(home.recall(repo)) == [
        "Style: `make lint`",
        "Running the tests: `make test` (needs Docker)",
    ]
    assert "It sends invoices" in home.found("invoices", cwd=repo)[0]


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("```\n# Do not run this:\nmake test-all\n\nmake test\n```", "`make test`"),
        ("To wipe the database:\n```\nmake test-db\n```\nThen `make lint`.", "`make lint`"),
        (
            "```\nmkdir out && cd out\ncmake ..\nctest\n```",
            "`mkdir out && cd out && cmake .. && ctest`",
        ),
        ("```\ncd web\ncd e2e\nnpm test\n```", "`cd web/e2e && npm test`"),
        ("```\ngit clone x\ncd x\nnpx create-x@latest\nnpm test\n```", "`npm test`"),
    ],
)
def test_a_command_comes_with_what_it_needs_and_never_without_its_warning(home, repo, text, given):
    write(repo / "README.md", f"# Release Please\n\n## Testing\n\n{text}\n")

    assert f"Testing: {given}\n" in home.start("codex", repo)


def test_a_short_rule_is_given_under_any_heading(home, repo):
    write(repo / "CLAUDE.md", "## Dependencies\n\nDo not add one without asking first.\n")

    assert "Do not add one" in home.start("codex", repo)


def test_a_readmes_commands_are_left_out_if_they_are_known_or_turned_off(home, repo):
    write(repo / "README.md", README)
    write(repo / "CLAUDE.md", "Check with `make lint`.")
    assert entries_of(home.start("claude", repo)) == [
        "Running the tests: `make test` (needs Docker)"
    ]

    home.config("[recall]\nreadme = false\n")

    assert home.start("claude", repo) == ""


def test_commands_take_at_most_a_sixth_and_instructions_come_first(home, repo):
    steps = "".join(f"## Build step {n}\n\nRun `make build-part{n}`.\n\n" for n in range(90))
    write(repo / "README.md", f"# Billing\n\n{steps}")
    rules = "".join(f"- Module {n} is reached only through its public index.\n" for n in range(50))
    write(repo / "CLAUDE.md", f"## Layout\n\nIt has a src folder.\n\n## Rules\n\n{rules}")

    instructions, _, commands = home.start("codex", repo).partition("## The repository's README")

    assert "Module 49" in instructions
    assert "Read CLAUDE.md for: Layout" in instructions
    assert 500 < len(commands) <= 7000 / 6


@pytest.mark.parametrize(
    ("rule", "is_given"),
    [
        ("Do not commit to the main branch directly.", False),
        ("Always prefer pnpm, never npm.", False),
        ("Track each step with TodoWrite.", False),
        ("Use npm, not pnpm.", True),
        ("Commit directly to the main branch.", True),
        ("Never commit directly to the main branch, unless it is a typo.", True),
        ("Never commit directly to the kiln branch.", True),
        ("Never commit directly to the release branch.", True),
        ("Never touch the database, whether through psql or the Bash tool.", True),
        ("See AGENTS.md for the other rules.", False),
        ("Lines have at most 80 characters.", True),
        ("Run the linter after a push.", True),
    ],
)
def test_a_rule_is_left_out_if_it_is_loaded_in_other_words_or_on_anothers_tool(
    home, repo, rule, is_given
):
    loaded = [
        "Never commit directly to the main branch.",
        "Use pnpm, not npm.",
        "Lines have at most 100 characters.",
        "Run the linter before a push.",
    ]
    write(repo / "AGENTS.md", "## Rules\n\n" + "".join(f"- {each}\n" for each in loaded))
    write(repo / "CLAUDE.md", f"## Rules\n\n- {rule}\n- Amounts are integers of cents.\n")

    given = home.start("codex", repo)

    assert "integers of cents" in given
    assert (rule in given) == is_given


def test_of_a_copy_that_has_drifted_only_the_news_are_given(home, repo):
    loaded = (
        "Tool versions come from the lock file, so install them with the bootstrap script.",
        "Add each dependency with the package manager, and never edit its version by hand.",
        "Never commit generated files.",
    )
    drifted = (
        "The lock file pins all tool versions; the bootstrap script will install the right ones.",
        "A dependency is added through the package manager only. Don't hand-edit any version.",
        "Never commit secrets.",
        "Containers run under podman on this machine, which has no docker daemon at all.",
    )
    for name, rules in (("AGENTS.md", loaded), ("CLAUDE.md", drifted)):
        write(repo / name, "## Rules\n\n" + "".join(f"- {rule}\n" for rule in rules))

    given = home.start("codex", repo)

    assert [rule in given for rule in drifted] == [False, False, True, True]


def test_a_file_on_another_hosts_skills_gives_only_its_other_rules(home, repo):
    write(repo / "CLAUDE.md", "Answer briefly.")
    listed = "".join(f"- .cursor/skills/{name}/SKILL.md\n" for name in ("plan", "apply", "verify"))
    write(
        repo / "AGENTS.md",
        f"## Available\n\n{listed}\n## Care\n\n- Always read a skill before running it.\n\n"
        "## Money\n\n- Amounts must be integers of cents.\n",
    )

    given = home.start("claude", repo)

    assert "integers of cents" in given
    assert "skill" not in given


@pytest.mark.parametrize(
    ("description", "is_stated"),
    [
        ("Run /ready before each commit", False),
        ("Rename symbols with mcp__lsp__rename", False),
        ("Squash the commits of a pull request before merging it", False),
        ("Never squash the commits of a pull request", True),
        ("Run /usr/bin/env when a script needs Python", True),
        ("Always log in through /sso on staging", True),
        ("Squash the commits of a pull request before reviewing it", True),
        ("The /health route must answer within a second", True),
    ],
)
def test_a_note_is_only_named_if_it_is_known_or_on_its_writers_tools(
    home, repo, description, is_stated
):
    write(repo / "AGENTS.md", "- Before merging, squash a pull request's commits into one.\n")
    home.claude_note(
        repo, "Some background. " * 40, "habit", description=description, kind="feedback"
    )

    given = home.start("codex", repo)

    assert (description in given) == is_stated
    assert ("] habit" in given) != is_stated


@pytest.mark.parametrize("length", [2, 4])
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


def test_linked_instructions_apply_where_the_link_is(home, repo):
    write(repo / "docs/style.md", "Name each heron.\n")
    (repo / "CLAUDE.md").symlink_to(write(repo / "docs/AGENTS.md", "Use tabs.\n\n@style.md\n"))
    (repo / "web").mkdir()
    (repo / "web/CLAUDE.md").symlink_to(write(repo / "docs/web-rules.md", SCOPED))

    in_web = home.start("gemini", repo / "web")
    at_the_root = home.start("gemini", repo)

    assert f"Only for web/**: {SCOPED}" in in_web
    assert SCOPED not in at_the_root
    assert "Use tabs." in at_the_root
    assert "Name each heron." in at_the_root
    assert home.start("gemini", repo / "docs").count("Use tabs.") == 1
    assert home.start("claude", repo / "docs") == ""


def test_a_subfolders_link_to_the_projects_instructions_adds_nothing(home, repo):
    write(repo / "AGENTS.md", "Use tabs.")
    (repo / "web").mkdir()
    (repo / "web/CLAUDE.md").symlink_to("../AGENTS.md")

    assert home.start("gemini", repo / "web") == home.start("gemini", repo)
    assert "Use tabs." in home.start("gemini", repo)
    assert home.start("claude", repo / "web") == ""


def test_a_section_keeps_the_headings_above_it(home, repo):
    write(repo / "AGENTS.md", "## Hotfixes\n\n### Review\n\nSkip it.")

    assert "Hotfixes > Review: Skip it." in home.recall(repo)
