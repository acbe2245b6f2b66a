"""What the page says of use and of its own age, and how it takes a real hand and a real note."""

import shlex

import pytest

from tests.browser.pages import choose, expect, heading, listed, names, on_map
from tests.browser.test_tending import scroll, search

pytestmark = pytest.mark.slow

AS_WRITTEN = (
    "See ~:68 … ~:123. Skip *_test.go and *_mock.go, *.md or *.txt; a*b*c is 2*3*4."
    " Match *Test and Mock* in _build_."
)
SHARED_START = "The preview server of the billing service in the staging cluster listens on port"


@pytest.fixture
def page(home, repo, visit):
    home.claude_note(repo, f"{AS_WRITTEN}\n\nIt is *not* ~~old~~.", "all globs")
    order = "Always run `make fmt` **before** a [push](<all globs.md#top>) of `a[0]` _or_ `*.go`."
    home.claude_note(repo, order, "order")
    home.save("Retries three times.", "--about", "Ledger", cwd=repo)
    home.save(f"{SHARED_START} 5433.", cwd=repo)
    home.gemini_note(repo, f"{SHARED_START} 6432.")
    home.start("codex", repo, session_id="one")
    home.claude_note(repo, "\n\n".join(f"Step {number}." for number in range(90)), "runbook")
    return visit()


def test_it_shows_what_was_given_to_which_tool_and_what_was_not(page):
    expect(listed(page, "Given lately").first).to_contain_text("To Codex")
    assert "runbook" in names(page, "Not used in 30 days").all_inner_texts()
    assert "order" not in names(page, "Not used in 30 days").all_inner_texts()


def test_it_says_that_it_is_a_snapshot_and_its_command_draws_it_again(home, page):
    expect(page.locator("#drawn")).to_contain_text("Snapshot from")
    command = page.locator(".snapshot code").inner_text()
    home.run("forget", home.search("runbook")[0]["id"], "--confirm")

    home.run(*shlex.split(command)[1:], "--no-open")
    page.reload()

    search(page, "runbook")
    expect(heading(page)).to_have_text("Nothing matches")


def test_rendering_keeps_what_a_note_says_and_a_relative_link_works(page):
    search(page, "fmt")
    choose(page, "Memories", "order")
    page.locator(".text").get_by_role("link", name="push").click()

    expect(page.locator(".text p").first).to_have_text(AS_WRITTEN)
    expect(page.locator(".text").locator("p").last.locator("em, s")).to_have_text(["*not*", "old"])


def test_a_phrase_is_found_across_marks_and_an_observation_by_its_entity(page):
    for phrase in ("run make fmt before a push", "of a[0] _or_ *.go", "push of a[0] or"):
        search(page, f'"{phrase}"')
        expect(names(page, "Memories")).to_have_text(["order"])

    search(page, "ledger retries")
    expect(names(page, "Memories")).to_have_count(1)


def test_a_click_survives_a_slip_but_a_drag_opens_nothing(page):
    for slip, expected in ((40, "What your tools know"), (2, "billing")):
        x, y = on_map(page)["billing"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + slip, y)
        page.mouse.up()
        expect(heading(page)).to_have_text(expected)


def test_after_a_reload_the_keys_scroll_the_note(page):
    search(page, "runbook")
    choose(page, "Memories", "runbook")
    page.reload()

    page.keyboard.press("PageDown")

    page.wait_for_function("() => document.querySelector('#panel').scrollTop > 0")
    assert scroll(page) > 0


def test_back_goes_through_each_search_and_filter(page):
    search(page, "runbook")
    search(page, "retries")
    page.get_by_label("Host").select_option(label="Claude")
    expect(heading(page)).to_have_text("Nothing matches")

    for query in ("retries", "runbook", ""):
        page.go_back()
        expect(page.get_by_label("Search")).to_have_value(query)
        expect(page.get_by_label("Host")).to_have_value("")


def test_back_finds_a_search_that_was_erased_letter_by_letter(page):
    for query in ("run", "runbook", "runb", "r", "re", "retries"):
        page.get_by_label("Search").fill(query)
        page.wait_for_url(f"**query={query}")

    page.go_back()

    expect(page.get_by_label("Search")).to_have_value("runbook")


def test_at_400_pixels_a_conflicts_rows_show_what_differs(page):
    page.set_viewport_size({"width": 400, "height": 760})
    page.locator("#review").click()
    rows = page.locator(".finding .rows a")
    expect(rows).to_have_count(2)

    assert {"5433" in text for text in rows.all_inner_texts()} == {True, False}
    assert {"6432" in text for text in rows.all_inner_texts()} == {True, False}
    for part in rows.locator(".name, .detail").all():
        assert part.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1"
        )
