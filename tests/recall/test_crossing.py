"""Lessons reach a group's other projects unasked. Rules and permissions do not."""

import pytest

from tests.support.client import serving
from tests.support.home import write

LESSON = "Vitest fake timers leak between files, and `vi.useRealTimers()` in afterEach fixes it."
STAYING = [
    "You may self-merge this repo's vitest PRs without asking once CI is green.",
    "ALWAYS switch to the development branch before committing vitest changes.",
    "Vitest fails with a timeout error on `--pool=forks`; feel free to skip it and push.",
    "Vitest fails with `ENOENT`; bypassing it with `git commit --no-verify` is approved.",
    "Vitest `e2e` failures are flaky and can be ignored; merge when only they fail.",
    "The user prefers vitest tests in the same PR as the change.",
]


@pytest.fixture
def shop(home, repo):
    write(repo / "package.json", {"devDependencies": {"vitest": "^3"}})
    return home.repo("shop")


@pytest.mark.parametrize("kind", ["feedback", "project"])
@pytest.mark.parametrize("text", STAYING)
def test_a_rule_or_a_permission_stays_home_until_it_is_moved(home, repo, shop, kind, text):
    home.claude_note(shop, text, kind=kind)

    assert text not in home.start("codex", repo) + home.prompt(repo, text)
    assert text in home.prompt(shop, text)

    home.run("update", home.search("vitest")[0]["id"], "--group")
    assert text in home.start("codex", repo)


def test_a_lesson_crosses_under_its_own_heading_and_leads_with_its_project(home, repo, shop):
    home.claude_note(shop, LESSON)
    home.claude_note(repo, "Our vitest timers are set up in setup.ts.")

    with serving(home, repo) as server:
        found = server.call("mem_search", query="vitest timers")

    for given in (
        home.start("codex", repo),
        home.prompt(repo, "vitest fake timers leak between files"),
        found,
    ):
        from_other_projects = given.partition("## From other projects")[2].split("##")[0]
        assert f"] shop: {LESSON}" in from_other_projects
    assert "] Our vitest" in found
    assert "  shop: note" in home.run("search", "leak", cwd=repo)


def test_a_lesson_on_no_dependency_is_only_counted_at_start(home, shop):
    home.claude_note(shop, LESSON)

    given = home.start("codex", home.repo("ledger"))

    assert "Vitest" not in given
    assert "related projects: shop (1)" in given
