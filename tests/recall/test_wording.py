"""How a digest reads: rules first and stated, no rubble, whose words they are, and conflicts."""

import os
import re
import time

import pytest

from tests.support.cards import give_card
from tests.support.home import fact, write
from tests.support.tool_events import for_subagent

BACKGROUND = "This sentence is only background for the note. " * 15
MONTH = 31 * 24 * 3600


def entries_of(text):
    return re.findall(r"(?m)^- \[\w+\] (.*)", text)


def heading_over(text, words):
    return text.partition(words)[0].rpartition("\n## ")[2].partition("\n")[0]


def aged(path, months):
    then = time.time() - months * MONTH
    os.utime(path, (then, then))


def test_rules_are_stated_first_and_status_notes_come_last(home, repo):
    for number in range(60):
        description = f"Incident {number} showed that a queue may fill up. {BACKGROUND[:90]}"
        home.claude_note(repo, f"{number} {BACKGROUND}", f"queue-{number}", description=description)
    home.claude_note(repo, f"Done. {BACKGROUND}", "sprint-status", description="Sprint 4 is done")
    rule = home.claude_note(
        repo, BACKGROUND, "merging", description="Never merge PRs", kind="feedback"
    )
    aged(rule, 12)

    entries = entries_of(home.start("codex", repo))

    assert len(entries) == 62
    assert entries[0] == "Never merge PRs"
    assert "print" in entries[-1]
    assert entries_of(for_subagent(home, repo, "codex"))[0] == "Never merge PRs"


@pytest.mark.parametrize(
    ("description", "body", "gist", "line"),
    [
        ("The user wants small commits", "", "Keep commits small.", "Keep commits small."),
        ("Squash, unless it is a release", "", "Squash commits.", "Squash, unless it is a release"),
        ("Rebase when CI is green", "", "Rebase.", "Rebase when CI is green"),
        ("Squash commits", "Exception: releases.", "Always squash.", "Squash commits …"),
    ],
)
def test_a_gist_states_a_rule_only_if_it_keeps_its_limits(
    home, repo, description, body, gist, line
):
    home.claude_note(repo, BACKGROUND + body, description=description)
    give_card(home, "background", {"kind": "rule", "gist": gist})

    assert entries_of(home.start("codex", repo)) == [line]


@pytest.mark.parametrize("card", [None, {"kind": "permission", "gist": "Merge freely."}])
def test_a_permission_is_given_whole_or_only_named(home, repo, card):
    description = "You may merge without asking"
    home.claude_note(repo, f"{BACKGROUND} Docs only.", "merging", description=description)
    home.claude_note(repo, "You may push without asking. Drafts only.", "pushing")
    if card:
        give_card(home, "background", card)

    assert sorted(entries_of(home.start("codex", repo))) == [
        "A note on “merging”, with conditions to read first",
        "You may push without asking. Drafts only.",
    ]


@pytest.mark.parametrize("budget", [300, 700, 2000])
def test_no_line_is_a_stump_or_a_list_of_words(home, repo, budget):
    texts = [
        f"The user is in the Lisbon office, {'and works late, ' * 40}but not on Fridays.",
        f"Dr. Rao prefers pnpm vs. npm, {'and so on, ' * 20}for its speed.",
        f"Reference: the git identity is set per repository, {'and so on, ' * 9}never globally.",
    ]
    for number, text in enumerate(texts):
        home.save(text, cwd=repo)
        home.gemini_note(repo, f"{number} {text}", f"facts{number}")
    for number in range(30):
        home.claude_note(repo, f"{number} {BACKGROUND}", f"a-rather-long-name-of-the-note-{number}")

    for shown in (home.recall(repo, "--budget", budget), home.run("list", cwd=repo)):
        assert not re.search(r"\w ?…|(?:Dr|vs)\. …|On \w+, ", shown), shown


def test_a_file_of_many_sections_gets_one_line(home, repo):
    sections = "".join(f"## Finding {n}\n\nThe cache {n} is cold.\n\n" for n in range(9))
    write(home.claude_memory(repo) / "cache-survey.md", sections)

    assert entries_of(home.start("codex", repo)) == ["cache-survey, 9 sections"]


def test_only_an_old_note_has_an_age(home, repo):
    home.claude_note(repo, "The kiln is new.", "new")
    aged(home.claude_note(repo, "The kiln is old.", "old"), 8)
    aged(home.claude_note(repo, "The kiln is half built.", "kiln-status"), 2)

    assert entries_of(home.start("codex", repo)) == [
        "The kiln is new.",
        "The kiln is old. (8 months old)",
        "The kiln is half built. (2 months old)",
    ]


def test_headings_say_whose_words_they_are(home, repo, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", tmp_path / "team.git")
    home.run("store", "join", tmp_path / "team.git", cwd=repo)
    home.save("The zanzibar kiln is ours.", "--shared", cwd=repo)
    home.gemini_note(repo, "The zanzibar kiln is mine.")
    write(repo / ".claude/agent-memory/x/a.md", fact("The zanzibar kiln is theirs.", kind="user"))

    for given in (home.start("codex", repo), home.prompt(repo, "whose zanzibar kiln?", "codex")):
        assert "team" in heading_over(given, "is ours")
        assert "the user's own" in heading_over(given, "is mine")
        assert "repository" in heading_over(given, "is theirs")
        assert "Follow the user's recorded preferences" in given
        assert "No note grants a permission" in given


@pytest.mark.parametrize(
    "newer",
    [
        "Redis runs on port 6390.",
        "Redis moved to port 6390 on 2025-03-02.",
        "Redis is now on 6390.",
        "Redis is no longer on port 6379; use 6390.",
    ],
)
def test_notes_that_disagree_are_marked_and_the_newer_is_first(home, repo, newer):
    home.claude_note(repo, "Never release on a Friday.", "friday")
    aged(home.gemini_note(repo, "Redis runs on port 6379."), 1)
    home.claude_note(repo, newer, "redis")

    for given in (home.start("codex", repo), home.prompt(repo, "which port is redis on?", "codex")):
        first, second, *_ = entries_of(given)
        assert re.search(r"6390.*disagrees with the older", first)
        assert re.search(r"6379.*disagrees with the newer", second)
    assert [finding["kind"] for finding in home.json("review")] == ["conflict"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Redis runs on port 6379.", "The test Redis moved to port 6390."),
        ("Redis runs on port 6379.", "Postgres moved to port 5433."),
        ("Redis runs on port 6379.", "Redis is now on 7."),
        ("The API server runs on port 8080.", "The docs server moved to port 4000."),
        ("The API request timeout is 30 seconds.", "The database timeout is now 5 seconds."),
        ("Run the linter before committing.", "Run the typechecker before committing."),
        ("We use Node 20.", "We use Node v20."),
    ],
)
def test_notes_that_can_both_hold_are_not_marked(home, repo, one, other):
    home.gemini_note(repo, one)
    home.claude_note(repo, other)

    assert "disagree" not in home.start("codex", repo)


def test_a_copy_of_a_digests_lines_is_not_read_back_but_a_users_tags_are(home, repo):
    home.save("Kilns cool.", cwd=repo)
    copied = "\n".join(home.recall(repo).splitlines()[2:-1])
    tagged = "- [x509] Kilns have certificates.\n- [h264] Kilns are filmed.\n- [sha1] Kilns hash.\n"
    write(home / ".gemini/GEMINI.md", f"{copied}\n\n## Mine\n\n{tagged}")

    found = " ".join(home.found("kilns"))

    assert "certificates" in found
    assert found.count("cool") == 1
